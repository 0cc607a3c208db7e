//! What generated code calls. This is no public interface.
//!
//! A configuration is a JSON object behind a type, and each of its methods is one inline call to a function here. So
//! thousands of methods cost little to compile, and only those that are used become machine code.

pub use std::collections::BTreeMap;

pub use serde;
pub use serde_json::Value;

pub use crate::{Bytes, IntOrString, MicroTime, Time};

use crate::configuration::fields_of;
use crate::{Configuration, Error, Fields, Kind};

/// Where a field lies in its configuration.
type Path = &'static [&'static str];

/// How a value is owned, which `managedFields` alone does not tell.
#[derive(Clone, Copy)]
pub enum Shape {
    /// As a whole.
    Atomic,
    /// Member by member, at any depth.
    Granular,
    /// Member by member, each in its own way.
    Struct(fn() -> &'static [(Path, Shape)]),
    /// Item by item, or entry by entry.
    Each(&'static Shape),
}

/// These are named as the words in [`configurations!`](crate::configurations).
impl Shape {
    pub const fn value(&self) -> Self {
        *self
    }

    pub const fn from(&self) -> Self {
        *self
    }

    pub const fn list(&'static self) -> Self {
        Self::Each(self)
    }

    pub const fn map(&'static self) -> Self {
        Self::Each(self)
    }

    pub const fn atomic(self) -> Self {
        Self::Atomic
    }

    pub const fn granular(self) -> Self {
        Self::Granular
    }
}

/// A type that a field can have.
pub trait Field {
    const SHAPE: Shape = Shape::Atomic;

    fn into_json(self) -> Value;
}

macro_rules! scalars {
    ($($scalar:ty),+) => {$(
        impl Field for $scalar {
            fn into_json(self) -> Value {
                self.into()
            }
        }
    )+};
}

scalars!(bool, i32, i64, f64, String);

impl Field for Value {
    const SHAPE: Shape = Shape::Granular;

    fn into_json(self) -> Value {
        self
    }
}

impl<T: Field> Field for Vec<T> {
    const SHAPE: Shape = Shape::Each(&T::SHAPE);

    fn into_json(self) -> Value {
        self.into_iter().map(T::into_json).collect()
    }
}

impl<T: Field> Field for BTreeMap<String, T> {
    const SHAPE: Shape = Shape::Each(&T::SHAPE);

    fn into_json(self) -> Value {
        self.into_iter().map(|(key, value)| (key, value.into_json())).collect()
    }
}

/// The field at `path`, which is `null` if it was not set.
fn slot<'a>(fields: &'a mut Fields, path: &[&str]) -> &'a mut Value {
    let mut names = path.iter().copied();
    let first = fields.entry(names.next().unwrap_or_default()).or_insert(Value::Null);
    names.fold(first, |parent, name| {
        if !parent.is_object() {
            *parent = Fields::new().into();
        }
        &mut parent[name]
    })
}

pub fn set(fields: &mut Fields, path: &[&str], value: Value) {
    *slot(fields, path) = value;
}

pub fn append(fields: &mut Fields, path: Path, items: Vec<Value>) {
    match slot(fields, path) {
        Value::Array(earlier) => earlier.extend(items),
        unset => *unset = items.into(),
    }
}

pub fn insert(fields: &mut Fields, path: Path, entries: Fields) {
    match slot(fields, path) {
        Value::Object(earlier) => earlier.extend(entries),
        unset => *unset = entries.into(),
    }
}

pub fn items<T: Field>(items: impl IntoIterator<Item = impl Into<T>>) -> Vec<Value> {
    items.into_iter().map(|item| item.into().into_json()).collect()
}

pub fn entries<T: Field>(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<T>)>) -> Fields {
    entries.into_iter().map(|(key, value)| (key.into(), value.into().into_json())).collect()
}

pub fn edit<T: Configuration>(fields: &mut Fields, path: Path, change: impl FnOnce(T) -> T) {
    edit_value(slot(fields, path), change);
}

pub fn edit_each<T: Configuration>(fields: &mut Fields, path: Path, mut change: impl FnMut(T) -> T) {
    let mut names = path.iter().copied();
    let first = names.next().and_then(|name| fields.get_mut(name));
    let list = names.fold(first, |parent, name| parent?.get_mut(name));
    for item in list.and_then(Value::as_array_mut).into_iter().flatten() {
        edit_value(item, &mut change);
    }
}

fn edit_value<T: Configuration>(value: &mut Value, change: impl FnOnce(T) -> T) {
    let fields = value.as_object_mut().map(std::mem::take).unwrap_or_default();
    *value = change(T::from_fields(fields)).into_json();
}

/// A kind, without its Rust type.
#[derive(Clone, Copy)]
pub struct KindInfo {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) shape: Shape,
}

impl KindInfo {
    pub const fn of<K: Kind>() -> Self {
        Self { api_version: K::API_VERSION, kind: K::KIND, shape: K::SHAPE }
    }

    /// An object's fields, when it has only its type.
    pub fn blank(&self) -> Fields {
        Fields::from_iter([("apiVersion".into(), self.api_version.into()), ("kind".into(), self.kind.into())])
    }

    pub fn extract(&self, live: &impl serde::Serialize, manager: &str, subresource: &str) -> Result<Fields, Error> {
        crate::extract::applied(self, fields_of(live)?, manager, subresource)
    }
}
