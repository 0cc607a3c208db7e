//! Initializers: a new object stays out of lists and watches until each controller named in its
//! `metadata.initializers` has taken its own name out.
//!
//! Today's metadata has no such field, so the state is stored in an annotation, beside a label by which lists leave the
//! object out. Only the admission plugin writes those two. The [`Translator`] takes the field out of a request and hands
//! it to the plugin, and puts it back into the answer.

mod admission;
mod state;
mod translator;

use keelson_api::admissionregistration::v1;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::options::RuntimeConfig;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_removed_api::admissionregistration::v1alpha1::{InitializerConfiguration, Rule};

pub(crate) use self::admission::Initialization;
pub(super) use self::translator::Translator;
use crate::admissionregistration::matching;
use crate::checks::lists::each;

const PLURAL: &str = "initializerconfigurations";

pub(super) fn is_served(config: &RuntimeConfig) -> bool {
    config.serves_removed(InitializerConfiguration::API_VERSION, PLURAL)
}

pub(super) fn resource() -> Resource {
    let successor = "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration";
    Resource::new(PLURAL, Main).cluster_scoped().removed(super::gone::<InitializerConfiguration>("1.14", successor))
}

struct Main;

impl Strategy for Main {
    type Object = InitializerConfiguration;

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.metadata.generation += i64::from(new.initializers != old.initializers);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        each(FieldPath::root("initializers"), &new.initializers, |path, initializer| {
            names::fully_qualified_name(path.child("name"), &initializer.name, errors);
            each(path.child("rules"), &initializer.rules, |path, rule| validate_rule(path, rule, errors));
        });
    }
}

/// It is a webhook's rule for creates, without subresources.
fn validate_rule(path: FieldPath<'_>, rule: &Rule, errors: &mut FieldErrors) {
    each(path.child("resources"), &rule.resources, |path, resource| {
        if resource.contains('/') {
            errors.invalid(path, resource, "must not specify subresources");
        }
    });
    let Rule { api_groups, api_versions, resources } = rule.clone();
    let rule = v1::Rule { api_groups, api_versions, resources, scope: None };
    matching::rule(path, &v1::RuleWithOperations { operations: vec!["CREATE".into()], rule }, errors);
}
