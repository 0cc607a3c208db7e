//! `selectableFields`: the field selectors of a custom resource.

use std::collections::BTreeSet;

use keelson_api::apiextensions::v1::CustomResourceDefinitionVersion as Version;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::Unstructured;
use keelson_apimachinery::reflect::Node;
use keelson_apiserver::registry::Resource;

/// The names by which a version's fields are selected, such as `spec.size`.
pub(super) fn labels(version: &Version) -> impl Iterator<Item = &str> {
    version.selectable_fields.iter().map(|field| field.json_path.trim_start_matches('.'))
}

/// Offers the fields of `version` from an index, to which it adds those of `to_index`. Without a webhook, a field is
/// the same at whichever version an object is stored.
pub(super) fn indexed(resource: Resource, version: &Version, to_index: &[Version]) -> Resource {
    let all: BTreeSet<_> = to_index.iter().flat_map(labels).collect();
    let resource = all.into_iter().fold(resource, |resource, label| resource.field(label, reader(label)));
    resource.field_labels(&labels(version).map(|label| (label, label)).collect::<Vec<_>>())
}

/// Offers the fields of `version`, read from each object once it is converted.
pub(super) fn after_conversion(resource: Resource, version: &Version) -> Resource {
    labels(version).fold(resource, |resource, label| resource.unindexed_field(label, reader(label)))
}

fn reader(label: &str) -> impl Fn(&Unstructured) -> String + use<> {
    let path = label.to_owned();
    move |object| match path.split('.').try_fold(Node::of(object), |parent, name| parent.get(name)) {
        None | Some(Node::Null) => String::new(),
        Some(Node::String(text)) => text.into_owned(),
        Some(other) => json::to_string(&other.to_value()),
    }
}
