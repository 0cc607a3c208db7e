//! The annotation in which a client-side apply keeps the configuration that it applied.

use keelson_apimachinery::codec::json;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::object::ObjectExt;

pub(crate) const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
const PATH: [&str; 3] = ["metadata", "annotations", ANNOTATION];

pub(crate) fn get(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][ANNOTATION].as_str()
}

pub(crate) fn set(object: &mut Value, configuration: impl Into<String>) {
    object.set(&PATH, configuration.into());
}

pub(crate) fn remove(object: &mut Value) {
    object.unset(&PATH);
}

/// The configuration that was last applied to the object, if there is one.
pub(crate) fn parse(object: &Value) -> Result<Option<Value>> {
    let parsed = get(object).filter(|text| !text.is_empty()).map(|text| json::from_slice(text.as_bytes())).transpose();
    parsed.map_err(|error| Error::new(format!("the annotation {ANNOTATION} of {}: {error}", object.qualified_name())))
}

/// As [`record`], if `--save-config` asks for it or the object has the annotation, which would otherwise be stale.
pub(crate) fn refresh(object: &mut Value, save_config: bool) {
    if save_config || get(object).is_some() {
        record(object);
    }
}

/// Stores the object in its own annotation, as `apply` and `--save-config` do.
pub(crate) fn record(object: &mut Value) {
    let annotations = object.map_mut(&PATH[..2]);
    annotations.remove(ANNOTATION);
    annotations.values_mut().filter(|value| value.is_null()).for_each(|value| *value = "".into());
    let configuration = json::to_string(object) + "\n";
    set(object, configuration);
}
