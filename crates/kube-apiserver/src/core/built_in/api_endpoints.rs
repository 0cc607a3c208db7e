//! The Endpoints and the EndpointSlice of the `kubernetes` Service, which list the servers that share a store.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::TryFutureExt;
use keelson_api::core::v1::{EndpointAddress, EndpointPort, EndpointSubset, Endpoints};
use keelson_api::discovery::v1 as discovery;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::DeleteOptions;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::client::Client;
use keelson_apiserver::{Environment, Result};
use keelson_storage::{RangeRequest, Storage, StorageError};

use super::api_service::PORT_NAME;
use super::{API_SERVICE, blank, ensure};
use crate::Config;
use crate::checks::network;
use crate::core::{EndpointReconciler, records};

const LEASES: &str = "masterleases/";
/// Half as long again as the pause between rounds.
const LEASE_DURATION: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(super) struct ApiEndpoints {
    storage: Arc<dyn Storage>,
    client: Client,
    address: IpAddr,
    port: i32,
    /// How many servers there are. Without it, each proves by a lease that it is there.
    count: Option<usize>,
}

impl ApiEndpoints {
    /// `None` if this server is not to be listed.
    pub(super) fn new(environment: &Environment, config: &Config) -> Option<Self> {
        let count = match config.core.endpoint_reconciler_type {
            EndpointReconciler::Lease => None,
            EndpointReconciler::MasterCount => Some(config.core.apiserver_count.into()),
            EndpointReconciler::None => return None,
        };
        // Loopback is usual on one machine, and not worth a line in the log.
        let address = config.advertise_address.filter(|address| !address.is_loopback())?;
        let mut faults = FieldErrors::new();
        network::endpoint_ip(FieldPath::root("advertised address"), &address.to_string(), &mut faults);
        if !faults.is_empty() {
            tracing::info!(%faults, "this server is not listed among the endpoints of the kubernetes service");
            return None;
        }
        let (storage, client) = (Arc::clone(environment.storage()), environment.client().clone());
        Some(Self { storage, client, address, port: config.secure_port.into(), count })
    }

    pub(super) async fn reconcile(&self) -> Result<()> {
        let servers = match self.count {
            Some(count) => self.counted(count).await?,
            None => self.renew().and_then(|()| self.leased()).await.map_err(ApiError::internal)?,
        };
        self.publish(&servers).await
    }

    /// Takes this server off the list, so that clients turn to the others at once.
    pub(super) async fn withdraw(&self) -> Result<()> {
        let key = self.lease_key();
        if let Some(lease) = self.storage.get(&key).await.map_err(ApiError::internal)? {
            self.storage.delete(&key, lease.revision).await.map_err(ApiError::internal)?;
        }
        let mut servers = self.listed().await?;
        servers.remove(&self.address.to_string());
        // The last server stays listed: there is no other to turn to, and it is probably being restarted.
        if servers.is_empty() { Ok(()) } else { self.publish(&servers).await }
    }

    async fn publish(&self, servers: &BTreeSet<String>) -> Result<()> {
        ensure(&self.client, blank(API_SERVICE), |endpoints: &mut Endpoints| {
            endpoints.metadata.labels.insert("endpointslice.kubernetes.io/skip-mirror".into(), "true".into());
            let port =
                EndpointPort { name: PORT_NAME.into(), port: self.port, protocol: "TCP".into(), app_protocol: None };
            endpoints.subsets = vec![EndpointSubset { ports: vec![port], ..subset_of(servers) }];
        })
        .await?;
        self.publish_slice(servers).await
    }

    fn lease_key(&self) -> String {
        format!("{}{LEASES}{}", self.storage.key_prefix(), self.address)
    }

    async fn renew(&self) -> Result<(), StorageError> {
        let key = self.lease_key();
        let lease = Endpoints { subsets: vec![subset_of(&[self.address.to_string()].into())], ..Default::default() };
        let revision = self.storage.get(&key).await?.map(|entry| entry.revision);
        self.storage.put(&key, revision, records::encode(&lease), Some(LEASE_DURATION)).await.map(drop)
    }

    /// The addresses of all servers that have a lease.
    async fn leased(&self) -> Result<BTreeSet<String>, StorageError> {
        let prefix = &format!("{}{LEASES}", self.storage.key_prefix());
        let leases = self.storage.range(RangeRequest { prefix, ..Default::default() }).await?.entries;
        Ok(leases.iter().filter_map(|entry| records::decode(&entry.value)).flat_map(addresses_in).collect())
    }

    async fn listed(&self) -> Result<BTreeSet<String>> {
        Ok(self.client.api().find(API_SERVICE.0, API_SERVICE.1).await?.into_iter().flat_map(addresses_in).collect())
    }

    /// Adds this server to those listed. If that makes too many, those that follow it in order make way.
    async fn counted(&self, count: usize) -> Result<BTreeSet<String>> {
        let own = self.address.to_string();
        let others = self.listed().await?.into_iter().filter(|address| *address != own);
        let (before, after): (Vec<_>, Vec<_>) = others.partition(|address| *address < own);
        let kept = after.into_iter().chain(before).rev().take(count.saturating_sub(1));
        Ok(kept.chain([own]).collect())
    }

    async fn publish_slice(&self, servers: &BTreeSet<String>) -> Result<()> {
        let (api, family) = (self.client.api::<discovery::EndpointSlice>(), network::family(self.address));
        // The family of a slice is immutable.
        if api.find(API_SERVICE.0, API_SERVICE.1).await?.is_some_and(|slice| slice.address_type != family) {
            api.delete(API_SERVICE.0, API_SERVICE.1, DeleteOptions::default()).await?;
        }
        let endpoint = |address: &String| discovery::Endpoint {
            addresses: vec![address.clone()],
            conditions: discovery::EndpointConditions { ready: Some(true), ..Default::default() },
            ..Default::default()
        };
        ensure(&self.client, blank(API_SERVICE), |slice: &mut discovery::EndpointSlice| {
            slice.metadata.labels.insert("kubernetes.io/service-name".into(), API_SERVICE.1.into());
            slice.address_type = family.into();
            slice.endpoints = Some(
                servers.iter().filter(|address| network::family_of(address) == Some(family)).map(endpoint).collect(),
            );
            slice.ports = Some(vec![discovery::EndpointPort {
                name: Some(PORT_NAME.into()),
                port: Some(self.port),
                protocol: Some("TCP".into()),
                app_protocol: None,
            }]);
        })
        .await
    }
}

fn subset_of(servers: &BTreeSet<String>) -> EndpointSubset {
    let addresses = servers.iter().map(|ip| EndpointAddress { ip: ip.clone(), ..Default::default() }).collect();
    EndpointSubset { addresses, ..Default::default() }
}

fn addresses_in(endpoints: Endpoints) -> impl Iterator<Item = String> {
    endpoints.subsets.into_iter().flat_map(|subset| subset.addresses).map(|address| address.ip)
}
