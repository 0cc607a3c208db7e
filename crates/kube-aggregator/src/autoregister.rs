//! Keeps an APIService for each group version that the chain serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use keelson_api::apiregistration::v1::{APIService, APIServiceSpec};
use keelson_apimachinery::meta::{DeleteOptions, Preconditions, TypedObject, split_api_version};
use keelson_apiserver::aggregation::Priority;
use keelson_apiserver::client::{Api, Client};
use keelson_apiserver::{Environment, GroupVersion, Result};
use tokio::sync::Notify;

use crate::{RETRY_DELAY, priorities};

/// Marks an APIService as the server's. One without it is left alone, even if the chain serves its group version.
const MANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";
/// The label's value for a built-in group version, which is put right once at the start.
const ON_START: &str = "onstart";
/// The label's value for custom resources, which are put right whenever anything changes.
const CONTINUOUSLY: &str = "true";

/// `changed` tells of changes to APIServices.
pub(crate) fn start(environment: &Environment, changed: Arc<Notify>) {
    let client = environment.client().clone();
    environment.on_start("kube-apiserver-autoregistration", async move { synchronize(&client, ON_START).await });

    let (client, mut catalog) = (environment.client().clone(), environment.catalog_changes());
    environment.spawn(async move {
        loop {
            if let Err(error) = synchronize(&client, CONTINUOUSLY).await {
                tracing::warn!(%error, "Could not register the APIServices of custom resources");
                tokio::time::sleep(RETRY_DELAY).await;
                continue;
            }
            tokio::select! {
                Ok(()) = catalog.changed() => {}
                () = changed.notified() => {}
            }
        }
    });
}

/// Creates, corrects and deletes the APIServices that are managed in this way.
async fn synchronize(client: &Client, mode: &str) -> Result<()> {
    let is_managed = |object: &APIService| object.metadata.labels.get(MANAGED).is_some_and(|value| value == mode);
    let served = client.head()?.group_versions();
    let wanted = served.iter().filter(|served| served.api_version != priorities::OWN).map(|served| local(served));

    let api = client.api::<APIService>();
    let mut pairs: BTreeMap<String, (Option<APIService>, Option<APIService>)> =
        wanted.map(|wanted| (wanted.metadata.name.clone(), (Some(wanted), None))).collect();
    for stored in api.clone().cached().list("").await? {
        let pair = pairs.entry(stored.metadata.name.clone()).or_default();
        pair.1 = Some(stored);
    }
    let ours =
        pairs.into_values().filter(|(wanted, stored)| stored.as_ref().or(wanted.as_ref()).is_some_and(is_managed));
    try_join_all(ours.map(|(wanted, stored)| reconcile(&api, wanted, stored))).await.map(drop)
}

async fn reconcile(api: &Api<APIService>, wanted: Option<APIService>, stored: Option<APIService>) -> Result<()> {
    let outcome = match (wanted, stored) {
        (Some(wanted), None) => api.create(wanted).await.map(drop),
        (Some(wanted), Some(stored)) if wanted.spec != stored.spec => {
            api.update(APIService { spec: wanted.spec, ..stored }).await.map(drop)
        }
        (None, Some(stored)) if stored.metadata.deletion_timestamp.is_none() => {
            let same_object = Preconditions { uid: Some(stored.metadata.uid), ..Preconditions::default() };
            let options = DeleteOptions { preconditions: Some(Box::new(same_object)), ..DeleteOptions::default() };
            api.delete("", &stored.metadata.name, options).await.map(drop)
        }
        _ => Ok(()),
    };
    match outcome {
        // Another server on the same store came first.
        Err(error) if error.is_already_exists() || error.is_not_found() || error.is_conflict() => Ok(()),
        outcome => outcome,
    }
}

fn local(served: &GroupVersion) -> APIService {
    let (group, version) = split_api_version(&served.api_version);
    let priority = if served.is_removed() { Priority::LAST } else { priorities::of(&served.api_version) };
    let mut object = APIService::named(format!("{version}.{group}"));
    object.metadata.labels.insert(MANAGED.into(), if served.is_custom() { CONTINUOUSLY } else { ON_START }.into());
    object.spec = APIServiceSpec {
        group: group.into(),
        version: version.into(),
        group_priority_minimum: priority.group,
        version_priority: priority.version,
        ..APIServiceSpec::default()
    };
    object
}
