//! Applies a configuration to an object in place. Most of it is usually there already, and only the rest is merged.

use serde_json::{Map, Value};

use super::element::Element;
use super::merge::merge;
use crate::codec::json;
use crate::meta::Object;
use crate::reflect::{ListNode, MapNode, Node, Reflect, Struct, ViewMut, clear};
use crate::schema::{ListKey, ListType, MapType, Topology, Type};

/// The result of an apply.
pub(super) struct Merged {
    pub(super) object: Box<dyn Object>,
    /// The JSON of the live object and of the merged one, both of which may lack what they have in common. The second
    /// keeps the values as they were applied: upstream takes `1000m` in the place of `1` for a change.
    pub(super) before: Value,
    pub(super) after: Value,
}

/// What [`merge`] makes of the whole of `live`. `None` at any fault.
pub(super) fn overlay(live: &dyn Object, config: &Value, ty: Type<'_>) -> Option<Merged> {
    let (Node::Map(members), mut object) = (Node::of(live), live.clone_object()) else { return None };
    let (before, after) =
        overlay_struct(members, config.as_object()?, ty.map().filter(|ty| !ty.atomic)?, &mut *object)?;
    Some(Merged { object, before: before.into(), after: after.into() })
}

type Members = Map<String, Value>;

/// Changes `target`, which is a copy of `live`. Returns the members that it changed, before and after.
fn overlay_struct(
    live: MapNode<'_>,
    config: &Members,
    ty: MapType<'_>,
    target: &mut dyn Struct,
) -> Option<(Members, Members)> {
    let (mut before, mut after) = (Members::new(), Members::new());
    for (name, applied) in config {
        let live = live.get(name);
        if live.as_ref().is_some_and(|live| is_same_scalar(live, applied)) {
            continue;
        }
        let ty = ty.member(name).unwrap_or(Type::Deduced);
        let (old, new) = match (live, applied) {
            (Some(Node::Map(live)), Value::Object(applied)) if let Some(ty) = granular_struct(ty) => {
                match overlay_struct(live, applied, ty, as_struct(json::member_mut(target, name)?)?)? {
                    (_, new) if new.is_empty() => continue,
                    (old, new) => (Some(old.into()), new.into()),
                }
            }
            (Some(Node::List(live)), Value::Array(applied))
                if let Some(ListType { items, topology: topology @ Topology::Keyed(_) }) = ty.list()
                    && let Some(ty) = granular_struct(items)
                    && are_aligned(live, applied, &topology) =>
            {
                match overlay_items(live, applied, &topology, ty, json::member_mut(target, name)?)? {
                    (_, new) if new.is_empty() => continue,
                    (old, new) => (Some(old.into()), new.into()),
                }
            }
            (Some(live), _) if has(&live, applied, ty) => continue,
            (live, _) => {
                let old = live.as_ref().map(Node::to_value);
                let mut new = old.clone().unwrap_or_default();
                merge(&mut new, applied, ty).ok()?;
                let member = json::member_mut(target, name)?;
                clear(member)?;
                json::read_value(&new, member).ok()?;
                (old, new)
            }
        };
        before.extend(old.map(|old| (name.clone(), old)));
        after.insert(name.clone(), new);
    }
    Some((before, after))
}

/// The same for a list whose items [are aligned](are_aligned). Those that it returns have their keys too.
fn overlay_items(
    live: ListNode<'_>,
    config: &[Value],
    topology: &Topology<'_>,
    ty: MapType<'_>,
    target: &mut dyn Reflect,
) -> Option<(Vec<Value>, Vec<Value>)> {
    let (ViewMut::List(target), Topology::Keyed(keys)) = (target.view_mut(), topology) else { return None };
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (index, (live, applied)) in live.iter().zip(config).enumerate() {
        let Node::Map(live) = live else { return None };
        let (old, new) = overlay_struct(live, applied.as_object()?, ty, as_struct(target.element_mut(index)?)?)?;
        if !new.is_empty() {
            let keys = keys.iter().filter_map(|key| Some((key.name.to_owned(), live.get(key.name)?.to_value())));
            before.push(keys.clone().chain(old).collect());
            after.push(keys.chain(new).collect());
        }
    }
    Some((before, after))
}

/// The type of a Rust struct that merges field by field.
fn granular_struct(ty: Type<'_>) -> Option<MapType<'_>> {
    ty.map().filter(|map| matches!(ty, Type::Struct(..)) && !map.atomic)
}

fn as_struct(value: &mut dyn Reflect) -> Option<&mut dyn Struct> {
    match value.view_mut() {
        ViewMut::Struct(fields) => Some(fields),
        ViewMut::Pointer(pointer) => as_struct(pointer.fill()),
        _ => None,
    }
}

/// True only if merging `applied` into `live` changes nothing.
fn has(live: &Node<'_>, applied: &Value, ty: Type<'_>) -> bool {
    match (live, applied) {
        (Node::Map(live), Value::Object(applied)) if let Some(ty) = ty.map().filter(|ty| !ty.atomic) => {
            let has_member = |(name, applied): (&String, _)| {
                live.get(name).is_some_and(|live| has(&live, applied, ty.member(name).unwrap_or(Type::Deduced)))
            };
            applied.iter().all(has_member)
        }
        (Node::List(live), Value::Array(applied)) if let Some(ty) = ty.list().filter(|ty| !ty.topology.is_atomic()) => {
            are_aligned(*live, applied, &ty.topology)
                && live.iter().zip(applied).all(|(live, applied)| has(&live, applied, ty.items))
        }
        (Node::Map(_) | Node::List(_), _) => *live == applied.into(),
        _ => is_same_scalar(live, applied),
    }
}

/// `1.0` is not `1` here, since a field for integers refuses it.
fn is_same_scalar(live: &Node<'_>, applied: &Value) -> bool {
    match (live, applied) {
        (Node::Map(_) | Node::List(_), _) => false,
        (Node::Int(_), Value::Number(number)) if number.is_f64() => false,
        _ => *live == applied.into(),
    }
}

/// Whether both lists have the same items in the same order, going by their keys.
fn are_aligned(live: ListNode<'_>, applied: &[Value], topology: &Topology<'_>) -> bool {
    let element = |item: &Node<'_>| Element::of_item(item, topology).ok();
    let is_same_item = |(live, applied): (Node<'_>, &Value)| {
        let states = |key: &ListKey<'_>| live.get(key.name).is_some_and(|own| is_same_scalar(&own, &applied[key.name]));
        matches!(topology, Topology::Keyed(keys) if keys.iter().all(states))
            || element(&live) == element(&applied.into())
    };
    live.len() == applied.len() && live.iter().zip(applied).all(is_same_item)
}
