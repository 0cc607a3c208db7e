//! The Lease by which a server shows that it exists, with upstream's labels.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use keelson_api::coordination::v1::{Lease, LeaseSpec};
use keelson_apimachinery::meta::{DeleteOptions, Preconditions};
use keelson_apimachinery::selector::Selector;
use keelson_apiserver::client::Api;
use keelson_apiserver::options::StartError;
use keelson_apiserver::{Environment, Result};
use ring::digest::{SHA256, digest};

use super::{NAMESPACE, blank_lease, host_name, unique_holder};

const COMPONENT_LABEL: (&str, &str) = ("apiserver.kubernetes.io/identity", "kube-apiserver");
const HOST_LABEL: &str = "kubernetes.io/hostname";
const LEASE_SECONDS: i32 = 3600;
const PAUSE: Duration = Duration::from_secs(10);

/// One run of one server.
#[derive(Clone)]
pub(crate) struct Identity {
    host: String,
    /// The same after a restart, so that restarts leave no leases behind.
    lease_name: String,
    holder: String,
}

impl Identity {
    pub(crate) fn new(address: SocketAddr) -> Result<Self, StartError> {
        let host = host_name()?;
        let hash = digest(&SHA256, format!("{host} {address}").as_bytes());
        let digits: String = hash.as_ref().iter().take(13).map(|byte| format!("{byte:02x}")).collect();
        let lease_name = format!("apiserver-{digits}");
        Ok(Self { host, holder: unique_holder(&lease_name), lease_name })
    }

    /// Keeps this server's lease fresh, and deletes those that have run out.
    pub(crate) fn announce(self, environment: &Environment) {
        let client = environment.client().clone();
        environment.spawn(async move {
            loop {
                if let Err(error) = self.round(client.api().direct()).await {
                    tracing::warn!(%error, "Cannot renew this server's lease");
                }
                tokio::time::sleep(PAUSE).await;
            }
        });
    }

    async fn round(&self, api: Api<Lease>) -> Result<()> {
        let (now, mut labels) =
            (Timestamp::now(), BTreeMap::from([(COMPONENT_LABEL.0.into(), COMPONENT_LABEL.1.into())]));
        let mut others = api.clone().labelled(Selector::from_labels(&labels)).list(NAMESPACE).await?;
        let stored = others.extract_if(.., |lease| lease.metadata.name == self.lease_name).next();

        let (exists, mut lease) = (stored.is_some(), stored.unwrap_or_else(|| blank_lease(&self.lease_name)));
        labels.insert(HOST_LABEL.into(), self.host.clone());
        lease.metadata.labels.extend(labels);
        lease.spec = LeaseSpec {
            holder_identity: Some(self.holder.clone()),
            lease_duration_seconds: Some(LEASE_SECONDS),
            renew_time: Some(now.into()),
            ..LeaseSpec::default()
        };
        if exists { api.update(lease).await } else { api.create(lease).await }?;

        for Lease { metadata, .. } in others.into_iter().filter(|lease| has_run_out(&lease.spec, now)) {
            let unchanged = Preconditions { uid: None, resource_version: Some(metadata.resource_version) };
            let options = DeleteOptions { preconditions: Some(unchanged.into()), ..DeleteOptions::default() };
            match api.delete(NAMESPACE, &metadata.name, options).await {
                Err(error) if !error.is_not_found() && !error.is_conflict() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

fn has_run_out(lease: &LeaseSpec, now: Timestamp) -> bool {
    lease.renew_time.zip(lease.lease_duration_seconds).is_none_or(|(renewed, seconds)| {
        now.duration_since(renewed.timestamp()) > SignedDuration::from_secs(seconds.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::peers::tests::server;

    #[tokio::test]
    async fn each_server_has_one_lease_until_it_has_been_gone_for_an_hour() {
        let server = server().await;
        let api = server.environment().client().api::<Lease>().direct();
        let run = |port| Identity::new(SocketAddr::from(([127, 0, 0, 1], port))).unwrap();
        let (first, restarted, other) = (run(1), run(1), run(2));
        let holders = async || -> BTreeMap<String, String> {
            let leases = api.list(NAMESPACE).await.unwrap();
            leases.into_iter().map(|lease| (lease.metadata.name, lease.spec.holder_identity.unwrap())).collect()
        };
        let entry = |identity: &Identity| (identity.lease_name.clone(), identity.holder.clone());
        for identity in [&first, &other, &restarted] {
            identity.round(api.clone()).await.unwrap();
        }
        assert_eq!(BTreeMap::from([entry(&restarted), entry(&other)]), holders().await);

        let long_ago = Timestamp::now() - SignedDuration::from_mins(61);
        let age = |lease: &mut Lease| {
            lease.spec.renew_time = Some(long_ago.into());
            Ok(())
        };
        api.modify(NAMESPACE, &other.lease_name, age).await.unwrap();
        restarted.round(api.clone()).await.unwrap();
        assert_eq!(BTreeMap::from([entry(&restarted)]), holders().await);
    }
}
