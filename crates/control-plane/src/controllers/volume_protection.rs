//! Admission gives volumes, claims and attribute classes a finalizer. This takes it away once they are deleted and
//! no longer in use.

use futures::future::BoxFuture;
use keelson_api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod};
use keelson_api::storage::v1::VolumeAttributesClass;
use keelson_apimachinery::meta::TypedObject;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;

use super::edit_metadata;
use super::queue::{Progress, Queue};

type InUse<T> = for<'a> fn(&'a Client, &'a T) -> BoxFuture<'a, Result<bool>>;

pub(super) async fn run(client: Client) {
    tokio::join!(
        protect(&client, "kubernetes.io/pvc-protection", |client, claim| Box::pin(is_mounted(client, claim))),
        protect(&client, "kubernetes.io/pv-protection", |_, volume: &PersistentVolume| {
            Box::pin(std::future::ready(Ok(volume.status.phase == "Bound")))
        }),
        protect(&client, "kubernetes.io/vac-protection", |client, class| Box::pin(is_referred_to(client, class))),
    );
}

async fn protect<T: TypedObject>(client: &Client, finalizer: &'static str, in_use: InUse<T>) {
    let release = |key: String| async move {
        let (namespace, name) = key.split_once('/').unwrap_or_default();
        let Some(object) = client.api::<T>().find(namespace, name).await? else { return Ok(Progress::Done) };
        let metadata = object.meta();
        if metadata.deletion_timestamp.is_some() && metadata.finalizers.iter().any(|held| held == finalizer) {
            if in_use(client, &object).await? {
                return Ok(Progress::Pending);
            }
            let api = client.dynamic(client.endpoint_of(T::API_VERSION, T::KIND)?);
            edit_metadata(api, metadata, |metadata| metadata.finalizers.retain(|held| held != finalizer)).await?;
        }
        Ok(Progress::Done)
    };
    let queue = Queue::default();
    tokio::join!(
        queue.follow(client.api::<T>(), |object| object
            .deletion_timestamp
            .map(|_| format!("{}/{}", object.namespace, object.name))),
        queue.work(finalizer, release),
    );
}

/// A Pod that has no node yet cannot start with a deleted claim, so it does not count.
async fn is_mounted(client: &Client, claim: &PersistentVolumeClaim) -> Result<bool> {
    let claim = &claim.metadata;
    let pods = client.api::<Pod>().list(&claim.namespace).await?;
    Ok(pods.iter().filter(|pod| !pod.spec.node_name.is_empty()).any(|pod| {
        let owns_claim = claim.owner_references.iter().any(|owner| owner.uid == pod.metadata.uid);
        // A Pod that is deleted in the foreground waits for its own claims, and must not hold them in turn.
        let has_stopped = pod.metadata.deletion_grace_period_seconds == Some(0);
        pod.spec.volumes.iter().any(|volume| match &volume.volume_source.persistent_volume_claim {
            Some(source) => source.claim_name == claim.name,
            None => volume.volume_source.ephemeral.is_some() && owns_claim && !has_stopped,
        })
    }))
}

async fn is_referred_to(client: &Client, class: &VolumeAttributesClass) -> Result<bool> {
    let name = Some(&class.metadata.name);
    let (volumes, claims) =
        (client.api::<PersistentVolume>().list("").await?, client.api::<PersistentVolumeClaim>().list("").await?);
    Ok(volumes.iter().any(|volume| volume.spec.volume_attributes_class_name.as_ref() == name)
        || claims.iter().any(|claim| {
            let target =
                claim.status.modify_volume_status.as_ref().map(|status| &status.target_volume_attributes_class_name);
            let (wanted, current) =
                (&claim.spec.volume_attributes_class_name, &claim.status.current_volume_attributes_class_name);
            [wanted.as_ref(), current.as_ref(), target].contains(&name)
        }))
}
