//! The fields of features that are off by default in 1.34.

use std::collections::HashSet;

use keelson_api::core::v1::{Container, Lifecycle, PodSpec, PodStatus, VolumeProjection};

/// A feature of the pod spec: whether a spec uses it, and how to take it out.
struct Feature {
    is_used: fn(&PodSpec) -> bool,
    remove: fn(&mut PodSpec),
}

const HOSTNAME_OVERRIDE: Feature =
    Feature { is_used: |spec| spec.hostname_override.is_some(), remove: |spec| spec.hostname_override = None };

const CONTAINER_RESTART_RULES: Feature = Feature {
    is_used: |spec| {
        let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar()).count();
        spec.all_containers().filter(|container| container.restart_policy.is_some()).count() > sidecars
            || spec.all_containers().any(|container| !container.restart_policy_rules.is_empty())
    },
    remove: |spec| {
        let sidecars: Vec<_> = spec.init_containers.iter().map(Container::is_sidecar).collect();
        let mut sidecars = sidecars.into_iter();
        spec.update_containers(|container| {
            container.restart_policy_rules.clear();
            if sidecars.next() != Some(true) {
                container.restart_policy = None;
            }
        });
    },
};

const CONTAINER_STOP_SIGNALS: Feature = Feature {
    is_used: |spec| spec.all_containers().any(|it| it.lifecycle.as_ref().is_some_and(|it| it.stop_signal.is_some())),
    remove: |spec| {
        spec.update_containers(|container| {
            container.lifecycle.take_if(|it| it.stop_signal.take().is_some() && **it == Lifecycle::default());
        });
    },
};

const ENV_FILES: Feature = Feature {
    is_used: |spec| {
        spec.all_containers().any(|it| it.env.iter().flat_map(|it| &it.value_from).any(|it| it.file_key_ref.is_some()))
    },
    remove: |spec| {
        spec.update_containers(|container| {
            container.env.iter_mut().flat_map(|it| &mut it.value_from).for_each(|source| source.file_key_ref = None);
        });
    },
};

const IMAGE_VOLUME: Feature = Feature {
    is_used: |spec| spec.volumes.iter().any(|volume| volume.volume_source.image.is_some()),
    remove: |spec| {
        let images = spec.volumes.extract_if(.., |volume| volume.volume_source.image.is_some());
        let names: HashSet<_> = images.map(|volume| volume.name).collect();
        spec.update_containers(|container| container.volume_mounts.retain(|mount| !names.contains(&mount.name)));
    },
};

const CLUSTER_TRUST_BUNDLE_PROJECTION: Feature = Feature {
    is_used: |spec| projections(spec).any(|source| source.cluster_trust_bundle.is_some()),
    remove: |spec| projections_mut(spec).for_each(|source| source.cluster_trust_bundle = None),
};

const POD_CERTIFICATE_REQUEST: Feature = Feature {
    is_used: |spec| projections(spec).any(|source| source.pod_certificate.is_some()),
    remove: |spec| projections_mut(spec).for_each(|source| source.pod_certificate = None),
};

const DISABLED: [Feature; 7] = [
    HOSTNAME_OVERRIDE,
    CONTAINER_RESTART_RULES,
    CONTAINER_STOP_SIGNALS,
    ENV_FILES,
    IMAGE_VOLUME,
    CLUSTER_TRUST_BUNDLE_PROJECTION,
    POD_CERTIFICATE_REQUEST,
];

fn projections(spec: &PodSpec) -> impl Iterator<Item = &VolumeProjection> {
    spec.volumes.iter().flat_map(|volume| &volume.volume_source.projected).flat_map(|projected| &projected.sources)
}

fn projections_mut(spec: &mut PodSpec) -> impl Iterator<Item = &mut VolumeProjection> {
    spec.volumes.iter_mut().flat_map(|volume| &mut volume.volume_source.projected).flat_map(|it| &mut it.sources)
}

/// Takes out the disabled features, except those that the stored spec already uses.
pub(crate) fn drop_disabled(new: &mut PodSpec, old: Option<&PodSpec>) {
    for feature in DISABLED {
        if (feature.is_used)(new) && !old.is_some_and(feature.is_used) {
            (feature.remove)(new);
        }
    }
}

pub(super) fn drop_disabled_status(new: &mut PodStatus, old: &PodStatus) {
    if old.extended_resource_claim_status.is_none() {
        new.extended_resource_claim_status = None;
    }
    let lists = [&mut new.init_container_statuses, &mut new.container_statuses, &mut new.ephemeral_container_statuses];
    lists.into_iter().flatten().for_each(|status| status.allocated_resources_status.clear());
}
