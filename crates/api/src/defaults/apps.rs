//! The group `apps`.

use keelson_apimachinery::meta::TypeMeta;
use keelson_apimachinery::scheme::Defaults;

use super::pod::{default_template, default_text};
use crate::apps::v1::{ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet};

const ROLLING_UPDATE: &str = "RollingUpdate";
const REVISION_HISTORY_LIMIT: i32 = 10;

impl Defaults for ControllerRevision {}

impl Defaults for ReplicaSet {
    fn set_defaults(&mut self) {
        self.spec.replicas.get_or_insert(1);
        default_template(&mut self.spec.template);
    }
}

impl Defaults for Deployment {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        spec.replicas.get_or_insert(1);
        spec.revision_history_limit.get_or_insert(REVISION_HISTORY_LIMIT);
        spec.progress_deadline_seconds.get_or_insert(600);
        default_text(&mut spec.strategy.type_, ROLLING_UPDATE);
        if spec.strategy.type_ == ROLLING_UPDATE {
            let rolling = spec.strategy.rolling_update.get_or_insert_default();
            rolling.max_unavailable.get_or_insert_with(|| "25%".into());
            rolling.max_surge.get_or_insert_with(|| "25%".into());
        }
        default_template(&mut spec.template);
    }
}

impl DaemonSet {
    /// The annotation that counts the changes of the pod template.
    pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
}

impl Defaults for DaemonSet {
    fn set_defaults(&mut self) {
        self.metadata.annotations.entry(Self::TEMPLATE_GENERATION.into()).or_insert_with(|| "0".into());
        self.spec.revision_history_limit.get_or_insert(REVISION_HISTORY_LIMIT);
        let strategy = &mut self.spec.update_strategy;
        default_text(&mut strategy.type_, ROLLING_UPDATE);
        if strategy.type_ == ROLLING_UPDATE {
            strategy.rolling_update.get_or_insert_default().max_unavailable.get_or_insert(1.into());
        }
        if let Some(rolling) = &mut strategy.rolling_update {
            rolling.max_unavailable.get_or_insert_default();
            rolling.max_surge.get_or_insert_default();
        }
        default_template(&mut self.spec.template);
    }
}

impl Defaults for StatefulSet {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        spec.replicas.get_or_insert(1);
        spec.revision_history_limit.get_or_insert(REVISION_HISTORY_LIMIT);
        default_text(&mut spec.pod_management_policy, "OrderedReady");
        if spec.update_strategy.type_.is_empty() {
            spec.update_strategy.type_.push_str(ROLLING_UPDATE);
            spec.update_strategy.rolling_update.get_or_insert_default();
        }
        if let Some(rolling) = &mut spec.update_strategy.rolling_update {
            rolling.partition.get_or_insert(0);
        }
        let retention = spec.persistent_volume_claim_retention_policy.get_or_insert_default();
        default_text(&mut retention.when_deleted, "Retain");
        default_text(&mut retention.when_scaled, "Retain");
        for claim in &mut spec.volume_claim_templates {
            claim.set_defaults();
        }
        default_template(&mut spec.template);
        self.set_embedded_types();
    }

    fn set_embedded_types(&mut self) {
        for claim in &mut self.spec.volume_claim_templates {
            claim.types = TypeMeta::new("v1", "PersistentVolumeClaim");
        }
    }
}
