//! What follows from a pod's containers, whichever of its three lists they are in.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem;

use keelson_apimachinery::meta::Quantity;

use crate::core::v1::{Container, EphemeralContainerCommon, PodSpec, ResourceRequirements};

type ResourceList = BTreeMap<String, Quantity>;

macro_rules! same_fields {
    ($a:ident, $b:ident: $($field:ident),*) => {
        impl From<$a> for $b {
            fn from(other: $a) -> Self {
                Self { $($field: other.$field),* }
            }
        }

        impl From<$b> for $a {
            fn from(other: $b) -> Self {
                Self { $($field: other.$field),* }
            }
        }
    };
}

same_fields!(Container, EphemeralContainerCommon:
    name, image, command, args, working_dir, ports, env_from, env, resources, resize_policy, restart_policy,
    restart_policy_rules, volume_mounts, volume_devices, liveness_probe, readiness_probe, startup_probe, lifecycle,
    termination_message_path, termination_message_policy, image_pull_policy, security_context, stdin, stdin_once, tty
);

impl Container {
    /// Whether, as an init container, this one keeps running beside the regular ones.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy.as_deref() == Some("Always")
    }
}

impl PodSpec {
    /// The init, regular and ephemeral containers, in this order. The ephemeral ones are copies.
    pub fn all_containers(&self) -> impl Iterator<Item = Cow<'_, Container>> {
        let ephemeral = self.ephemeral_containers.iter().map(|container| container.ephemeral_container_common.clone());
        let others = self.init_containers.iter().chain(&self.containers);
        others.map(Cow::Borrowed).chain(ephemeral.map(|container| Cow::Owned(container.into())))
    }

    /// Applies `change` to each init, regular and ephemeral container.
    pub fn update_containers(&mut self, mut change: impl FnMut(&mut Container)) {
        self.init_containers.iter_mut().chain(&mut self.containers).for_each(&mut change);
        for ephemeral in &mut self.ephemeral_containers {
            let mut container = mem::take(&mut ephemeral.ephemeral_container_common).into();
            change(&mut container);
            ephemeral.ephemeral_container_common = container.into();
        }
    }

    /// The most that the containers request at any one time.
    pub fn container_requests(&self) -> ResourceList {
        self.peak(|resources| &resources.requests)
    }

    /// The most that the containers' limits add up to at any one time.
    pub fn container_limits(&self) -> ResourceList {
        self.peak(|resources| &resources.limits)
    }

    /// An init container runs beside the sidecars that started before it; the regular ones run beside all sidecars.
    fn peak(&self, amounts: fn(&ResourceRequirements) -> &ResourceList) -> ResourceList {
        let (mut running, mut peak) = (ResourceList::new(), ResourceList::new());
        for container in &self.init_containers {
            let mut while_starting = running.clone();
            add(&mut while_starting, amounts(&container.resources));
            raise(&mut peak, &while_starting);
            if container.is_sidecar() {
                running = while_starting;
            }
        }
        for container in &self.containers {
            add(&mut running, amounts(&container.resources));
        }
        raise(&mut running, &peak);
        running
    }
}

fn add(total: &mut ResourceList, amounts: &ResourceList) {
    for (name, amount) in amounts {
        total.entry(name.clone()).and_modify(|total| *total += amount).or_insert_with(|| amount.clone());
    }
}

fn raise(peak: &mut ResourceList, amounts: &ResourceList) {
    for (name, amount) in amounts {
        if peak.get(name).is_none_or(|peak| amount > peak) {
            peak.insert(name.clone(), amount.clone());
        }
    }
}
