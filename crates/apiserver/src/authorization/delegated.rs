//! Authorization by another cluster.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::chain::Chain;
use super::webhook::AccessWebhook;
use super::{Attributes, Authorizer, Decision, Verdict};
use crate::outgoing::Reviewer;
use crate::ttl_cache::TtlCache;

/// The cluster is asked about everything but the open paths and the requests of `system:masters`.
pub(crate) fn delegated(open_paths: Vec<String>, reviewer: Reviewer, cache_time: Duration) -> Arc<dyn Authorizer> {
    let cluster = AccessWebhook {
        reviewer,
        conditions: Vec::new(),
        on_failure: Verdict::NoOpinion,
        allowed_cache_time: cache_time,
        refused_cache_time: cache_time,
        answers: TtlCache::default(),
    };
    Arc::new(Chain { authorizers: vec![Arc::new(OpenPaths(open_paths)), Arc::new(cluster)], modes: Vec::new() })
}

struct OpenPaths(Vec<String>);

#[async_trait]
impl Authorizer for OpenPaths {
    async fn authorize(&self, attributes: &Attributes<'_>) -> Decision {
        let covers =
            |open: &str, path: &str| open.strip_suffix('*').map_or(open == path, |start| path.starts_with(start));
        match attributes.path {
            Some(path) if self.0.iter().any(|open| covers(open, path)) => Decision::allow(),
            _ => Decision::default(),
        }
    }
}
