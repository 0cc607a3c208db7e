//! The one reader of JSON for all types. serde_json tokenizes, and this seed stores what it finds.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::report::{Finding, Place, Report, Step};
use crate::MAX_DEPTH;
use crate::codec::DecodeError;
use crate::reflect::{FieldInfo, FieldMask, List, Map, Reflect, Struct, Type, ViewMut};

/// Go does not mind stray bits in the last character.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub(super) struct Seed<'t, 'a> {
    target: ViewMut<'t>,
    place: &'a Place<'a>,
    report: &'a mut Report,
}

impl<'t, 'a> Seed<'t, 'a> {
    pub(super) fn new(target: &'t mut dyn Reflect, place: &'a Place<'a>, report: &'a mut Report) -> Self {
        Self { target: target.view_mut(), place, report }
    }

    fn mismatch<E: Error>(self, found: &str) -> Result<(), E> {
        let wanted = match self.target {
            ViewMut::Bool(_) => "bool".into(),
            ViewMut::Int32(_) => "int32".into(),
            ViewMut::Int64(_) => "int64".into(),
            ViewMut::Float(_) => "float64".into(),
            ViewMut::String(_) => "string".into(),
            ViewMut::Bytes(_) => "[]uint8".into(),
            ViewMut::List(list) => format!("[]{}", go_type(list.append_zero())),
            ViewMut::Map(map) => format!("map[string]{}", go_type(map.insert_zero(String::new()))),
            ViewMut::Struct(fields) => go_struct(fields),
            ViewMut::Pointer(_) | ViewMut::Opaque(_) | ViewMut::Json(_) => "interface {}".into(),
        };
        Err(self.report.mismatch(found, self.place, &wanted))
    }

    fn check_depth<E: Error>(&mut self) -> Result<(), E> {
        match self.place.depth < MAX_DEPTH {
            true => Ok(()),
            false => Err(self.report.fail(DecodeError::too_deep())),
        }
    }

    /// For an untagged struct, moves on to the field whose type `fits` the input.
    fn choose(self, fits: fn(Type) -> bool) -> Self {
        let fields = match self.target {
            ViewMut::Struct(fields) if fields.info().untagged => fields,
            target => return Self { target, ..self },
        };
        let Some(chosen) = fields.info().fields.iter().position(|field| fits(field.ty.pointee())) else {
            return Self { target: ViewMut::Struct(fields), ..self };
        };
        // Where a boolean is the alternative, it says whether anything is allowed; a schema implies that.
        if let Some(ViewMut::Bool(allows)) = fields.get_mut(0).map(Reflect::view_mut) {
            *allows = true;
        }
        let target = match field_at(fields, chosen) {
            ViewMut::Pointer(pointer) => pointer.fill().view_mut(),
            target => target,
        };
        Self { target, ..self }
    }
}

/// The field at an index of its table. A hand-written `Struct` that lacks it gets a mismatch, not a panic.
fn field_at(fields: &mut dyn Struct, index: usize) -> ViewMut<'_> {
    if fields.get(index).is_none() {
        return ViewMut::Struct(fields);
    }
    fields.get_mut(index).map(Reflect::view_mut).expect("`get` and `get_mut` know the same fields")
}

fn go_type(value: &mut dyn Reflect) -> String {
    match value.view_mut() {
        ViewMut::Struct(fields) => go_struct(fields),
        ViewMut::Int32(_) => "int32".into(),
        ViewMut::Int64(_) => "int64".into(),
        _ => "string".into(),
    }
}

fn go_struct(fields: &dyn Struct) -> String {
    let info = fields.info();
    format!("{}.{}", info.package.rsplit('.').next().unwrap_or_default(), info.name)
}

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        match self.target {
            ViewMut::Pointer(_) => source.deserialize_option(self),
            ViewMut::Opaque(opaque) => opaque
                .read_json(Box::<RawValue>::deserialize(source)?.get())
                .map_err(|message| self.report.refusal(&message, self.place)),
            ViewMut::Struct(ref fields) if fields.info().untagged => {
                // Upstream reads these with a decoder of their own, which is never strict.
                let before = self.report.finding_count();
                source.deserialize_any(Seed { target: self.target, place: self.place, report: &mut *self.report })?;
                self.report.forget_findings_after(before);
                Ok(())
            }
            _ => source.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Seed<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        match self.target {
            ViewMut::Pointer(pointer) => Seed::new(pointer.fill(), self.place, self.report).deserialize(source),
            _ => self.deserialize(source),
        }
    }

    /// As in Go, `null` empties what can be nil and leaves all else alone.
    fn visit_unit<E: Error>(self) -> Result<(), E> {
        match self.target {
            ViewMut::Pointer(pointer) => pointer.clear(),
            ViewMut::List(list) => list.remove_all(),
            ViewMut::Map(map) => map.remove_all(),
            ViewMut::Bytes(bytes) => bytes.clear(),
            ViewMut::Json(value) => *value = Value::Null,
            _ => {}
        }
        Ok(())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        let seed = self.choose(|ty| matches!(ty, Type::Bool));
        match seed.target {
            ViewMut::Bool(target) => *target = flag,
            ViewMut::Json(target) => *target = flag.into(),
            _ => return seed.mismatch("bool"),
        }
        Ok(())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        match self.target {
            ViewMut::Int32(target) if i32::try_from(number).is_ok() => *target = number as i32,
            ViewMut::Int32(_) => return self.mismatch(&format!("number {number}")),
            ViewMut::Int64(target) => *target = number,
            ViewMut::Float(target) => *target = number as f64,
            ViewMut::Json(target) => *target = number.into(),
            _ => return self.mismatch("number"),
        }
        Ok(())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        match i64::try_from(number) {
            Ok(number) => self.visit_i64(number),
            Err(_) => self.visit_f64(number as f64),
        }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        match self.target {
            ViewMut::Float(target) => *target = number,
            ViewMut::Json(target) => *target = number.into(),
            ViewMut::Int32(_) | ViewMut::Int64(_) => return self.mismatch(&format!("number {number:?}")),
            _ => return self.mismatch("number"),
        }
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        match self.target {
            ViewMut::String(target) => text.clone_into(target),
            ViewMut::Json(target) => *target = text.into(),
            ViewMut::Bytes(target) => match BASE64.decode(text.replace(['\r', '\n'], "")) {
                Ok(bytes) => *target = bytes,
                Err(error) => return Err(self.report.fail(DecodeError::Mismatch(illegal_base64(&error, text)))),
            },
            _ => return self.mismatch("string"),
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, elements: A) -> Result<(), A::Error> {
        self.check_depth()?;
        let seed = self.choose(|ty| matches!(ty, Type::List(_)));
        match seed.target {
            ViewMut::List(list) => read_list(list, elements, seed.place, seed.report),
            ViewMut::Json(target) => {
                let mut list = Vec::<Value>::new();
                read_list(&mut list, elements, seed.place, seed.report)?;
                *target = list.into();
                Ok(())
            }
            _ => seed.mismatch("array"),
        }
    }

    fn visit_map<A: MapAccess<'de>>(mut self, entries: A) -> Result<(), A::Error> {
        self.check_depth()?;
        let seed = self.choose(|ty| matches!(ty, Type::Struct(_)));
        match seed.target {
            ViewMut::Struct(fields) => read_struct(fields, entries, seed.place, seed.report),
            ViewMut::Map(map) => read_map(map, entries, seed.place, seed.report),
            ViewMut::Json(target) => {
                let mut map = serde_json::Map::new();
                read_map(&mut map, entries, seed.place, seed.report)?;
                *target = map.into();
                Ok(())
            }
            _ => seed.mismatch("object"),
        }
    }
}

fn illegal_base64(error: &base64::DecodeError, text: &str) -> String {
    let offset = match error {
        base64::DecodeError::InvalidByte(offset, _) => *offset,
        _ => text.len() / 4 * 4,
    };
    format!("illegal base64 data at input byte {offset}")
}

fn read_list<'de, A: SeqAccess<'de>>(
    list: &mut dyn List,
    mut elements: A,
    place: &Place<'_>,
    report: &mut Report,
) -> Result<(), A::Error> {
    list.remove_all();
    while elements.next_element_seed(NextElement { list, place, report })?.is_some() {}
    Ok(())
}

/// Grows a list only once the input is known to have one more element.
struct NextElement<'a> {
    list: &'a mut dyn List,
    place: &'a Place<'a>,
    report: &'a mut Report,
}

impl<'de> DeserializeSeed<'de> for NextElement<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        let place = self.place.at(Step::Index(self.list.count()));
        Seed::new(self.list.append_zero(), &place, self.report).deserialize(source)
    }
}

/// A key, which is copied only if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

fn read_map<'de, A: MapAccess<'de>>(
    map: &mut dyn Map,
    mut entries: A,
    place: &Place<'_>,
    report: &mut Report,
) -> Result<(), A::Error> {
    while let Some(Key(key)) = entries.next_key()? {
        let place = place.at(Step::Key(&key));
        if map.value(&key).is_some() {
            report.note(Finding::Duplicate, &place);
        }
        entries.next_value_seed(Seed::new(map.insert_zero(key.to_string()), &place, report))?;
    }
    Ok(())
}

fn read_struct<'de, A: MapAccess<'de>>(
    fields: &mut dyn Struct,
    mut entries: A,
    place: &Place<'_>,
    report: &mut Report,
) -> Result<(), A::Error> {
    let (of, mut seen) = (fields.info().name, Seen { own: FieldMask::NONE, others: Vec::new() });
    while let Some(Key(key)) = entries.next_key()? {
        let place = place.at(Step::Field { of, name: &key });
        match locate(fields, &key, false) {
            Some((target, slot)) => {
                if seen.is_repeat(slot) {
                    report.note(Finding::Duplicate, &place);
                }
                entries.next_value_seed(Seed::new(target, &place, report))?;
            }
            None => {
                report.note(Finding::Unknown, &place);
                // Read rather than skipped, so that the limit on depth holds here too.
                let before = report.finding_count();
                entries.next_value_seed(Seed::new(&mut Value::Null, &place, report))?;
                report.forget_findings_after(before);
            }
        }
    }
    Ok(())
}

enum Slot {
    /// A field of the struct itself, by its index.
    Own(usize),
    /// A field of an inlined struct, or one too far back for a mask.
    Named(&'static str),
    /// An entry of an inlined map, which takes all keys that no earlier field has.
    Entry { replaced: bool },
}

/// The fields of one struct that have been read.
struct Seen {
    own: FieldMask,
    others: Vec<&'static str>,
}

impl Seen {
    fn is_repeat(&mut self, slot: Slot) -> bool {
        match slot {
            Slot::Own(index) => {
                let before = self.own;
                self.own = before.with(index, true);
                before.has(index)
            }
            Slot::Named(name) if self.others.contains(&name) => true,
            Slot::Named(name) => {
                self.others.push(name);
                false
            }
            Slot::Entry { replaced } => replaced,
        }
    }
}

/// Where the member `key` of a struct is kept. An entry of an inlined map is emptied, or made.
pub(crate) fn member_mut<'a>(fields: &'a mut dyn Struct, key: &str) -> Option<&'a mut dyn Reflect> {
    locate(fields, key, false).map(|(member, _)| member)
}

fn locate<'a>(fields: &'a mut dyn Struct, key: &str, is_inlined: bool) -> Option<(&'a mut dyn Reflect, Slot)> {
    let holds =
        |field: &FieldInfo| !field.inline || field.ty.struct_info().is_none_or(|inner| inner.field(key).is_some());
    let (index, field) = fields.info().holders_of(key).find(|(_, field)| holds(field))?;
    let value = fields.get_mut(index)?;
    if !field.inline {
        return Some((
            value,
            if is_inlined || index >= FieldMask::WIDTH { Slot::Named(field.name) } else { Slot::Own(index) },
        ));
    }
    match value.view_mut() {
        ViewMut::Struct(inner) => locate(inner, key, true),
        ViewMut::Map(map) => {
            let replaced = map.value(key).is_some();
            Some((map.insert_zero(key.to_owned()), Slot::Entry { replaced }))
        }
        _ => None,
    }
}
