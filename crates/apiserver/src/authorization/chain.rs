//! Authorizers in order, and the two that need no settings.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::authorization::v1::{NonResourceRule, ResourceRule};

use super::{Attributes, Authorizer, Decision, Rules, Verdict};
use crate::authentication::{MASTERS, User};
use crate::join_messages;
use crate::options::Reloading;

/// `system:masters` may do anything. For anyone else, the first authorizer with an opinion decides.
pub(super) struct Chain {
    pub(super) authorizers: Vec<Arc<dyn Authorizer>>,
    /// The type of each.
    pub(super) modes: Vec<String>,
}

#[async_trait]
impl Authorizer for Chain {
    async fn authorize(&self, attributes: &Attributes<'_>) -> Decision {
        if attributes.user.is_in(MASTERS) {
            return Decision::allow();
        }
        let (mut reasons, mut errors) = (Vec::new(), Vec::new());
        for authorizer in &self.authorizers {
            let decision = authorizer.authorize(attributes).await;
            if decision.verdict != Verdict::NoOpinion {
                return decision;
            }
            reasons.extend(Some(decision.reason).filter(|reason| !reason.is_empty()));
            errors.extend(decision.error);
        }
        Decision {
            error: (!errors.is_empty()).then(|| join_messages(&errors)),
            ..Decision::no_opinion(reasons.join("\n"))
        }
    }

    async fn rules(&self, user: &User, namespace: &str) -> Rules {
        let (mut all, mut errors) = (Rules::default(), Vec::new());
        for authorizer in &self.authorizers {
            let rules = authorizer.rules(user, namespace).await;
            all.resource_rules.extend(rules.resource_rules);
            all.non_resource_rules.extend(rules.non_resource_rules);
            all.incomplete |= rules.incomplete;
            errors.extend(Some(rules.evaluation_error).filter(|error| !error.is_empty()));
        }
        Rules { evaluation_error: join_messages(&errors), ..all }
    }
}

#[async_trait]
impl Authorizer for Reloading<Chain> {
    async fn authorize(&self, attributes: &Attributes<'_>) -> Decision {
        self.current().authorize(attributes).await
    }

    async fn rules(&self, user: &User, namespace: &str) -> Rules {
        self.current().rules(user, namespace).await
    }
}

pub(super) struct AlwaysAllow;

#[async_trait]
impl Authorizer for AlwaysAllow {
    async fn authorize(&self, _: &Attributes<'_>) -> Decision {
        Decision::allow()
    }

    async fn rules(&self, _: &User, _: &str) -> Rules {
        let all = || vec!["*".to_owned()];
        Rules {
            resource_rules: vec![ResourceRule {
                verbs: all(),
                api_groups: all(),
                resources: all(),
                resource_names: Vec::new(),
            }],
            non_resource_rules: vec![NonResourceRule { verbs: all(), non_resource_urls: all() }],
            ..Rules::default()
        }
    }
}

/// As upstream, it leaves room for a later authorizer to allow the request.
pub(super) struct AlwaysDeny;

#[async_trait]
impl Authorizer for AlwaysDeny {
    async fn authorize(&self, _: &Attributes<'_>) -> Decision {
        Decision::no_opinion("Everything is forbidden.")
    }
}
