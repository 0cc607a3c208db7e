//! The rules of an Ingress.

use keelson_api::networking::v1::{HTTPIngressPath, Ingress, IngressBackend, IngressRule, IngressServiceBackend};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;
use crate::checks::network;
use crate::networking::typed_reference;

const SPEC: FieldPath<'static> = FieldPath::root("spec");
const BALANCERS: FieldPath<'static> = FieldPath::root("status.loadBalancer.ingress");
const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub(super) fn validate(ingress: &Ingress, old: Option<&Ingress>, errors: &mut FieldErrors) {
    let spec = &ingress.spec;
    match &spec.default_backend {
        Some(default) => backend(SPEC.child("defaultBackend"), default, errors),
        None if spec.rules.is_empty() => {
            errors.invalid(SPEC, (), "either `defaultBackend` or `rules` must be specified")
        }
        None => {}
    }
    // Early releases checked neither the paths of wildcard hosts nor the names of secrets. An ingress stored with such
    // a fault must stay updatable.
    let lax_wildcards = old.is_some_and(|old| old.spec.rules.iter().any(is_faulty_wildcard));
    let lax_secrets = old.is_some_and(|old| old.spec.tls.iter().any(|tls| is_faulty_secret(&tls.secret_name)));
    each(SPEC.child("rules"), &spec.rules, |path, rule| {
        network::not_an_ip(path.child("host"), &rule.host, errors);
        errors.optional_format(path.child("host"), &rule.host, host_name);
        if !(lax_wildcards && rule.host.contains('*')) {
            paths(path, rule, errors);
        }
    });
    each(SPEC.child("tls"), &spec.tls, |path, tls| {
        each(path.child("hosts"), &tls.hosts, |path, host| errors.format(path, host, host_name));
        if !lax_secrets {
            errors.optional_format(path.child("secretName"), &tls.secret_name, names::dns1123_subdomain);
        }
    });
    let Some(class) = &spec.ingress_class_name else { return };
    errors.format(SPEC.child("ingressClassName"), class, names::dns1123_subdomain);
    if let Some(annotated) = ingress.metadata.annotations.get(CLASS_ANNOTATION)
        && annotated != class
        && old.is_none()
    {
        let detail = "must match `ingressClassName` when both are specified";
        errors.invalid(FieldPath::root("annotations").child(CLASS_ANNOTATION), annotated, detail);
    }
}

fn is_faulty_wildcard(rule: &IngressRule) -> bool {
    let mut errors = FieldErrors::new();
    if rule.host.contains('*') {
        paths(SPEC, rule, &mut errors);
    }
    !errors.is_empty()
}

fn is_faulty_secret(name: &str) -> bool {
    !name.is_empty() && !names::dns1123_subdomain(name).is_empty()
}

fn host_name(host: &str) -> Vec<String> {
    if host.contains('*') { names::wildcard_dns1123_subdomain(host) } else { names::dns1123_subdomain(host) }
}

fn paths(path: FieldPath<'_>, rule: &IngressRule, errors: &mut FieldErrors) {
    let (path, Some(http)) = (path.child("http.paths"), &rule.ingress_rule_value.http) else { return };
    if http.paths.is_empty() {
        errors.required(path, "");
    }
    each(path, &http.paths, |path, entry| route(path, entry, errors));
}

fn route(path: FieldPath<'_>, route: &HTTPIngressPath, errors: &mut FieldErrors) {
    match route.path_type.as_deref() {
        None => return errors.required(path.child("pathType"), "pathType must be specified"),
        Some("Exact" | "Prefix") => errors.format(path.child("path"), &route.path, normal_url_path),
        Some("ImplementationSpecific") => errors.optional_format(path.child("path"), &route.path, absolute_url_path),
        Some(other) => {
            errors.not_supported(path.child("pathType"), other, &["Exact", "ImplementationSpecific", "Prefix"])
        }
    }
    backend(path.child("backend"), &route.backend, errors);
}

fn absolute_url_path(path: &str) -> Vec<String> {
    Vec::from_iter((!path.starts_with('/')).then(|| "must be an absolute path".to_owned()))
}

/// A path that no proxy would rewrite into another.
fn normal_url_path(path: &str) -> Vec<String> {
    let inner = ["//", "/./", "/../", "%2f", "%2F"].into_iter().filter(|part| path.contains(part));
    let ends = ["/..", "/."].into_iter().filter(|end| path.ends_with(end));
    let mut messages = absolute_url_path(path);
    messages.extend(inner.map(|part| format!("must not contain '{part}'")));
    messages.extend(ends.map(|end| format!("cannot end with '{end}'")));
    messages
}

fn backend(path: FieldPath<'_>, backend: &IngressBackend, errors: &mut FieldErrors) {
    match (&backend.service, &backend.resource) {
        (Some(service), None) => service_backend(path, service, errors),
        (None, Some(to)) => {
            typed_reference(path.child("resource"), to.api_group.as_deref(), &to.kind, &to.name, errors)
        }
        (Some(_), Some(_)) => errors.invalid(path, "", "cannot set both resource and service backends"),
        (None, None) => errors.invalid(path, "", "resource or service backend is required"),
    }
}

fn service_backend(backend: FieldPath<'_>, service: &IngressServiceBackend, errors: &mut FieldErrors) {
    errors.required_format(backend.child("service.name"), &service.name, names::dns1035_label);
    match (service.port.name.as_str(), service.port.number) {
        ("", 0) => errors.required(backend, "port name or number is required"),
        ("", number) => network::port_number(backend.child("service.port.number"), number, errors),
        (name, 0) => errors.format(backend.child("service.port.name"), name, names::port_name),
        _ => errors.invalid(backend, "", "cannot set both port name & port number"),
    }
}

pub(super) fn validate_status(ingress: &Ingress, errors: &mut FieldErrors) {
    each(BALANCERS, &ingress.status.load_balancer.ingress, |path, balancer| {
        errors.optional_format(path.child("ip"), &balancer.ip, names::legacy_ip);
        network::balancer_hostname(path.child("hostname"), &balancer.hostname, errors);
    });
}

pub(super) fn status_warnings(ingress: &Ingress) -> Vec<String> {
    let balancers = ingress.status.load_balancer.ingress.iter().enumerate();
    balancers.flat_map(|(index, balancer)| names::ip_warnings(BALANCERS.index(index), &balancer.ip)).collect()
}

pub(super) fn creation_warning(ingress: &Ingress) -> Option<String> {
    (ingress.metadata.annotations.contains_key(CLASS_ANNOTATION) && ingress.spec.ingress_class_name.is_none()).then(
        || format!(r#"annotation "{CLASS_ANNOTATION}" is deprecated, please use 'spec.ingressClassName' instead"#),
    )
}
