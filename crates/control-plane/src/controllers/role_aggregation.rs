//! Gives a ClusterRole with an `aggregationRule` the rules of the roles that it selects.

use std::collections::HashSet;

use keelson_api::rbac::v1::{AggregationRule, ClusterRole, PolicyRule};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::selector::Selector;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Api, Client};

use super::queue::{Progress, Queue};

const MANAGER: &str = "clusterrole-aggregation-controller";
/// Each round carries rules one role further, as from `view` to `edit` to `admin`.
const MAX_ROUNDS: usize = 20;

pub(super) async fn run(client: Client) {
    let (queue, api) = (Queue::default(), client.api::<ClusterRole>().manager(MANAGER));
    // Any role may feed any other, so all share one key.
    tokio::join!(
        queue.follow(api.clone(), |_| Some(String::new())),
        queue.work("cluster-role-aggregation", |_| async { aggregate(&api).await.map(|_| Progress::Done) })
    );
}

/// Does now what the controller would do soon.
pub(crate) async fn aggregate_roles(client: &Client) -> Result<()> {
    let api = client.api::<ClusterRole>().manager(MANAGER);
    for _ in 0..MAX_ROUNDS {
        match aggregate(&api).await {
            Ok(false) => break,
            Err(error) if !error.is_conflict() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Whether any role was outdated.
async fn aggregate(api: &Api<ClusterRole>) -> Result<bool> {
    let roles = api.list("").await?;
    let outdated = roles.iter().filter_map(|role| {
        let rules = selected_rules(role, role.aggregation_rule.as_ref()?, &roles);
        (rules != role.rules).then(|| api.update(ClusterRole { rules, ..role.clone() }))
    });
    let updates: Vec<_> = outdated.collect();
    let any = !updates.is_empty();
    futures::future::join_all(updates).await.into_iter().try_for_each(|updated| updated.map(drop))?;
    Ok(any)
}

fn selected_rules(target: &ClusterRole, aggregation: &AggregationRule, roles: &[ClusterRole]) -> Vec<PolicyRule> {
    let selectors = aggregation.cluster_role_selectors.iter().filter_map(|selector| Selector::try_from(selector).ok());
    let sources =
        selectors.flat_map(|selector| roles.iter().filter(move |role| selector.matches_labels(&role.metadata.labels)));
    let rules = sources.filter(|source| source.metadata.name != target.metadata.name).flat_map(|source| &source.rules);
    let mut seen = HashSet::new();
    rules.filter(|rule| seen.insert(json::to_vec(*rule))).cloned().collect()
}
