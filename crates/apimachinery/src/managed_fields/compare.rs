//! The fields in which two objects differ.

use std::collections::BTreeMap;
use std::mem::discriminant;

use super::element::{Element, ItemError};
use super::set::FieldSet;
use crate::reflect::{ListNode, MapNode, Node};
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
    let Some(value) = new.or(old) else { return Ok(Changes::default()) };
    let shape = ty.shape(value);
    let mut changes = compare_as(old, new, &shape)?;
    // Where any type is allowed, an object can turn into a scalar, and so lose its members.
    if let Some(earlier) = old.filter(|old| discriminant(*old) != discriminant(value)).map(|old| ty.shape(old))
        && discriminant(&earlier) != discriminant(&shape)
    {
        let more = compare_as(old, new, &earlier)?;
        changes.written.add(more.written);
        changes.removed.add(more.removed);
    }
    changes.written.member |= old.is_none();
    changes.removed.member |= new.is_none();
    Ok(changes)
}

fn compare_as<'n>(old: Side<'_, 'n>, new: Side<'_, 'n>, shape: &Shape<'_>) -> Result<Changes, ItemError> {
    match shape {
        Shape::Map(ty) if !ty.atomic => match (members(old), members(new)) {
            (None, None) => {}
            (old, new) => return compare_maps(old, new, *ty),
        },
        Shape::List(ty) if !ty.topology.is_atomic() => match (items(old), items(new)) {
            (None, None) => {}
            _ if old == new => return Ok(Changes::default()),
            (old, new) => return compare_lists(old, new, ty),
        },
        _ => {}
    }
    Ok(whole(old.zip(new).is_some_and(|(old, new)| old != new), false))
}

fn whole(written: bool, removed: bool) -> Changes {
    Changes { written: FieldSet::new(written, Vec::new()), removed: FieldSet::new(removed, Vec::new()) }
}

fn members<'n>(value: Side<'_, 'n>) -> Option<MapNode<'n>> {
    match value? {
        Node::Map(map) if map.iter().next().is_some() => Some(*map),
        _ => None,
    }
}

fn items<'n>(value: Side<'_, 'n>) -> Option<ListNode<'n>> {
    match value? {
        Node::List(list) if !list.is_empty() => Some(*list),
        _ => None,
    }
}

fn compare_maps<'n>(old: Option<MapNode<'n>>, new: Option<MapNode<'n>>, ty: MapType<'_>) -> Result<Changes, ItemError> {
    let mut children = Children::default();
    let mut visit = |name: &str, old: Side<'_, 'n>, new: Side<'_, 'n>| {
        // Scalars need no look at the schema.
        let changes = if [old, new].iter().any(|side| matches!(side, Some(Node::Map(_) | Node::List(_)))) {
            compare(old, new, ty.member(name).unwrap_or(Type::Deduced))?
        } else {
            whole(new.is_some() && old != new, new.is_none())
        };
        children.push(|| Element::field(name), changes);
        Ok(())
    };
    // Both sides list their members in the same order, so a look-up is needed only after a difference.
    let mut unmatched = old.into_iter().flat_map(MapNode::iter).peekable();
    for (name, value) in new.into_iter().flat_map(MapNode::iter) {
        let aligned = unmatched.next_if(|(candidate, _)| *candidate == name).map(|(_, earlier)| earlier);
        visit(name, aligned.or_else(|| old?.get(name)).as_ref(), Some(&value))?;
    }
    for (name, value) in unmatched.filter(|(name, _)| new.and_then(|new| new.get(name)).is_none()) {
        visit(name, Some(&value), None)?;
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
