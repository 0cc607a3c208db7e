//! The rules of APIService.

use keelson_api::apiregistration::v1::{APIService, APIServiceSpec, APIServiceStatus, ServiceReference};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::{names, validation};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use crate::availability::{self, Verdict};

pub(crate) fn resource() -> Resource {
    let table = Table::named()
        .text("Service", "The Service that serves this API, or Local.", service_cell)
        .text("Available", "Whether this API can be used, and if not, why.", available_cell)
        .age();
    Resource::new("apiservices", APIServiceStrategy)
        .cluster_scoped()
        .categories(&["api-extensions"])
        .stored_in("apiregistration.k8s.io/apiservices")
        .stored_as_json()
        .name_rule(|name, _| validation::path_segment_name(name, false))
        .any_finalizers()
        .versioned_updates()
        .subresource("status", StatusStrategy)
        .table(table)
}

struct APIServiceStrategy;

impl Strategy for APIServiceStrategy {
    type Object = APIService;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut APIService, _: &Context) {
        new.status = APIServiceStatus::default();
        if new.spec.service.is_none() {
            Verdict::local().record(new);
        }
    }

    fn prepare_update(&self, new: &mut APIService, old: &APIService, _: &Context) {
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &APIService, _: Option<&APIService>, _: &Context, errors: &mut FieldErrors) {
        let (metadata, required) = (FieldPath::root("metadata"), format!("{}.{}", new.spec.version, new.spec.group));
        for (field, name) in [("generateName", &new.metadata.generate_name), ("name", &new.metadata.name)] {
            if !name.is_empty() && *name != required && names::path_segment_name(name).is_empty() {
                let detail = format!("must be `spec.version+\".\"+spec.group`: {}", quote(&required));
                errors.invalid(metadata.child(field), name, detail);
            }
        }
        let spec = FieldPath::root("spec");
        validate_group_version(spec, &new.spec, errors);
        match &new.spec.service {
            Some(service) => validate_remote(spec, &new.spec, service, errors),
            None => validate_local(spec, &new.spec, errors),
        }
    }
}

fn validate_group_version(path: FieldPath<'_>, spec: &APIServiceSpec, errors: &mut FieldErrors) {
    if !spec.group.is_empty() {
        errors.check(path.child("group"), &spec.group, names::dns1123_subdomain(&spec.group));
    } else if spec.version != "v1" {
        errors.required(path.child("group"), "only v1 may have an empty group and it better be legacy kube");
    }
    errors.check(path.child("version"), &spec.version, names::dns1035_label(&spec.version));
    for (field, priority, max) in
        [("groupPriorityMinimum", spec.group_priority_minimum, 20000), ("versionPriority", spec.version_priority, 1000)]
    {
        if !(1..=max).contains(&priority) {
            errors.invalid(path.child(field), priority, format_args!("must be positive and less than {max}"));
        }
    }
}

fn validate_local(path: FieldPath<'_>, spec: &APIServiceSpec, errors: &mut FieldErrors) {
    if !spec.ca_bundle.is_empty() {
        let size = format!("{} bytes", spec.ca_bundle.len());
        errors.invalid(path.child("caBundle"), size, "local APIServices may not have a caBundle");
    }
    if spec.insecure_skip_tls_verify {
        errors.invalid(
            path.child("insecureSkipTLSVerify"),
            true,
            "local APIServices may not have insecureSkipTLSVerify",
        );
    }
}

fn validate_remote(path: FieldPath<'_>, spec: &APIServiceSpec, service: &ServiceReference, errors: &mut FieldErrors) {
    let service_path = path.child("service");
    errors.non_empty(service_path.child("namespace"), &service.namespace);
    errors.non_empty(service_path.child("name"), &service.name);
    let port = service.port.unwrap_or_default();
    for fault in names::port_number(port) {
        errors.invalid(service_path.child("port"), port, format_args!("port is not valid: {fault}"));
    }
    if spec.insecure_skip_tls_verify && !spec.ca_bundle.is_empty() {
        errors.invalid(path.child("insecureSkipTLSVerify"), true, "may not be true if caBundle is present");
    }
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = APIService;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec", "metadata"])
    }

    fn prepare_update(&self, new: &mut APIService, old: &APIService, _: &Context) {
        new.spec.clone_from(&old.spec);
        new.metadata.labels.clone_from(&old.metadata.labels);
        new.metadata.annotations.clone_from(&old.metadata.annotations);
        new.metadata.finalizers.clone_from(&old.metadata.finalizers);
        new.metadata.owner_references.clone_from(&old.metadata.owner_references);
    }

    fn validate(&self, new: &APIService, _: Option<&APIService>, _: &Context, errors: &mut FieldErrors) {
        let conditions = FieldPath::from_text("status.conditions");
        for (index, condition) in new.status.conditions.iter().enumerate() {
            errors.one_of(conditions.index(index).child("status"), &condition.status, &["True", "False", "Unknown"]);
        }
    }
}

fn service_cell(object: &APIService) -> String {
    object.spec.service.as_ref().map_or_else(|| "Local".into(), |found| format!("{}/{}", found.namespace, found.name))
}

fn available_cell(object: &APIService) -> String {
    match availability::condition(object) {
        None => "Unknown".into(),
        Some(found) if found.status == "True" || found.reason.is_empty() => found.status.clone(),
        Some(found) => format!("{} ({})", found.status, found.reason),
    }
}
