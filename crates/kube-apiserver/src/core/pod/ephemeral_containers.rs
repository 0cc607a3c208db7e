//! `pods/ephemeralcontainers`, through which debugging containers are added to a running pod.

use std::collections::HashMap;
use std::mem;

use keelson_api::core::v1::Pod;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apiserver::Context;
use keelson_apiserver::registry::{ResetFields, Strategy};

use super::PodPolicy;
use super::annotations::MIRROR;
use super::strategy::{finish_spec_update, validate_pod};
use crate::checks::metadata::keep_metadata;

pub(super) struct EphemeralContainers(pub(super) PodPolicy);

impl Strategy for EphemeralContainers {
    type Object = Pod;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_update(&self, new: &mut Pod, old: &Pod, _: &Context) {
        let sent = mem::replace(&mut new.spec, old.spec.clone());
        new.spec.ephemeral_containers = sent.ephemeral_containers;
        keep_metadata(&mut new.metadata, &old.metadata);
        finish_spec_update(new, old);
    }

    fn validate(&self, new: &Pod, old: Option<&Pod>, _: &Context, errors: &mut FieldErrors) {
        if new.metadata.annotations.contains_key(MIRROR) {
            return errors.forbidden(FieldPath::root(""), "static pods do not support ephemeral containers");
        }
        validate_pod(new, old, self.0, errors);
        let containers = new.spec.ephemeral_containers.iter();
        let by_name: HashMap<_, _> = containers.map(|it| (&it.ephemeral_container_common.name, it)).collect();
        for existing in old.iter().flat_map(|old| &old.spec.ephemeral_containers) {
            let name = &existing.ephemeral_container_common.name;
            let verb = match by_name.get(name) {
                Some(kept) if *kept == existing => continue,
                Some(_) => "changed",
                None => "removed",
            };
            let why = format!("existing ephemeral containers {} may not be {verb}\n", quote(name));
            errors.forbidden(FieldPath::root("spec.ephemeralContainers"), why);
        }
    }
}
