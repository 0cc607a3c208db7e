//! What comes of the policies' findings: a denial, warnings and audit annotations.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Misconfiguration;
use super::binding::Binding;
use super::rules::{Findings, Policy, Violation};
use crate::admission::dynamic::Case;
use crate::{Context, Result};

const FAILURE_ANNOTATION: &str = "validation.policy.admission.k8s.io/validation_failure";

pub(super) struct Report<'a> {
    context: &'a Context,
    /// The message and reason of the first denial. Later policies still run, for their warnings and annotations.
    denial: Option<(String, Option<String>)>,
    annotations: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> Report<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self { context, denial: None, annotations: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, policy: &Policy, binding: &Binding, findings: Findings) {
        for Violation { index, message, reason } in findings.violations {
            for action in &binding.actions {
                match action.as_str() {
                    "Deny" => self.deny(policy, Some(binding), &message, reason.clone()),
                    "Warn" => {
                        self.context.warn(format!("Validation failed for {}: {message}", title(policy, Some(binding))))
                    }
                    "Audit" => {
                        let record = json!([{
                            "message": message, "policy": policy.name, "binding": binding.name,
                            "expressionIndex": index, "validationActions": binding.actions,
                        }]);
                        self.context.notes().annotate(FAILURE_ANNOTATION, record.to_string());
                    }
                    _ => {}
                }
            }
        }
        for (key, value) in findings.annotations {
            match value {
                Ok(value) => drop(self.annotations.entry(format!("{}/{key}", policy.name)).or_default().insert(value)),
                Err(message) => self.deny(policy, Some(binding), &message, None),
            }
        }
    }

    /// Denies the request, whatever the binding's actions.
    pub(super) fn misconfigured(&mut self, policy: &Policy, binding: &Binding, fault: Misconfiguration) {
        match fault {
            Misconfiguration::Policy(why) => {
                self.deny(policy, None, &format!("failed to configure policy: {why}"), None)
            }
            Misconfiguration::Binding(why) => {
                self.deny(policy, Some(binding), &format!("failed to configure binding: {why}"), None)
            }
        }
    }

    fn deny(&mut self, policy: &Policy, binding: Option<&Binding>, why: &str, reason: Option<String>) {
        self.denial.get_or_insert_with(|| (format!("{} denied request: {why}", title(policy, binding)), reason));
    }

    pub(super) fn finish(self, case: &Case) -> Result<()> {
        for (key, values) in self.annotations {
            self.context.notes().annotate(key, Vec::from_iter(values).join(", "));
        }
        let Some((message, reason)) = self.denial else { return Ok(()) };
        let mut error = case.request.forbidden(case.object, &message).with_cause("", "", &message);
        let status = error.status_mut();
        status.reason = reason.unwrap_or_else(|| "Invalid".into());
        status.code = match status.reason.as_str() {
            "Unauthorized" => 401,
            "Forbidden" => 403,
            "RequestEntityTooLarge" => 413,
            _ => 422,
        };
        Err(error)
    }
}

fn title(policy: &Policy, binding: Option<&Binding>) -> String {
    let with = binding.map(|binding| format!(" with binding '{}'", binding.name)).unwrap_or_default();
    format!("ValidatingAdmissionPolicy '{}'{with}", policy.name)
}
