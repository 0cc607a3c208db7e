//! Stored data: config maps, secrets, and volumes with their claims and classes.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::page::{Page, is_set, members, shortened};
use super::{LABELS, NAME, NAMES, Related, generic, node};
use crate::error::Result;
use crate::object::ObjectExt;

const MAX_ATTRIBUTE_WIDTH: usize = 140;
/// The members of a PersistentVolume's spec that are maps, but not its source.
const NOT_SOURCES: [&str; 3] = ["capacity", "claimRef", "nodeAffinity"];

fn decoded(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.text("")).unwrap_or_default()
}

pub(super) fn config_map(page: &mut Page, object: &Value) {
    page.add(object, &[NAMES, LABELS, "\nData\n===="].join("\n"));
    members(&object["data"]).for_each(|(key, value)| page.line(format!("{key}:\n----\n{}\n", value.text(""))));
    page.line("\nBinaryData\n====");
    members(&object["binaryData"]).for_each(|(key, value)| page.line(format!("{key}: {} bytes", decoded(value).len())));
    page.line("");
}

pub(super) fn secret(page: &mut Page, object: &Value) {
    page.add(object, &[NAMES, LABELS, "\nType:\t{/type}\n\nData\n===="].join("\n"));
    for (key, value) in members(&object["data"]) {
        // Guides to signing in rely on kubectl showing this one.
        if key == "token" && object["type"] == "kubernetes.io/service-account-token" {
            page.line(format!("{key}:\t{}", String::from_utf8_lossy(&decoded(value))));
        } else {
            page.line(format!("{key}:\t{} bytes", decoded(value).len()));
        }
    }
}

fn phase(page: &mut Page, object: &Value) {
    let ending = page.fill(object, "Terminating (lasts {/metadata/deletionTimestamp:age?})");
    page.line(format!("Status:\t{}", ending.as_deref().unwrap_or(object.text("/status/phase"))));
}

fn access_modes(page: &mut Page, modes: &[Value]) {
    let all =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    let held = all.into_iter().filter(|(mode, _)| modes.iter().any(|found| found == mode));
    page.line(format!("Access Modes:\t{}", held.map(|(_, short)| short).collect::<Vec<_>>().join(",")));
}

/// Alternatives, each of which is a list of conditions on labels.
fn terms(page: &mut Page, terms: &[Value], pointer: &str) {
    for (index, term) in terms.iter().enumerate() {
        let condition = |rule: &Value| {
            let operator = rule["operator"].as_str().unwrap_or("in").to_lowercase();
            format!("{} {operator}{}", rule.text("/key"), page.fill(rule, " [{/values:series?}]").unwrap_or_default())
        };
        let conditions: Vec<_> = term.list(pointer).iter().map(condition).collect();
        page.column(&format!("Term {index}"), conditions);
    }
}

pub(super) fn volume(page: &mut Page, object: &Value) {
    let spec = &object["spec"];
    page.add(
        object,
        &[NAME, LABELS, "Finalizers:\t{/metadata/finalizers:list}\nStorageClass:\t{/spec/storageClassName}"].join("\n"),
    );
    phase(page, object);
    page.add(
        spec,
        if is_set(&spec["claimRef"]) { "Claim:\t{/claimRef/namespace}/{/claimRef/name}" } else { "Claim:\t" },
    );
    page.add(spec, "Reclaim Policy:\t{/persistentVolumeReclaimPolicy}");
    access_modes(page, spec.list("/accessModes"));
    page.add(spec, "VolumeMode:\t{/volumeMode?}\nCapacity:\t{/capacity/storage|0}");
    let required = spec.list("/nodeAffinity/required/nodeSelectorTerms");
    page.line(if required.is_empty() { "Node Affinity:\t<none>" } else { "Node Affinity:\t\n  Required Terms:\t" });
    page.indented(4, |page| terms(page, required, "/matchExpressions"));
    page.add(object, "Message:\t{/status/message}\nSource:");
    page.indented(4, |page| source(page, spec));
}

pub(super) async fn claim(page: &mut Page, object: &Value, related: Related<'_>) -> Result {
    page.add(object, &[NAMES, "StorageClass:\t{/spec/storageClassName}"].join("\n"));
    phase(page, object);
    page.add(object, &["Volume:\t{/spec/volumeName}", LABELS, "Finalizers:\t{/metadata/finalizers:list}"].join("\n"));
    page.add(object, "Capacity:\t{/status/capacity/storage}");
    access_modes(page, object.list("/status/accessModes"));
    page.add(object, "VolumeMode:\t{/spec/volumeMode?}");
    page.with(object, "/spec/dataSource", "DataSource:\n  APIGroup:\t{/apiGroup?}\n  Kind:\t{/kind}\n  Name:\t{/name}");
    let uses = |pod: &&Value| {
        pod.list("/spec/volumes").iter().any(|volume| volume.text("/persistentVolumeClaim/claimName") == object.name())
            || object.list("/metadata/ownerReferences").iter().any(|owner| owner["uid"] == pod["metadata"]["uid"])
    };
    page.column("Used By", related.list("v1", "pods", "").await?.iter().filter(uses).map(|pod| pod.name().to_owned()));
    node::timed_conditions(page, object, "LastProbeTime", "/lastProbeTime");
    Ok(())
}

pub(super) fn class(page: &mut Page, object: &Value) {
    let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
    let is_default = marks.iter().any(|mark| object["metadata"]["annotations"][mark] == "true");
    page.add(object, NAME);
    page.line(if is_default { "IsDefaultClass:\tYes" } else { "IsDefaultClass:\tNo" });
    page.add(
        object,
        "Annotations:\t{/metadata/annotations:pairs}\nProvisioner:\t{/provisioner}\nParameters:\t{/parameters:pairs}\n\
         AllowVolumeExpansion:\t{/allowVolumeExpansion:Bool|<unset>}",
    );
    page.line(if is_set(&object["mountOptions"]) { "MountOptions:" } else { "MountOptions:\t<none>" });
    page.each(object.list("/mountOptions"), "  {}");
    page.add(object, "ReclaimPolicy:\t{/reclaimPolicy?}\nVolumeBindingMode:\t{/volumeBindingMode?}");
    page.with(object, "/allowedTopologies", "AllowedTopologies:\t");
    page.indented(2, |page| terms(page, object.list("/allowedTopologies"), "/matchLabelExpressions"));
}

/// Where a pod's volume or a PersistentVolume has its data.
pub(super) fn source(page: &mut Page, volume: &Value) {
    let is_source = |(key, value): &(&String, &Value)| value.is_object() && !NOT_SOURCES.contains(&key.as_str());
    let Some((kind, source)) = members(volume).find(is_source) else { return page.line("<unknown>") };
    let template = match kind.as_str() {
        "configMap" => "ConfigMap (a volume populated by a ConfigMap)\nName:\t{/name}\nOptional:\t{/optional|false}",
        "csi" => {
            "CSI (a Container Storage Interface (CSI) volume source)\nDriver:\t{/driver}\nFSType:\t{/fsType}\n\
             VolumeHandle:\t{/volumeHandle?}\nReadOnly:\t{/readOnly|false}"
        }
        "downwardAPI" => "DownwardAPI (a volume populated by information about the pod)\nItems:",
        "emptyDir" => {
            "EmptyDir (a temporary directory that shares a pod's lifetime)\nMedium:\t{/medium}\nSizeLimit:\t{/sizeLimit|<unset>}"
        }
        "hostPath" => "HostPath (bare host directory volume)\nPath:\t{/path}\nHostPathType:\t{/type}",
        "image" => "Image (a container image or OCI artifact)\nReference:\t{/reference}\nPullPolicy:\t{/pullPolicy}",
        "local" => "LocalVolume (a persistent volume backed by local storage on a node)\nPath:\t{/path}",
        "nfs" => {
            "NFS (an NFS mount that lasts the lifetime of a pod)\nServer:\t{/server}\nPath:\t{/path}\nReadOnly:\t{/readOnly|false}"
        }
        "persistentVolumeClaim" => {
            "PersistentVolumeClaim (a reference to a PersistentVolumeClaim in the same namespace)\n\
             ClaimName:\t{/claimName}\nReadOnly:\t{/readOnly|false}"
        }
        "projected" => "Projected (a volume that contains injected data from multiple sources)",
        "secret" => "Secret (a volume populated by a Secret)\nSecretName:\t{/secretName}\nOptional:\t{/optional|false}",
        _ => {
            page.line(format!("Type:\t{}", generic::label(kind)));
            return generic::fields(page, source);
        }
    };
    page.add(source, &format!("Type:\t{template}"));
    match kind.as_str() {
        "csi" => {
            let pair =
                |(key, value): (&String, &Value)| shortened(&format!("{key}={}", value.text("")), MAX_ATTRIBUTE_WIDTH);
            let pairs = members(&source["volumeAttributes"]).map(|member| format!("    {}", pair(member)));
            page.column("VolumeAttributes", pairs);
        }
        "downwardAPI" => {
            page.each(source.list("/items"), "  {/fieldRef/fieldPath}{/resourceFieldRef/resource} -> {/path}");
        }
        "projected" => source.list("/sources").iter().for_each(|part| {
            page.with(part, "/secret", "SecretName:\t{/name}\nOptional:\t{/optional|false}");
            page.with(part, "/configMap", "ConfigMapName:\t{/name}\nOptional:\t{/optional|false}");
            page.with(part, "/downwardAPI", "DownwardAPI:\ttrue");
            page.with(part, "/serviceAccountToken", "TokenExpirationSeconds:\t{/expirationSeconds}");
        }),
        _ => {}
    }
}
