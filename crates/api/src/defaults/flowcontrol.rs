//! Defaults of `flowcontrol.apiserver.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::flowcontrol::v1::{FlowSchema, PriorityLevelConfiguration};

impl Defaults for FlowSchema {
    fn set_defaults(&mut self) {
        replace_zero(&mut self.spec.matching_precedence, 1000);
    }
}

impl Defaults for PriorityLevelConfiguration {
    fn set_defaults(&mut self) {
        if let Some(exempt) = &mut self.spec.exempt {
            exempt.nominal_concurrency_shares.get_or_insert(0);
            exempt.lendable_percent.get_or_insert(0);
        }
        let Some(limited) = &mut self.spec.limited else { return };
        limited.nominal_concurrency_shares.get_or_insert(30);
        limited.lendable_percent.get_or_insert(0);
        if let Some(queuing) = &mut limited.limit_response.queuing {
            replace_zero(&mut queuing.queues, 64);
            replace_zero(&mut queuing.hand_size, 8);
            replace_zero(&mut queuing.queue_length_limit, 50);
        }
    }
}

fn replace_zero(field: &mut i32, default: i32) {
    if *field == 0 {
        *field = default;
    }
}
