//! Embedded resources: their `apiVersion`, `kind` and `metadata` follow the rules of any object, not the schema's.

use keelson_apimachinery::codec::json::{self, Finding};
use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::{names, validation};
use serde_json::{Map, Value};

use super::Structural;
use super::prune::note_unknown;

/// What to do about an `apiVersion`, `kind` or `metadata` of the wrong type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Malformed {
    /// For what a client sends.
    Refuse,
    /// For what is already stored, which must stay readable when its schema changes.
    Drop,
}

impl Structural {
    /// Gives the metadata of every resource embedded in an object its standard form. Adds the paths of the fields that
    /// this drops to `unknown`.
    pub(crate) fn coerce_resources(
        &self,
        path: FieldPath<'_>,
        fields: &mut Map<String, Value>,
        malformed: Malformed,
        unknown: &mut Vec<String>,
    ) -> Result<(), FieldError> {
        if self.embeds_resource {
            coerce_resource(path, fields, malformed, unknown)?;
        }
        for (key, value) in fields {
            if let Some(child) = self.child(key) {
                child.coerce_value(self.child_path(&path, key), value, malformed, unknown)?;
            }
        }
        Ok(())
    }

    /// Like [`Self::coerce_resources`], for any value.
    pub(crate) fn coerce_value(
        &self,
        path: FieldPath<'_>,
        value: &mut Value,
        malformed: Malformed,
        unknown: &mut Vec<String>,
    ) -> Result<(), FieldError> {
        match (value, self.items()) {
            _ if !self.contains.resources => Ok(()),
            (Value::Object(fields), _) => self.coerce_resources(path, fields, malformed, unknown),
            (Value::Array(items), Some(schema)) => (items.iter_mut().enumerate())
                .try_for_each(|(index, item)| schema.coerce_value(path.index(index), item, malformed, unknown)),
            _ => Ok(()),
        }
    }

    /// Validates the resources embedded in the fields of an object.
    pub(crate) fn validate_resources(
        &self,
        path: FieldPath<'_>,
        fields: &Map<String, Value>,
        errors: &mut FieldErrors,
    ) {
        for (key, value) in fields {
            if let Some(child) = self.child(key) {
                child.validate_resource_value(self.child_path(&path, key), value, errors);
            }
        }
    }

    /// Like [`Self::validate_resources`], for any value, which may itself be a resource.
    pub(crate) fn validate_resource_value(&self, path: FieldPath<'_>, value: &Value, errors: &mut FieldErrors) {
        match (value, self.items()) {
            _ if !self.contains.resources || errors.is_full() => {}
            (Value::Object(fields), _) => {
                if self.embeds_resource {
                    Self::validate_as_resource(path, fields, errors);
                }
                self.validate_resources(path, fields, errors);
            }
            (Value::Array(items), Some(schema)) => {
                for (index, item) in items.iter().enumerate() {
                    schema.validate_resource_value(path.index(index), item, errors);
                }
            }
            _ => {}
        }
    }

    /// Validates the `apiVersion`, `kind` and `metadata` among `fields`.
    pub(crate) fn validate_as_resource(path: FieldPath<'_>, fields: &Map<String, Value>, errors: &mut FieldErrors) {
        if let Some(api_version) = type_field(path, fields, "apiVersion", errors)
            && api_version.matches('/').count() > 1
        {
            let detail = format!("unexpected GroupVersion string: {api_version}");
            errors.invalid(path.child("apiVersion"), api_version, detail);
        }
        if let Some(kind) = type_field(path, fields, "kind", errors) {
            validate_kind(path.child("kind"), kind, errors);
        }
        let Some(metadata) = fields.get("metadata") else { return };
        match json::from_value::<ObjectMeta>(metadata) {
            Err(error) => errors.invalid(path.child("metadata"), metadata, error),
            Ok(mut meta) => {
                // An embedded resource is often a template, which needs no name.
                if meta.name.is_empty() {
                    meta.name = "template".to_owned();
                }
                let namespaced = !meta.namespace.is_empty();
                validation::object_meta(
                    path.child("metadata"),
                    &meta,
                    namespaced,
                    validation::path_segment_name,
                    errors,
                );
            }
        }
    }
}

/// Checks the name of a kind, which is a DNS label but for its case.
pub(crate) fn validate_kind(path: FieldPath<'_>, kind: &str, errors: &mut FieldErrors) {
    let faults = names::dns1035_label(&kind.to_lowercase());
    if !faults.is_empty() {
        errors.invalid(
            path,
            kind,
            format_args!("may have mixed case, but should otherwise match: {}", faults.join(",")),
        );
    }
}

fn type_field<'a>(
    path: FieldPath<'_>,
    fields: &'a Map<String, Value>,
    name: &str,
    errors: &mut FieldErrors,
) -> Option<&'a str> {
    match fields.get(name) {
        Some(Value::String(text)) if !text.is_empty() => return Some(text),
        Some(Value::String(_)) => errors.invalid(path.child(name), "", "must not be empty"),
        Some(other) => errors.invalid(path.child(name), other, "must be a string"),
        None => errors.required(path.child(name), ""),
    }
    None
}

fn coerce_resource(
    path: FieldPath<'_>,
    fields: &mut Map<String, Value>,
    malformed: Malformed,
    unknown: &mut Vec<String>,
) -> Result<(), FieldError> {
    let invalid = |name, value: &Value, detail: String| {
        FieldError::new(ErrorType::Invalid, path.child(name), detail).with_value(value)
    };
    for name in ["apiVersion", "kind"] {
        match fields.get(name).filter(|value| !value.is_string()) {
            Some(_) if malformed == Malformed::Drop => drop(fields.remove(name)),
            Some(value) => return Err(invalid(name, value, "must be a string".to_owned())),
            None => {}
        }
    }
    let Some(metadata) = fields.get_mut("metadata") else { return Ok(()) };
    if malformed == Malformed::Drop {
        let Some(entries) = metadata.as_object_mut() else { return Ok(()) };
        entries.retain(|key, value| json::from_value::<ObjectMeta>(&serde_json::json!({key: value})).is_ok());
    }
    let mut meta = ObjectMeta::default();
    let findings =
        json::read_value(metadata, &mut meta).map_err(|why| invalid("metadata", metadata, why.to_string()))?;
    for finding in findings {
        if let Finding::Unknown(field) = finding {
            note_unknown(path.child("metadata").child(&field), unknown);
        }
    }
    *metadata = json::to_value(&meta);
    Ok(())
}
