//! Pods, and the pod templates of other kinds.

use std::collections::BTreeMap;

use keelson_apimachinery::meta::{ObjectMeta, Quantity};
use keelson_apimachinery::scheme::Defaults;

use super::image;
use crate::core::v1::{
    AzureDiskVolumeSource, Binding, Container, DownwardAPIVolumeFile, HTTPGetAction, PersistentVolumeClaimSpec, Pod,
    PodIP, PodSpec, PodStatus, PodTemplate, PodTemplateSpec, Probe, ProjectedVolumeSource, ReplicationController,
    ResourceRequirements, VolumeSource,
};

const FILE_MODE: i32 = 0o644;

impl Defaults for Binding {}

impl Defaults for Pod {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        for container in spec.init_containers.iter_mut().chain(&mut spec.containers) {
            let resources = &mut container.resources;
            add_missing(&mut resources.requests, &resources.limits, |_| true);
            for port in container.ports.iter_mut().filter(|port| spec.host_network && port.host_port == 0) {
                port.host_port = port.container_port;
            }
        }
        default_pod_resources(spec);
        spec.enable_service_links.get_or_insert(true);
        if spec.termination_grace_period_seconds.is_some_and(|seconds| seconds < 0) {
            spec.termination_grace_period_seconds = Some(1);
        }
        default_spec(spec);
        default_status(&mut self.status);
        drop_init_container_annotations(&mut self.metadata);
    }
}

impl Defaults for PodTemplate {
    fn set_defaults(&mut self) {
        default_template(&mut self.template);
    }
}

impl Defaults for ReplicationController {
    fn set_defaults(&mut self) {
        self.spec.replicas.get_or_insert(1);
        let Some(template) = &mut self.spec.template else { return };
        for labels in [&mut self.spec.selector, &mut self.metadata.labels] {
            if labels.is_empty() {
                labels.clone_from(&template.metadata.labels);
            }
        }
        default_template(template);
    }
}

pub(super) fn default_template(template: &mut PodTemplateSpec) {
    default_spec(&mut template.spec);
    drop_init_container_annotations(&mut template.metadata);
}

pub(super) fn default_text(field: &mut String, value: &str) {
    if field.is_empty() {
        field.push_str(value);
    }
}

/// Amounts are kept to the thousandth.
pub(super) fn round_resources(amounts: &mut BTreeMap<String, Quantity>) {
    for amount in amounts.values_mut() {
        amount.round_up(-3);
    }
}

pub(super) fn default_claim_spec(spec: &mut PersistentVolumeClaimSpec) {
    spec.volume_mode.get_or_insert_with(|| "Filesystem".into());
    round_resources(&mut spec.resources.limits);
    round_resources(&mut spec.resources.requests);
}

fn round_requirements(resources: &mut ResourceRequirements) {
    round_resources(&mut resources.limits);
    round_resources(&mut resources.requests);
}

fn add_missing(to: &mut BTreeMap<String, Quantity>, from: &BTreeMap<String, Quantity>, wanted: impl Fn(&str) -> bool) {
    for (name, amount) in from {
        if !to.contains_key(name) && wanted(name) {
            to.insert(name.clone(), amount.clone());
        }
    }
}

/// Completes resources that are given for the whole pod, from those of its containers.
fn default_pod_resources(spec: &mut PodSpec) {
    let is_huge_pages = |name: &str| name.starts_with("hugepages-");
    let is_cpu_or_memory = |name: &str| matches!(name, "cpu" | "memory");
    let Some(mut resources) = spec.resources.take() else { return };
    let ResourceRequirements { limits, requests, .. } = &mut *resources;
    if !limits.is_empty() || !requests.is_empty() {
        add_missing(limits, &spec.container_limits(), |name| is_huge_pages(name) && !requests.contains_key(name));
    }
    if !limits.is_empty() {
        add_missing(requests, &spec.container_requests(), is_cpu_or_memory);
        add_missing(requests, limits, |name| is_cpu_or_memory(name) || is_huge_pages(name));
    }
    spec.resources = Some(resources);
}

/// Kubelets of 1.7 and earlier took init containers from these annotations, which no validation would see.
fn drop_init_container_annotations(metadata: &mut ObjectMeta) {
    metadata.annotations.retain(|key, _| {
        let name = key.strip_prefix("pod.alpha.kubernetes.io/").or_else(|| key.strip_prefix("pod.beta.kubernetes.io/"));
        !matches!(name, Some("init-containers" | "init-container-statuses"))
    });
}

fn default_spec(spec: &mut PodSpec) {
    default_text(&mut spec.dns_policy, "ClusterFirst");
    default_text(&mut spec.restart_policy, "Always");
    default_text(&mut spec.scheduler_name, "default-scheduler");
    default_text(&mut spec.service_account_name, &spec.service_account);
    spec.service_account.clone_from(&spec.service_account_name);
    spec.security_context.get_or_insert_default();
    spec.termination_grace_period_seconds.get_or_insert(30);
    spec.update_containers(default_container);
    for volume in &mut spec.volumes {
        default_volume(&mut volume.volume_source);
    }
    round_resources(&mut spec.overhead);
    spec.resources.as_deref_mut().into_iter().for_each(round_requirements);
}

fn default_status(status: &mut PodStatus) {
    // `podIP` is the first of `podIPs`, and wins if they differ, since old kubelets write only it.
    match status.pod_ips.first() {
        Some(first) if status.pod_ip.is_empty() => status.pod_ip.clone_from(&first.ip),
        Some(first) if first.ip == status.pod_ip => {}
        _ if status.pod_ip.is_empty() => {}
        _ => status.pod_ips = vec![PodIP { ip: status.pod_ip.clone() }],
    }
    let lists = [&mut status.init_container_statuses, &mut status.container_statuses];
    for container in lists.into_iter().flatten().chain(&mut status.ephemeral_container_statuses) {
        round_resources(&mut container.allocated_resources);
        container.resources.as_deref_mut().into_iter().for_each(round_requirements);
    }
}

fn default_container(container: &mut Container) {
    if container.image_pull_policy.is_empty() {
        container.image_pull_policy.push_str(if image::is_latest(&container.image) {
            "Always"
        } else {
            "IfNotPresent"
        });
    }
    default_text(&mut container.termination_message_path, "/dev/termination-log");
    default_text(&mut container.termination_message_policy, "File");
    round_requirements(&mut container.resources);
    for port in &mut container.ports {
        default_text(&mut port.protocol, "TCP");
    }
    for source in container.env.iter_mut().filter_map(|variable| variable.value_from.as_deref_mut()) {
        if let Some(field) = &mut source.field_ref {
            default_text(&mut field.api_version, "v1");
        }
        if let Some(file) = &mut source.file_key_ref {
            file.optional.get_or_insert(false);
        }
    }
    for probe in [&mut container.liveness_probe, &mut container.readiness_probe, &mut container.startup_probe] {
        probe.as_deref_mut().into_iter().for_each(default_probe);
    }
    if let Some(lifecycle) = &mut container.lifecycle {
        for handler in [&mut lifecycle.post_start, &mut lifecycle.pre_stop].into_iter().flatten() {
            handler.http_get.as_deref_mut().into_iter().for_each(default_http_get);
        }
    }
}

fn default_probe(probe: &mut Probe) {
    for (field, value) in [
        (&mut probe.timeout_seconds, 1),
        (&mut probe.period_seconds, 10),
        (&mut probe.success_threshold, 1),
        (&mut probe.failure_threshold, 3),
    ] {
        if *field == 0 {
            *field = value;
        }
    }
    probe.probe_handler.http_get.as_deref_mut().into_iter().for_each(default_http_get);
    if let Some(grpc) = &mut probe.probe_handler.grpc {
        grpc.service.get_or_insert_default();
    }
}

fn default_http_get(action: &mut HTTPGetAction) {
    default_text(&mut action.path, "/");
    default_text(&mut action.scheme, "HTTP");
}

fn default_volume(source: &mut VolumeSource) {
    if *source == VolumeSource::default() {
        source.empty_dir.get_or_insert_default();
    }
    if let Some(host_path) = &mut source.host_path {
        host_path.type_.get_or_insert_default();
    }
    if let Some(secret) = &mut source.secret {
        secret.default_mode.get_or_insert(FILE_MODE);
    }
    if let Some(config_map) = &mut source.config_map {
        config_map.default_mode.get_or_insert(FILE_MODE);
    }
    if let Some(downward) = &mut source.downward_api {
        downward.default_mode.get_or_insert(FILE_MODE);
        default_downward_files(&mut downward.items);
    }
    source.projected.as_deref_mut().into_iter().for_each(default_projected);
    if let Some(template) = source.ephemeral.as_mut().and_then(|ephemeral| ephemeral.volume_claim_template.as_mut()) {
        default_claim_spec(&mut template.spec);
    }
    default_network_disks(source);
}

fn default_network_disks(source: &mut VolumeSource) {
    if let Some(iscsi) = &mut source.iscsi {
        default_text(&mut iscsi.iscsi_interface, "default");
    }
    if let Some(rbd) = &mut source.rbd {
        default_text(&mut rbd.pool, "rbd");
        default_text(&mut rbd.user, "admin");
        default_text(&mut rbd.keyring, "/etc/ceph/keyring");
    }
    if let Some(disk) = &mut source.azure_disk {
        default_azure_disk(disk);
    }
    if let Some(scale_io) = &mut source.scale_io {
        default_text(&mut scale_io.storage_mode, "ThinProvisioned");
        default_text(&mut scale_io.fs_type, "xfs");
    }
}

pub(super) fn default_azure_disk(disk: &mut AzureDiskVolumeSource) {
    disk.caching_mode.get_or_insert_with(|| "ReadWrite".into());
    disk.fs_type.get_or_insert_with(|| "ext4".into());
    disk.kind.get_or_insert_with(|| "Shared".into());
    disk.read_only.get_or_insert(false);
}

fn default_projected(projected: &mut ProjectedVolumeSource) {
    projected.default_mode.get_or_insert(FILE_MODE);
    for source in &mut projected.sources {
        if let Some(downward) = &mut source.downward_api {
            default_downward_files(&mut downward.items);
        }
        if let Some(token) = &mut source.service_account_token {
            token.expiration_seconds.get_or_insert(3600);
        }
    }
}

fn default_downward_files(files: &mut [DownwardAPIVolumeFile]) {
    for field in files.iter_mut().filter_map(|file| file.field_ref.as_mut()) {
        default_text(&mut field.api_version, "v1");
    }
}
