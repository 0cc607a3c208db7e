//! Keeps the built-in FlowSchemas and priority levels in place.

use std::time::Duration;

use keelson_api::flowcontrol::v1::{FlowSchema, PriorityLevelConfiguration};
use keelson_apimachinery::meta::{DeleteOptions, ObjectMeta, Preconditions, TypedObject};
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;

use super::built_in::{self, is_mandatory};

const MANAGER: &str = "api-priority-and-fairness-config-producer-v1";
/// `true` on an object that the server maintains. An administrator sets it to `false` to take a suggested one over.
const AUTO_UPDATE: &str = "apf.kubernetes.io/autoupdate-spec";
const PERIOD: Duration = Duration::from_secs(60);

pub(super) async fn run(client: Client) {
    loop {
        tokio::time::sleep(PERIOD).await;
        if let Err(error) = ensure_all(client.clone()).await {
            tracing::warn!(%error, "cannot restore the built-in flow control objects");
        }
    }
}

pub(super) async fn ensure_all(client: Client) -> Result<()> {
    let levels = built_in::priority_levels().into_iter();
    let levels = levels.map(|(name, spec)| PriorityLevelConfiguration { spec, ..TypedObject::named(name) });
    ensure(&client, levels.collect(), |stored, wanted| {
        // The shares of the exempt level are the administrator's to set.
        let exempt = stored.spec.exempt.take().or_else(|| wanted.spec.exempt.clone());
        stored.spec.clone_from(&wanted.spec);
        stored.spec.exempt = exempt.filter(|_| wanted.spec.exempt.is_some());
    })
    .await?;
    let schemas =
        built_in::flow_schemas().into_iter().map(|(name, spec)| FlowSchema { spec, ..TypedObject::named(name) });
    ensure(&client, schemas.collect(), |stored, wanted| stored.spec.clone_from(&wanted.spec)).await
}

async fn ensure<T: TypedObject>(client: &Client, wanted: Vec<T>, restore_spec: fn(&mut T, &T)) -> Result<()> {
    let api = &client.api::<T>().manager(MANAGER);
    let stored = &api.list("").await?;
    let writes = wanted.iter().map(|wanted| async move {
        let Some(stored) = stored.iter().find(|it| it.meta().name == wanted.meta().name) else {
            return api.create(marked(wanted.clone(), true)).await.map(drop);
        };
        let is_maintained =
            is_mandatory(&stored.meta().name) || auto_update(stored.meta()).unwrap_or(stored.meta().generation == 1);
        let mut restored = marked(stored.clone(), is_maintained);
        if is_maintained {
            restore_spec(&mut restored, wanted);
        }
        if restored == *stored { Ok(()) } else { api.update(restored).await.map(drop) }
    });
    futures::future::join_all(writes).await.into_iter().try_for_each(unless_raced)?;

    // What an earlier release suggested, and this one does not.
    let is_wanted = |meta: &ObjectMeta| wanted.iter().any(|it| it.meta().name == meta.name);
    for meta in stored.iter().map(T::meta).filter(|meta| auto_update(meta) == Some(true) && !is_wanted(meta)) {
        let unchanged = Preconditions { uid: None, resource_version: Some(meta.resource_version.clone()) };
        let options = DeleteOptions { preconditions: Some(Box::new(unchanged)), ..DeleteOptions::default() };
        unless_raced(api.delete("", &meta.name, options).await.map(drop))?;
    }
    Ok(())
}

fn auto_update(meta: &ObjectMeta) -> Option<bool> {
    meta.annotations.get(AUTO_UPDATE)?.to_lowercase().parse().ok()
}

fn marked<T: TypedObject>(mut object: T, is_maintained: bool) -> T {
    object.meta_mut().annotations.insert(AUTO_UPDATE.into(), is_maintained.to_string());
    object
}

/// Whoever wrote first may be another server. If not, the next round sets it right.
pub(super) fn unless_raced(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| {
        if error.is_already_exists() || error.is_conflict() || error.is_not_found() { Ok(()) } else { Err(error) }
    })
}
