//! Workloads, their scale and their disruption budgets.

use keelson_api::apps::v1 as apps;
use keelson_api::autoscaling::v1::{Scale, ScaleStatus};
use keelson_api::policy::v1::PodDisruptionBudget;
use keelson_apimachinery::meta::{LabelSelector, LabelSelectorRequirement, ObjectMeta};
use keelson_apimachinery::selector::{Operator, Selector, format_labels};

use super::{Converted, Shape, recast};
use crate::extensions::v1beta1::{self as old, RollbackConfig};

/// The annotation that stands for a Deployment's `spec.rollbackTo.revision` at `apps/v1`.
pub const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";
/// No pod has this label, so selectors that ask for it can spell "none" and "all".
const NO_SUCH_LABEL: &str = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";

/// Removes an annotation if it holds a number.
fn take_number(metadata: &mut ObjectMeta, key: &str) -> Option<i64> {
    let number = metadata.annotations.get(key)?.parse().ok()?;
    metadata.annotations.remove(key);
    Some(number)
}

impl Shape for old::Deployment {
    type Hub = apps::Deployment;

    fn to_hub(&self) -> Converted<Self::Hub> {
        let mut hub: Self::Hub = recast(self)?;
        let carried = self.spec.rollback_to.iter().map(|to| (ROLLBACK_TO.into(), to.revision.to_string()));
        hub.metadata.annotations.extend(carried);
        Ok(hub)
    }

    fn from_hub(hub: Self::Hub) -> Converted<Self> {
        let mut old: Self = recast(&hub)?;
        old.spec.rollback_to =
            take_number(&mut old.metadata, ROLLBACK_TO).map(|revision| RollbackConfig { revision }.into());
        Ok(old)
    }
}

impl Shape for old::DaemonSet {
    type Hub = apps::DaemonSet;

    fn to_hub(&self) -> Converted<Self::Hub> {
        let mut hub: Self::Hub = recast(self)?;
        if self.spec.template_generation != 0 {
            let generation = self.spec.template_generation.to_string();
            hub.metadata.annotations.insert(apps::DaemonSet::TEMPLATE_GENERATION.into(), generation);
        }
        Ok(hub)
    }

    fn from_hub(hub: Self::Hub) -> Converted<Self> {
        let mut old: Self = recast(&hub)?;
        old.spec.template_generation =
            take_number(&mut old.metadata, apps::DaemonSet::TEMPLATE_GENERATION).unwrap_or(0);
        Ok(old)
    }
}

impl Shape for old::Scale {
    type Hub = Scale;

    fn to_hub(&self) -> Converted<Scale> {
        let selector = match self.status.target_selector.as_str() {
            "" if !self.status.selector.is_empty() => format_labels(&self.status.selector),
            text => text.into(),
        };
        let status = ScaleStatus { replicas: self.status.replicas, selector };
        Ok(Scale { metadata: self.metadata.clone(), spec: self.spec.clone(), status, ..Scale::default() })
    }

    fn from_hub(Scale { types, metadata, spec, status }: Scale) -> Converted<Self> {
        // The map is there only if it can say all that the selector does.
        let parsed = status.selector.parse::<Selector>().unwrap_or_default();
        let pairs = parsed.requirements().iter().map(|it| match (it.operator(), it.values()) {
            (Operator::Equals, [value]) => Some((it.key().to_owned(), value.clone())),
            _ => None,
        });
        let selector = pairs.collect::<Option<_>>().unwrap_or_default();
        let status = old::ScaleStatus { replicas: status.replicas, selector, target_selector: status.selector };
        Ok(Self { types, metadata, spec, status })
    }
}

/// An empty selector selects no pod at `policy/v1beta1`, and every pod at `policy/v1`.
impl Shape for PodDisruptionBudget {
    type Hub = Self;

    fn to_hub(&self) -> Converted<Self> {
        Ok(respelled(self.clone(), "Exists", "DoesNotExist"))
    }

    fn from_hub(hub: Self) -> Converted<Self> {
        Ok(respelled(hub, "DoesNotExist", "Exists"))
    }
}

/// An empty selector comes to test [`NO_SUCH_LABEL`] with `for_empty`, and one that tests it with `to_empty` is emptied.
fn respelled(mut budget: PodDisruptionBudget, for_empty: &str, to_empty: &str) -> PodDisruptionBudget {
    let test = |operator: &str| LabelSelectorRequirement {
        key: NO_SUCH_LABEL.into(),
        operator: operator.into(),
        values: Vec::new(),
    };
    if let Some(selector) = budget.spec.selector.as_deref_mut() {
        if *selector == LabelSelector::default() {
            selector.match_expressions.push(test(for_empty));
        } else if selector.match_labels.is_empty() && selector.match_expressions == [test(to_empty)] {
            selector.match_expressions.clear();
        } else if !selector.match_labels.is_empty() || selector.match_expressions.len() > 1 {
            // A patch that adds labels to such a selector means those labels alone.
            selector.match_expressions.retain(|expression| expression.key != NO_SUCH_LABEL);
        }
    }
    budget
}
