//! Defaults of `admissionregistration.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::admissionregistration::v1::{
    MatchResources, MutatingWebhookConfiguration, RuleWithOperations, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration,
};

/// The defaults of the fields that both kinds of webhook have.
macro_rules! webhook {
    ($webhook:ident) => {
        $webhook.failure_policy.get_or_insert_with(|| "Fail".into());
        $webhook.match_policy.get_or_insert_with(|| "Equivalent".into());
        $webhook.namespace_selector.get_or_insert_default();
        $webhook.object_selector.get_or_insert_default();
        $webhook.timeout_seconds.get_or_insert(10);
        $webhook.rules.iter_mut().for_each(rule);
        if let Some(service) = &mut $webhook.client_config.service {
            service.port.get_or_insert(443);
        }
    };
}

impl Defaults for MutatingWebhookConfiguration {
    fn set_defaults(&mut self) {
        for webhook in &mut self.webhooks {
            webhook!(webhook);
            webhook.reinvocation_policy.get_or_insert_with(|| "Never".into());
        }
    }
}

impl Defaults for ValidatingWebhookConfiguration {
    fn set_defaults(&mut self) {
        for webhook in &mut self.webhooks {
            webhook!(webhook);
        }
    }
}

impl Defaults for ValidatingAdmissionPolicy {
    fn set_defaults(&mut self) {
        self.spec.failure_policy.get_or_insert_with(|| "Fail".into());
        self.spec.match_constraints.as_deref_mut().into_iter().for_each(match_resources);
    }
}

impl Defaults for ValidatingAdmissionPolicyBinding {
    fn set_defaults(&mut self) {
        self.spec.match_resources.as_deref_mut().into_iter().for_each(match_resources);
    }
}

fn match_resources(resources: &mut MatchResources) {
    resources.match_policy.get_or_insert_with(|| "Equivalent".into());
    resources.namespace_selector.get_or_insert_default();
    resources.object_selector.get_or_insert_default();
    for named in resources.resource_rules.iter_mut().chain(&mut resources.exclude_resource_rules) {
        rule(&mut named.rule_with_operations);
    }
}

fn rule(rule: &mut RuleWithOperations) {
    rule.rule.scope.get_or_insert_with(|| "*".into());
}
