//! What is valid in a pod, and probably not what its author meant.

mod containers;
mod volumes;

use keelson_api::core::v1::{Affinity, PodSpec};
use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::names;
use keelson_apiserver::Context;

use super::affinity::{PREFERRED, REQUIRED, each_pod_term};
use super::annotations::{self, APP_ARMOR, POD_SECCOMP, SECCOMP};
use super::spec::each_container;
use crate::checks::lists::{Seen, each};
use crate::checks::scheduling::{deprecated_node_label, warn_of_term};

const MATCHES_NO_POD: &str = "a null labelSelector results in matching no pod";

/// Warns of a name that cannot be a host's, given where it is `used_in`.
pub(crate) fn of_name(name: &str, used_in: &str, context: &Context) {
    let messages = names::dns1123_label(name);
    if !messages.is_empty() {
        context.warn(format!(
            "metadata.name: this is used in {used_in}, which can result in surprising behavior; \
             a DNS label is recommended: [{}]",
            messages.join(" ")
        ));
    }
}

/// `root` is the path of a template, or empty for a Pod.
pub(crate) fn of_pod(root: FieldPath<'_>, metadata: &ObjectMeta, spec: &PodSpec, context: &Context) {
    let (path, mut warnings) = (root.child("spec"), Vec::new());
    placement(path, spec, &mut warnings);
    old_annotations(root, metadata, spec, &mut warnings);
    volumes::warn(path.child("volumes"), &spec.volumes, &mut warnings);
    repeats(path, spec, &mut warnings);
    containers::warn(path, spec, &mut warnings);
    if spec.termination_grace_period_seconds.is_some_and(|seconds| seconds < 0) {
        warnings.push(format!(
            "{path}.terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1"
        ));
    }
    if let Some(affinity) = &spec.affinity {
        each_pod_term(path.child("affinity"), affinity, |path, term, _| {
            warnings.extend(term.label_selector.is_none().then(|| format!("{path}.labelSelector: {MATCHES_NO_POD}")));
        });
    }
    if let Some(dns) = &spec.dns_config {
        each(path.child("dnsConfig.nameservers"), &dns.nameservers, |path, ip| {
            warnings.extend(names::ip_warnings(path, ip))
        });
    }
    each(path.child("hostAliases"), &spec.host_aliases, |path, alias| {
        warnings.extend(names::ip_warnings(path.child("ip"), &alias.ip));
    });
    context.warn_all(warnings);
}

fn placement(path: FieldPath<'_>, spec: &PodSpec, warnings: &mut Vec<String>) {
    for key in spec.node_selector.keys() {
        warnings.extend(deprecated_node_label(key).map(|advice| format!("{path}.nodeSelector[{key}]: {advice}")));
    }
    if let Some(affinity) = &spec.affinity {
        node_affinity(path.child("affinity.nodeAffinity"), affinity, warnings);
    }
    each(path.child("topologySpreadConstraints"), &spec.topology_spread_constraints, |path, constraint| {
        let key = &constraint.topology_key;
        warnings.extend(deprecated_node_label(key).map(|advice| format!("{path}.topologyKey: {key} is {advice}")));
        warnings.extend(constraint.label_selector.is_none().then(|| format!("{path}.labelSelector: {MATCHES_NO_POD}")));
    });
}

fn node_affinity(path: FieldPath<'_>, affinity: &Affinity, warnings: &mut Vec<String>) {
    let Some(nodes) = &affinity.node_affinity else { return };
    if let Some(required) = &nodes.required_during_scheduling_ignored_during_execution {
        each(path.child(REQUIRED).child("nodeSelectorTerms"), &required.node_selector_terms, |path, term| {
            warn_of_term(path, term, warnings);
        });
    }
    each(path.child(PREFERRED), &nodes.preferred_during_scheduling_ignored_during_execution, |path, term| {
        let path = path.child("preference");
        warn_of_term(path, &term.preference, warnings);
        each(path.child("matchExpressions"), &term.preference.match_expressions, |path, expression| {
            each(path.child("values"), &expression.values, |path, value| {
                let messages = names::label_value(value).into_iter();
                warnings.extend(messages.map(|message| format!("{path}: {value} is invalid, {message}")));
            });
        });
    });
}

fn old_annotations(root: FieldPath<'_>, metadata: &ObjectMeta, spec: &PodSpec, warnings: &mut Vec<String>) {
    let (path, annotations) = (root.child("metadata.annotations"), &metadata.annotations);
    let ignored = |key: &str, version, field| {
        format!(r#"{path}[{key}]: non-functional in {version}+; use the "{field}" field instead"#)
    };
    let has_seccomp = spec.security_context.as_ref().is_some_and(|context| context.seccomp_profile.is_some());
    for (key, version, field) in [
        ("scheduler.alpha.kubernetes.io/critical-pod", "v1.16", "priorityClassName"),
        ("security.alpha.kubernetes.io/sysctls", "v1.11", "sysctls"),
        ("security.alpha.kubernetes.io/unsafe-sysctls", "v1.11", "sysctls"),
        (POD_SECCOMP, "v1.27", "seccompProfile"),
    ] {
        if annotations.contains_key(key) && !(key == POD_SECCOMP && has_seccomp) {
            warnings.push(ignored(key, version, field));
        }
    }
    let seccomp = annotations::by_container(annotations, SECCOMP);
    let app_armor = annotations::by_container(annotations, APP_ARMOR);
    each_container(root, spec, |_, container| {
        let name = container.name.as_str();
        let has_seccomp = container.security_context.as_ref().is_some_and(|context| context.seccomp_profile.is_some());
        if seccomp.contains_key(name) && !has_seccomp {
            warnings.push(ignored(&format!("{SECCOMP}{name}"), "v1.27", "seccompProfile"));
        }
        // A Pod gets this warning when the annotation is copied to the field.
        if let Some(annotation) = app_armor.get(name).filter(|_| !root.is_empty())
            && annotations::own_app_armor(container).is_none()
            && annotations::pod_app_armor(spec)
                .is_none_or(|it| Some(it) != annotations::app_armor_field(annotation).as_ref())
        {
            warnings.push(annotations::app_armor_warning(path, name));
        }
    });
}

/// Repeated keys confuse strategic merge patches.
fn repeats(path: FieldPath<'_>, spec: &PodSpec, warnings: &mut Vec<String>) {
    let (mut addresses, mut secrets) = (Seen::new(), Seen::new());
    each(path.child("hostAliases"), &spec.host_aliases, |path, alias| {
        if !addresses.insert(&alias.ip) {
            warnings.push(format!("{path}.ip: duplicate ip {}", quote(&alias.ip)));
        }
    });
    each(path.child("imagePullSecrets"), &spec.image_pull_secrets, |path, secret| {
        if !secrets.insert(&secret.name) {
            warnings.push(format!("{path}.name: duplicate name {}", quote(&secret.name)));
        }
        if secret.name.is_empty() {
            warnings.push(format!(r#"{path}.name: invalid empty name """#));
        }
    });
}
