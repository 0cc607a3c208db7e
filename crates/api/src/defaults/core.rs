//! Defaults of the core group, other than those of pods.

use std::collections::BTreeMap;

use keelson_apimachinery::meta::{IntOrString, Quantity};
use keelson_apimachinery::scheme::Defaults;

use super::pod::{default_azure_disk, default_claim_spec, default_text, round_resources};
use crate::core::v1::{
    ComponentStatus, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim,
    PersistentVolumeSpec, RangeAllocation, ResourceQuota, Secret, Service, ServiceAccount, ServiceSpec,
};

const SESSION_AFFINITY_SECONDS: i32 = 3 * 60 * 60;

impl Defaults for ComponentStatus {}

impl Defaults for ConfigMap {}

impl Defaults for Event {}

impl Defaults for RangeAllocation {}

impl Defaults for ServiceAccount {}

impl Defaults for Namespace {
    fn set_defaults(&mut self) {
        if !self.metadata.name.is_empty() {
            self.metadata.labels.insert("kubernetes.io/metadata.name".into(), self.metadata.name.clone());
        }
        default_text(&mut self.status.phase, "Active");
    }
}

impl Defaults for Secret {
    fn set_defaults(&mut self) {
        default_text(&mut self.type_, "Opaque");
        let written_as_text = std::mem::take(&mut self.string_data);
        self.data.extend(written_as_text.into_iter().map(|(key, text)| (key, text.into_bytes())));
    }
}

impl Defaults for Endpoints {
    fn set_defaults(&mut self) {
        for port in self.subsets.iter_mut().flat_map(|subset| &mut subset.ports) {
            default_text(&mut port.protocol, "TCP");
        }
    }
}

impl ServiceSpec {
    /// Whether traffic can reach the service from outside the cluster.
    pub fn is_externally_accessible(&self) -> bool {
        match self.type_.as_str() {
            "NodePort" | "LoadBalancer" => true,
            "ClusterIP" => !self.external_ips.is_empty(),
            _ => false,
        }
    }
}

impl Defaults for Service {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        default_text(&mut spec.type_, "ClusterIP");
        default_text(&mut spec.session_affinity, "None");
        match spec.session_affinity.as_str() {
            "None" => spec.session_affinity_config = None,
            "ClientIP" => {
                let config = spec.session_affinity_config.get_or_insert_default().client_ip.get_or_insert_default();
                config.timeout_seconds.get_or_insert(SESSION_AFFINITY_SECONDS);
            }
            _ => {}
        }
        for port in &mut spec.ports {
            default_text(&mut port.protocol, "TCP");
            if port.target_port == IntOrString::Int(0) || port.target_port == IntOrString::from("") {
                port.target_port = IntOrString::Int(port.port);
            }
        }
        if spec.is_externally_accessible() {
            default_text(&mut spec.external_traffic_policy, "Cluster");
        }
        if matches!(spec.type_.as_str(), "ClusterIP" | "NodePort" | "LoadBalancer") {
            spec.internal_traffic_policy.get_or_insert_with(|| "Cluster".into());
        }
        if spec.type_ == "LoadBalancer" {
            spec.allocate_load_balancer_node_ports.get_or_insert(true);
            for ingress in self.status.load_balancer.ingress.iter_mut().filter(|ingress| !ingress.ip.is_empty()) {
                ingress.ip_mode.get_or_insert_with(|| "VIP".into());
            }
        }
    }
}

impl Defaults for Node {
    fn set_defaults(&mut self) {
        // `podCIDR` is the first of `podCIDRs`, and wins if they differ, since old clients write only it.
        let spec = &mut self.spec;
        if spec.pod_cidr.is_empty() {
            spec.pod_cidr = spec.pod_cidrs.first().cloned().unwrap_or_default();
        } else if spec.pod_cidrs.first() != Some(&spec.pod_cidr) {
            spec.pod_cidrs = vec![spec.pod_cidr.clone()];
        }
        let status = &mut self.status;
        if status.allocatable.is_empty() {
            status.allocatable.clone_from(&status.capacity);
        }
        round_resources(&mut status.capacity);
        round_resources(&mut status.allocatable);
    }
}

impl Defaults for LimitRange {
    fn set_defaults(&mut self) {
        for limit in &mut self.spec.limits {
            if limit.type_ == "Container" {
                inherit(&mut limit.default, &limit.max);
                inherit(&mut limit.default_request, &limit.default);
                inherit(&mut limit.default_request, &limit.min);
            }
            let bounds = [&mut limit.min, &mut limit.max, &mut limit.max_limit_request_ratio];
            bounds.into_iter().chain([&mut limit.default, &mut limit.default_request]).for_each(round_resources);
        }
    }
}

fn inherit(amounts: &mut BTreeMap<String, Quantity>, from: &BTreeMap<String, Quantity>) {
    for (name, amount) in from {
        amounts.entry(name.clone()).or_insert_with(|| amount.clone());
    }
}

impl Defaults for ResourceQuota {
    fn set_defaults(&mut self) {
        [&mut self.spec.hard, &mut self.status.hard, &mut self.status.used].into_iter().for_each(round_resources);
    }
}

impl Defaults for PersistentVolume {
    fn set_defaults(&mut self) {
        default_text(&mut self.status.phase, "Pending");
        default_text(&mut self.spec.persistent_volume_reclaim_policy, "Retain");
        self.spec.volume_mode.get_or_insert_with(|| "Filesystem".into());
        default_volume_spec(&mut self.spec);
    }
}

/// The defaults that a volume's spec has wherever it appears.
pub(super) fn default_volume_spec(spec: &mut PersistentVolumeSpec) {
    round_resources(&mut spec.capacity);
    let source = &mut spec.persistent_volume_source;
    if let Some(host_path) = &mut source.host_path {
        host_path.type_.get_or_insert_default();
    }
    if let Some(iscsi) = &mut source.iscsi {
        default_text(&mut iscsi.iscsi_interface, "default");
    }
    if let Some(rbd) = &mut source.rbd {
        default_text(&mut rbd.pool, "rbd");
        default_text(&mut rbd.user, "admin");
        default_text(&mut rbd.keyring, "/etc/ceph/keyring");
    }
    if let Some(scale_io) = &mut source.scale_io {
        default_text(&mut scale_io.storage_mode, "ThinProvisioned");
        default_text(&mut scale_io.fs_type, "xfs");
    }
    source.azure_disk.as_deref_mut().into_iter().for_each(default_azure_disk);
}

impl Defaults for PersistentVolumeClaim {
    fn set_defaults(&mut self) {
        default_claim_spec(&mut self.spec);
        default_text(&mut self.status.phase, "Pending");
        round_resources(&mut self.status.capacity);
        round_resources(&mut self.status.allocated_resources);
    }
}
