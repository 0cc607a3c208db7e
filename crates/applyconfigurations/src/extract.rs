//! Rebuilds what a field manager applied, from a live object and its `managedFields`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use crate::support::{KindInfo, Shape, set};
use crate::{Error, Fields};

pub(crate) fn applied(info: &KindInfo, live: Fields, manager: &str, subresource: &str) -> Result<Fields, Error> {
    let live = Value::Object(live);
    for (field, expected) in [("apiVersion", info.api_version), ("kind", info.kind)] {
        // The items of a list come without their type.
        if live[field].as_str().is_some_and(|found| !found.is_empty() && found != expected) {
            return Err(Error::WrongType { field, expected, found: live[field].clone() });
        }
    }
    let metadata = &live["metadata"];
    let entry = metadata["managedFields"].as_array().into_iter().flatten().find(|entry| {
        entry["manager"] == manager && entry["operation"] == "Apply" && text(&entry["subresource"]) == subresource
    });
    let mut fields = Fields::new();
    if let Some(entry) = entry {
        if entry["apiVersion"] != info.api_version {
            return Err(Error::OtherVersion {
                manager: manager.into(),
                api_version: text(&entry["apiVersion"]).into(),
            });
        }
        fields = members(&live, &entry["fieldsV1"], info.shape);
    }
    fields.extend(info.blank());
    for name in ["name", "namespace"].into_iter().filter(|name| !text(&metadata[name]).is_empty()) {
        set(&mut fields, &["metadata", name], metadata[name].clone());
    }
    Ok(fields)
}

/// The part of `value` that `owned` names. That is a node of `FieldsV1`, where `.` stands for the value itself.
fn part(value: &Value, owned: &Value, shape: Shape) -> Value {
    let is_leaf = steps(owned, "").all(|(step, _)| step == ".");
    match (value, shape) {
        (Value::Object(_), Shape::Atomic) if is_leaf => value.clone(),
        // Whoever applied an empty struct does not own what defaults and other managers have put into it.
        (Value::Object(_), _) => members(value, owned, shape).into(),
        (Value::Array(list), _) if !is_leaf => items(list, owned, shape.below("")).into(),
        _ => value.clone(),
    }
}

fn members(object: &Value, owned: &Value, shape: Shape) -> Fields {
    let member = |(name, owned): (&str, _)| Some((name.into(), part(object.get(name)?, owned, shape.below(name))));
    steps(owned, "f:").filter_map(member).collect()
}

/// The owned items, in the order of the live list.
fn items(list: &[Value], owned: &Value, shape: Shape) -> Vec<Value> {
    // Parsing and printing again undoes the differences between Go's escapes and ours.
    let values = steps(owned, "v:").filter_map(|(json, _)| Some(serde_json::from_str::<Value>(json).ok()?.to_string()));
    let values: BTreeSet<String> = values.collect();
    let (mut key_names, mut keyed) = (BTreeSet::new(), HashMap::new());
    for (json, owned) in steps(owned, "k:") {
        let keys: BTreeMap<String, Value> = serde_json::from_str(json).unwrap_or_default();
        key_names.extend(keys.keys().cloned());
        keyed.insert(Value::from_iter(keys).to_string(), owned);
    }
    let owned_part = |item: &Value| {
        if keyed.is_empty() {
            return values.contains(&item.to_string()).then(|| item.clone());
        }
        let keys: Value = key_names.iter().filter_map(|name| Some((name, item.get(name)?.clone()))).collect();
        let found = part(item, keyed.get(&keys.to_string())?, shape);
        Some(if found.as_object().is_some_and(Fields::is_empty) { keys } else { found })
    };
    list.iter().filter_map(owned_part).collect()
}

/// The children of a node of `FieldsV1` whose keys have this prefix, without it.
fn steps<'a>(owned: &'a Value, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    owned.as_object().into_iter().flatten().filter_map(move |(step, below)| Some((step.strip_prefix(prefix)?, below)))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Shape {
    /// The shape of a member, an entry or an item.
    fn below(self, name: &str) -> Self {
        match self {
            Self::Struct(members) => {
                members().iter().find(|(path, _)| *path == [name]).map_or(Self::Granular, |(_, shape)| *shape)
            }
            Self::Each(item) => *item,
            Self::Atomic | Self::Granular => self,
        }
    }
}
