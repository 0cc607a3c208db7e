//! From a CRD's structural schema to a type.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use keelson_apimachinery::reflect::Node;

use super::declared::Declaration;
use super::{Leaf, ListKind, Shape, Type};

/// Where a schema sets no limit, sizes follow from the largest request.
const MAX_REQUEST_BYTES: u64 = 3 << 20;
/// The room inside the quotes or brackets of the largest value.
const MAX_CONTENT_BYTES: u64 = MAX_REQUEST_BYTES - 2;

impl Type {
    /// The type of the values that an OpenAPI schema describes. A resource, which is the root of a CRD's schema or an
    /// embedded one, also has `apiVersion`, `kind`, `metadata.name` and `metadata.generateName`.
    pub fn from_schema(schema: &Node<'_>, is_resource: bool) -> Self {
        declare(schema, is_resource, "selfType")
    }

    /// How many values of this type fit into one request.
    #[doc(hidden)]
    pub fn max_occurrences(&self) -> u64 {
        MAX_REQUEST_BYTES / (self.0.min_json_size + 1)
    }
}

fn flag(schema: &Node, keyword: &str) -> bool {
    matches!(schema.get(keyword), Some(Node::Bool(true)))
}

fn limit(schema: &Node, keyword: &str) -> Option<u64> {
    if let Node::Int(limit) = schema.get(keyword)? { Some(limit.max(0).unsigned_abs()) } else { None }
}

fn texts(schema: &Node, keyword: &str) -> Vec<String> {
    let Some(Node::List(list)) = schema.get(keyword) else { return Vec::new() };
    list.iter().filter_map(|item| item.as_str().map(str::to_owned)).collect()
}

fn sized(shape: Shape, max_size: u64, min_json_size: u64) -> Declaration {
    Declaration { shape, max_size, min_json_size, is_nullable: false }
}

fn declare(schema: &Node, is_resource: bool, name: &str) -> Type {
    let is_resource = is_resource || flag(schema, "x-kubernetes-embedded-resource");
    let declaration = match schema.get("type").as_ref().and_then(Node::as_str) {
        _ if flag(schema, "x-kubernetes-int-or-string") => {
            sized(Shape::IntOrString, max_bytes(schema).unwrap_or(MAX_CONTENT_BYTES), 1)
        }
        Some("array") => list(schema, name),
        Some("object") => match schema.get("additionalProperties") {
            Some(values @ Node::Map(_)) => map(schema, &values, name),
            _ => object(schema, is_resource, name),
        },
        Some("string") => string(schema),
        Some("boolean") => sized(Shape::Leaf(Leaf::Bool), 0, 4),
        Some("number") => sized(Shape::Leaf(Leaf::Double), 0, 1),
        Some("integer") => sized(Shape::Leaf(Leaf::Int), 0, 1),
        _ => sized(Shape::Untyped, 0, 1),
    };
    Type(Arc::new(Declaration { is_nullable: flag(schema, "nullable"), ..declaration }))
}

/// The name of a part's type. It only appears in messages, so a very long one stops growing.
fn part_name(whole: &str, part: &str) -> String {
    if whole.len() + part.len() > 256 { whole.to_owned() } else { format!("{whole}.{part}") }
}

fn list(schema: &Node, name: &str) -> Declaration {
    let item = declare(&schema.get("items").unwrap_or(Node::Null), false, &part_name(name, "@idx"));
    let kind = match schema.get("x-kubernetes-list-type").as_ref().and_then(Node::as_str) {
        Some("set") => ListKind::Set,
        Some("map") => ListKind::Map(texts(schema, "x-kubernetes-list-map-keys").into()),
        _ => ListKind::Atomic,
    };
    let max_size = limit(schema, "maxItems").unwrap_or(MAX_CONTENT_BYTES / (item.0.min_json_size + 1));
    sized(Shape::List(item, kind), max_size, 2)
}

fn map(schema: &Node, values: &Node, name: &str) -> Declaration {
    let value = declare(values, false, &part_name(name, "@elem"));
    let max_size = limit(schema, "maxProperties").unwrap_or(MAX_CONTENT_BYTES / (value.0.min_json_size + 6));
    // Upstream estimates keys to be empty.
    sized(Shape::Map { key: Type::leaf(Leaf::String), value }, max_size, 2)
}

fn object(schema: &Node, is_resource: bool, name: &str) -> Declaration {
    let mut fields = BTreeMap::new();
    let mut required: BTreeSet<String> = texts(schema, "required").into_iter().collect();
    if let Some(Node::Map(properties)) = schema.get("properties") {
        for (property, inner) in properties.iter() {
            fields.insert(property.into(), declare(&inner, false, &part_name(name, property)));
            if inner.get("default").is_some() {
                required.remove(property);
            }
        }
    }
    if is_resource {
        add_identity(&mut fields, name);
    }
    let least = |property: &String| {
        let field = fields.get(property.as_str()).filter(|field| field.is_usable())?;
        Some(property.len() as u64 + 4 + field.0.min_json_size)
    };
    let min_json_size = 2 + required.iter().filter_map(least).sum::<u64>();
    sized(Shape::Object { name: name.into(), fields, escapes_names: true }, 0, min_json_size)
}

/// A schema's own limits on these fields count only if it declares all four.
fn add_identity(fields: &mut BTreeMap<Box<str>, Type>, name: &str) {
    let in_metadata = |property| fields.get("metadata").and_then(|metadata| metadata.property(property));
    let declared = [fields.get("apiVersion"), fields.get("kind"), in_metadata("name"), in_metadata("generateName")];
    if declared.iter().all(Option::is_some) {
        return;
    }
    let text = Type(Arc::new(string(&Node::Null)));
    let names = [("name".into(), text.clone()), ("generateName".into(), text.clone())].into();
    let metadata = Shape::Object { name: part_name(name, "metadata").into(), fields: names, escapes_names: true };
    fields.insert("metadata".into(), Type(Arc::new(sized(metadata, 0, 2))));
    fields.extend([("apiVersion".into(), text.clone()), ("kind".into(), text)]);
}

/// The most bytes of a text that fits `maxLength`, which counts characters.
fn max_bytes(schema: &Node) -> Option<u64> {
    limit(schema, "maxLength").map(|characters| characters.saturating_mul(4))
}

fn string(schema: &Node) -> Declaration {
    let max_length = limit(schema, "maxLength");
    match schema.get("format").as_ref().and_then(Node::as_str) {
        Some("byte") => sized(Shape::Leaf(Leaf::Bytes), max_length.unwrap_or(MAX_CONTENT_BYTES), 2),
        Some("duration") => sized(Shape::Leaf(Leaf::Duration), 32, 3),
        Some("date") => sized(Shape::Date, 12, 12),
        Some("date-time") => sized(Shape::Leaf(Leaf::Timestamp), 32, 21),
        _ => {
            let longest_choice = || texts(schema, "enum").iter().map(|choice| choice.len() as u64).max();
            let bytes = max_bytes(schema).or_else(longest_choice);
            sized(Shape::Leaf(Leaf::String), bytes.unwrap_or(MAX_CONTENT_BYTES), 2)
        }
    }
}
