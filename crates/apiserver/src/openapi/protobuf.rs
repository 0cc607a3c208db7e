//! OpenAPI v2 as the protobuf messages of gnostic, which is how kubectl reads it.
//!
//! Each table says in which field of a message a JSON keyword goes.

use keelson_apimachinery::codec::protobuf::wire::{write_bytes, write_float, write_int, write_message};
use serde_json::Value;

type Table = fn(&str) -> Option<(u32, Form)>;

#[derive(Clone, Copy)]
enum Form {
    /// A string, boolean or integer.
    Scalar,
    Double,
    /// Any value, as YAML in a message of its own.
    Any,
    /// A message; `x-` keywords go into the field with this number, unless it is 0.
    Message(Table, u32),
    /// A repeated field.
    Each(&'static Form),
    /// A repeated field of messages that hold a name and a value.
    Named(&'static Form),
    /// A message with nothing but this field.
    Wrapped(u32, &'static Form),
    /// One of several forms, depending on the value.
    Choice(fn(&Value) -> Form),
}

use Form::{Any, Choice, Double, Each, Message, Named, Scalar, Wrapped};

const SCHEMA: Form = Message(schema, 31);
const OPERATION: Form = Message(operation, 13);
const REFERENCE: Form = Message(|keyword| scalar_among(&["$ref"], keyword), 0);
const PARAMETERS: Form =
    Each(&Choice(
        |value| if value["$ref"].is_null() { Wrapped(1, &Choice(parameter)) } else { Wrapped(2, &REFERENCE) },
    ));

/// The document, given all but its paths and definitions as `head`. Those come one by one, to keep memory low.
pub(super) fn document<'a>(
    head: &Value,
    paths: impl Iterator<Item = (&'a str, Value)>,
    definitions: impl Iterator<Item = (&'a str, Value)>,
) -> Vec<u8> {
    let mut out = Vec::new();
    write_fields(head, document_head, 16, &mut out);
    write_message(8, &mut out, |out| {
        paths.for_each(|(path, item)| write_named(2, path, &item, Message(path_item, 10), out))
    });
    write_message(9, &mut out, |out| definitions.for_each(|(name, value)| write_named(1, name, &value, SCHEMA, out)));
    out
}

fn write(tag: u32, value: &Value, form: Form, out: &mut Vec<u8>) {
    match (form, value) {
        (Scalar, Value::String(text)) => write_bytes(tag, text.as_bytes(), out),
        (Scalar, _) => write_int(tag, value.as_i64().unwrap_or(i64::from(*value == true)), out),
        (Double, _) => write_float(tag, value.as_f64().unwrap_or_default(), out),
        // JSON is YAML.
        (Any, _) => write_message(tag, out, |out| write_bytes(2, value.to_string().as_bytes(), out)),
        (Message(table, extensions), _) => write_message(tag, out, |out| write_fields(value, table, extensions, out)),
        (Each(form), Value::Array(items)) => items.iter().for_each(|item| write(tag, item, *form, out)),
        (Each(form), _) => write(tag, value, *form, out),
        (Named(form), _) => members(value).for_each(|(name, member)| write_named(tag, name, member, *form, out)),
        (Wrapped(inner, form), _) => write_message(tag, out, |out| write(inner, value, *form, out)),
        (Choice(choose), _) => write(tag, value, choose(value), out),
    }
}

fn write_fields(object: &Value, table: Table, extensions: u32, out: &mut Vec<u8>) {
    for (keyword, value) in members(object) {
        match table(keyword) {
            Some((tag, form)) => write(tag, value, form, out),
            None if keyword.starts_with("x-") && extensions > 0 => write_named(extensions, keyword, value, Any, out),
            None => {}
        }
    }
}

fn write_named(tag: u32, name: &str, value: &Value, form: Form, out: &mut Vec<u8>) {
    write_message(tag, out, |out| {
        write_bytes(1, name.as_bytes(), out);
        write(2, value, form, out);
    });
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// For a message whose first fields are all scalars.
fn scalar_among(keywords: &[&str], keyword: &str) -> Option<(u32, Form)> {
    (1..).zip(keywords).find(|(_, candidate)| **candidate == keyword).map(|(tag, _)| (tag, Scalar))
}

fn document_head(keyword: &str) -> Option<(u32, Form)> {
    const API_KEY: Form = Message(|keyword| scalar_among(&["type", "name", "in", "description"], keyword), 5);
    Some(match keyword {
        "swagger" => (1, Scalar),
        "info" => (2, Message(|keyword| scalar_among(&["title", "version"], keyword), 7)),
        "parameters" => (10, Wrapped(1, &Named(&Choice(parameter)))),
        "security" => (12, Each(&Wrapped(1, &Named(&Wrapped(1, &Each(&Scalar)))))),
        "securityDefinitions" => (13, Wrapped(1, &Named(&Wrapped(2, &API_KEY)))),
        _ => return None,
    })
}

fn path_item(keyword: &str) -> Option<(u32, Form)> {
    let methods = ["$ref", "get", "put", "post", "delete", "options", "head", "patch"];
    match keyword {
        "parameters" => Some((9, PARAMETERS)),
        "$ref" => None,
        method => scalar_among(&methods, method).map(|(tag, _)| (tag, OPERATION)),
    }
}

fn operation(keyword: &str) -> Option<(u32, Form)> {
    Some(match keyword {
        "tags" => (1, Each(&Scalar)),
        "description" => (3, Scalar),
        "operationId" => (5, Scalar),
        "produces" => (6, Each(&Scalar)),
        "consumes" => (7, Each(&Scalar)),
        "parameters" => (8, PARAMETERS),
        "responses" => (9, Wrapped(1, &Named(&Wrapped(1, &Message(response, 5))))),
        "schemes" => (10, Each(&Scalar)),
        _ => return None,
    })
}

fn response(keyword: &str) -> Option<(u32, Form)> {
    match keyword {
        "description" => Some((1, Scalar)),
        "schema" => Some((2, Wrapped(1, &SCHEMA))),
        _ => None,
    }
}

fn parameter(value: &Value) -> Form {
    const COMMON: [&str; 4] = ["required", "in", "description", "name"];
    const BODY: Table = |keyword| match keyword {
        "schema" => Some((5, SCHEMA)),
        _ => scalar_among(&["description", "name", "in", "required"], keyword),
    };
    const QUERY: Table = |keyword| match keyword {
        "type" => Some((6, Scalar)),
        "uniqueItems" => Some((20, Scalar)),
        _ => scalar_among(&COMMON, keyword),
    };
    const PATH: Table = |keyword| match keyword {
        "type" => Some((5, Scalar)),
        "uniqueItems" => Some((19, Scalar)),
        _ => scalar_among(&COMMON, keyword),
    };
    match value["in"].as_str() {
        Some("body") => Wrapped(1, &Message(BODY, 6)),
        Some("path") => Wrapped(2, &Wrapped(4, &Message(PATH, 22))),
        _ => Wrapped(2, &Wrapped(3, &Message(QUERY, 23))),
    }
}

fn schema(keyword: &str) -> Option<(u32, Form)> {
    Some(match keyword {
        "default" => (5, Any),
        "multipleOf" => (6, Double),
        "maximum" => (7, Double),
        "exclusiveMaximum" => (8, Scalar),
        "minimum" => (9, Double),
        "exclusiveMinimum" => (10, Scalar),
        "maxLength" => (11, Scalar),
        "minLength" => (12, Scalar),
        "pattern" => (13, Scalar),
        "maxItems" => (14, Scalar),
        "minItems" => (15, Scalar),
        "uniqueItems" => (16, Scalar),
        "maxProperties" => (17, Scalar),
        "minProperties" => (18, Scalar),
        "required" => (19, Each(&Scalar)),
        "enum" => (20, Each(&Any)),
        "additionalProperties" => {
            (21, Choice(|value| if value.is_boolean() { Wrapped(2, &Scalar) } else { Wrapped(1, &SCHEMA) }))
        }
        "type" => (22, Wrapped(1, &Each(&Scalar))),
        "items" => (23, Wrapped(1, &Each(&SCHEMA))),
        "allOf" => (24, Each(&SCHEMA)),
        "properties" => (25, Wrapped(1, &Named(&SCHEMA))),
        "externalDocs" => (29, Message(|keyword| scalar_among(&["description", "url"], keyword), 3)),
        "example" => (30, Any),
        _ => return scalar_among(&["$ref", "format", "title", "description"], keyword),
    })
}
