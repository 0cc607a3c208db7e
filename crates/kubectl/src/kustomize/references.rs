//! Updating the fields that name another object, after that has been renamed or moved.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::visit;
use super::resource::{Id, Resource};
use crate::error::{Errors, Result, bail};
use crate::object::ObjectExt;
use crate::workload::pod_spec_pointer;

/// Paths in a pod spec, each with the kind that it names.
const IN_PODS: [(&str, &str); 16] = [
    ("containers/env/valueFrom/configMapKeyRef/name", "ConfigMap"),
    ("containers/env/valueFrom/secretKeyRef/name", "Secret"),
    ("containers/envFrom/configMapRef/name", "ConfigMap"),
    ("containers/envFrom/secretRef/name", "Secret"),
    ("imagePullSecrets/name", "Secret"),
    ("initContainers/env/valueFrom/configMapKeyRef/name", "ConfigMap"),
    ("initContainers/env/valueFrom/secretKeyRef/name", "Secret"),
    ("initContainers/envFrom/configMapRef/name", "ConfigMap"),
    ("initContainers/envFrom/secretRef/name", "Secret"),
    ("priorityClassName", "PriorityClass"),
    ("serviceAccountName", "ServiceAccount"),
    ("volumes/configMap/name", "ConfigMap"),
    ("volumes/persistentVolumeClaim/claimName", "PersistentVolumeClaim"),
    ("volumes/projected/sources/configMap/name", "ConfigMap"),
    ("volumes/projected/sources/secret/name", "Secret"),
    ("volumes/secret/secretName", "Secret"),
];

/// The other paths in an object. Each leads to a name, or to a mapping with `name` and `namespace`.
fn own_references(object: &Value) -> Vec<(&'static str, &str)> {
    match object.kind() {
        "APIService" => vec![("spec/service/name", "Service")],
        "ClusterRole" => ["ConfigMap", "Secret", "PersistentVolume"].map(|kind| ("rules/resourceNames", kind)).into(),
        "ClusterRoleBinding" | "RoleBinding" => {
            vec![("roleRef/name", object.text("/roleRef/kind")), ("subjects", "ServiceAccount")]
        }
        "HorizontalPodAutoscaler" => vec![("spec/scaleTargetRef/name", object.text("/spec/scaleTargetRef/kind"))],
        "Ingress" => vec![
            ("metadata/annotations/ingress.kubernetes.io~1auth-secret", "Secret"),
            ("metadata/annotations/nginx.ingress.kubernetes.io~1auth-secret", "Secret"),
            ("metadata/annotations/nginx.ingress.kubernetes.io~1auth-tls-secret", "Secret"),
            ("metadata/annotations/nginx.ingress.kubernetes.io~1fastcgi-params-configmap", "ConfigMap"),
            ("spec/backend/serviceName", "Service"),
            ("spec/defaultBackend/service/name", "Service"),
            ("spec/rules/http/paths/backend/service/name", "Service"),
            ("spec/rules/http/paths/backend/serviceName", "Service"),
            ("spec/tls/secretName", "Secret"),
        ],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            vec![("webhooks/clientConfig/service", "Service")]
        }
        "PersistentVolume" => vec![("spec/azureFile/secretName", "Secret"), ("spec/storageClassName", "StorageClass")],
        "PersistentVolumeClaim" => {
            vec![("spec/storageClassName", "StorageClass"), ("spec/volumeName", "PersistentVolume")]
        }
        "Role" => vec![("rules/resourceNames", "ConfigMap"), ("rules/resourceNames", "Secret")],
        // Knative's.
        "Service" => vec![("spec/template/spec/containers/env/valueFrom/secretKeyRef/name", "Secret")],
        "ServiceAccount" => vec![("imagePullSecrets/name", "Secret")],
        "StatefulSet" => {
            vec![("spec/serviceName", "Service"), ("spec/volumeClaimTemplates/spec/storageClassName", "StorageClass")]
        }
        "StorageClass" => vec![
            ("parameters/adminSecretName", "Secret"),
            ("parameters/secretName", "Secret"),
            ("parameters/secretRef", "Secret"),
            ("parameters/userSecretName", "Secret"),
        ],
        "ValidatingAdmissionPolicyBinding" => vec![("spec/policyName", "ValidatingAdmissionPolicy")],
        _ => Vec::new(),
    }
}

pub(super) fn follow_renames(resources: &mut [Resource]) -> Result {
    let (mut errors, renamed) = (Errors::default(), by_earlier_name(resources));
    for index in 0..resources.len() {
        let referrer = &resources[index];
        let (mut object, search) = (referrer.object.clone(), Search { referrer, resources, renamed: &renamed });
        let mut follow = |path: &str, kind: &str| {
            visit(&mut object, path, &mut |reference| _ = errors.keep(search.update(reference, kind)));
        };
        own_references(&referrer.object).into_iter().for_each(|(path, kind)| follow(path, kind));
        if let Some(spec) = pod_spec_pointer(&referrer.object) {
            IN_PODS.into_iter().for_each(|(path, kind)| follow(&format!("{}/{path}", &spec[1..]), kind));
        }
        resources[index].object = object;
    }
    errors.finish()
}

/// For a kind and a name, the places of the resources that were once called so.
type Renamed = HashMap<(String, String), Vec<usize>>;

fn by_earlier_name(resources: &[Resource]) -> Renamed {
    let mut renamed = Renamed::new();
    for (index, resource) in resources.iter().enumerate() {
        for Id { kind, name, .. } in &resource.earlier_ids {
            let places = renamed.entry((kind.clone(), name.clone())).or_default();
            if places.last() != Some(&index) {
                places.push(index);
            }
        }
    }
    renamed
}

struct Search<'a> {
    referrer: &'a Resource,
    resources: &'a [Resource],
    renamed: &'a Renamed,
}

impl Search<'_> {
    fn update(&self, reference: &mut Value, kind: &str) -> Result {
        if reference.get("kind").is_some_and(|own| own != kind) {
            return Ok(());
        }
        if let Some(found) = self.find(kind, reference)? {
            *reference = rewritten(reference, found);
        }
        Ok(())
    }

    /// The object that was once called so.
    fn find(&self, kind: &str, reference: &Value) -> Result<Option<&Value>> {
        let (name, namespace) =
            (reference.as_str().unwrap_or(reference.text("/name")), reference["namespace"].as_str());
        let home = self.referrer.id().namespace;
        let is_in_reach = |resource: &Resource| {
            let own = resource.id().namespace;
            home.is_empty() || own.is_empty() || own == home || namespace == Some(&own)
        };
        let places = self.renamed.get(&(kind.to_owned(), name.to_owned())).into_iter().flatten();
        let mut candidates: Vec<_> = places.map(|index| &self.resources[*index]).collect();
        candidates.retain(|found| is_in_reach(found));
        if let Some(namespace) = namespace {
            let began_there = |found: &Resource| found.original_id().namespace == namespace;
            let any_began_there = candidates.iter().any(|found| began_there(found));
            candidates
                .retain(|found| if any_began_there { began_there(found) } else { found.id().namespace == namespace });
        }
        // Copies of one base are told apart by the prefixes and suffixes that they got together with the referrer.
        for none_fits_all in [true, false] {
            if candidates.len() > 1 {
                let fits = |(one, other): (&Vec<_>, &Vec<_>)| end_alike(one, other, none_fits_all);
                candidates.retain(|found| found.affixes.iter().zip(&self.referrer.affixes).all(fits));
            }
        }
        let mut objects = candidates.into_iter().map(|found| &found.object);
        let first = objects.next();
        if objects.any(|other| first.is_some_and(|first| rewritten(reference, first) != rewritten(reference, other))) {
            bail!("{} refers to {kind} {name:?}, which several resources have been called", self.referrer.id());
        }
        Ok(first)
    }
}

fn rewritten(reference: &Value, target: &Value) -> Value {
    if !reference.is_object() {
        return target.name().into();
    }
    let mut new = reference.clone();
    new.set(&["name"], target.name());
    if !target.namespace().is_empty() {
        new.set(&["namespace"], target.namespace());
    }
    new
}

fn end_alike(one: &[String], other: &[String], none_fits_all: bool) -> bool {
    if one.is_empty() != other.is_empty() { none_fits_all } else { one.ends_with(other) || other.ends_with(one) }
}
