//! A schema compiled for use: it prunes, defaults and validates values.

mod defaults;
mod embedded;
pub(crate) mod field_path;
pub(crate) mod formats;
mod lists;
mod numbers;
mod previous;
mod prune;
pub(crate) mod published;
mod rules;
pub(crate) mod source;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

use keelson_api::apiextensions::v1::JSONSchemaProps;
use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::reflect::Node;
use keelson_cel::Type;
use serde_json::Value;

pub(crate) use embedded::{Malformed, validate_kind};
pub(crate) use previous::Previous;
pub(crate) use rules::{Rule, RuleRun};
use values::Checks;
pub(crate) use values::Subject;

/// The fields that every resource has, whatever its schema says.
pub(crate) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// One level of a schema, without its prose. Patterns and rules are compiled when first needed.
#[derive(Default)]
pub(crate) struct Structural {
    type_name: String,
    nullable: bool,
    int_or_string: bool,
    preserves_unknown: bool,
    embeds_resource: bool,
    list_type: ListType,
    default: Option<DefaultValue>,
    properties: BTreeMap<String, Box<Structural>>,
    additional: Additional,
    items: Option<Box<Structural>>,
    checks: Box<Checks>,
    rules: Vec<Rule>,
    contains: Contains,
}

#[derive(Default)]
enum ListType {
    #[default]
    Atomic,
    Set,
    /// Items are identified by these fields.
    Map(Vec<String>),
}

/// What `additionalProperties` says.
#[derive(Default)]
enum Additional {
    #[default]
    Unspecified,
    Forbidden,
    Allowed,
    Schema(Box<Structural>),
}

struct DefaultValue {
    value: Value,
    /// The length of its JSON.
    size: usize,
}

/// What occurs at or below a level, so that a walk for one of these can turn back early.
#[derive(Clone, Copy, Default)]
struct Contains {
    defaults: bool,
    resources: bool,
    unique_lists: bool,
    rules: bool,
}

impl Structural {
    /// Compiles the schema of a whole custom resource.
    pub(crate) fn of_resource(schema: &JSONSchemaProps) -> Box<Self> {
        Self::compile(schema, true, None)
    }

    /// `inherited` is the type that rules further up see here. Without such rules, no type is built.
    fn compile(schema: &JSONSchemaProps, is_root: bool, inherited: Option<&Type>) -> Box<Self> {
        let has_rules = !schema.x_kubernetes_validations.is_empty();
        let own = (has_rules && inherited.is_none()).then(|| Type::from_schema(&Node::of(schema), is_root));
        let cel_type = inherited.or(own.as_ref());

        let mut compiled = Self::level(schema, cel_type);
        for (name, property) in &schema.properties {
            let inherited = cel_type.and_then(|parent| parent.property(name));
            compiled.properties.insert(name.clone(), Self::compile(property, false, inherited));
        }
        let element = cel_type.and_then(Type::element);
        if let Some(items) = source::items(schema) {
            compiled.items = Some(Self::compile(items, false, element));
        }
        if let Some(values) = source::additional_properties(schema) {
            compiled.additional = Additional::Schema(Self::compile(values, false, element));
        }
        compiled.checks.compile_junctors(schema);
        compiled.contains = compiled.survey();
        compiled
    }

    /// What a schema says of its own level. Apart from `compile`, so that the recursive frame stays small.
    fn level(schema: &JSONSchemaProps, cel_type: Option<&Type>) -> Box<Self> {
        let rules = schema.x_kubernetes_validations.iter();
        Box::new(Self {
            type_name: schema.type_.clone(),
            nullable: schema.nullable,
            int_or_string: schema.x_kubernetes_int_or_string,
            preserves_unknown: schema.x_kubernetes_preserve_unknown_fields == Some(true),
            embeds_resource: schema.x_kubernetes_embedded_resource,
            list_type: match schema.x_kubernetes_list_type.as_deref() {
                Some("set") => ListType::Set,
                Some("map") => ListType::Map(schema.x_kubernetes_list_map_keys.clone()),
                _ => ListType::Atomic,
            },
            default: (schema.default.as_ref())
                .map(|default| DefaultValue { value: default.value().clone(), size: default.text().len() }),
            additional: match &schema.additional_properties {
                None => Additional::Unspecified,
                Some(additional) if additional.allows => Additional::Allowed,
                Some(_) => Additional::Forbidden,
            },
            checks: Box::new(Checks::of(schema)),
            rules: rules.filter_map(|rule| Some(Rule::new(rule, schema, cel_type?))).collect(),
            ..Self::default()
        })
    }

    fn survey(&self) -> Contains {
        let own = Contains {
            defaults: self.default.is_some(),
            resources: self.embeds_resource,
            unique_lists: !matches!(self.list_type, ListType::Atomic),
            rules: !self.rules.is_empty(),
        };
        let children = self.properties.values().map(Box::as_ref).chain(self.items()).chain(self.additional());
        children.fold(own, |all, child| Contains {
            defaults: all.defaults || child.contains.defaults,
            resources: all.resources || child.contains.resources,
            unique_lists: all.unique_lists || child.contains.unique_lists,
            rules: all.rules || child.contains.rules,
        })
    }

    /// The schema of a declared field.
    pub(crate) fn property(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).map(Box::as_ref)
    }

    /// The schema of a list's items.
    pub(crate) fn items(&self) -> Option<&Self> {
        self.items.as_deref()
    }

    /// The schema of a map's values.
    pub(crate) fn additional(&self) -> Option<&Self> {
        match &self.additional {
            Additional::Schema(values) => Some(values),
            _ => None,
        }
    }

    /// The rules of this level.
    pub(crate) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Whether there is a rule at or below this level.
    pub(crate) fn has_rules(&self) -> bool {
        self.contains.rules
    }

    /// The schema of whatever is under `key`.
    fn child(&self, key: &str) -> Option<&Self> {
        self.property(key).or_else(|| self.additional())
    }

    /// The path of whatever is under `key`: a field of a struct, or an entry of a map.
    fn child_path<'a>(&self, path: &'a FieldPath<'a>, key: &'a str) -> FieldPath<'a> {
        if self.properties.contains_key(key) { path.child(key) } else { path.key(key) }
    }
}
