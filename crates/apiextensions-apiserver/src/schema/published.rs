//! A custom resource's schema as OpenAPI documents show it.

use keelson_apiserver::registry::SchemaForm as Form;
use serde_json::{Map, Value, json};

const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];

type Keywords = Map<String, Value>;

/// The published form of a structural `openAPIV3Schema`, or of none.
pub(crate) fn publish(schema: Option<Value>, form: Form) -> Value {
    let Some(Value::Object(mut root)) = schema else { return json!({"type": "object"}) };
    // A client of v2 would refuse the fields that are not listed, so none is.
    if form == Form::V2 && is_set(&root, PRESERVE_UNKNOWN) {
        return json!({"type": "object"});
    }
    let mut pending = vec![&mut root];
    while let Some(level) = pending.pop() {
        publish_level(level, form);
        pending.extend(children(level));
    }
    add_resource_fields(&mut root, form);
    root.into()
}

fn is_set(level: &Keywords, keyword: &str) -> bool {
    level.get(keyword) == Some(&Value::Bool(true))
}

fn children(level: &mut Keywords) -> impl Iterator<Item = &mut Keywords> {
    let schemas = level.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(properties)) => properties.values_mut().collect(),
        ("items" | "additionalProperties", schema) => vec![schema],
        _ => Vec::new(),
    });
    schemas.filter_map(Value::as_object_mut)
}

fn publish_level(level: &mut Keywords, form: Form) {
    level.retain(|keyword, _| !super::source::is_aside(keyword));
    match form {
        Form::V2 => reduce_to_v2(level),
        Form::V3 if is_set(level, INT_OR_STRING) => spell_out_int_or_string(level),
        Form::V3 => {}
    }
    if is_set(level, "x-kubernetes-embedded-resource") && !(form == Form::V2 && is_set(level, PRESERVE_UNKNOWN)) {
        add_resource_fields(level, form);
        if let Value::Array(required) = level.entry("required").or_insert_with(|| json!([])) {
            for field in ["kind", "apiVersion"].map(Value::from) {
                if !required.contains(&field) {
                    required.push(field);
                }
            }
        }
    }
}

fn spell_out_int_or_string(level: &mut Keywords) {
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let in_all_of = level.get("allOf").and_then(|all_of| all_of.pointer("/0/anyOf")) == Some(&either);
    if in_all_of || *level.entry("anyOf").or_insert_with(|| either.clone()) == either {
        return;
    }
    if let Value::Array(all_of) = level.entry("allOf").or_insert_with(|| json!([])) {
        all_of.insert(0, json!({"anyOf": either}));
    }
}

/// Drops what v2 cannot say, erring on the side of accepting a value.
fn reduce_to_v2(level: &mut Keywords) {
    let (nullable, open) = (is_set(level, "nullable"), is_set(level, PRESERVE_UNKNOWN));
    let is_collection = matches!(level.get("type").and_then(Value::as_str), Some("array" | "object"));
    level.retain(|keyword, _| match keyword.as_str() {
        "default" | "nullable" => false,
        "items" | "properties" => !nullable && !open,
        "type" => !(nullable || (open && is_collection)),
        keyword => !JUNCTORS.contains(&keyword),
    });
    let Some(Value::Array(mut required)) = level.remove("required") else { return };
    let schema_of = |name: &Value| {
        let declared = level.get("properties").zip(name.as_str()).and_then(|(properties, name)| properties.get(name));
        declared.or_else(|| level.get("additionalProperties"))
    };
    required.retain(|name| schema_of(name).is_none_or(|schema| schema["nullable"] != true));
    if !required.is_empty() {
        level.insert("required".to_owned(), required.into());
    }
}

fn add_resource_fields(level: &mut Keywords, form: Form) {
    let description = "The object's name, labels and other standard metadata.";
    let properties = level.entry("properties").or_insert_with(|| json!({}));
    properties["apiVersion"] =
        json!({"type": "string", "description": "The group and version of this object's schema."});
    properties["kind"] = json!({"type": "string", "description": "The kind of this object, in CamelCase."});
    properties["metadata"] = match form {
        Form::V2 => json!({"description": description, "$ref": format!("#/definitions/{OBJECT_META}")}),
        Form::V3 => {
            json!({"description": description, "allOf": [{"$ref": format!("#/components/schemas/{OBJECT_META}")}]})
        }
    };
}
