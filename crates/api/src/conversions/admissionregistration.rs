//! A validating webhook has all the fields of a mutating one but one, so the same code can serve both.

use crate::admissionregistration::v1::{MutatingWebhook, ValidatingWebhook};

impl From<ValidatingWebhook> for MutatingWebhook {
    fn from(webhook: ValidatingWebhook) -> Self {
        Self {
            name: webhook.name,
            client_config: webhook.client_config,
            rules: webhook.rules,
            failure_policy: webhook.failure_policy,
            match_policy: webhook.match_policy,
            namespace_selector: webhook.namespace_selector,
            object_selector: webhook.object_selector,
            side_effects: webhook.side_effects,
            timeout_seconds: webhook.timeout_seconds,
            admission_review_versions: webhook.admission_review_versions,
            match_conditions: webhook.match_conditions,
            reinvocation_policy: None,
        }
    }
}
