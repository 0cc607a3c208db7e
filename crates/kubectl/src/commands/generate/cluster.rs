//! Namespaces, and the objects that share a cluster out.

use clap::Args;
use serde_json::{Value, json};

use super::{Recipe, int_or_string, label_selector, quantities};
use crate::client::Resource;
use crate::error::{Result, bail};
use crate::session::Session;

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create namespace shop")]
pub(crate) struct Namespace {}

impl Recipe for Namespace {
    fn resource() -> Resource {
        Resource::known("v1", "namespaces", "Namespace", false)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        Ok(json!({}))
    }
}

const QUOTA_EXAMPLES: &str = "Examples:
  # Limit what the namespace may hold
  keelctl create quota cap --hard=pods=20,cpu=4,memory=8Gi

  # Limit only the pods that ask for no resources
  keelctl create quota idle --hard=pods=5 --scopes=BestEffort";

#[derive(Args)]
#[command(after_help = QUOTA_EXAMPLES)]
pub(crate) struct Quota {
    /// The limits, such as pods=20,memory=8Gi
    #[arg(long, value_name = "LIMITS")]
    hard: Option<String>,
    /// Count only what is in all of these scopes
    #[arg(long, value_delimiter = ',')]
    scopes: Vec<String>,
}

impl Recipe for Quota {
    fn resource() -> Resource {
        Resource::known("v1", "resourcequotas", "ResourceQuota", true)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        if self.scopes.iter().any(String::is_empty) {
            bail!("invalid resource quota scope \"\"");
        }
        Ok(json!({"spec": {"hard": quantities(self.hard.as_deref().unwrap_or_default())?, "scopes": self.scopes}}))
    }
}

const PRIORITY_EXAMPLES: &str = "Examples:
  # Pods of this class go first in the queue, but evict no others
  keelctl create priorityclass urgent --value=1000 --preemption-policy=Never";

#[derive(Args)]
#[command(after_help = PRIORITY_EXAMPLES)]
pub(crate) struct PriorityClass {
    /// The priority; a higher one wins
    #[arg(long, value_name = "NUMBER", default_value_t = 0)]
    value: i32,
    /// Give it to the pods that name no class
    #[arg(long)]
    global_default: bool,
    /// What the class is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Whether its pods evict others: PreemptLowerPriority or Never
    #[arg(long, value_name = "POLICY", default_value = "PreemptLowerPriority")]
    preemption_policy: String,
}

impl Recipe for PriorityClass {
    fn resource() -> Resource {
        Resource::known("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass", false)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        Ok(json!({
            "value": self.value,
            "globalDefault": self.global_default,
            "description": self.description,
            "preemptionPolicy": self.preemption_policy,
        }))
    }
}

const BUDGET_EXAMPLES: &str = "Examples:
  # Let a drain take at most a quarter of the pods at once
  keelctl create pdb web --selector=app=web --max-unavailable=25%";

#[derive(Args)]
#[command(after_help = BUDGET_EXAMPLES)]
pub(crate) struct DisruptionBudget {
    /// The pods to protect, such as app=web
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    selector: String,
    /// How many must stay: a number or a percentage
    #[arg(long, value_name = "COUNT")]
    min_available: Option<String>,
    /// How many may be missing: a number or a percentage
    #[arg(long, value_name = "COUNT")]
    max_unavailable: Option<String>,
}

impl Recipe for DisruptionBudget {
    fn resource() -> Resource {
        Resource::known("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget", true)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        let (field, count) = match (&self.min_available, &self.max_unavailable) {
            (Some(count), None) => ("minAvailable", count),
            (None, Some(count)) => ("maxUnavailable", count),
            _ => bail!("exactly one of --min-available and --max-unavailable must be specified"),
        };
        if count.strip_suffix('%').unwrap_or(count).parse::<u32>().is_err() {
            bail!("{count:?} is neither a number of pods nor a percentage");
        }
        Ok(json!({"spec": {"selector": label_selector(&self.selector)?, field: int_or_string(count)}}))
    }
}
