//! The volume through which a pod's containers reach the API.

use keelson_api::core::v1::{
    ConfigMapProjection, DownwardAPIProjection, DownwardAPIVolumeFile, KeyToPath, LocalObjectReference,
    ObjectFieldSelector, PodSpec, ProjectedVolumeSource, ServiceAccountTokenProjection, Volume, VolumeMount,
    VolumeProjection, VolumeSource,
};
use keelson_apimachinery::names::MAX_SUBDOMAIN_LENGTH;
use keelson_apiserver::registry::generate_name;

const NAME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The odd figure marks a token whose life the server may extend, for clients that never read it again.
const TOKEN_SECONDS: i64 = 3607;

/// Mounts the token in each container that has nothing at its path.
pub(super) fn mount(spec: &mut PodSpec) {
    // The pod is not validated yet, and the name is copied into each container.
    let is_token = |name: &str| name.starts_with(NAME_PREFIX) && name.len() <= MAX_SUBDOMAIN_LENGTH;
    let existing = spec.volumes.iter().find(|volume| is_token(&volume.name));
    let name = existing.map_or_else(|| generate_name(NAME_PREFIX), |volume| volume.name.clone());
    let mut is_mounted = false;
    for container in spec.init_containers.iter_mut().chain(&mut spec.containers) {
        if !container.volume_mounts.iter().any(|mount| mount.mount_path == MOUNT_PATH) {
            let mount = VolumeMount {
                name: name.clone(),
                read_only: true,
                mount_path: MOUNT_PATH.into(),
                ..Default::default()
            };
            container.volume_mounts.push(mount);
            is_mounted = true;
        }
    }
    if is_mounted && existing.is_none() {
        let projected = Some(Box::new(ProjectedVolumeSource { sources: sources(), default_mode: Some(0o644) }));
        spec.volumes.push(Volume { name, volume_source: VolumeSource { projected, ..Default::default() } });
    }
}

fn sources() -> Vec<VolumeProjection> {
    let token = ServiceAccountTokenProjection {
        path: "token".into(),
        expiration_seconds: Some(TOKEN_SECONDS),
        ..Default::default()
    };
    let authority = ConfigMapProjection {
        local_object_reference: LocalObjectReference { name: "kube-root-ca.crt".into() },
        items: vec![KeyToPath { key: "ca.crt".into(), path: "ca.crt".into(), mode: None }],
        optional: None,
    };
    let field = ObjectFieldSelector { api_version: "v1".into(), field_path: "metadata.namespace".into() };
    let namespace =
        DownwardAPIVolumeFile { path: "namespace".into(), field_ref: Some(Box::new(field)), ..Default::default() };
    vec![
        VolumeProjection { service_account_token: Some(Box::new(token)), ..Default::default() },
        VolumeProjection { config_map: Some(Box::new(authority)), ..Default::default() },
        VolumeProjection {
            downward_api: Some(Box::new(DownwardAPIProjection { items: vec![namespace] })),
            ..Default::default()
        },
    ]
}

#[cfg(test)]
mod tests {
    use keelson_api::core::v1::Container;

    use super::*;

    #[test]
    fn a_huge_name_of_a_volume_is_not_copied_into_each_container() {
        for (suffix, is_reused) in [(5, true), (1000, false)] {
            let name = format!("{NAME_PREFIX}{}", "x".repeat(suffix));
            let volumes = vec![Volume { name: name.clone(), ..Volume::default() }];
            let mut spec = PodSpec { volumes, containers: vec![Container::default()], ..PodSpec::default() };
            mount(&mut spec);
            assert_eq!(spec.containers[0].volume_mounts[0].name == name, is_reused, "{suffix}");
        }
    }
}
