//! The JSON that a value stands for, without printing or copying it.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{FieldInfo, FieldMask, List, Map, Reflect, Struct, View};

/// A read-only view of a typed object or of a [`Value`], shaped like its JSON: inlined structs are flattened, omitted
/// fields are absent, and times, quantities and bytes are strings.
#[derive(Clone)]
pub enum Node<'a> {
    /// `null`.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A string.
    String(Cow<'a, str>),
    /// An array.
    List(ListNode<'a>),
    /// An object.
    Map(MapNode<'a>),
}

impl<'a> Node<'a> {
    /// The view of `value`.
    pub fn of(value: &'a dyn Reflect) -> Self {
        Self::of_view(value.view())
    }

    pub(crate) fn of_view(view: View<'a>) -> Self {
        match view {
            View::Null => Self::Null,
            View::Bool(flag) => Self::Bool(flag),
            View::Int(number) => Self::Int(number),
            View::Float(number) => Self::Float(number),
            View::String(text) => Self::String(text.into()),
            View::Bytes(bytes) => Self::String(BASE64_STANDARD.encode(bytes).into()),
            View::Pointer(inner) => Self::of(inner),
            View::List(list) => Self::List(ListNode(list)),
            View::Map(map) => Self::Map(MapNode(Keyed::Map(map))),
            View::Struct(fields) if fields.info().untagged => Self::of(untagged_choice(fields)),
            View::Struct(fields) => Self::Map(MapNode(Keyed::Struct(fields))),
            View::Opaque(opaque) => opaque.node(),
        }
    }

    /// The value under `key`, if this is an object that has one.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        match self {
            Self::Map(map) => map.get(key),
            _ => None,
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A copy as a value tree.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::String(text) => text.as_ref().into(),
            Self::List(list) => list.iter().map(|element| element.to_value()).collect(),
            Self::Map(map) => map.iter().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }
}

impl<'a> From<&'a Value> for Node<'a> {
    fn from(value: &'a Value) -> Self {
        Self::of(value)
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::String(text) => serializer.serialize_str(text),
            Self::List(list) => serializer.collect_seq(list.iter()),
            Self::Map(map) => serializer.collect_map(map.iter()),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_value(), formatter)
    }
}

/// The view of an array.
#[derive(Clone, Copy)]
pub struct ListNode<'a>(pub(super) &'a dyn List);

impl<'a> ListNode<'a> {
    /// How many elements there are.
    pub fn len(self) -> usize {
        self.0.count()
    }

    /// Whether there are no elements.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`.
    pub fn get(self, index: usize) -> Option<Node<'a>> {
        self.0.element(index).map(Node::of)
    }

    /// The elements.
    pub fn iter(self) -> impl Iterator<Item = Node<'a>> {
        (0..self.len()).filter_map(move |index| self.get(index))
    }
}

/// The view of an object.
#[derive(Clone, Copy)]
pub struct MapNode<'a>(pub(super) Keyed<'a>);

#[derive(Clone, Copy)]
pub(super) enum Keyed<'a> {
    Map(&'a dyn Map),
    Struct(&'a dyn Struct),
}

impl<'a> MapNode<'a> {
    /// How many entries there are.
    pub fn len(self) -> usize {
        match self.0 {
            Keyed::Map(map) => map.count(),
            Keyed::Struct(fields) => Entries::of_struct(fields).count(),
        }
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The value under `key`.
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        let fields = match self.0 {
            Keyed::Map(map) => return map.value(key).map(Node::of),
            Keyed::Struct(fields) => fields,
        };
        fields.info().holders_of(key).find_map(|(index, field)| match field.inline {
            true => Node::of(fields.get(index)?).get(key),
            false => printed(field, fields.get(index)?).map(Node::of_view),
        })
    }

    /// The entries, in the order of JSON output.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        self.entries().map(|(key, value)| (key, Node::of_view(value)))
    }

    pub(super) fn entries(self) -> Entries<'a> {
        match self.0 {
            Keyed::Map(map) => Entries::Map(map.entries()),
            Keyed::Struct(fields) => Entries::of_struct(fields),
        }
    }
}

/// The keys and values that JSON shows of a struct or map.
pub(super) enum Entries<'a> {
    Map(Box<dyn Iterator<Item = (&'a str, &'a dyn Reflect)> + 'a>),
    Struct { fields: &'a dyn Struct, shown: FieldMask, next: usize, inlined: Option<Box<Entries<'a>>> },
}

impl<'a> Entries<'a> {
    fn of_struct(fields: &'a dyn Struct) -> Self {
        Self::Struct { fields, shown: fields.filled() | fields.info().digest.always_printed, next: 0, inlined: None }
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = (&'a str, View<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (fields, shown, next, inlined) = match self {
            Self::Map(entries) => return entries.next().map(|(key, value)| (key, value.view())),
            Self::Struct { fields, shown, next, inlined } => (*fields, *shown, next, inlined),
        };
        let table = fields.info().fields;
        loop {
            if let Some(entries) = inlined {
                match entries.next() {
                    None => *inlined = None,
                    entry => return entry,
                }
            }
            let index = shown.first_from(*next);
            let (field, value) = (table.get(index)?, fields.get(index)?);
            *next = index + 1;
            if field.inline {
                *inlined = match value.view() {
                    View::Struct(inner) => Some(Box::new(Self::of_struct(inner))),
                    View::Map(map) => Some(Box::new(Self::Map(map.entries()))),
                    _ => None,
                };
            } else if let Some(value) = printed(field, value) {
                return Some((field.name, value));
            }
        }
    }
}

/// What JSON shows of a field: nothing, `null` for Go's nil list or map, or the value.
#[inline]
pub(crate) fn printed<'a>(field: &FieldInfo, value: &'a dyn Reflect) -> Option<View<'a>> {
    match value.view() {
        View::Opaque(opaque) if field.omit_zero && matches!(opaque.node(), Node::Null) => None,
        view if !is_empty(view) => Some(view),
        _ if field.omit_empty => None,
        // Upstream gives a list object its empty `items`, and clients count on it.
        view @ View::List(_) if field.name == "items" => Some(view),
        View::List(_) | View::Map(_) | View::Bytes(_) => Some(View::Null),
        view => Some(view),
    }
}

#[inline]
fn is_empty(view: View<'_>) -> bool {
    match view {
        View::Null => true,
        View::Bool(flag) => !flag,
        View::Int(number) => number == 0,
        View::Float(number) => number == 0.0,
        View::String(text) => text.is_empty(),
        View::Bytes(bytes) => bytes.is_empty(),
        View::List(list) => list.count() == 0,
        View::Map(map) => map.count() == 0,
        View::Pointer(_) | View::Struct(_) | View::Opaque(_) => false,
    }
}

/// The field that stands for an untagged struct.
pub(crate) fn untagged_choice(fields: &dyn Struct) -> &dyn Reflect {
    let mut choices = (0..fields.info().fields.len()).rev().filter_map(|index| fields.get(index));
    choices.find(|choice| !is_empty(choice.view())).or(fields.get(0)).unwrap_or(&Value::Null)
}
