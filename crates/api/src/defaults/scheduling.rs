//! Defaults of `scheduling.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::scheduling::v1::PriorityClass;

impl Defaults for PriorityClass {
    fn set_defaults(&mut self) {
        self.preemption_policy.get_or_insert_with(|| "PreemptLowerPriority".into());
    }
}
