//! `pods/eviction`: a delete that respects the pod's disruption budget.

use async_trait::async_trait;
use keelson_api::core::v1::{Pod, PodCondition};
use keelson_api::policy::v1::{Eviction, PodDisruptionBudget};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::{Condition, DeleteOptions, GroupResource, ObjectMeta, Preconditions};
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::validation;
use keelson_apiserver::registry::{self, Action};
use keelson_apiserver::{Context, Result};

use super::{is_finished, is_true, names_its_pod, set_condition};
use crate::checks::workloads;

/// How often a pending pod may change under an eviction before that gives up.
const MAX_ATTEMPTS: usize = 20;
/// How many evictions may await the disruption controller.
const MAX_DISRUPTED_PODS: usize = 2000;

pub(super) struct Evict;

#[async_trait]
impl Action for Evict {
    type Object = Eviction;

    fn check(&self, eviction: &Eviction, context: &Context) -> Result<()> {
        names_its_pod("Eviction", &eviction.metadata.name, context)
    }

    async fn run(&self, eviction: Eviction, context: &Context) -> Result<Option<Eviction>> {
        let mut options = *eviction.delete_options.unwrap_or_default();
        if options.dry_run.is_empty() && context.is_dry_run() {
            options.dry_run.push("All".into());
        } else if context.is_dry_run() && options.dry_run != ["All"] {
            let given = options.dry_run.join(" ");
            return Err(ApiError::unclassified(format_args!(
                "Non-matching dry-run options in request and content: [All] and [{given}]"
            )));
        }
        let mut errors = FieldErrors::new();
        validation::delete_options(&options, &mut errors);
        errors.into_result().map_err(|errors| ApiError::invalid("meta.k8s.io", "DeleteOptions", "", &errors))?;
        Evictor { options, context }.evict().await?;
        Ok(None)
    }
}

struct Evictor<'a> {
    options: DeleteOptions,
    context: &'a Context,
}

impl Evictor<'_> {
    async fn evict(&self) -> Result<()> {
        let mut attempts = 1..;
        loop {
            let pod = self.context.client().api::<Pod>().get(self.context.namespace(), self.context.name()).await?;
            if is_finished(&pod) || pod.metadata.deletion_timestamp.is_some() {
                return self.delete(None).await;
            }
            if pod.status.phase != "Pending" {
                return self.evict_running(&pod).await;
            }
            // No budget counts it, as long as it has not started since.
            match self.delete(Some(&pod)).await {
                Err(error) if self.is_own_conflict(&error) && attempts.next() < Some(MAX_ATTEMPTS) => {}
                outcome => return outcome,
            }
        }
    }

    async fn evict_running(&self, pod: &Pod) -> Result<()> {
        let Some(budget) = self.budget_of(pod).await? else { return self.delete(None).await };
        if !is_true(pod, "Ready") && lets_unhealthy_pods_go(&budget) {
            let outcome = self.delete(Some(pod)).await;
            return outcome
                .map_err(|error| if self.is_own_conflict(&error) { not_yet_processed(&budget) } else { error });
        }
        let budgets =
            self.context.client().api::<PodDisruptionBudget>().subresource("status").dry_run(self.is_dry_run());
        budgets
            .modify(self.context.namespace(), &budget.metadata.name, |budget| spend(budget, &pod.metadata.name))
            .await?;
        self.delete(None).await
    }

    fn is_dry_run(&self) -> bool {
        !self.options.dry_run.is_empty()
    }

    /// Whether the pod changed under a precondition that the client did not ask for.
    fn is_own_conflict(&self, error: &ApiError) -> bool {
        error.is_conflict() && self.options.preconditions.as_ref().is_none_or(|it| it.resource_version.is_none())
    }

    async fn budget_of(&self, pod: &Pod) -> Result<Option<PodDisruptionBudget>> {
        let mut budgets = self.context.client().api::<PodDisruptionBudget>().list(self.context.namespace()).await?;
        budgets
            .retain(|budget| workloads::selects(budget.spec.selector.as_deref(), &pod.metadata.labels) == Some(true));
        if budgets.len() > 1 {
            return Err(ApiError::unclassified(
                "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
            ));
        }
        Ok(budgets.pop())
    }

    /// Marks the pod as disrupted and deletes it, provided that it is still as `judged`.
    async fn delete(&self, judged: Option<&Pod>) -> Result<()> {
        let (namespace, name) = (self.context.namespace(), self.context.name());
        let mut options = self.options.clone();
        let preconditions = options.preconditions.get_or_insert_default();
        if let Some(pod) = judged {
            preconditions.resource_version.get_or_insert_with(|| pod.metadata.resource_version.clone());
        }
        if !self.is_dry_run() {
            let statuses = self.context.client().api::<Pod>().direct().subresource("status");
            let marked = statuses.modify(namespace, name, |pod| mark(pod, preconditions)).await?;
            if let Some(version) = &mut preconditions.resource_version {
                *version = marked.metadata.resource_version;
            }
        }
        let pods = self.context.client().api::<Pod>().direct().dry_run(self.is_dry_run());
        pods.delete(namespace, name, options).await.map(drop)
    }
}

fn mark(pod: &mut Pod, preconditions: &Preconditions) -> Result<()> {
    let ObjectMeta { name, uid, resource_version, .. } = &pod.metadata;
    for (field, wanted, actual, fate) in [
        ("UID", &preconditions.uid, uid, "deleted and then recreated"),
        ("ResourceVersion", &preconditions.resource_version, resource_version, "modified"),
    ] {
        if let Some(wanted) = wanted.as_ref().filter(|wanted| !wanted.is_empty() && *wanted != actual) {
            let why = format!(
                "the {field} in the precondition ({wanted}) does not match the {field} in record ({actual}). \
                 The object might have been {fate}"
            );
            return Err(ApiError::conflict(&GroupResource::new("", "Pod"), name, why));
        }
    }
    let target = PodCondition {
        type_: "DisruptionTarget".into(),
        status: "True".into(),
        reason: "EvictionByEvictionAPI".into(),
        message: "Eviction API: evicting".into(),
        ..PodCondition::default()
    };
    set_condition(&mut pod.status, target);
    Ok(())
}

fn lets_unhealthy_pods_go(PodDisruptionBudget { spec, status, .. }: &PodDisruptionBudget) -> bool {
    spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow")
        || (status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy)
}

fn refusal(cause: String, retry_after_seconds: i32) -> ApiError {
    ApiError::too_many_requests(
        "Cannot evict pod as it would violate the pod's disruption budget.",
        retry_after_seconds,
    )
    .with_cause("DisruptionBudget", "", cause)
}

fn not_yet_processed(budget: &PodDisruptionBudget) -> ApiError {
    refusal(format!("The disruption budget {} is still being processed by the server.", budget.metadata.name), 10)
}

/// Takes one disruption from the budget, and notes the pod so that the controller does not count it again.
fn spend(budget: &mut PodDisruptionBudget, pod: &str) -> Result<()> {
    if budget.status.observed_generation < budget.metadata.generation {
        return Err(not_yet_processed(budget));
    }
    let (name, status) = (&budget.metadata.name, &mut budget.status);
    if status.disrupted_pods.len() > MAX_DISRUPTED_PODS {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        return Err(ApiError::forbidden(&GroupResource::new("policy", "poddisruptionbudget"), name, why));
    }
    if status.disruptions_allowed <= 0 {
        let (needed, healthy) = (status.desired_healthy, status.current_healthy);
        return Err(refusal(
            format!("The disruption budget {name} needs {needed} healthy pods and has {healthy} currently"),
            0,
        ));
    }
    status.disruptions_allowed -= 1;
    status.disrupted_pods.insert(pod.into(), registry::now());
    if status.disruptions_allowed == 0 {
        let exhausted = Condition {
            type_: "DisruptionAllowed".into(),
            status: "False".into(),
            reason: "InsufficientPods".into(),
            observed_generation: status.observed_generation,
            last_transition_time: registry::now(),
            message: String::new(),
        };
        match status.conditions.iter_mut().find(|condition| condition.type_ == exhausted.type_) {
            Some(present) => *present = exhausted,
            None => status.conditions.push(exhausted),
        }
    }
    Ok(())
}
