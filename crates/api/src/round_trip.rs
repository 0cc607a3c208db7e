//! Every kind, filled at random, comes back unchanged from JSON and from protobuf.

use std::sync::Arc;

use futures::FutureExt;
use keelson_apimachinery::codec::{json, protobuf};
use keelson_apimachinery::managed_fields::{FieldManager, ResetFields};
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_apimachinery::patch;
use keelson_apimachinery::reflect::{Node, Reflect, Struct, View, ViewMut};
use keelson_apimachinery::scheme::TypedKind;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::core::v1::{Event, Pod, Secret, Service};
use crate::generated::KINDS;
use crate::rbac::v1::Role;

/// Lists, maps and pointers stay empty below this depth, which ends the types that contain themselves.
const DEEPEST: usize = 10;
const TEXTS: [&str; 4] = ["", "a", "<\"é\\>\n", "😀\u{2028}"];
/// Each type with an encoding of its own accepts some of these.
const OPAQUE_TEXTS: [&str; 5] =
    [r#""2020-02-29T12:00:00Z""#, r#""2020-02-29T12:00:00.123456Z""#, r#""1500m""#, "8080", r#"{"b":[1.5],"a":null}"#];

/// Fills in values from a list of random numbers, which it goes through again and again.
struct Filler(std::iter::Cycle<std::vec::IntoIter<i64>>);

impl Filler {
    fn number(&mut self) -> i64 {
        self.0.next().unwrap()
    }

    fn below(&mut self, limit: usize) -> usize {
        self.number() as usize % limit
    }

    fn fill(&mut self, target: &mut dyn Reflect, depth: usize) {
        let count = if depth < DEEPEST { self.below(3) } else { 0 };
        match target.view_mut() {
            ViewMut::Bool(flag) => *flag = count > 0,
            ViewMut::Int32(number) => *number = self.number() as i32,
            ViewMut::Int64(number) => *number = self.number(),
            ViewMut::Float(number) => *number = self.number() as f64 / 1e15,
            ViewMut::String(text) => *text = TEXTS[self.below(TEXTS.len())].into(),
            ViewMut::Bytes(bytes) => *bytes = self.number().to_le_bytes()[..count].into(),
            ViewMut::Json(value) => *value = self.number().into(),
            ViewMut::Pointer(pointer) if count == 1 => {
                self.fill(pointer.fill(), depth + 1);
                // Protobuf cannot tell an empty list from none.
                if matches!(pointer.fill().view(), View::List(list) if list.count() == 0) {
                    pointer.clear();
                }
            }
            ViewMut::Pointer(_) => {}
            ViewMut::List(list) => (0..count).for_each(|_| self.fill(list.append_zero(), depth + 2)),
            ViewMut::Map(map) => {
                TEXTS[..count].iter().for_each(|&key| self.fill(map.insert_zero(key.into()), depth + 2))
            }
            ViewMut::Struct(fields) => self.fill_struct(fields, depth),
            ViewMut::Opaque(opaque) => {
                let mut texts = OPAQUE_TEXTS.iter().cycle().skip(self.below(OPAQUE_TEXTS.len()));
                assert!(texts.by_ref().take(OPAQUE_TEXTS.len()).any(|text| opaque.read_json(text).is_ok()));
            }
        }
    }

    /// Changes one value, somewhere in `target`.
    fn disturb(&mut self, target: &mut dyn Struct) {
        let mut tree = json::to_value(target);
        let mut place = &mut tree;
        while place.as_object().is_some_and(|members| !members.is_empty()) || place.get(0).is_some() {
            let mut inside: Vec<_> = match place {
                Value::Object(members) => members.values_mut().collect(),
                list => list.as_array_mut().unwrap().iter_mut().collect(),
            };
            place = inside.swap_remove(self.below(inside.len()));
        }
        *place = match place {
            Value::Bool(flag) => (!*flag).into(),
            Value::Number(_) => [0, 7, 1 << 20][self.below(3)].into(),
            _ => TEXTS[self.below(TEXTS.len())].repeat(self.below(3) * 40 + 1).into(),
        };
        // A text that its field refuses leaves that field and the later ones as they were.
        json::read_value(&tree, target).ok();
    }

    fn fill_struct(&mut self, fields: &mut dyn Struct, depth: usize) {
        for (index, field) in fields.info().fields.iter().enumerate() {
            // A field without a number, such as `kind`, travels in the envelope.
            if field.tag != 0 {
                self.fill(fields.get_mut(index).unwrap(), depth);
            }
        }
        // JSON has no form for a choice of which nothing is chosen.
        if fields.info().untagged
            && let ViewMut::Pointer(schema) = fields.get_mut(0).unwrap().view_mut()
        {
            schema.fill();
        }
    }
}

fn message(value: &dyn Struct) -> Vec<u8> {
    let mut out = Vec::new();
    protobuf::write(value, &mut out);
    out
}

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_kind_survives_both_codecs(numbers in prop::collection::vec(any::<i64>(), 997)) {
        let mut filler = Filler(numbers.into_iter().cycle());
        for new in KINDS {
            let [mut original, mut from_text, mut from_tree, mut from_message] = [new(), new(), new(), new()];
            filler.fill_struct(&mut *original, 0);
            let (name, text) = (original.info().name, json::to_string(&*original));

            prop_assert_eq!(json::read(text.as_bytes(), &mut *from_text).unwrap(), [], "{}", name);
            prop_assert_eq!(&json::to_string(&*from_text), &text);

            let tree = json::to_value(&*original);
            json::read_value(&tree, &mut *from_tree).unwrap();
            prop_assert_eq!(json::to_value(&*from_tree), tree);

            protobuf::read(&message(&*original), &mut *from_message).unwrap();
            prop_assert_eq!(&json::to_string(&*from_message), &text);
            let mut transcoded = Vec::new();
            match json::transcode(&message(&*original), original.info(), &Default::default(), &mut transcoded) {
                true => prop_assert_eq!(String::from_utf8(transcoded).unwrap(), text),
                false => prop_assert!(transcoded.is_empty() && !["Pod", "Deployment", "Node"].contains(&name)),
            }
            prop_assert_eq!(message(&*from_message), message(&*original), "{}", name);
        }
    }

    #[test]
    fn patching_an_excerpt_is_patching_the_whole(numbers in prop::collection::vec(any::<i64>(), 997)) {
        let mut filler = Filler(numbers.into_iter().cycle());
        let kinds: [fn() -> Box<dyn Object>; 4] =
            [|| Box::<Pod>::default(), || Box::<Secret>::default(), || Box::<Event>::default(), || Box::<Role>::default()];
        for new in kinds.repeat(10) {
            let [mut object, mut other] = [new(), new()];
            filler.fill_struct(&mut *object, 0);
            filler.fill_struct(&mut *other, 0);
            other.meta_mut().managed_fields.clone_from(&object.meta().managed_fields);
            let mut whole = json::to_value(&*object);
            let mut change = patch::create_merge_patch(&whole, &json::to_value(&*other)).unwrap();
            change.as_object_mut().unwrap().retain(|_, _| filler.below(2) == 0);

            let (mut excerpt, remainder) = patch::Remainder::split(object, &change).unwrap();
            patch::merge_patch(&mut excerpt, &change);
            patch::merge_patch(&mut whole, &change);
            let mut expected = new();
            let is_sound = json::read_value(&whole, &mut *expected).is_ok_and(|findings| findings.is_empty());
            let joined = remainder.join(&excerpt).map(|object| json::to_value(&*object));
            prop_assert_eq!(joined, is_sound.then(|| json::to_value(&*expected)));
        }
    }

    #[test]
    fn objects_are_equal_exactly_if_their_json_is(numbers in prop::collection::vec(any::<i64>(), 997)) {
        let mut filler = Filler(numbers.into_iter().cycle());
        for new in KINDS {
            let mut object = new();
            filler.fill_struct(&mut *object, 0);
            let mut other = new();
            protobuf::read(&message(&*object), &mut *other).unwrap();
            for _ in 0..3 {
                let is_equal = json::to_value(&*object) == json::to_value(&*other);
                prop_assert_eq!(Node::of(&*object) == Node::of(&*other), is_equal, "{}", object.info().name);
                let (_, changed) = other.info().by_tag[filler.below(other.info().by_tag.len())];
                filler.fill(other.get_mut(changed).unwrap(), DEEPEST - 1);
            }
        }
    }

    #[test]
    fn a_create_claims_the_same_fields_whatever_was_created_before(numbers in prop::collection::vec(any::<i64>(), 997)) {
        let mut filler = Filler(numbers.into_iter().cycle());
        let endpoint = || FieldManager::new(Arc::new(TypedKind::new::<Service>()), "v1", "", ResetFields::None);
        let created = |endpoint: &FieldManager, mut object: Service| {
            object.metadata.managed_fields.clear();
            endpoint.update(None, &mut object, "test", Default::default()).now_or_never().unwrap();
            object.metadata.managed_fields
        };
        let (seasoned, mut object) = (endpoint(), Service::named("a"));
        filler.fill_struct(&mut object, 0);
        for _ in 0..60 {
            let expected = created(&endpoint(), object.clone());
            prop_assert_eq!(expected.len(), 1);
            for _ in 0..2 {
                prop_assert_eq!(&created(&seasoned, object.clone()), &expected);
            }
            filler.disturb(&mut object);
            object.types = Service::named("a").types;
        }
    }

    #[test]
    fn a_series_of_similar_objects_is_transcoded_as_each_is_alone(numbers in prop::collection::vec(any::<i64>(), 997)) {
        let (mut filler, mut series) = (Filler(numbers.into_iter().cycle()), json::Transcoder::default());
        for new in KINDS {
            let mut object = new();
            filler.fill_struct(&mut *object, 0);
            for round in 0..12 {
                let (message, info, types) = (message(&*object), object.info(), Default::default());
                let [mut alone, mut in_series] = [vec![b'['; round], vec![b'['; round]];
                let done = json::transcode(&message, info, &types, &mut alone);
                prop_assert_eq!(series.transcode(&message, info, &types, &mut in_series), done);
                prop_assert_eq!(String::from_utf8(in_series), String::from_utf8(alone));
                let (_, changed) = info.by_tag[filler.below(info.by_tag.len())];
                match round % 4 {
                    3 => filler.fill(object.get_mut(changed).unwrap(), DEEPEST - round / 3),
                    _ => filler.disturb(&mut *object),
                }
            }
        }
    }
}
