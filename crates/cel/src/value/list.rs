//! Lists, and what a schema's list type means for them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use keelson_apimachinery::reflect::ListNode;

use super::{Map, Outcome, Val, nesting_around};
use crate::cost::Meter;
use crate::error::Fault;
use crate::types::{ListKind, Shape, Type};

#[derive(Clone)]
pub(crate) enum List<'a> {
    Data(ListNode<'a>, Option<&'a Type>),
    Built(Arc<Built<'a>>),
}

pub(crate) struct Built<'a> {
    items: Vec<Val<'a>>,
    kind: &'a ListKind,
    pub(super) nesting: u16,
}

impl<'a> List<'a> {
    pub(crate) fn of(items: Vec<Val<'a>>) -> Outcome<'a> {
        Self::of_kind(items, &ListKind::Atomic)
    }

    fn of_kind(items: Vec<Val<'a>>, kind: &'a ListKind) -> Outcome<'a> {
        let nesting = nesting_around(items.iter())?;
        Ok(Val::List(Self::Built(Arc::new(Built { items, kind, nesting }))))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Data(list, _) => list.len(),
            Self::Built(list) => list.items.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Outcome<'a>> {
        match self {
            Self::Data(list, ty) => list.get(index).map(|item| Val::of(item, ty.and_then(Type::element))),
            Self::Built(list) => list.items.get(index).cloned().map(Ok),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Outcome<'a>> + use<'a> {
        let list = self.clone();
        (0..).map_while(move |index| list.get(index))
    }

    pub(crate) fn to_vec(&self, meter: &mut Meter) -> Result<Vec<Val<'a>>, Fault> {
        meter.step(self.len())?;
        let mut items = Vec::with_capacity(self.len());
        for item in self.iter() {
            let item = item?;
            meter.scan(item.copied_length())?;
            items.push(item);
        }
        Ok(items)
    }

    pub(super) fn kind(&self) -> &'a ListKind {
        match self {
            Self::Built(list) => list.kind,
            Self::Data(_, ty) => match ty.map(Type::shape) {
                Some(Shape::List(_, kind)) => kind,
                _ => &ListKind::Atomic,
            },
        }
    }

    /// `+`. In a set or a map list, an item of `other` takes the place of one with the same identity.
    pub(crate) fn concatenate(&self, other: &Self, meter: &mut Meter) -> Outcome<'a> {
        meter.allocate_items(self.len() + other.len())?;
        let (kind, mut items, added) = (self.kind(), self.to_vec(meter)?, other.to_vec(meter)?);
        if matches!(kind, ListKind::Atomic) {
            items.extend(added);
            return Self::of(items);
        }
        let mut places = places(&items, kind, meter)?;
        for item in added {
            match places.entry(identity(&item, kind, meter)?) {
                Entry::Occupied(place) => items[*place.get()] = item,
                Entry::Vacant(place) => {
                    place.insert(items.len());
                    items.push(item);
                }
            }
        }
        Self::of_kind(items, kind)
    }
}

/// Where each identity is found among `items`.
pub(super) fn places(items: &[Val], kind: &ListKind, meter: &mut Meter) -> Result<BTreeMap<String, usize>, Fault> {
    items.iter().enumerate().map(|(place, item)| Ok((identity(item, kind, meter)?, place))).collect()
}

/// What tells an item of a set or a map list from the others.
pub(super) fn identity(item: &Val, kind: &ListKind, meter: &mut Meter) -> Result<String, Fault> {
    let (ListKind::Map(keys), Val::Map(map)) = (kind, item) else { return Ok(item.to_json(meter)?.to_string()) };
    let mut parts = Vec::new();
    for key in keys {
        let part = match map {
            Map::Data(members, _) => members.get(key).map(|member| Val::of(member, None)),
            Map::Built(_) => map.get(&Val::text(key)),
        };
        parts.push(part.unwrap_or(Ok(Val::Null))?.to_json(meter)?);
    }
    Ok(serde_json::Value::Array(parts).to_string())
}
