//! Admission by ValidatingAdmissionPolicies.

mod binding;
mod report;
mod rules;

use async_trait::async_trait;
use keelson_api::admissionregistration::v1::{ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding};
use keelson_apimachinery::meta::Object;

use self::binding::Binding;
use self::report::Report;
use self::rules::Policy;
use super::dynamic::{Case, Configurations, GROUP};
use super::{Admission, Attributes};
use crate::Result;
use crate::client::Client;

/// The plugin `ValidatingAdmissionPolicy`.
pub struct ValidatingPolicies {
    policies: Configurations<ValidatingAdmissionPolicy>,
    bindings: Configurations<ValidatingAdmissionPolicyBinding>,
}

impl ValidatingPolicies {
    /// Enforces the policies and bindings that `client` finds.
    pub fn new(client: &Client) -> Self {
        Self { policies: Configurations::new(client), bindings: Configurations::new(client) }
    }

    async fn enforce(&self, bindings: Vec<&Binding>, mut case: Case<'_>) -> Result<()> {
        let (policies, mut report) = (self.policies.current().await?, Report::new(case.request.context));
        for binding in bindings {
            let Some(policy) = policies.get(&binding.policy) else { continue };
            match check(policy, binding, &mut case, &mut report).await {
                Err(fault) if !policy.fails_open => report.misconfigured(policy, binding, fault),
                _ => {}
            }
        }
        report.finish(&case)
    }
}

#[async_trait]
impl Admission for ValidatingPolicies {
    /// No policy can keep a policy from being changed, or break authentication and authorization.
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let resource = &request.context.endpoint().resource;
        match resource.group.as_str() {
            "authentication.k8s.io" | "authorization.k8s.io" => false,
            group => group != GROUP || resource.resource.ends_with("webhookconfigurations"),
        }
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let bindings = self.bindings.current().await?;
        let bindings: Vec<&Binding> = bindings.values().map(|binding| &**binding).collect();
        if bindings.is_empty() { Ok(()) } else { Box::pin(self.enforce(bindings, Case::new(request, object))).await }
    }
}

/// Why a policy could not be evaluated at all, and in which object the cause lies.
enum Misconfiguration {
    Policy(String),
    Binding(String),
}

async fn check(
    policy: &Policy,
    binding: &Binding,
    case: &mut Case<'_>,
    report: &mut Report<'_>,
) -> Result<(), Misconfiguration> {
    use Misconfiguration::{Binding as InBinding, Policy as InPolicy};
    let Some(target) = policy.scope.target(case).await.map_err(|error| InPolicy(error.to_string()))? else {
        return Ok(());
    };
    let source = policy.parameter_source(case.request.context.client()).map_err(InPolicy)?;
    if binding.scope.target(case).await.map_err(|error| InBinding(error.to_string()))?.is_none() {
        return Ok(());
    }
    for params in binding.parameters(source, case).await.map_err(InBinding)? {
        let view = case
            .view(&target)
            .await
            .map_err(|error| InBinding(format!("failed to convert object version: {error}")))?;
        let is_namespaced = case.request.context.endpoint().namespaced;
        let namespace = if is_namespaced {
            Some(case.namespace().await.map_err(|error| InPolicy(error.to_string()))?)
        } else {
            None
        };
        report.add(policy, binding, policy.evaluate(case, &view, params.as_deref(), namespace.as_deref()).await);
    }
    Ok(())
}
