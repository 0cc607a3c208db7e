//! Namespaces. Deleting one only marks it; it goes when `finalize` has taken the last of `spec.finalizers`.

use keelson_api::core::v1::{Namespace, NamespaceStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::{names, validation};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;

const ACTIVE: &str = "Active";
const TERMINATING: &str = "Terminating";
/// Removed by the controller that empties the namespace.
const CONTENT_FINALIZER: &str = "kubernetes";
const FINALIZERS: FieldPath<'static> = FieldPath::root("spec.finalizers");

pub(super) fn resource() -> Resource {
    let phase = |namespace: &Namespace| namespace.status.phase.clone();
    Resource::new("namespaces", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .short_names(&["ns"])
        .name_rule(validation::label_name)
        .returns_deleted()
        .without_verb("", "deletecollection")
        .subresource("status", Status)
        .subresource("finalize", Finalize)
        .without_verb("finalize", "get")
        .without_verb("finalize", "patch")
        .field("status.phase", phase)
        .table(Table::named().text("Status", "Whether the namespace is active or terminating.", phase).age())
}

struct Main;

impl Strategy for Main {
    type Object = Namespace;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Namespace, _: &Context) {
        new.status = NamespaceStatus { phase: ACTIVE.into(), ..Default::default() };
        if !new.spec.finalizers.iter().any(|finalizer| finalizer == CONTENT_FINALIZER) {
            new.spec.finalizers.push(CONTENT_FINALIZER.into());
        }
    }

    fn prepare_update(&self, new: &mut Namespace, old: &Namespace, _: &Context) {
        new.spec.clone_from(&old.spec);
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &Namespace, _: Option<&Namespace>, _: &Context, errors: &mut FieldErrors) {
        new.spec.finalizers.iter().for_each(|name| finalizer(FINALIZERS, name, errors));
    }

    /// A generated name was not known when the defaults were set.
    fn canonicalize(&self, new: &mut Namespace) {
        new.metadata.labels.insert("kubernetes.io/metadata.name".into(), new.metadata.name.clone());
    }

    fn terminate(&self, namespace: &mut Namespace) -> bool {
        namespace.status.phase = TERMINATING.into();
        true
    }

    fn holds_deletion(&self, namespace: &Namespace) -> bool {
        !namespace.spec.finalizers.is_empty()
    }
}

struct Status;

impl Strategy for Status {
    type Object = Namespace;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Namespace, old: &Namespace, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Namespace, _: Option<&Namespace>, _: &Context, errors: &mut FieldErrors) {
        let (phase, state) = match new.metadata.deletion_timestamp {
            None => (ACTIVE, "empty"),
            Some(_) => (TERMINATING, "not empty"),
        };
        if new.status.phase != phase {
            let detail = format!("may only be '{phase}' if `deletionTimestamp` is {state}");
            errors.invalid(FieldPath::root("status.Phase"), &new.status.phase, detail);
        }
    }
}

struct Finalize;

impl Strategy for Finalize {
    type Object = Namespace;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_update(&self, new: &mut Namespace, old: &Namespace, _: &Context) {
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &Namespace, _: Option<&Namespace>, _: &Context, errors: &mut FieldErrors) {
        each(FINALIZERS, &new.spec.finalizers, |path, name| finalizer(path, name, errors));
    }
}

fn finalizer(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    errors.format(path, name, names::qualified_name);
    if !name.contains('/') && ![CONTENT_FINALIZER, "orphan", "foregroundDeletion"].contains(&name) {
        errors.invalid(path, name, "name is neither a standard finalizer name nor is it fully qualified");
    }
}
