//! The controls that the restricted standard adds to the baseline.

use std::collections::BTreeSet;

use keelson_apimachinery::codec::json;

use super::baseline;
use super::subject::{Subject, Violation, named, uses, violation};

const VOLUME_TYPES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Whether a control of Linux that came with release 1.`minor` applies.
fn applies(pod: Subject<'_>, minor: u64) -> Option<()> {
    let is_windows = pod.since(25) && pod.spec.os.as_ref().is_some_and(|os| os.name == "windows");
    (pod.since(minor) && !is_windows).then_some(())
}

pub(super) fn privilege_escalation(pod: Subject<'_>) -> Option<Violation> {
    applies(pod, 8)?;
    let containers = pod.containers_where(|it| it.and_then(|it| it.allow_privilege_escalation) != Some(false)).any()?;
    let detail = format!("{containers} must set securityContext.allowPrivilegeEscalation=false");
    violation("allowPrivilegeEscalation != false", detail)
}

pub(super) fn capabilities(pod: Subject<'_>) -> Option<Violation> {
    applies(pod, 22)?;
    let keepers = pod.containers_where(|context| {
        !context.and_then(|it| it.capabilities.as_ref()).is_some_and(|it| it.drop.iter().any(|name| name == "ALL"))
    });
    let kept =
        keepers.any().map(|containers| format!(r#"{containers} must set securityContext.capabilities.drop=["ALL"]"#));
    let faults: Vec<_> = kept.into_iter().chain(baseline::added_capabilities(pod, &["NET_BIND_SERVICE"])).collect();
    violation("unrestricted capabilities", faults.join("; ")).filter(|_| !faults.is_empty())
}

pub(super) fn volumes(pod: Subject<'_>) -> Option<Violation> {
    let (mut names, mut types) = (Vec::new(), BTreeSet::new());
    for volume in &pod.spec.volumes {
        // A valid volume has one source, whose field names its type.
        let source = json::to_value(&volume.volume_source);
        let type_ = source.as_object().and_then(|source| source.keys().next()).map_or("unknown", String::as_str);
        if !VOLUME_TYPES.contains(&type_) {
            names.push(&volume.name);
            types.insert(type_.to_owned());
        }
    }
    let detail =
        format!("{} {} {}", named("volume", &names), uses(names.len()), named("restricted volume type", types));
    violation("restricted volume types", detail).filter(|_| !names.is_empty())
}

pub(super) fn non_root(pod: Subject<'_>) -> Option<Violation> {
    const REASON: &str = "runAsNonRoot != true";
    if let Some(setters) = pod.setters_where(|it| it.run_as_non_root == Some(false)).any() {
        return violation(REASON, format!("{setters} must not set securityContext.runAsNonRoot=false"));
    }
    let containers = pod.containers_without(|it| it.run_as_non_root.is_some()).any()?;
    violation(REASON, format!("pod or {containers} must set securityContext.runAsNonRoot=true"))
}

pub(super) fn root_user(pod: Subject<'_>) -> Option<Violation> {
    let setters = pod.setters_where(|it| it.run_as_user == Some(0)).any().filter(|_| pod.since(23))?;
    violation("runAsUser=0", format!("{setters} must not set runAsUser=0"))
}

pub(super) fn seccomp(pod: Subject<'_>) -> Option<Violation> {
    applies(pod, 19)?;
    baseline::seccomp(pod).or_else(|| {
        let containers = pod.containers_without(|it| it.seccomp.is_some()).any()?;
        let detail = format!(
            r#"pod or {containers} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#
        );
        violation("seccompProfile", detail)
    })
}
