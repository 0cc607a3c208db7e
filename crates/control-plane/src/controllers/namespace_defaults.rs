//! What every namespace holds: a service account and the cluster's certificate authority.

use keelson_api::core::v1::{ConfigMap, Namespace, ServiceAccount};
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::selector::FieldSelector;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;

use super::queue::{Progress, Queue};
use super::{MANAGER, unless};

const DESCRIPTION: &str = "The certificate authority with which to verify the API server from inside the cluster.";

/// Lets a Pod be created in the namespace `default` as soon as the server is ready.
pub(super) async fn first_service_account(client: Client) -> Result<()> {
    let mut account = ServiceAccount::named("default");
    account.metadata.namespace = "default".into();
    unless(ApiError::is_already_exists, client.api().direct().create(account).await)
}

pub(super) async fn service_accounts(client: Client) {
    keep_in_every_namespace(&client, "default", |_: &mut ServiceAccount| {}).await;
}

pub(super) async fn root_ca(client: Client, authority: String) {
    let fill = |map: &mut ConfigMap| {
        map.data = [("ca.crt".to_owned(), authority.clone())].into();
        map.metadata.annotations.entry("kubernetes.io/description".into()).or_insert_with(|| DESCRIPTION.into());
    };
    keep_in_every_namespace(&client, "kube-root-ca.crt", fill).await;
}

async fn keep_in_every_namespace<T: TypedObject>(client: &Client, name: &str, fill: impl Fn(&mut T) + Sync) {
    let (queue, api, fill) = (Queue::default(), &client.api::<T>().manager(MANAGER), &fill);
    let keep = |namespace: String| async move {
        let active = client.api::<Namespace>().find("", &namespace).await?;
        if active.is_none_or(|active| active.metadata.deletion_timestamp.is_some()) {
            return Ok(Progress::Done);
        }
        let found = api.find(&namespace, name).await?;
        let mut wanted = found.clone().unwrap_or_else(|| T::named(name));
        wanted.meta_mut().namespace = namespace;
        fill(&mut wanted);
        match found {
            None => drop(api.create(wanted).await?),
            Some(found) if found != wanted => drop(api.update(wanted).await?),
            Some(_) => {}
        }
        Ok(Progress::Done)
    };
    tokio::join!(
        queue.follow(client.api::<Namespace>(), |namespace| Some(namespace.name)),
        queue.follow(api.clone().with_fields(FieldSelector::equals("metadata.name", name)), |object| Some(
            object.namespace
        )),
        queue.work(name, keep),
    );
}
