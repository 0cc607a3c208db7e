//! Lays an applied configuration over the live object.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use serde_json::Value;

use super::element::{Element, ItemError};
use crate::schema::{ListType, Shape, Type};

/// `config` must have passed [`validate`](super::validate::validate).
pub(super) fn merge(live: &mut Value, config: &Value, ty: Type<'_>) -> Result<(), ItemError> {
    if live == config {
        return Ok(());
    }
    match (ty.shape(&config.into()), &mut *live) {
        (Shape::Map(ty), Value::Object(members)) if !ty.atomic && !members.is_empty() => {
            for (name, value) in config.as_object().into_iter().flatten() {
                merge(members.entry(name).or_insert(Value::Null), value, ty.member(name).unwrap_or(Type::Deduced))?;
            }
        }
        (Shape::List(ty), Value::Array(items)) if !ty.topology.is_atomic() && !items.is_empty() => {
            *items = merge_lists(take(items), config.as_array().map_or(&[], Vec::as_slice), &ty)?;
        }
        _ => live.clone_from(config),
    }
    Ok(())
}

/// Applied items come in the order of the configuration. The others stay behind the items that they followed.
fn merge_lists(live: Vec<Value>, config: &[Value], ty: &ListType<'_>) -> Result<Vec<Value>, ItemError> {
    let element = |item: &Value| Element::of_item(&item.into(), &ty.topology);
    let applied = config.iter().map(element).collect::<Result<Vec<_>, _>>()?;
    let is_applied: BTreeSet<_> = applied.iter().collect();

    // The live form of each applied item, with its position. Of items that share their keys nothing is kept.
    let mut shared: BTreeMap<Element, (usize, Value)> = BTreeMap::new();
    let mut others = Vec::new();
    for (position, item) in live.into_iter().enumerate() {
        let element = element(&item)?;
        if is_applied.contains(&element) {
            shared.entry(element).and_modify(|(_, first)| *first = Value::Null).or_insert((position, item));
        } else {
            others.push((position, item));
        }
    }

    let positions: Vec<_> = applied.iter().filter_map(|element| Some(shared.get(element)?.0)).collect();
    let mut positions = positions.into_iter().peekable();
    let (mut merged, mut others, mut reached) = (Vec::new(), others.into_iter().peekable(), 0);
    for (element, item) in applied.iter().zip(config) {
        // Go on through the live list to the next applied item, or to the end if that item has been passed.
        reached = positions.peek().copied().filter(|next| *next >= reached).unwrap_or(usize::MAX);
        while let Some((_, other)) = others.next_if(|(position, _)| *position < reached) {
            merged.push(other);
        }
        let mut target = Value::Null;
        if let Some((_, live)) = shared.remove(element) {
            positions.next();
            target = live;
        }
        merge(&mut target, item, ty.items)?;
        merged.push(target);
    }
    merged.extend(others.map(|(_, other)| other));
    Ok(merged)
}
