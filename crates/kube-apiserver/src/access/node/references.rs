//! The objects that a pod or a volume refers to, and that its node must therefore read.

use keelson_api::core::v1::{PersistentVolume, Pod, PodSpec, Volume};

use crate::core::pod::references::{env_sources, env_values, projections, secrets};

/// A kind of object that is tied to nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Node,
    Pod,
    Secret,
    ConfigMap,
    ServiceAccount,
    VolumeClaim,
    ResourceClaim,
    Volume,
    VolumeAttachment,
    ResourceSlice,
}

/// The objects in the pod's namespace that it needs.
pub(crate) fn of_pod(pod: &Pod) -> Vec<(Kind, String)> {
    let mut found = vec![(Kind::ServiceAccount, pod.spec.service_account_name.clone())];
    found.extend(secrets(&pod.spec).map(|name| (Kind::Secret, name.clone())));
    found.extend(config_maps(&pod.spec).map(|name| (Kind::ConfigMap, name.clone())));
    found.extend(pod.spec.volumes.iter().filter_map(|volume| Some((Kind::VolumeClaim, claim_name(pod, volume)?))));
    found.extend(resource_claims(pod).map(|name| (Kind::ResourceClaim, name.clone())));
    found.retain(|(_, name)| !name.is_empty());
    found
}

/// The claim behind a volume, if there is one.
pub(crate) fn claim_name(pod: &Pod, volume: &Volume) -> Option<String> {
    let source = &volume.volume_source;
    let named = source.persistent_volume_claim.as_ref().map(|claim| claim.claim_name.clone());
    named.or_else(|| source.ephemeral.as_ref().map(|_| format!("{}-{}", pod.metadata.name, volume.name)))
}

fn config_maps(spec: &PodSpec) -> impl Iterator<Item = &String> {
    let whole = env_sources(spec).filter_map(|source| Some(&source.config_map_ref.as_ref()?.local_object_reference));
    let by_key = env_values(spec).filter_map(|value| Some(&value.config_map_key_ref.as_ref()?.local_object_reference));
    let projected = projections(spec).filter_map(|source| Some(&source.config_map.as_ref()?.local_object_reference));
    let volumes = spec.volumes.iter().filter_map(|volume| volume.volume_source.config_map.as_ref());
    let mounted = volumes.map(|volume| &volume.local_object_reference);
    whole.chain(by_key).chain(projected).chain(mounted).map(|reference| &reference.name)
}

/// A claim that is made from a template is named in the pod's status.
fn resource_claims(pod: &Pod) -> impl Iterator<Item = &String> {
    let named = pod.spec.resource_claims.iter().filter_map(|claim| claim.resource_claim_name.as_ref());
    let made = pod.status.resource_claim_statuses.iter().filter_map(|claim| claim.resource_claim_name.as_ref());
    named.chain(made).chain(pod.status.extended_resource_claim_status.iter().map(|claim| &claim.resource_claim_name))
}

/// The namespace and name of each secret that a node needs to mount the volume. Those of a CSI controller are not
/// among them.
pub(super) fn of_volume<'a>(volume: &'a PersistentVolume, claim_namespace: &'a str) -> Vec<(&'a str, &'a str)> {
    let source = &volume.spec.persistent_volume_source;
    let csi = source.csi.as_ref();
    let references = [
        source.cephfs.as_ref().map(|volume| &volume.secret_ref),
        source.cinder.as_ref().map(|volume| &volume.secret_ref),
        source.flex_volume.as_ref().map(|volume| &volume.secret_ref),
        source.rbd.as_ref().map(|volume| &volume.secret_ref),
        source.scale_io.as_ref().map(|volume| &volume.secret_ref),
        source.iscsi.as_ref().map(|volume| &volume.secret_ref),
        csi.map(|volume| &volume.node_publish_secret_ref),
        csi.map(|volume| &volume.node_stage_secret_ref),
        csi.map(|volume| &volume.node_expand_secret_ref),
    ];
    let referenced = references.into_iter().flatten().flatten().map(|secret| (&*secret.namespace, &*secret.name));
    let storageos = source.storageos.iter().flat_map(|volume| &volume.secret_ref);
    let azure = source.azure_file.iter();
    referenced
        .chain(storageos.map(|secret| (&*secret.namespace, &*secret.name)))
        .chain(azure.map(|volume| (volume.secret_namespace.as_deref().unwrap_or_default(), &*volume.secret_name)))
        .map(|(namespace, name)| (if namespace.is_empty() { claim_namespace } else { namespace }, name))
        .collect()
}
