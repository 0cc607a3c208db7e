//! The annotations that mean something on a pod, most of them older forms of its fields.

use std::collections::BTreeMap;

use keelson_api::core::v1::{AppArmorProfile, Container, Pod, PodSpec, Toleration};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;

use super::spec::{self, each_container};
use crate::checks::lists::Seen;
use crate::checks::{paths, scheduling};

type Annotations = BTreeMap<String, String>;

/// Marks the API's copy of a pod that a kubelet runs from a file.
pub(crate) const MIRROR: &str = "kubernetes.io/config.mirror";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
pub(super) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// Followed by the name of a container.
pub(super) const SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
/// Followed by the name of a container.
pub(crate) const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

/// The annotations that start with `prefix`, by the rest of their keys.
pub(super) fn by_container<'a>(annotations: &'a Annotations, prefix: &str) -> BTreeMap<&'a str, &'a str> {
    annotations.iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value.as_str()))).collect()
}

pub(crate) fn validate(path: FieldPath<'_>, annotations: &Annotations, spec: &PodSpec, errors: &mut FieldErrors) {
    let mut containers = None;
    for (key, value) in annotations {
        if key == MIRROR && spec.node_name.is_empty() {
            errors.invalid(path.key(key), value, "must set spec.nodeName if mirror pod annotation is set");
        } else if key == TOLERATIONS && !value.is_empty() {
            match json::from_slice::<Vec<Toleration>>(value.as_bytes()) {
                Ok(tolerations) => scheduling::tolerations(path.child(key), &tolerations, errors),
                Err(error) => errors.invalid(path, key, error),
            }
        } else if key == DELETION_COST && !is_deletion_cost(value) {
            errors.invalid(path.key(key), value, "must be a 32bit integer");
        } else if key == POD_SECCOMP || key.starts_with(SECCOMP) {
            seccomp(path.child(key), value, errors);
        } else if let Some(container) = key.strip_prefix(APP_ARMOR) {
            if !containers.get_or_insert_with(|| container_names(spec)).contains(&container) {
                errors.invalid(path.key(key), container, "container not found");
            }
            if !value.is_empty() && profile(value).is_none() {
                errors.invalid(path.key(key), value, format_args!("invalid AppArmor profile name: {}", quote(value)));
            }
        }
    }
}

fn container_names(spec: &PodSpec) -> Seen<&str> {
    let ephemeral =
        spec.ephemeral_containers.iter().map(|container| container.ephemeral_container_common.name.as_str());
    spec.init_containers
        .iter()
        .chain(&spec.containers)
        .map(|container| container.name.as_str())
        .chain(ephemeral)
        .collect()
}

fn is_deletion_cost(value: &str) -> bool {
    (value == "0" || !value.starts_with(['+', '0'])) && value.parse::<i32>().is_ok()
}

fn seccomp(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    match seccomp_profile(value) {
        Some((_, file)) => paths::local_descending(path, file.unwrap_or_default(), errors),
        None => errors.invalid(path, value, "must be a valid seccomp profile"),
    }
}

/// The `type` and `localhostProfile` of a seccomp or AppArmor profile.
pub(crate) type Profile<'a> = (&'a str, Option<&'a str>);

fn profile(annotation: &str) -> Option<Profile<'_>> {
    match annotation {
        "unconfined" => Some(("Unconfined", None)),
        "runtime/default" => Some(("RuntimeDefault", None)),
        _ => annotation.strip_prefix("localhost/").map(|name| ("Localhost", Some(name))),
    }
}

pub(crate) fn seccomp_profile(annotation: &str) -> Option<Profile<'_>> {
    profile(if annotation == "docker/default" { "runtime/default" } else { annotation })
}

/// The field that stands for an AppArmor annotation, if there is a valid one.
pub(crate) fn app_armor_field(annotation: &str) -> Option<AppArmorProfile> {
    let (type_, name) = profile(annotation)?;
    if name.is_some_and(|name| name.len() > spec::MAX_APP_ARMOR_NAME_BYTES) {
        return None; // Spares a copy for each container.
    }
    let field = AppArmorProfile { type_: type_.into(), localhost_profile: name.map(Into::into) };
    let mut errors = FieldErrors::new();
    spec::app_armor_profile(FieldPath::empty(), Some(&field), &mut errors);
    errors.is_empty().then_some(field)
}

pub(super) fn pod_app_armor(spec: &PodSpec) -> Option<&AppArmorProfile> {
    spec.security_context.as_ref()?.app_armor_profile.as_deref()
}

pub(super) fn own_app_armor(container: &Container) -> Option<&AppArmorProfile> {
    container.security_context.as_ref()?.app_armor_profile.as_deref()
}

/// Where a profile is given both ways, the two must agree. `path` is that of the spec.
pub(crate) fn agree_with_fields(
    path: FieldPath<'_>,
    annotations: &Annotations,
    spec: &PodSpec,
    errors: &mut FieldErrors,
) {
    const SECCOMP_FIELD: &str = "securityContext.seccompProfile";
    let of_pod = spec.security_context.as_ref().and_then(|context| context.seccomp_profile.as_deref());
    if let (Some(field), Some(annotation)) = (of_pod, annotations.get(POD_SECCOMP)) {
        let field = (field.type_.as_str(), field.localhost_profile.as_deref());
        agree(path.child(SECCOMP_FIELD), "seccomp", field, seccomp_profile(annotation), errors);
    }
    let (seccomp, mut app_armor) = (by_container(annotations, SECCOMP), by_container(annotations, APP_ARMOR));
    each_container(path, spec, |path, container| {
        let own = container.security_context.as_ref().and_then(|context| context.seccomp_profile.as_deref());
        if let (Some(field), Some(annotation)) = (own, seccomp.get(container.name.as_str())) {
            let field = (field.type_.as_str(), field.localhost_profile.as_deref());
            agree(path.child(SECCOMP_FIELD), "seccomp", field, seccomp_profile(annotation), errors);
        }
        let effective = own_app_armor(container).or(pod_app_armor(spec)).filter(|_| !spec::is_windows(spec));
        // Once for each name, or repeats of it would multiply the pod's profile.
        if let (Some(field), Some(annotation)) = (effective, app_armor.remove(container.name.as_str())) {
            let field = (field.type_.as_str(), field.localhost_profile.as_deref());
            agree(path.child("securityContext.appArmorProfile"), "apparmor", field, profile(annotation), errors);
        }
    });
}

fn agree(
    path: FieldPath<'_>,
    noun: &str,
    field: Profile<'_>,
    annotation: Option<Profile<'_>>,
    errors: &mut FieldErrors,
) {
    let (child, part) = match (field, annotation) {
        (("Localhost", name), Some(("Localhost", annotated))) if name != annotated => ("localhostProfile", "profile"),
        ((type_, _), Some((annotated, _))) if type_ == annotated => return,
        (("Localhost" | "RuntimeDefault" | "Unconfined", _), _) => ("type", "type"),
        _ => return,
    };
    errors.forbidden(path.child(child), format_args!("{noun} {part} in annotation and field must match"));
}

/// The mirror and AppArmor annotations are settled when a pod is created.
pub(super) fn validate_update(new: &Annotations, old: &Annotations, errors: &mut FieldErrors) {
    let path = FieldPath::root("metadata.annotations");
    let removed_or_changed = old.iter().filter(|(key, value)| new.get(*key) != Some(value));
    let added = new.iter().filter(|(key, _)| !old.contains_key(*key));
    for ((key, _), verb) in removed_or_changed.map(|it| (it, "remove or update")).chain(added.map(|it| (it, "add"))) {
        if key.starts_with(APP_ARMOR) {
            errors.forbidden(path.key(key), format_args!("may not {verb} AppArmor annotations"));
        } else if key == MIRROR {
            errors.forbidden(path.key(key), format_args!("may not {verb} mirror pod annotation"));
        }
    }
}

pub(super) fn app_armor_warning(annotations: FieldPath<'_>, container: &str) -> String {
    format!(r#"{annotations}[{APP_ARMOR}{container}]: deprecated since v1.30; use the "appArmorProfile" field instead"#)
}

/// Copies AppArmor annotations to the containers that lack the field, and returns the warnings about them.
pub(super) fn copy_app_armor_to_fields(pod: &mut Pod) -> Vec<String> {
    let (mut annotated, mut warnings) = (by_container(&pod.metadata.annotations, APP_ARMOR), Vec::new());
    if annotated.is_empty() || spec::is_windows(&pod.spec) {
        return warnings;
    }
    let of_pod = pod_app_armor(&pod.spec).cloned();
    pod.spec.update_containers(|container| {
        // A pod that repeats a name is refused later, and must not grow by a profile for each repeat until then.
        let Some(annotation) = annotated.remove(container.name.as_str()) else { return };
        let field = app_armor_field(annotation);
        if own_app_armor(container).is_some() || (field.is_some() && field == of_pod) {
            return;
        }
        warnings.push(app_armor_warning(FieldPath::root("metadata.annotations"), &container.name));
        if let Some(field) = field {
            container.security_context.get_or_insert_default().app_armor_profile = Some(Box::new(field));
        }
    });
    warnings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_app_armor_annotation_is_copied_once_and_only_if_it_is_valid() {
        for (bytes, copies) in [(4095, 1), (4096, 0)] {
            let annotations = json!({format!("{APP_ARMOR}a"): format!("localhost/{}", "x".repeat(bytes))});
            let pod = json!({"metadata": {"annotations": annotations}, "spec": {"containers": vec![json!({"name": "a"}); 9]}});
            let mut pod: Pod = json::from_value(&pod).unwrap();
            assert_eq!(copy_app_armor_to_fields(&mut pod).len(), 1);
            assert_eq!(pod.spec.containers.iter().filter_map(own_app_armor).count(), copies, "{bytes} bytes");
        }
    }
}
