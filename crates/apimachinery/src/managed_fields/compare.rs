//! The fields in which two objects differ.

use std::collections::BTreeMap;
use std::mem::discriminant;

use super::element::{Element, ItemError};
use super::set::FieldSet;
use crate::reflect::{ListNode, Node};
use crate::schema::{ListType, MapType, Shape, Type};

#[derive(Debug, Default)]
pub(super) struct Changes {
    /// Added or modified.
    pub(super) written: FieldSet,
    pub(super) removed: FieldSet,
}

/// The changes below one place, as they are found.
#[derive(Default)]
struct Children {
    written: Vec<(Element, FieldSet)>,
    removed: Vec<(Element, FieldSet)>,
}

impl Children {
    /// Most fields do not change, and then their element is never made.
    fn push(&mut self, element: impl Fn() -> Element, changes: Changes) {
        for (list, set) in [(&mut self.written, changes.written), (&mut self.removed, changes.removed)] {
            if !set.is_empty() {
                list.push((element(), set));
            }
        }
    }

    fn finish(self) -> Changes {
        Changes { written: FieldSet::new(false, self.written), removed: FieldSet::new(false, self.removed) }
    }
}

type Side<'a, 'n> = Option<&'a Node<'n>>;

/// Compares two values of type `ty`, either of which may be absent.
pub(super) fn compare<'n>(old: Side<'_, 'n>, new: Side<'_, 'n>, ty: Type<'_>) -> Result<Changes, ItemError> {
    let (old, new) = match (old, new) {
        (None, None) => return Ok(Changes::default()),
        (None, Some(new)) => return Ok(Changes { written: everything(new, ty)?, ..Changes::default() }),
        (Some(old), None) => return Ok(Changes { removed: everything(old, ty)?, ..Changes::default() }),
        (Some(old), Some(new)) => (old, new),
    };
    let shape = ty.shape(new);
    let mut changes = compare_as(old, new, &shape)?;
    // Where any type is allowed, an object can turn into a scalar, and so lose its members.
    if let Some(earlier) = (discriminant(old) != discriminant(new)).then(|| ty.shape(old))
        && discriminant(&earlier) != discriminant(&shape)
    {
        let more = compare_as(old, new, &earlier)?;
        changes.written.add(more.written);
        changes.removed.add(more.removed);
    }
    Ok(changes)
}

/// The place of a value that only one side has, and all places below it.
fn everything(value: &Node<'_>, ty: Type<'_>) -> Result<FieldSet, ItemError> {
    let mut children = Vec::new();
    match (ty.shape(value), value) {
        (Shape::Map(ty), Node::Map(map)) if !ty.atomic => {
            for (name, member) in map.iter() {
                let below = match is_scalar(Some(&member)) {
                    true => FieldSet::LEAF,
                    false => everything(&member, ty.member(name).unwrap_or(Type::Deduced))?,
                };
                children.push((Element::field(name), below));
            }
        }
        (Shape::List(ty), Node::List(list)) if !ty.topology.is_atomic() => {
            children.reserve_exact(list.len());
            for item in list.iter() {
                children.push((Element::of_item(&item, &ty.topology)?, everything(&item, ty.items)?));
            }
            return Ok(FieldSet::of_items(true, children));
        }
        _ => {}
    }
    Ok(FieldSet::new(true, children))
}

/// Scalars need no look at the schema.
fn is_scalar(side: Side<'_, '_>) -> bool {
    !matches!(side, Some(Node::Map(_) | Node::List(_)))
}

fn compare_as<'n>(old: &Node<'n>, new: &Node<'n>, shape: &Shape<'_>) -> Result<Changes, ItemError> {
    match shape {
        Shape::Map(ty) if !ty.atomic => match (old, new) {
            (Node::Map(_), Node::Map(_)) => return compare_maps(old, new, *ty),
            _ if has_members(old) || has_members(new) => return compare_maps(old, new, *ty),
            _ => {}
        },
        Shape::List(ty) if !ty.topology.is_atomic() => match (items(old), items(new)) {
            (None, None) => {}
            _ if old == new => return Ok(Changes::default()),
            (old, new) => return compare_lists(old, new, ty),
        },
        _ => {}
    }
    Ok(whole(old != new, false))
}

fn whole(written: bool, removed: bool) -> Changes {
    let set = |is_member| if is_member { FieldSet::LEAF } else { FieldSet::default() };
    Changes { written: set(written), removed: set(removed) }
}

fn has_members(value: &Node<'_>) -> bool {
    matches!(value, Node::Map(map) if map.iter().next().is_some())
}

fn items<'n>(value: &Node<'n>) -> Option<ListNode<'n>> {
    match value {
        Node::List(list) if !list.is_empty() => Some(*list),
        _ => None,
    }
}

/// One of the two may be no map, and then has no members.
fn compare_maps<'n>(old: &Node<'n>, new: &Node<'n>, ty: MapType<'_>) -> Result<Changes, ItemError> {
    let mut children = Children::default();
    let mut visit = |name: &str, old: Side<'_, 'n>, new: Side<'_, 'n>| {
        let changes = match is_scalar(old) && is_scalar(new) {
            true => whole(new.is_some() && old != new, new.is_none()),
            false => compare(old, new, ty.member(name).unwrap_or(Type::Deduced))?,
        };
        children.push(|| Element::field(name), changes);
        Ok(())
    };
    match (old, new) {
        (Node::Map(old), Node::Map(new)) => old.try_for_differences(*new, &mut visit)?,
        (Node::Map(old), _) => old.iter().try_for_each(|(name, value)| visit(name, Some(&value), None))?,
        (_, Node::Map(new)) => new.iter().try_for_each(|(name, value)| visit(name, None, Some(&value)))?,
        _ => {}
    }
    Ok(children.finish())
}

fn compare_lists<'n>(
    old: Option<ListNode<'n>>,
    new: Option<ListNode<'n>>,
    ty: &ListType<'_>,
) -> Result<Changes, ItemError> {
    let mut by_element: BTreeMap<Element, (Vec<Node<'n>>, Vec<Node<'n>>)> = BTreeMap::new();
    for item in old.into_iter().flat_map(ListNode::iter) {
        by_element.entry(Element::of_item(&item, &ty.topology)?).or_default().0.push(item);
    }
    for item in new.into_iter().flat_map(ListNode::iter) {
        by_element.entry(Element::of_item(&item, &ty.topology)?).or_default().1.push(item);
    }
    let mut children = Children::default();
    for (element, (old, new)) in &by_element {
        // Items that share their keys are owned together, as one field with nothing below it.
        let (was_repeated, is_repeated) = (old.len() > 1, new.len() > 1);
        let mut changes =
            compare(old.first().filter(|_| !was_repeated), new.first().filter(|_| !is_repeated), ty.items)?;
        changes.written.member |= is_repeated && old != new;
        changes.removed.member |= was_repeated && !is_repeated;
        children.push(|| element.clone(), changes);
    }
    Ok(children.finish())
}
