//! Between values and the sets of their fields.

use serde_json::Value;

use super::element::Element;
use super::set::FieldSet;
use crate::reflect::Node;
use crate::schema::{Shape, Type};

/// The fields that applying `value` claims: its leaves, list items and map entries, but not the structs around them.
pub(super) fn of_value(value: &Node<'_>, ty: Type<'_>) -> FieldSet {
    match (ty.shape(value), value) {
        (Shape::Map(ty), Node::Map(map)) if !ty.atomic => {
            let member = |(name, value): (&str, Node<'_>)| {
                if !matches!(value, Node::Map(_) | Node::List(_)) {
                    return (Element::field(name), FieldSet::LEAF);
                }
                let declared = ty.declared(name);
                let mut fields = of_value(&value, declared.or(ty.others).unwrap_or(Type::Deduced));
                let is_blank = matches!(value, Node::Map(map) if map.is_empty());
                fields.member |= is_blank || declared.is_none();
                (Element::field(name), fields)
            };
            FieldSet::new(false, map.iter().map(member).collect())
        }
        (Shape::List(ty), Node::List(list)) if !ty.topology.is_atomic() => {
            let item = |item: Node<'_>| {
                let mut fields = of_value(&item, ty.items);
                fields.member = true;
                Some((Element::of_item(&item, &ty.topology).ok()?, fields))
            };
            FieldSet::of_items(false, list.iter().filter_map(item).collect())
        }
        _ => FieldSet::LEAF,
    }
}

/// `set` with the declared fields that lead to its members.
pub(super) fn with_parents(mut set: FieldSet, ty: Type<'_>) -> FieldSet {
    add_parents(&mut set, ty);
    set
}

fn add_parents(set: &mut FieldSet, ty: Type<'_>) {
    set.edit_children(|element, child| {
        let declared = element.as_field().and_then(|name| ty.map()?.field(name));
        child.member |= declared.is_some();
        if !child.children().is_empty() {
            add_parents(child, type_below(ty, element));
        }
    });
}

/// Gives whoever owns a part of something that the schema has since made atomic the whole of it.
pub(super) fn follow_schema(set: &mut FieldSet, ty: Type<'_>) {
    set.edit_children(|element, child| {
        let Some((first, _)) = child.children().first() else { return };
        let ty = type_below(ty, element);
        let is_atomic = match (ty, first.as_field()) {
            (Type::Deduced, _) => return,
            (_, Some(_)) => ty.map().is_some_and(|map| map.atomic),
            (_, None) => ty.list().is_some_and(|list| list.topology.is_atomic()),
        };
        if is_atomic {
            *child = FieldSet::LEAF;
        } else {
            follow_schema(child, ty);
        }
    });
}

fn type_below<'a>(ty: Type<'a>, element: &Element) -> Type<'a> {
    match element.as_field() {
        Some(name) => ty.map().and_then(|map| map.member(name)).unwrap_or(Type::Deduced),
        None => ty.items(),
    }
}

/// A copy of `value` without the members of `set`. A map or list that loses everything becomes `null`.
pub(super) fn without(value: &Value, set: &FieldSet, ty: Type<'_>) -> Value {
    let remainder = |value: &Value, element: Option<Element>, ty| match element.and_then(|step| set.child(&step)) {
        Some(below) if below.member => None,
        Some(below) => Some(without(value, below, ty)),
        None => Some(value.clone()),
    };
    match (ty.shape(&value.into()), value) {
        (Shape::Map(ty), Value::Object(members)) if !ty.atomic => {
            let member = |(name, value): (&String, _)| {
                let ty = ty.member(name).unwrap_or(Type::Deduced);
                Some((name.clone(), remainder(value, Some(Element::field(name)), ty)?))
            };
            let kept: serde_json::Map<_, _> = members.iter().filter_map(member).collect();
            if kept.is_empty() { Value::Null } else { kept.into() }
        }
        (Shape::List(ty), Value::Array(items)) if !ty.topology.is_atomic() => {
            let element = |item: &Value| Element::of_item(&item.into(), &ty.topology).ok();
            let kept: Vec<_> = items.iter().filter_map(|item| remainder(item, element(item), ty.items)).collect();
            if kept.is_empty() { Value::Null } else { kept.into() }
        }
        (Shape::Scalar(_), _) => value.clone(),
        _ => Value::Null,
    }
}
