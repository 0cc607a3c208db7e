//! The group `apps`.

mod controller_revision;
mod daemon_set;
mod deployment;
mod replica_set;
mod stateful_set;

use keelson_api::autoscaling::v1::{ScaleSpec, ScaleStatus};
use keelson_api::core::v1::PodTemplateSpec;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::selector::Selector;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::{Result, Server};

use crate::Config;
use crate::checks::workloads;
use crate::core::pod::PodPolicy;
use crate::core::pod_template;

const SPEC: FieldPath<'_> = FieldPath::root("spec");
const STATUS: FieldPath<'_> = FieldPath::root("status");

pub(crate) fn install(server: &Server, config: &Config) {
    server.install(controller_revision::resource());
    server.install(daemon_set::resource(config.into()));
    server.install(deployment::resource(config.into()));
    server.install(replica_set::resource(config.into()));
    server.install(stateful_set::resource(config.into()));
}

/// The pods of a ReplicaSet or a Deployment.
#[derive(Clone, Copy)]
struct Replicated<'a> {
    selector: Option<&'a LabelSelector>,
    template: &'a PodTemplateSpec,
}

impl Replicated<'_> {
    fn validate(self, old: Option<Self>, policy: PodPolicy, errors: &mut FieldErrors) {
        let path = SPEC.child("selector");
        required_selector(self.selector, "deployment", errors);
        if workloads::selects_template(SPEC, self.selector, self.template, errors) {
            pod_template::validate(SPEC, self.template, old.map(|old| old.template), policy, errors);
            workloads::runs_for_ever(SPEC, &self.template.spec, "ReplicaSet", errors);
        } else {
            errors.invalid(path, self.selector, "invalid label selector");
        }
        if let Some(old) = old {
            errors.unchanged(path, &self.selector, &old.selector);
        }
    }
}

fn required_selector(selector: Option<&LabelSelector>, owner: &str, errors: &mut FieldErrors) {
    match selector {
        Some(selector) => workloads::narrow_selector(SPEC.child("selector"), selector, owner, errors),
        None => errors.required(SPEC.child("selector"), ""),
    }
}

fn scale_of(wanted: Option<i32>, present: i32, selector: Option<&LabelSelector>) -> Result<(ScaleSpec, ScaleStatus)> {
    let selector = selector.map(Selector::try_from).transpose().map_err(ApiError::bad_request)?;
    let status = ScaleStatus { replicas: present, selector: selector.unwrap_or_default().to_string() };
    Ok((ScaleSpec { replicas: wanted.unwrap_or(0) }, status))
}
