//! Reads the merge rules out of OpenAPI schemas, keeping nothing else of them.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::types::{Field, PatchRule, Scalar, Type};

/// All the objects and lists of a schema. The first is its root.
#[derive(Debug)]
pub(crate) struct Definitions(Box<[Definition]>);

/// One schema. Without a `type` it can be a scalar, a list and a map at once.
#[derive(Debug, Default)]
pub(crate) struct Definition {
    pub(super) scalar: Option<Scalar>,
    pub(super) list: Option<ListDefinition>,
    pub(super) map: Option<MapDefinition>,
}

#[derive(Debug)]
pub(super) struct ListDefinition {
    pub(super) items: Link,
    /// `None` for an atomic list and empty for a set.
    pub(super) keys: Option<Box<[ListKey]>>,
}

/// A key's name and its default.
type ListKey = (Box<str>, Option<Value>);

#[derive(Debug)]
pub(crate) struct MapDefinition {
    pub(super) atomic: bool,
    /// Sorted by name.
    pub(super) properties: Box<[Property]>,
    pub(super) others: Option<Link>,
}

#[derive(Debug)]
pub(super) struct Property {
    name: Box<str>,
    link: Link,
    /// The patch strategy and the merge key, which few properties have.
    patch: Option<Box<(Box<str>, Box<str>)>>,
}

/// Refers to a type.
#[derive(Debug, Clone, Copy)]
pub(super) enum Link {
    Deduced,
    Opaque,
    Scalar(Scalar),
    ObjectMeta,
    /// An index into [`Definitions`], and the map type that the referrer asks for.
    Defined(usize, Option<bool>),
}

impl Definitions {
    pub(super) fn of_custom_resource(schema: &Value) -> Self {
        Compiler::default().compile(Pending { schema, open: false, resource: true })
    }

    pub(super) fn of_document(document: &Value, name: &str) -> Option<Self> {
        let named = document.pointer("/components/schemas").or_else(|| document.get("definitions"))?.as_object()?;
        let (name, schema) = named.get_key_value(name)?;
        let compiler = Compiler { named: Some(named), indexes: [(name.as_str(), 0)].into(), ..Compiler::default() };
        Some(compiler.compile(Pending { schema, open: false, resource: false }))
    }

    pub(super) fn root(&self) -> Type<'_> {
        self.resolve(Link::Defined(0, None))
    }

    pub(super) fn resolve(&self, link: Link) -> Type<'_> {
        match link {
            Link::Deduced => Type::Deduced,
            Link::Opaque => Type::Opaque,
            Link::Scalar(scalar) => Type::Scalar(scalar),
            Link::ObjectMeta => Type::object_meta(),
            Link::Defined(index, atomic) => {
                self.0.get(index).map_or(Type::Opaque, |definition| Type::Defined(self, definition, atomic))
            }
        }
    }

    pub(super) fn field<'a>(&'a self, map: &'a MapDefinition, name: &str) -> Option<Field<'a>> {
        let index = map.properties.binary_search_by(|property| (*property.name).cmp(name)).ok()?;
        let property = map.properties.get(index)?;
        let patch = property.patch.as_deref().map(|(strategy, key)| PatchRule::new(strategy, key));
        Some(Field { ty: self.resolve(property.link), patch: patch.unwrap_or_default() })
    }
}

#[derive(Clone, Copy)]
struct Pending<'a> {
    schema: &'a Value,
    /// Whether an enclosing schema preserves unknown fields.
    open: bool,
    resource: bool,
}

/// Works through a queue rather than by recursion, so that neither deep nor cyclic schemas matter.
#[derive(Default)]
struct Compiler<'a> {
    named: Option<&'a Map<String, Value>>,
    indexes: HashMap<&'a str, usize>,
    queue: Vec<Pending<'a>>,
}

impl<'a> Compiler<'a> {
    fn compile(mut self, root: Pending<'a>) -> Definitions {
        self.queue.push(root);
        let mut definitions = Vec::new();
        while let Some(&pending) = self.queue.get(definitions.len()) {
            definitions.push(self.define(pending));
        }
        Definitions(definitions.into())
    }

    fn define(&mut self, pending: Pending<'a>) -> Definition {
        let schema = pending.schema;
        let open = pending.open || schema["x-kubernetes-preserve-unknown-fields"] == true;
        let resource = pending.resource || schema["x-kubernetes-embedded-resource"] == true;
        let is = |wanted| schema["type"].as_str().is_none_or(|name| name == wanted);
        Definition {
            scalar: scalar_of(schema).or(schema["type"].is_null().then_some(Scalar::Any)),
            list: is("array").then(|| self.list(schema, open)),
            map: is("object").then(|| self.map(schema, open, resource)),
        }
    }

    fn list(&mut self, schema: &'a Value, open: bool) -> ListDefinition {
        let items = schema.get("items");
        let merges = PatchRule::new(text(schema, PATCH_STRATEGY), "").merge;
        let names = match schema["x-kubernetes-list-type"].as_str() {
            Some("map") => schema["x-kubernetes-list-map-keys"].as_array().map(|keys| keys.iter().collect()),
            Some("set") => Some(Vec::new()),
            None if merges => Some(Vec::from_iter(schema.get(MERGE_KEY))),
            _ => None,
        };
        let item = items.map(|items| self.target(items).map_or(items, |(_, target)| target));
        let key = |name: &str| (name.into(), item.and_then(|item| item["properties"][name].get("default")).cloned());
        ListDefinition {
            keys: names.map(|names| names.into_iter().filter_map(Value::as_str).map(key).collect()),
            items: items.map_or(Link::Opaque, |items| self.link(items, open)),
        }
    }

    fn map(&mut self, schema: &'a Value, open: bool, resource: bool) -> MapDefinition {
        let declared = schema["properties"].as_object();
        let text_link = Link::Scalar(Scalar::String);
        let standard = [("apiVersion", text_link), ("kind", text_link), ("metadata", Link::ObjectMeta)];
        let standard = standard.into_iter().filter(|_| resource);
        let mut properties: Vec<_> =
            standard.map(|(name, link)| Property { name: name.into(), link, patch: None }).collect();
        for (name, property) in declared.into_iter().flatten() {
            let rule = || Box::new((text(property, PATCH_STRATEGY).into(), text(property, MERGE_KEY).into()));
            let patch = property.get(PATCH_STRATEGY).is_some().then(rule);
            properties.push(Property { name: name.as_str().into(), link: self.link(property, open), patch });
        }
        // The sort is stable, so the standard properties win over declared ones of the same name.
        properties.sort_by(|a, b| a.name.cmp(&b.name));
        properties.dedup_by(|a, b| a.name == b.name);

        let others = match &schema["additionalProperties"] {
            values @ Value::Object(_) => Some(self.link(values, open)),
            Value::Bool(allowed) => allowed.then_some(Link::Deduced),
            _ => (open || properties.is_empty()).then_some(Link::Deduced),
        };
        MapDefinition { atomic: map_type(schema) == Some(true), properties: properties.into(), others }
    }

    fn link(&mut self, schema: &'a Value, open: bool) -> Link {
        let next = self.queue.len();
        let (index, pending) = match self.target(schema) {
            Some(("io.k8s.apimachinery.pkg.api.resource.Quantity", _)) => return Link::Scalar(Scalar::Any),
            Some(("io.k8s.apimachinery.pkg.runtime.RawExtension", _)) => return Link::Opaque,
            Some((name, schema)) => {
                (*self.indexes.entry(name).or_insert(next), Pending { schema, open: false, resource: false })
            }
            None => match scalar_of(schema) {
                Some(scalar) => return Link::Scalar(scalar),
                None => (next, Pending { schema, open, resource: false }),
            },
        };
        if index == next {
            self.queue.push(pending);
        }
        Link::Defined(index, map_type(schema))
    }

    /// The named schema that `schema` refers to.
    fn target(&self, schema: &Value) -> Option<(&'a str, &'a Value)> {
        let reference = schema["$ref"].as_str().or_else(|| schema["allOf"][0]["$ref"].as_str())?;
        let (name, target) = self.named?.get_key_value(reference.rsplit('/').next()?)?;
        Some((name, target))
    }
}

const PATCH_STRATEGY: &str = "x-kubernetes-patch-strategy";
const MERGE_KEY: &str = "x-kubernetes-patch-merge-key";

fn text<'a>(schema: &'a Value, keyword: &str) -> &'a str {
    schema[keyword].as_str().unwrap_or_default()
}

/// Whether a schema asks for an atomic map, if it says.
fn map_type(schema: &Value) -> Option<bool> {
    schema["x-kubernetes-map-type"].as_str().map(|name| name == "atomic")
}

fn scalar_of(schema: &Value) -> Option<Scalar> {
    match (schema["type"].as_str()?, text(schema, "format")) {
        ("object" | "array", _) => None,
        ("integer" | "number", _) => Some(Scalar::Number),
        ("boolean", _) => Some(Scalar::Boolean),
        ("string", "" | "byte") => Some(Scalar::String),
        _ => Some(Scalar::Any),
    }
}
