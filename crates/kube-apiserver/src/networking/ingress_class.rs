//! IngressClasses.

use keelson_api::networking::v1::{IngressClass, IngressClassParametersReference};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::typed_reference;
use crate::checks::fields::FieldChecks;

const MAX_CONTROLLER_BYTES: usize = 250;

pub(super) fn resource() -> Resource {
    let table = Table::<IngressClass>::named()
        .text("Controller", "What serves the ingresses of this class.", |class| class.spec.controller.clone())
        .text("Parameters", "The object that configures the controller.", |class| {
            let Some(to) = &class.spec.parameters else { return "<none>".into() };
            let group = to.api_group.as_ref().map(|group| format!(".{group}")).unwrap_or_default();
            format!("{}{group}/{}", to.kind, to.name)
        })
        .age();
    Resource::new("ingressclasses", Main).name_rule_on_update().cluster_scoped().table(table)
}

struct Main;

impl Strategy for Main {
    type Object = IngressClass;

    fn prepare_create(&self, new: &mut IngressClass, _: &Context) {
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut IngressClass, old: &IngressClass, _: &Context) {
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &IngressClass, old: Option<&IngressClass>, _: &Context, errors: &mut FieldErrors) {
        let (path, controller) = (FieldPath::root("spec.controller"), &new.spec.controller);
        if let Some(old) = old {
            errors.unchanged(path, controller, &old.spec.controller);
        }
        if controller.len() > MAX_CONTROLLER_BYTES {
            errors.too_long(path, MAX_CONTROLLER_BYTES);
        }
        names::domain_prefixed_path(path, controller, errors);
        if let Some(reference) = &new.spec.parameters {
            parameters(FieldPath::root("spec.parameters"), reference, errors);
        }
    }
}

fn parameters(path: FieldPath<'_>, to: &IngressClassParametersReference, errors: &mut FieldErrors) {
    typed_reference(path, to.api_group.as_deref(), &to.kind, &to.name, errors);
    let namespace = path.child("namespace");
    match (to.scope.as_deref().unwrap_or_default(), &to.namespace) {
        ("Cluster", None) => {}
        ("Cluster", Some(_)) => errors.forbidden(namespace, "`parameters.scope` is set to 'Cluster'"),
        ("Namespace", None) => errors.required(namespace, "`parameters.scope` is set to 'Namespace'"),
        ("Namespace", Some(name)) => errors.format(namespace, name, names::dns1123_label),
        (other, _) => errors.not_supported(path.child("scope"), other, &["Cluster", "Namespace"]),
    }
}
