//! Maps, and objects, which are maps at run time.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_apimachinery::reflect::{MapNode, Node};

use super::{Outcome, Text, Val, nesting_around};
use crate::cost::Meter;
use crate::error::{Fault, fault};
use crate::types::{Shape, Type, escape, unescape};

#[derive(Clone)]
pub(crate) enum Map<'a> {
    Data(MapNode<'a>, Option<&'a Type>),
    Built(Arc<Built<'a>>),
}

pub(crate) struct Built<'a> {
    /// Sorted by key.
    entries: Vec<(Val<'a>, Val<'a>)>,
    pub(super) nesting: u16,
}

impl<'a> Map<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Data(map, _) => map.len(),
            Self::Built(map) => map.entries.len(),
        }
    }

    pub(crate) fn get(&self, key: &Val) -> Option<Outcome<'a>> {
        match (self, key) {
            (Self::Built(map), _) => {
                let place = map.entries.binary_search_by(|(other, _)| key_order(other, key)).ok()?;
                Some(Ok(map.entries[place].1.clone()))
            }
            (Self::Data(map, Some(object)), Val::Str(identifier)) if is_object(object) => {
                let property = unescape(identifier);
                let ty = object.property(&property)?;
                // In an object, a null counts as absent.
                map.get(&property).filter(|node| !matches!(node, Node::Null)).map(|node| Val::of(node, Some(ty)))
            }
            (Self::Data(map, ty), Val::Str(key)) => map.get(key).map(|node| Val::of(node, ty.and_then(Type::element))),
            _ => None,
        }
    }

    pub(crate) fn entries(&self, meter: &mut Meter) -> Result<Vec<(Val<'a>, Outcome<'a>)>, Fault> {
        meter.step(self.len())?;
        let (map, ty) = match self {
            Self::Built(map) => {
                return Ok(map.entries.iter().map(|(key, value)| (key.clone(), Ok(value.clone()))).collect());
            }
            Self::Data(map, ty) => (*map, *ty),
        };
        let mut entries = Vec::new();
        for (key, node) in map.iter() {
            let entry = match ty.filter(|ty| is_object(ty)).map(|object| object.property(key)) {
                None => (Val::Str(Text::Borrowed(key)), Val::of(node, ty.and_then(Type::element))),
                Some(None) => continue,
                Some(property) => (Val::text(escape(key).as_deref().unwrap_or(key)), Val::of(node, property)),
            };
            meter.scan(entry.0.copied_length() + entry.1.as_ref().map_or(0, Val::copied_length))?;
            entries.push(entry);
        }
        Ok(entries)
    }
}

fn is_object(ty: &Type) -> bool {
    matches!(ty.shape(), Shape::Object { .. })
}

/// A total order on scalars in which numbers of different types can be equal.
fn key_order(a: &Val, b: &Val) -> Ordering {
    let rank = |value: &Val| match value {
        Val::Double(number) if number.is_nan() => "NaN",
        Val::Int(_) | Val::Uint(_) | Val::Double(_) => "number",
        _ => value.type_name(),
    };
    rank(a).cmp(rank(b)).then_with(|| a.order(b).unwrap_or(Ordering::Equal))
}

struct Key<'a>(Val<'a>);

impl Ord for Key<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        key_order(&self.0, &other.0)
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key<'_> {}

#[derive(Default)]
pub(crate) struct MapBuilder<'a>(BTreeMap<Key<'a>, Val<'a>>);

impl<'a> MapBuilder<'a> {
    /// Whether the key is new. If not, its value is replaced.
    pub(crate) fn insert(&mut self, key: Val<'a>, value: Val<'a>, meter: &mut Meter) -> Result<bool, Fault> {
        if key.generic().is_some() || key.native().is_some() {
            return Err(fault(format!("unsupported key type: {}", key.type_name())));
        }
        meter.allocate_items(2)?;
        meter.scan(key.byte_length())?;
        Ok(self.0.insert(Key(key), value).is_none())
    }

    pub(crate) fn finish(self) -> Outcome<'a> {
        let nesting = nesting_around(self.0.values())?;
        let entries = self.0.into_iter().map(|(key, value)| (key.0, value)).collect();
        Ok(Val::Map(Map::Built(Arc::new(Built { entries, nesting }))))
    }
}
