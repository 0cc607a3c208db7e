//! The objects that every cluster has. The clock is paused, so waiting takes no time.

use std::sync::Arc;
use std::time::Duration;

use keelson_storage::{MemoryStorage, Storage};
use serde_json::json;
use tokio::time::sleep;

use crate::support::{TestServer, text};

const SERVICE: &str = "/api/v1/namespaces/default/services/kubernetes";
const RANGES: &str = "/apis/networking.k8s.io/v1/servicecidrs/kubernetes";
const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints/kubernetes";
const SLICE: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";
const ROUND: Duration = Duration::from_secs(11);

#[tokio::test(start_paused = true)]
async fn they_are_there_at_the_start_and_come_back() {
    let server = TestServer::start().await;
    for namespace in ["default", "kube-node-lease", "kube-public", "kube-system"] {
        server.get(&format!("/api/v1/namespaces/{namespace}")).await.ok();
    }
    let tracking = "/api/v1/namespaces/kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking";
    for path in [SERVICE, RANGES, tracking] {
        server.delete(path).await.ok();
        sleep(ROUND).await;
        server.get(path).await.ok();
    }
    assert_eq!(server.get(SERVICE).await.ok()["spec"]["clusterIP"], "10.0.0.1");
}

#[tokio::test]
async fn a_restart_can_add_a_family_and_a_node_port_but_not_move_the_range() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    for (ranges, node_port, stored, type_) in [
        ("127.96.0.0/24", 0, json!(["127.96.0.0/24"]), "ClusterIP"),
        ("127.97.0.0/24", 0, json!(["127.96.0.0/24"]), "ClusterIP"),
        ("127.96.0.0/24,fd00::/112", 30443, json!(["127.96.0.0/24", "fd00::/112"]), "NodePort"),
    ] {
        let flags =
            [format!("--service-cluster-ip-range={ranges}"), format!("--kubernetes-service-node-port={node_port}")];
        let server = TestServer::on(Arc::clone(&storage), &[&flags[0], &flags[1]]).await;
        assert_eq!(server.get(RANGES).await.ok()["spec"]["cidrs"], stored, "{ranges}");
        assert_eq!(server.get(SERVICE).await.ok()["spec"]["type"], type_, "{ranges}");
        server.service.stop();
    }
}

/// The addresses are only written down; nothing connects to them.
async fn advertising(storage: &Arc<dyn Storage>, host: u8, flags: &[&str]) -> TestServer {
    let address = format!("--advertise-address=192.0.2.{host}");
    let server = TestServer::on(Arc::clone(storage), &[&[address.as_str()], flags].concat()).await;
    sleep(ROUND).await;
    server
}

async fn listed(server: &TestServer) -> Vec<String> {
    let (endpoints, slice) = (server.get(ENDPOINTS).await.ok(), server.get(SLICE).await.ok());
    let addresses = endpoints["subsets"][0]["addresses"].as_array().unwrap().iter().map(|address| &address["ip"]);
    assert!(
        addresses.clone().eq(slice["endpoints"].as_array().unwrap().iter().map(|endpoint| &endpoint["addresses"][0]))
    );
    addresses.map(|address| text(address).to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_server_is_listed_while_it_keeps_its_lease() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    let (first, second) = (advertising(&storage, 1, &[]).await, advertising(&storage, 2, &[]).await);
    assert_eq!(listed(&first).await, ["192.0.2.1", "192.0.2.2"]);
    second.service.stop();
    sleep(3 * ROUND).await;
    assert_eq!(listed(&first).await, ["192.0.2.1"]);
}

#[tokio::test(start_paused = true)]
async fn counted_servers_displace_those_that_are_gone() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    let flags = ["--endpoint-reconciler-type=master-count", "--apiserver-count=2"];
    advertising(&storage, 1, &flags).await.service.stop();
    let (second, _third) = (advertising(&storage, 2, &flags).await, advertising(&storage, 3, &flags).await);
    sleep(2 * ROUND).await;
    assert_eq!(listed(&second).await, ["192.0.2.2", "192.0.2.3"]);
}

#[tokio::test(start_paused = true)]
async fn without_a_reconciler_there_are_no_endpoints() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    let server = advertising(&storage, 1, &["--endpoint-reconciler-type=none"]).await;
    assert_eq!(server.get(ENDPOINTS).await.code, 404);
}
