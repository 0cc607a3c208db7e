//! The reconciler.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use ipnet::IpNet;
use k8s_openapi::api::core::v1::ConfigMap;
use keelson_applyconfigurations::meta::v1::OwnerReference;
use keelson_applyconfigurations::{Configuration, core};
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::{Api, Client, Resource, ResourceExt};

use crate::generated::example_com::v1::{Network, NetworkSpec, NetworkStatusPhase, apply};

const MANAGER: &str = "network-controller";
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Request(#[from] kube::Error),
    #[error(transparent)]
    Configuration(#[from] keelson_applyconfigurations::Error),
}

/// Reconciles a Network whenever it or its ConfigMap changes.
pub(crate) async fn run(client: Client) {
    Controller::new(Api::<Network>::all(client.clone()), Default::default())
        .owns(Api::<ConfigMap>::all(client.clone()), Default::default())
        .run(reconcile, |_, _, _| Action::requeue(RETRY_DELAY), Arc::new(client))
        .for_each(async |outcome| {
            if let Err(error) = outcome {
                eprintln!("{error}");
            }
        })
        .await;
}

async fn reconcile(network: Arc<Network>, client: Arc<Client>) -> Result<Action, Error> {
    let (name, namespace) = (network.name_any(), network.namespace().unwrap_or_default());
    let parameters = PatchParams::apply(MANAGER).force();

    // What is left out here is removed, such as the message about an earlier fault.
    let status = apply::NetworkStatus::default().with_observed_generation(network.metadata.generation.unwrap_or(0));
    let status = match settings(&network.spec) {
        // The last good settings stay in force.
        Err(fault) => status.with_phase(NetworkStatusPhase::Invalid).with_message(fault),
        Ok(settings) => {
            let map_name = format!("network-{name}");
            let owner = OwnerReference::copy_of(&network.controller_owner_ref(&()))?;
            let map = core::v1::ConfigMap::new(&map_name).with_owner_references([owner]).with_data(settings);
            let maps = Api::<ConfigMap>::namespaced(Client::clone(&client), &namespace);
            maps.patch(&map_name, &parameters, &Patch::Apply(map)).await?;
            status.with_phase(NetworkStatusPhase::Ready)
        }
    };
    let networks = Api::<Network>::namespaced(Client::clone(&client), &namespace);
    networks.patch_status(&name, &parameters, &Patch::Apply(apply::Network::new(&name).with_status(status))).await?;
    Ok(Action::await_change())
}

/// What a host on the network needs to know, or what is wrong with the spec.
fn settings(NetworkSpec { cidr, gateway }: &NetworkSpec) -> Result<[(&'static str, String); 3], String> {
    let range: IpNet = cidr.parse().map_err(|_| format!("{cidr} is not a range of addresses"))?;
    if !gateway.parse().is_ok_and(|address: IpAddr| range.contains(&address)) {
        return Err(format!("{gateway} is not an address in {cidr}"));
    }
    Ok([
        ("network", range.network().to_string()),
        ("netmask", range.netmask().to_string()),
        ("gateway", gateway.clone()),
    ])
}
