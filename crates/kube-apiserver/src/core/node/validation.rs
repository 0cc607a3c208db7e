//! The rules of a Node.

use keelson_api::core::v1::{Node, NodeConfigSource, NodeSpec, Taint};
use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};
use keelson_apimachinery::{codec, names};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::network::{IPV4, IPV6, family_of_range};
use crate::checks::{resources, scheduling};

const SPEC: FieldPath<'static> = FieldPath::root("spec");
const STATUS: FieldPath<'static> = FieldPath::root("status");
const POD_CIDRS: FieldPath<'static> = FieldPath::root("spec.podCIDRs");
const ANNOTATIONS: FieldPath<'static> = FieldPath::root("metadata.annotations");
const TAINTS_ANNOTATION: &str = "scheduler.alpha.kubernetes.io/taints";
const AVOID_PODS_ANNOTATION: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

/// What holds after any write, to the node or to its status.
pub(super) fn validate(node: &Node, old: Option<&Node>, errors: &mut FieldErrors) {
    annotated_taints(node, errors);
    avoided_pods(node, errors);
    taints(FieldPath::root("metadata.taints"), &node.spec.taints, errors);
    for (field, amounts) in [("capacity", &node.status.capacity), ("allocatable", &node.status.allocatable)] {
        for (name, amount) in amounts {
            resources::quantity(STATUS.child(field).child(name), name, amount, errors);
        }
    }
    if let Some(old) = old {
        change(node, old, errors);
    }
}

/// What is checked only on a write to the node itself.
pub(super) fn validate_registration(node: &Node, errors: &mut FieldErrors) {
    if let Some(capacity) = node.status.node_info.swap.as_ref().and_then(|swap| swap.capacity) {
        errors.positive(FieldPath::root("metadata.nodeSwapStatus.capacity"), capacity);
    }
    pod_cidrs(&node.spec.pod_cidrs, errors);
}

fn change(new: &Node, old: &Node, errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(STATUS.child("addresses"), &new.status.addresses, |path, address| {
        if !seen.insert((&address.type_, &address.address)) {
            errors.duplicate(path, address);
        }
    });
    set_once_fields(&new.spec, &old.spec, errors);
    if let Some(source) = &new.spec.config_source {
        config_source(SPEC.child("configSource"), source, Revision::Forbidden, errors);
    }
    if let Some(config) = &new.status.config {
        let path = STATUS.child("config");
        let sources =
            [("assigned", &config.assigned), ("active", &config.active), ("lastKnownGood", &config.last_known_good)];
        for (name, source) in sources.into_iter().filter_map(|(name, source)| Some((name, source.as_ref()?))) {
            config_source(path.child(name), source, Revision::Required, errors);
        }
    }
}

fn set_once_fields(new: &NodeSpec, old: &NodeSpec, errors: &mut FieldErrors) {
    if !old.pod_cidrs.is_empty() && new.pod_cidrs != old.pod_cidrs {
        errors.forbidden(POD_CIDRS, r#"node updates may not change podCIDR except from "" to valid"#);
    }
    if !old.provider_id.is_empty() && new.provider_id != old.provider_id {
        errors.forbidden(SPEC.child("providerID"), r#"node updates may not change providerID except from "" to valid"#);
    }
    if new.external_id != old.external_id {
        errors.forbidden(SPEC.child("externalID"), "may not be updated");
    }
}

fn taints(path: FieldPath<'_>, taints: &[Taint], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(path, taints, |path, taint| {
        errors.format(path.child("key"), &taint.key, names::qualified_name);
        let faults = names::label_value(&taint.value);
        if !faults.is_empty() {
            errors.invalid(path.child("value"), &taint.value, faults.join(";"));
        }
        scheduling::taint_effect(path.child("effect"), &taint.effect, errors);
        if !seen.insert((&taint.key, &taint.effect)) {
            let detail = "taints must be unique by key and effect pair";
            errors.push(FieldError::new(ErrorType::Duplicate, path, detail).with_value(taint));
        }
    });
}

fn annotation<'a>(node: &'a Node, key: &str) -> Option<&'a [u8]> {
    node.metadata.annotations.get(key).filter(|value| !value.is_empty()).map(String::as_bytes)
}

fn annotated_taints(node: &Node, errors: &mut FieldErrors) {
    match annotation(node, TAINTS_ANNOTATION).map(codec::json::from_slice::<Vec<Taint>>) {
        None => {}
        Some(Ok(listed)) => taints(ANNOTATIONS.child(TAINTS_ANNOTATION), &listed, errors),
        Some(Err(error)) => errors.invalid(ANNOTATIONS, TAINTS_ANNOTATION, error),
    }
}

/// The annotation names the controllers whose pods should go elsewhere.
fn avoided_pods(node: &Node, errors: &mut FieldErrors) {
    type Document = Option<serde_json::Map<String, serde_json::Value>>;
    let document = match annotation(node, AVOID_PODS_ANNOTATION).map(serde_json::from_slice::<Document>) {
        Some(Ok(Some(document))) => document,
        Some(Err(error)) => return errors.invalid(ANNOTATIONS.child("AvoidPods"), AVOID_PODS_ANNOTATION, error),
        _ => return,
    };
    let Some(entries) = document.get("preferAvoidPods").and_then(|entries| entries.as_array()) else { return };
    each(ANNOTATIONS.child(AVOID_PODS_ANNOTATION), entries, |path, entry| {
        let owner = &entry["podSignature"]["podController"];
        if owner.is_null() {
            errors.required(path.child("PodSignature"), "");
        } else if owner["controller"] != true {
            errors.invalid(path.child("PodSignature.PodController.Controller"), false, "must point to a controller");
        }
    });
}

fn pod_cidrs(ranges: &[String], errors: &mut FieldErrors) {
    each(POD_CIDRS, ranges, |path, range| errors.format(path, range, names::legacy_cidr));
    if ranges.len() < 2 {
        return;
    }
    let families: Vec<_> = ranges.iter().map(|range| family_of_range(range)).collect();
    if let Some(index) = families.iter().position(Option::is_none) {
        let cause = format!("invalid CIDR[{index}]: <nil> (invalid CIDR address: {})", ranges[index]);
        errors
            .internal(POD_CIDRS, format_args!("invalid PodCIDRs. failed to check with dual stack with error:{cause}"));
    }
    if families != [Some(IPV4), Some(IPV6)] && families != [Some(IPV6), Some(IPV4)] {
        errors.invalid(POD_CIDRS, ranges, "may specify no more than one CIDR for each IP family");
    }
}

/// Whether a reference names one revision of its ConfigMap, as a status must and a spec may not.
#[derive(Clone, Copy)]
enum Revision {
    Required,
    Forbidden,
}

fn config_source(path: FieldPath<'_>, source: &NodeConfigSource, revision: Revision, errors: &mut FieldErrors) {
    let Some(map) = &source.config_map else {
        return errors.invalid(path, source, "exactly one reference subfield must be non-nil");
    };
    let path = path.child("configMap");
    for (name, value) in [("uid", &map.uid), ("resourceVersion", &map.resource_version)] {
        match (revision, value.is_empty()) {
            (Revision::Required, true) => errors.required(path.child(name), ""),
            (Revision::Forbidden, false) => {
                errors.forbidden(path.child(name), format_args!("{name} must not be set in spec"));
            }
            _ => {}
        }
    }
    errors.required_format(path.child("namespace"), &map.namespace, names::dns1123_label);
    errors.required_format(path.child("name"), &map.name, names::dns1123_subdomain);
    errors.required_format(path.child("kubeletConfigKey"), &map.kubelet_config_key, names::config_map_key);
}

pub(super) fn warnings(node: &Node) -> Vec<String> {
    let mut warnings = Vec::new();
    if node.spec.config_source.is_some() {
        warnings.push("spec.configSource: the feature is removed".into());
    }
    if !node.spec.external_id.is_empty() {
        warnings.push("spec.externalID: this field is deprecated, and is unused by Kubernetes".into());
    }
    each(POD_CIDRS, &node.spec.pod_cidrs, |path, range| warnings.extend(names::cidr_warnings(path, range)));
    warnings
}
