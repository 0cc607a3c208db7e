//! Reads structural schemas. Only what shapes a type is looked at: validation is the server's job.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::model::{Enum, Field, Module, Resource, Struct, Type};
use crate::names::{field_name, pascal_case, snake_case};

/// The Rust field that holds what a schema preserves without declaring it.
pub(super) const UNKNOWN_FIELDS: &str = "other_fields";
/// The variant that holds a value which a later schema may add.
pub(super) const UNLISTED: &str = "Unlisted";
const OBJECT_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// A part of a definition that cannot be expressed.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {cause}")]
pub(super) struct Fault {
    path: String,
    cause: String,
}

impl Fault {
    pub(super) fn new(path: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }
}

/// Adds types to a module. Its recursion is as deep as the document, which the YAML reader has limited.
pub(super) struct Reader<'a>(pub(super) &'a mut Module);

impl Reader<'_> {
    pub(super) fn kind(&mut self, name: String, resource: Resource, schema: &Value, path: &str) -> Result<(), Fault> {
        check_form(schema, path)?;
        if schema["type"] != "object" && !keeps_unknown_fields(schema) {
            return Err(Fault::new(format!("{path}.type"), "it must be object"));
        }
        self.structure(name, Some(resource), schema, path)
    }

    /// `name` is what a new type is to be called.
    fn type_of(&mut self, name: &str, schema: &Value, path: &str) -> Result<Type, Fault> {
        check_form(schema, path)?;
        let ty = match (text(&schema["type"]), text(&schema["format"])) {
            _ if schema["x-kubernetes-int-or-string"] == true => Type::IntOrString,
            ("boolean", _) => Type::Primitive("bool"),
            ("integer", "int32") => Type::Primitive("i32"),
            ("integer", _) => Type::Primitive("i64"),
            ("number", _) => Type::Primitive("f64"),
            ("string", "byte") => Type::Bytes,
            ("string", _) => self.enumeration(name, &schema["enum"]).unwrap_or(Type::String),
            ("array", _) => Type::List(self.type_of(name, &schema["items"], &format!("{path}.items"))?.into()),
            ("object", _) => self.object(name, schema, path)?,
            ("", _) if keeps_unknown_fields(schema) => Type::Json,
            ("", _) => {
                let cause = "it is needed without x-kubernetes-int-or-string or x-kubernetes-preserve-unknown-fields";
                return Err(Fault::new(format!("{path}.type"), cause));
            }
            (other, _) => return Err(Fault::new(format!("{path}.type"), format!("there is no type {other:?}"))),
        };
        Ok(if schema["nullable"] == true { Type::Nullable(ty.into()) } else { ty })
    }

    /// `None` unless each value makes a name of its own, as `Always` does and `!=` does not.
    fn enumeration(&mut self, name: &str, values: &Value) -> Option<Type> {
        let values = values.as_array()?.iter().filter_map(Value::as_str);
        let variants: Vec<_> = values.map(|value| (pascal_case(value), value.to_owned())).collect();
        let mut taken = BTreeSet::from(["Self", UNLISTED]);
        let is_usable = |name| str::starts_with(name, |first: char| first.is_ascii_uppercase()) && taken.insert(name);
        if variants.is_empty() || !variants.iter().map(|(name, _)| name.as_str()).all(is_usable) {
            return None;
        }
        let name = self.0.claim(name);
        self.0.enums.push(Enum { name: name.clone(), variants });
        Some(Type::Enum(name))
    }

    fn object(&mut self, name: &str, schema: &Value, path: &str) -> Result<Type, Fault> {
        let values = &schema["additionalProperties"];
        if properties(schema).next().is_none() && schema["x-kubernetes-embedded-resource"] != true {
            if values.as_object().is_some_and(|values| !values.is_empty()) {
                return Ok(Type::Map(self.type_of(name, values, &format!("{path}.additionalProperties"))?.into()));
            }
            if keeps_unknown_fields(schema) || values.is_object() {
                return Ok(Type::Map(Type::Json.into()));
            }
        }
        let name = self.0.claim(name);
        self.structure(name.clone(), None, schema, path)?;
        Ok(Type::Struct(name))
    }

    fn structure(&mut self, name: String, resource: Option<Resource>, schema: &Value, path: &str) -> Result<(), Fault> {
        if schema["additionalProperties"].is_object() {
            let cause = "a type cannot have both named fields and a schema for all others";
            return Err(Fault::new(format!("{path}.additionalProperties"), cause));
        }
        let is_object = resource.is_some() || schema["x-kubernetes-embedded-resource"] == true;
        let mut fields = if is_object { object_fields() } else { Vec::new() };
        let keeps_unknown_fields = keeps_unknown_fields(schema);
        let mut taken: BTreeMap<_, _> =
            fields.iter().map(|field| (field_name(&field.json), field.json.clone())).collect();
        taken.extend(keeps_unknown_fields.then(|| (UNKNOWN_FIELDS.into(), "the unknown fields".into())));
        let required: BTreeSet<_> = schema["required"].as_array().into_iter().flatten().map(text).collect();
        // It precedes the types of its fields.
        let position = self.0.structs.len();
        for (json, property) in properties(schema).filter(|(json, _)| !is_object || !OBJECT_FIELDS.contains(json)) {
            let path = format!("{path}.properties[{}]", json.escape_debug());
            if snake_case(json).is_empty() {
                return Err(Fault::new(path, "the name has no ASCII letter or digit to make a Rust name from"));
            }
            if let Some(other) = taken.insert(field_name(json), json.into()) {
                let cause =
                    format!("it would have the same Rust name, {}, as {}", field_name(json), other.escape_debug());
                return Err(Fault::new(path, cause));
            }
            fields.push(Field {
                json: json.into(),
                description: text(&property["description"]).into(),
                ty: self.type_of(&(name.clone() + &pascal_case(json)), property, &path)?,
                // The server supplies a default only if the field is left out.
                is_optional: !required.contains(json) || !property["default"].is_null(),
                is_atomic: is_atomic(property),
            });
        }
        let (description, is_atomic) = (text(&schema["description"]).into(), is_atomic(schema));
        self.0
            .structs
            .insert(position, Struct { name, description, resource, fields, keeps_unknown_fields, is_atomic });
        Ok(())
    }
}

fn check_form(schema: &Value, path: &str) -> Result<(), Fault> {
    if !schema.is_object() {
        return Err(Fault::new(path, "it must be one schema"));
    }
    for keyword in ["$ref", "patternProperties", "additionalItems"] {
        if !schema[keyword].is_null() {
            return Err(Fault::new(format!("{path}.{keyword}"), "a CustomResourceDefinition cannot use it"));
        }
    }
    for (keyword, is_right, form) in [
        ("type", Value::is_string as fn(&Value) -> bool, "one name, with nullable for null"),
        ("properties", Value::is_object, "a map of schemas"),
        ("required", Value::is_array, "a list of names"),
    ] {
        if !schema[keyword].is_null() && !is_right(&schema[keyword]) {
            return Err(Fault::new(format!("{path}.{keyword}"), format!("it must be {form}")));
        }
    }
    Ok(())
}

/// What every object has, whatever its schema says.
fn object_fields() -> Vec<Field> {
    let field = |json: &str| {
        let ty = if json == "metadata" { Type::Metadata } else { Type::String };
        Field { json: json.into(), description: String::new(), ty, is_optional: false, is_atomic: false }
    };
    OBJECT_FIELDS.map(field).into()
}

/// By name, whether or not `serde_json` was built to keep the order of the file.
fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = schema["properties"].as_object().into_iter().flatten();
    all.map(|(name, property)| (name.as_str(), property)).collect::<BTreeMap<_, _>>().into_iter()
}

fn keeps_unknown_fields(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
}

fn is_atomic(schema: &Value) -> bool {
    schema["x-kubernetes-map-type"] == "atomic"
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
