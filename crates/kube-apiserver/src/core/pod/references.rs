//! The objects that a pod's spec refers to.

use keelson_api::core::v1::{EnvFromSource, EnvVar, EnvVarSource, PodSpec, VolumeProjection, VolumeSource};

pub(crate) fn secrets(spec: &PodSpec) -> impl Iterator<Item = &String> {
    let pulled_with = spec.image_pull_secrets.iter().map(|secret| &secret.name);
    let whole = env_sources(spec).filter_map(|source| Some(&source.secret_ref.as_ref()?.local_object_reference.name));
    let by_key = env_values(spec).filter_map(|value| Some(&value.secret_key_ref.as_ref()?.local_object_reference.name));
    let projected = projections(spec).filter_map(|source| Some(&source.secret.as_ref()?.local_object_reference.name));
    let of_volumes = spec.volumes.iter().filter_map(|volume| volume_secret(&volume.volume_source));
    pulled_with.chain(whole).chain(by_key).chain(projected).chain(of_volumes)
}

fn volume_secret(source: &VolumeSource) -> Option<&String> {
    let references = [
        source.cephfs.as_ref().map(|volume| &volume.secret_ref),
        source.cinder.as_ref().map(|volume| &volume.secret_ref),
        source.flex_volume.as_ref().map(|volume| &volume.secret_ref),
        source.rbd.as_ref().map(|volume| &volume.secret_ref),
        source.scale_io.as_ref().map(|volume| &volume.secret_ref),
        source.iscsi.as_ref().map(|volume| &volume.secret_ref),
        source.storageos.as_ref().map(|volume| &volume.secret_ref),
        source.csi.as_ref().map(|volume| &volume.node_publish_secret_ref),
    ];
    let referenced = references.into_iter().flatten().flatten().next().map(|secret| &secret.name);
    let mounted = source.secret.as_ref().map(|volume| &volume.secret_name);
    mounted.or(referenced).or(source.azure_file.as_ref().map(|volume| &volume.secret_name))
}

/// The sources of all the pod's projected volumes.
pub(crate) fn projections(spec: &PodSpec) -> impl Iterator<Item = &VolumeProjection> {
    spec.volumes.iter().filter_map(|volume| volume.volume_source.projected.as_ref()).flat_map(|volume| &volume.sources)
}

fn environments(spec: &PodSpec) -> impl Iterator<Item = (&Vec<EnvFromSource>, &Vec<EnvVar>)> {
    let ephemeral = spec.ephemeral_containers.iter().map(|container| &container.ephemeral_container_common);
    let lasting = spec.init_containers.iter().chain(&spec.containers);
    lasting.map(|one| (&one.env_from, &one.env)).chain(ephemeral.map(|one| (&one.env_from, &one.env)))
}

pub(crate) fn env_sources(spec: &PodSpec) -> impl Iterator<Item = &EnvFromSource> {
    environments(spec).flat_map(|(sources, _)| sources)
}

pub(crate) fn env_values(spec: &PodSpec) -> impl Iterator<Item = &EnvVarSource> {
    environments(spec).flat_map(|(_, variables)| variables).filter_map(|variable| variable.value_from.as_deref())
}
