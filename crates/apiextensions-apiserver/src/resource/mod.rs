//! Custom resources: from a definition to what the generic server installs.

mod columns;
mod gate;
mod kind;
mod packed;
mod scale;
mod strategy;
mod webhook;

use std::collections::BTreeSet;
use std::sync::Arc;

use keelson_api::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionSpec as Spec, CustomResourceDefinitionVersion as Version,
};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::Unstructured;
use keelson_apimachinery::reflect::Node;
use keelson_apimachinery::version;
use keelson_apiserver::client::Client;
use keelson_apiserver::registry::{Names, Resource};
use serde_json::json;

pub(crate) use gate::Gate;
use kind::CustomKind;
use packed::PackedSchema;
use scale::{CustomScale, ScalePaths};
use strategy::{MainStrategy, Rules, StatusStrategy};
pub(crate) use webhook::REVIEW_VERSIONS;

/// One resource for each version that is served. They share their objects.
pub(crate) fn served(definition: &CustomResourceDefinition, gate: &Gate, client: &Client) -> Vec<Resource> {
    let (spec, names) = (&definition.spec, &definition.status.accepted_names);
    let kind = Arc::new(CustomKind::new(definition, client));
    let Some(stored) = spec.versions.iter().find(|version| version.storage) else { return Vec::new() };
    let scale_paths: Arc<[_]> = spec
        .versions
        .iter()
        .filter_map(|version| Some((api_version(spec, version), ScalePaths::of(version)?)))
        .collect();

    let mut resources: Vec<Resource> = Vec::new();
    for (version, schema) in spec.versions.iter().zip(kind.schemas()).filter(|(version, _)| version.served) {
        let rules = Rules::new(&names.kind, version, schema);
        let mut resource =
            Resource::of_kind(kind.clone(), &api_version(spec, version), &names.plural, MainStrategy(rules.clone()))
                .names(Names {
                    singular: names.singular.clone(),
                    list_kind: names.list_kind.clone(),
                    short_names: names.short_names.clone(),
                    categories: names.categories.clone(),
                })
                .stored_as(&api_version(spec, stored))
                .stored_in(&format!("{}/{}", spec.group, names.plural))
                .versioned_updates()
                .any_finalizers()
                .hooks(gate.clone())
                .table(columns::table(&version.additional_printer_columns));
        resource = with_openapi(with_field_selectors(resource, spec, version), version, schema);
        if spec.scope == "Cluster" {
            resource = resource.cluster_scoped();
        }
        if let Some(paths) = rules.scale.clone() {
            resource = resource.scale(CustomScale { paths, by_version: Arc::clone(&scale_paths) });
        }
        if rules.has_status {
            resource = resource.subresource("status", StatusStrategy(rules));
        }
        if version.deprecated {
            resource = resource.deprecated(deprecation_warning(spec, version));
        }
        if let Some(first) = resources.first() {
            resource = resource.sharing_objects_with(first);
        }
        resources.push(resource);
    }
    resources
}

fn api_version(spec: &Spec, version: &Version) -> String {
    format!("{}/{}", spec.group, version.name)
}

/// The value at a path of field names, such as `spec.size`.
fn lookup<'a>(object: &'a Unstructured, path: &str) -> Option<Node<'a>> {
    path.split('.').try_fold(Node::of(object), |parent, name| parent.get(name))
}

fn selectable_fields(version: &Version) -> impl Iterator<Item = &str> {
    version.selectable_fields.iter().map(|field| field.json_path.trim_start_matches('.'))
}

/// The objects are indexed once, by the fields of all versions, of which each offers its own.
fn with_field_selectors(mut resource: Resource, spec: &Spec, version: &Version) -> Resource {
    for label in spec.versions.iter().flat_map(selectable_fields).collect::<BTreeSet<_>>() {
        let path = label.to_owned();
        resource = resource.field(label, move |object: &Unstructured| match lookup(object, &path) {
            None | Some(Node::Null) => String::new(),
            Some(Node::String(text)) => text.into_owned(),
            Some(other) => json::to_string(&other.to_value()),
        });
    }
    resource.field_labels(&selectable_fields(version).map(|label| (label, label)).collect::<Vec<_>>())
}

fn with_openapi(resource: Resource, version: &Version, schema: &Arc<PackedSchema>) -> Resource {
    let schema = Arc::clone(schema);
    let selectable: Vec<_> = selectable_fields(version).map(|path| json!({"fieldPath": path})).collect();
    resource.schema(move |form| {
        let mut published = schema.published(form);
        if !selectable.is_empty() {
            published["x-kubernetes-selectable-fields"] = selectable.as_slice().into();
        }
        published
    })
}

/// The author's warning, or else one that names the best version to move to.
fn deprecation_warning(spec: &Spec, deprecated: &Version) -> String {
    if let Some(warning) = &deprecated.deprecation_warning {
        return warning.clone();
    }
    let named = |version| format!("{} {}", api_version(spec, version), spec.names.kind);
    let current = spec.versions.iter().filter(|version| version.served && !version.deprecated);
    let best = current.max_by(|a, b| version::compare(&a.name, &b.name));
    match best.filter(|best| version::compare(&best.name, &deprecated.name).is_gt()) {
        Some(best) => format!("{} is deprecated; use {}", named(deprecated), named(best)),
        None => format!("{} is deprecated", named(deprecated)),
    }
}
