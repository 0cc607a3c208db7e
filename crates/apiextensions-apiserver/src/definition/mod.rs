//! The resource `customresourcedefinitions`.

pub(crate) mod approval;
pub(crate) mod conditions;
mod validation;

use std::collections::HashSet;
use std::sync::Arc;

use keelson_api::apiextensions::v1::{CustomResourceDefinition, CustomResourceDefinitionStatus};
use keelson_api::apiextensions::v1beta1;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::scheme::TypedKind;
use keelson_apiserver::Context;
use keelson_apiserver::registry::{Propagation, ResetFields, Resource, Strategy, now};

use conditions::TERMINATING;
pub(crate) use validation::{has_invalid_ca_bundle, structural_violations};

/// Keeps a deleted definition until its objects are gone.
pub(crate) const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(crate) fn resource() -> Resource {
    let kind = TypedKind::new::<CustomResourceDefinition>().with_version::<v1beta1::CustomResourceDefinition, _>();
    Resource::of_kind(
        Arc::new(kind),
        CustomResourceDefinition::API_VERSION,
        "customresourcedefinitions",
        DefinitionStrategy,
    )
    .cluster_scoped()
    .short_names(&["crd", "crds"])
    .categories(&["api-extensions"])
    .stored_in("apiextensions.k8s.io/customresourcedefinitions")
    .stored_as(v1beta1::CustomResourceDefinition::API_VERSION)
    .stored_as_json()
    .versioned_updates()
    .any_finalizers()
    .propagation(Propagation::Unsupported)
    .subresource("status", StatusStrategy)
}

struct DefinitionStrategy;

/// Objects may be stored at the storage version from now on.
fn record_storage_version(definition: &mut CustomResourceDefinition) {
    let stored = &mut definition.status.stored_versions;
    let version = definition.spec.versions.iter().find(|version| version.storage);
    if let Some(version) = version.filter(|version| !stored.contains(&version.name)) {
        stored.push(version.name.clone());
    }
}

impl Strategy for DefinitionStrategy {
    type Object = CustomResourceDefinition;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        new.status = CustomResourceDefinitionStatus::default();
        new.metadata.generation = 1;
        record_storage_version(new);
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.status.clone_from(&old.status);
        if new.spec != old.spec {
            new.metadata.generation = old.metadata.generation.saturating_add(1);
        }
        record_storage_version(new);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, context: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, context.endpoint().is_removed, errors);
    }

    fn warn(&self, new: &Self::Object, old: Option<&Self::Object>, context: &Context) {
        let mut known: HashSet<_> = old.iter().flat_map(|old| validation::unknown_formats(&old.spec)).collect();
        for format in validation::unknown_formats(&new.spec).filter(|format| known.insert(format)) {
            context.warn(format!("unrecognized format {}", quote(format)));
        }
    }

    fn terminate(&self, definition: &mut Self::Object) -> bool {
        let finalizers = &mut definition.metadata.finalizers;
        if !finalizers.iter().any(|finalizer| finalizer == CLEANUP_FINALIZER) {
            finalizers.push(CLEANUP_FINALIZER.to_owned());
        }
        let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
        conditions::set(
            &mut definition.status,
            conditions::new(TERMINATING, true, "InstanceDeletionPending", message),
            now(),
        );
        true
    }
}

/// As upstream, this leaves the metadata writable: the cleanup finalizer is removed through it.
struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = CustomResourceDefinition;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["metadata", "spec"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        validation::validate_status(new, errors);
    }
}
