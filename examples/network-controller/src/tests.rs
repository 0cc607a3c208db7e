//! The controller against a real API server, which starts inside each test.

use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use keelson_control_plane::ControlPlane;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};

use crate::generated::example_com::v1::{Network, NetworkStatus, NetworkStatusPhase, apply};

struct Cluster {
    networks: Api<Network>,
    maps: Api<ConfigMap>,
}

impl Cluster {
    async fn start() -> Self {
        let plane = ControlPlane::builder().manifest(include_str!("../crd.yaml")).start().await.unwrap();
        let client = Client::new(plane, "default");
        tokio::spawn(crate::controller::run(client.clone()));
        Self { networks: Api::default_namespaced(client.clone()), maps: Api::default_namespaced(client) }
    }

    /// Applies the Network `office`, and waits for the controller's verdict.
    async fn apply(&self, cidr: &str, gateway: &str) -> NetworkStatus {
        let network = apply::Network::new("office").edit_spec(|spec| spec.with_cidr(cidr).with_gateway(gateway));
        let applied = self.networks.patch("office", &PatchParams::apply("test"), &Patch::Apply(network)).await.unwrap();
        let is_current = |status: &NetworkStatus| status.observed_generation == applied.metadata.generation;
        eventually(async || self.networks.get("office").await.unwrap().status.filter(is_current)).await
    }

    async fn netmask(&self) -> Option<String> {
        self.maps.get_opt("network-office").await.unwrap()?.data?.remove("netmask")
    }
}

async fn eventually<T>(look: impl AsyncFn() -> Option<T>) -> T {
    let found = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(60), found).await.expect("the controller did not act")
}

#[tokio::test]
async fn a_network_has_its_settings_for_as_long_as_it_exists() {
    let cluster = Cluster::start().await;
    assert_eq!(cluster.apply("10.1.0.0/20", "10.1.0.1").await.phase, Some(NetworkStatusPhase::Ready));
    assert_eq!(cluster.netmask().await.unwrap(), "255.255.240.0");

    cluster.maps.delete("network-office", &Default::default()).await.unwrap();
    assert_eq!(eventually(async || cluster.netmask().await).await, "255.255.240.0");

    // The control plane's garbage collector does this.
    cluster.networks.delete("office", &Default::default()).await.unwrap();
    eventually(async || cluster.netmask().await.is_none().then_some(())).await;
}

#[tokio::test]
async fn a_gateway_outside_the_range_is_reported_until_it_is_mended() {
    let cluster = Cluster::start().await;
    let status = cluster.apply("10.1.0.0/24", "10.2.0.1").await;
    assert_eq!(status.phase, Some(NetworkStatusPhase::Invalid));
    assert_eq!(status.message.unwrap(), "10.2.0.1 is not an address in 10.1.0.0/24");
    assert_eq!(cluster.netmask().await, None);

    let status = cluster.apply("10.1.0.0/24", "10.1.0.1").await;
    assert_eq!((status.phase, status.message), (Some(NetworkStatusPhase::Ready), None));
}
