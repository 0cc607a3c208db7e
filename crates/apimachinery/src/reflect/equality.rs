//! Whether two values stand for the same JSON, and where they do not.

use std::ptr;

use super::node::Keyed;
use super::{FieldInfo, List, MapNode, Node, Reflect, Struct, View, printed};

/// Equality of JSON: the order of keys does not count, and `1` equals `1.0`.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Int(whole), Self::Float(float)) | (Self::Float(float), Self::Int(whole)) => *whole as f64 == *float,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::List(a), Self::List(b)) => same(View::List(a.0), View::List(b.0)),
            (Self::Map(a), Self::Map(b)) => match (a.0, b.0) {
                (Keyed::Struct(a), Keyed::Struct(b)) if ptr::eq(a.info(), b.info()) => {
                    differing_fields(a, b, same).next().is_none()
                }
                _ => same_entries(*a, *b),
            },
            _ => false,
        }
    }
}

/// Whether two values have equal JSON. The usual ones need no [`Node`].
fn same(a: View<'_>, b: View<'_>) -> bool {
    match (a, b) {
        (View::String(a), View::String(b)) => a == b,
        (View::Pointer(a), View::Pointer(b)) => same(a.view(), b.view()),
        (View::Opaque(a), View::Opaque(b)) if a.is_copy_of(b) => true,
        (View::Bytes(a), View::Bytes(b)) => a == b,
        (View::List(a), View::List(b)) => same_elements(a, b, same),
        _ => Node::of_view(a) == Node::of_view(b),
    }
}

/// Quicker than [`same`], but false for structs and maps that are equal without being exact copies.
fn surely_same(a: View<'_>, b: View<'_>) -> bool {
    match (a, b) {
        (View::Pointer(a), View::Pointer(b)) => surely_same(a.view(), b.view()),
        (View::Struct(a), View::Struct(b)) => a.is_copy_of(b),
        (View::Map(a), View::Map(b)) => a.is_copy_of(b),
        (View::List(a), View::List(b)) => same_elements(a, b, surely_same),
        _ => same(a, b),
    }
}

type Sameness = fn(View<'_>, View<'_>) -> bool;

fn same_elements(a: &dyn List, b: &dyn List, same: Sameness) -> bool {
    let same_at = |index| a.element(index).zip(b.element(index)).is_some_and(|(a, b)| same(a.view(), b.view()));
    a.count() == b.count() && (0..a.count()).all(same_at)
}

fn same_entries(a: MapNode<'_>, b: MapNode<'_>) -> bool {
    // Equal objects nearly always list their keys in the same order, which spares looking them up.
    let mut others = b.entries();
    a.entries().all(|(key, value)| match others.next() {
        Some((other_key, other)) if other_key == key => same(value, other),
        Some(_) => b.get(key).is_some_and(|other| Node::of_view(value) == other),
        None => false,
    }) && others.next().is_none()
}

type Difference<'a> = (&'static FieldInfo, [Option<View<'a>>; 2]);

/// The fields in which two structs of one type are not the `same`, with what JSON shows of each.
fn differing_fields<'a>(a: &'a dyn Struct, b: &'a dyn Struct, same: Sameness) -> impl Iterator<Item = Difference<'a>> {
    (a.filled() | b.filled()).select(a.info().fields).filter_map(move |(index, field)| {
        let shown = |value: &'a dyn Reflect| if field.inline { Some(value.view()) } else { printed(field, value) };
        match [shown(a.get(index)?), shown(b.get(index)?)] {
            [None, None] => None,
            [Some(a), Some(b)] if same(a, b) => None,
            sides => Some((field, sides)),
        }
    })
}

type Visit<'v, 'a, E> = dyn FnMut(&str, Option<&Node<'a>>, Option<&Node<'a>>) -> Result<(), E> + 'v;

impl<'a> MapNode<'a> {
    /// Shows `visit` each key whose value here may differ from that in `other`, with both values.
    pub(crate) fn try_for_differences<E>(self, other: Self, visit: &mut Visit<'_, 'a, E>) -> Result<(), E> {
        if let (Keyed::Struct(a), Keyed::Struct(b)) = (self.0, other.0)
            && ptr::eq(a.info(), b.info())
        {
            return differing_fields(a, b, surely_same).try_for_each(|(field, sides)| {
                match sides.map(|side| side.map(Node::of_view)) {
                    [Some(Node::Map(a)), Some(Node::Map(b))] if field.inline => a.try_for_differences(b, visit),
                    [a, b] => visit(field.name, a.as_ref(), b.as_ref()),
                }
            });
        }
        // If both list their keys in the same order, a look-up is needed only after a difference.
        let mut unmatched = self.entries().peekable();
        for (key, value) in other.iter() {
            let aligned = unmatched.next_if(|(candidate, _)| *candidate == key).map(|(_, own)| Node::of_view(own));
            visit(key, aligned.or_else(|| self.get(key)).as_ref(), Some(&value))?;
        }
        for (key, value) in unmatched.filter(|(key, _)| other.get(key).is_none()) {
            visit(key, Some(&Node::of_view(value)), None)?;
        }
        Ok(())
    }
}
