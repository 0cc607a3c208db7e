//! A write must fit in the quotas of its namespace, and is charged to them before it is stored. Giving back what is no longer used is left to the quota controller.

use async_trait::async_trait;
use keelson_api::core::v1::{self, Pod};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes, Operation};
use serde::Deserialize;
use std::hash::{BuildHasher, RandomState};
use tokio::sync::Mutex;

use self::demand::{Demand, LimitedResource};
use super::request::{list, typed};
use crate::checks::lists::each;

mod consumer;
mod demand;
mod pods;

const TURNS: usize = 16;
/// How often a charge is tried when other servers keep changing the quota.
const ATTEMPTS: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Configuration {
    limited_resources: Vec<LimitedResource>,
}

pub(super) struct ResourceQuota {
    limited: Vec<LimitedResource>,
    /// The compare-and-swap on a quota is what makes it hold. Taking turns, by namespace, only spares the conflicts.
    turns: [Mutex<()>; TURNS],
    hasher: RandomState,
}

impl TryFrom<Configuration> for ResourceQuota {
    type Error = FieldErrors;

    fn try_from(Configuration { limited_resources: limited }: Configuration) -> Result<Self, FieldErrors> {
        let mut errors = FieldErrors::new();
        each(FieldPath::root("limitedResources"), &limited, |path, item| {
            errors.non_empty(path.child("resource"), &item.resource);
        });
        errors.into_result().map(|()| Self { limited, turns: Default::default(), hasher: RandomState::new() })
    }
}

#[async_trait]
impl Admission for ResourceQuota {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let endpoint = request.context.endpoint();
        let target =
            (endpoint.resource.group.as_str(), endpoint.resource.resource.as_str(), endpoint.subresource.as_str());
        match (request.operation, target) {
            (_, ("", "bindings" | "events", _) | ("events.k8s.io" | "authorization.k8s.io", ..)) => false,
            (Operation::Create, (_, _, "")) => !request.context.namespace().is_empty(),
            (
                Operation::Update,
                ("", "pods", "" | "resize") | ("", "services", "") | ("", "persistentvolumeclaims", "" | "status"),
            ) => true,
            _ => false,
        }
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let (endpoint, namespace) = (request.context.endpoint(), request.context.namespace());
        let Some(new) = object.filter(|_| !is_plain_pod_update(request, object)) else { return Ok(()) };
        let names = endpoint.resource_names();
        let limited: Vec<_> = self
            .limited
            .iter()
            .filter(|it| names.iter().any(|name| (&it.api_group, &it.resource) == (&name.group, &name.resource)))
            .collect();
        let mut quotas = list::<v1::ResourceQuota>(request, namespace).await?;
        if quotas.is_empty() && limited.is_empty() {
            return Ok(());
        }
        let refuse = |why| request.forbidden(object, why);
        let demand = Demand::new(&names, new, request.old, endpoint.subresource == "status");
        demand.require_cover(&limited, &quotas).map_err(refuse)?;
        // Nothing is charged unless all have room.
        if charged(&demand, quotas).map_err(refuse)?.is_empty() || request.context.is_dry_run() {
            return Ok(());
        }

        let _turn = self.turns[self.hasher.hash_one(namespace) as usize % TURNS].lock().await;
        let api = request.context.client().api::<v1::ResourceQuota>();
        quotas = api.list(namespace).await?;
        for mut quota in charged(&demand, quotas).map_err(refuse)? {
            let name = quota.metadata.name.clone();
            for attempt in 1.. {
                match api.clone().subresource("status").update(quota).await {
                    Err(error) if error.is_conflict() && attempt < ATTEMPTS => {}
                    Err(error) if !error.is_not_found() => return Err(error),
                    _ => break,
                }
                let current = Vec::from_iter(api.find(namespace, &name).await?);
                let Some(recharged) = charged(&demand, current).map_err(refuse)?.pop() else { break };
                quota = recharged;
            }
        }
        Ok(())
    }
}

/// Such an update can move a pod between scopes in one way only, by giving it a deadline.
fn is_plain_pod_update(request: &Attributes<'_>, object: Option<&dyn Object>) -> bool {
    let pods = typed::<Pod>(object).zip(request.old_as::<Pod>());
    request.targets("", "pods", "")
        && !request.context.is_initializing()
        && pods.is_some_and(|(new, old)| pods::is_terminating(new) == pods::is_terminating(old))
}

/// The quotas that `demand` changes, as they would then be.
fn charged(demand: &Demand<'_>, quotas: Vec<v1::ResourceQuota>) -> Result<Vec<v1::ResourceQuota>, String> {
    let charge = |mut quota| demand.charge(&mut quota).map(|changed| changed.then_some(quota)).transpose();
    quotas.into_iter().filter_map(charge).collect()
}
