//! Custom resources: from a definition to what the generic server installs.

mod columns;
mod gate;
mod kind;
mod packed;
mod scale;
mod selectors;
mod strategy;
mod webhook;

use std::sync::Arc;

use keelson_api::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionSpec as Spec, CustomResourceDefinitionVersion as Version,
};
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
    let current = spec.versions.iter().filter(|version| version.served && !version.deprecated);
    let best = current.max_by(|a, b| version::compare(&a.name, &b.name));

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
        resource = with_openapi(resource, version, schema);
        resource = match kind.has_webhook() {
            true => selectors::after_conversion(resource, version),
            // The first resource decides how the shared objects are indexed.
            false => selectors::indexed(resource, version, if resources.is_empty() { &spec.versions } else { &[] }),
        };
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
            resource = resource.deprecated(deprecation_warning(spec, version, best));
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

fn with_openapi(resource: Resource, version: &Version, schema: &Arc<PackedSchema>) -> Resource {
    let schema = Arc::clone(schema);
    let selectable: Vec<_> = selectors::labels(version).map(|path| json!({"fieldPath": path})).collect();
    resource.schema(move |form| {
        let mut published = schema.published(form);
        if !selectable.is_empty() {
            published["x-kubernetes-selectable-fields"] = selectable.as_slice().into();
        }
        published
    })
}

/// The author's warning, or else one that names the `best` version if that is a newer one.
fn deprecation_warning(spec: &Spec, deprecated: &Version, best: Option<&Version>) -> String {
    if let Some(warning) = &deprecated.deprecation_warning {
        return warning.clone();
    }
    let named = |version| format!("{} {}", api_version(spec, version), spec.names.kind);
    match best.filter(|best| version::compare(&best.name, &deprecated.name).is_gt()) {
        Some(best) => format!("{} is deprecated; use {}", named(deprecated), named(best)),
        None => format!("{} is deprecated", named(deprecated)),
    }
}
