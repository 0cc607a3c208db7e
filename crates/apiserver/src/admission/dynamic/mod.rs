//! What webhooks and policies share: their configurations, which requests they match, and how they see one.

mod case;
mod configurations;
mod expression;
mod scope;

pub(super) use case::{Case, View};
pub(super) use configurations::{Configuration, Configurations};
pub(super) use expression::{Conditions, Expression, Failure};
pub(super) use scope::{Scope, Target};

pub(super) const GROUP: &str = "admissionregistration.k8s.io";

/// Whether a `failurePolicy` lets a request pass that could not be checked.
pub(super) fn fails_open(failure_policy: Option<&str>) -> bool {
    failure_policy == Some("Ignore")
}
