//! Cluster IPs and node ports: never given twice, and never lost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use keelson_storage::{MemoryStorage, Storage};
use serde_json::{Value, json};

use crate::support::{Reply, TestServer, text};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const ADDRESSES: &str = "/apis/networking.k8s.io/v1/ipaddresses";
/// Thirty addresses, of which the `kubernetes` service has one, and twenty ports.
const SMALL: &[&str] = &["--service-cluster-ip-range=127.96.0.0/27", "--service-node-port-range=30000-30019"];
const DUAL: &[&str] = &["--service-cluster-ip-range=127.96.0.0/24,fd00::/112"];
const REPAIR_PAUSE: Duration = Duration::from_secs(60);

async fn create(server: &TestServer, name: &str, spec: Value) -> Reply {
    server.post(SERVICES, &json!({"metadata": {"name": name}, "spec": spec})).await
}

fn any_port() -> Value {
    json!({"type": "NodePort", "ports": [{"port": 80}]})
}

fn chosen() -> Value {
    json!({"type": "NodePort", "clusterIP": "127.96.0.9", "ports": [{"port": 80, "nodePort": 30009}]})
}

async fn reserved_addresses(server: &TestServer) -> BTreeSet<String> {
    let list = server.get(ADDRESSES).await.ok();
    list["items"].as_array().unwrap().iter().map(|address| text(&address["metadata"]["name"]).to_owned()).collect()
}

async fn two_servers() -> [TestServer; 2] {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    tokio::join!(TestServer::on(Arc::clone(&storage), SMALL), TestServer::on(storage, SMALL)).into()
}

/// Sends `count` creates at once from as many tasks, in turn to each server.
async fn race(servers: &Arc<[TestServer; 2]>, count: usize, spec: fn() -> Value) -> Vec<Reply> {
    let tasks = (0..count).map(|index| {
        let servers = Arc::clone(servers);
        tokio::spawn(async move { create(&servers[index % 2], &format!("s{index}"), spec()).await })
    });
    join_all(tasks).await.into_iter().map(Result::unwrap).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_servers_give_out_each_port_once_and_keep_no_address_for_the_losers() {
    let servers = Arc::new(two_servers().await);
    let (won, lost): (Vec<_>, Vec<_>) =
        race(&servers, 26, any_port).await.into_iter().partition(|reply| reply.code == 201);
    let ports: BTreeSet<_> =
        won.iter().map(|reply| reply.body["spec"]["ports"][0]["nodePort"].as_i64().unwrap()).collect();
    assert_eq!((won.len(), ports), (20, (30000..30020).collect()));
    assert!(
        lost.iter().all(|reply| reply.message().ends_with("failed to allocate a nodePort: range is full")),
        "{lost:?}"
    );
    let held = won.iter().map(|reply| text(&reply.body["spec"]["clusterIP"])).chain(["127.96.0.1"]);
    let held: BTreeSet<_> = held.map(String::from).collect();
    assert_eq!((held.len(), reserved_addresses(&servers[0]).await), (21, held));
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_servers_give_out_each_address_once() {
    let servers = Arc::new(two_servers().await);
    let replies = race(&servers, 40, || json!({"ports": [{"port": 80}]})).await;
    let mut given: Vec<_> = replies.iter().filter_map(|reply| reply.body["spec"]["clusterIP"].as_str()).collect();
    given.sort_by_key(|address| address.parse::<std::net::Ipv4Addr>().unwrap());
    assert_eq!(given, (2..=30).map(|host| format!("127.96.0.{host}")).collect::<Vec<_>>());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_of_many_gets_a_chosen_address_and_port() {
    let servers = Arc::new(two_servers().await);
    let mut codes: Vec<_> = race(&servers, 8, chosen).await.iter().map(|reply| reply.code).collect();
    codes.sort_unstable();
    assert_eq!(codes, [201, 422, 422, 422, 422, 422, 422, 422]);
}

#[tokio::test]
async fn the_low_bands_are_given_out_last() {
    let server = TestServer::with_flags(SMALL).await;
    for index in 0..4 {
        let spec = create(&server, &format!("s{index}"), any_port()).await.ok()["spec"].take();
        let host = text(&spec["clusterIP"]).parse::<std::net::Ipv4Addr>().unwrap().octets()[3];
        assert!(host > 16 && spec["ports"][0]["nodePort"].as_i64() >= Some(30016), "{spec}");
    }
}

#[tokio::test]
async fn a_write_that_stores_nothing_reserves_nothing() {
    let server = TestServer::with_flags(SMALL).await;
    create(&server, "taken", json!({"clusterIP": "None"})).await.ok();
    for (query, metadata, code) in [
        ("?dryRun=All", json!({"name": "a"}), 201),
        ("", json!({"name": "taken"}), 409),
        ("", json!({"name": "a/b"}), 422),
        ("", json!({}), 422),
        ("", json!({"name": "a", "labels": {"-": ""}}), 422),
    ] {
        let reply = server.post(&format!("{SERVICES}{query}"), &json!({"metadata": metadata, "spec": chosen()})).await;
        assert_eq!(reply.code, code, "{metadata} {}", reply.body);
    }
    create(&server, "a", chosen()).await.ok();
}

#[tokio::test]
async fn every_way_of_letting_go_releases() {
    let server = TestServer::with_flags(SMALL).await;
    let create_held = async |name| {
        let service = json!({"metadata": {"name": name, "finalizers": ["a.test/hold"]}, "spec": chosen()});
        server.post(SERVICES, &service).await
    };
    let release = json!({"metadata": {"finalizers": null}});
    for (name, subresource) in [("a", ""), ("b", "/status")] {
        create_held(name).await.ok();
        server.delete(&format!("{SERVICES}/{name}")).await.ok();
        assert_eq!(create_held("early").await.causes(), [("spec.clusterIPs", "Invalid")]);
        server.merge(&format!("{SERVICES}/{name}{subresource}"), &release).await.ok();
    }
    create(&server, "c", chosen()).await.ok();
    server
        .merge(&format!("{SERVICES}/c"), &json!({"spec": {"type": "ExternalName", "externalName": "a.test"}}))
        .await
        .ok();
    create(&server, "d", chosen()).await.ok();
    server.delete(&format!("{SERVICES}/d")).await.ok();
    create(&server, "e", chosen()).await.ok();
}

#[tokio::test]
async fn a_port_that_an_external_name_merely_mentions_stays_with_its_holder() {
    let server = TestServer::with_flags(SMALL).await;
    create(&server, "holder", chosen()).await.ok();
    let ports = &chosen()["ports"];
    create(&server, "name", json!({"type": "ExternalName", "externalName": "a.test", "ports": ports})).await.ok();
    let taken = [("spec.ports[0].nodePort", "Invalid")];
    assert_eq!(server.merge(&format!("{SERVICES}/name"), &json!({"spec": {"type": "NodePort"}})).await.causes(), taken);
    server.delete(&format!("{SERVICES}/name")).await.ok();
    assert_eq!(create(&server, "other", json!({"type": "NodePort", "ports": ports})).await.causes(), taken);
}

#[tokio::test]
async fn a_second_stack_comes_and_goes_with_the_policy() {
    let server = TestServer::with_flags(DUAL).await;
    create(&server, "a", json!({"clusterIP": "fd00::9", "ports": [{"port": 80}]})).await.ok();
    for (spec, families) in [
        (json!({"ipFamilyPolicy": "PreferDualStack"}), Some(json!(["IPv6", "IPv4"]))),
        (json!({"clusterIPs": ["fd00::9"]}), None),
        (json!({"ipFamilyPolicy": "SingleStack"}), Some(json!(["IPv6"]))),
        (json!({"clusterIPs": ["fd00::9", "127.96.0.9"]}), None),
        (
            json!({"ipFamilyPolicy": "RequireDualStack", "clusterIPs": ["fd00::9", "127.96.0.9"]}),
            Some(json!(["IPv6", "IPv4"])),
        ),
    ] {
        let reply = server.merge(&format!("{SERVICES}/a"), &json!({"spec": spec})).await;
        let Some(families) = families else {
            assert_eq!(reply.causes(), [("spec.ipFamilyPolicy", "Invalid")], "{spec}");
            continue;
        };
        let stored = reply.ok()["spec"].take();
        let held = stored["clusterIPs"].as_array().unwrap().iter().map(text).chain(["127.96.0.1"]).map(String::from);
        assert_eq!((&stored["ipFamilies"], reserved_addresses(&server).await), (&families, held.collect()), "{spec}");
    }
}

#[tokio::test]
async fn another_service_cidr_adds_addresses_until_it_is_not_ready() {
    let server = TestServer::with_flags(SMALL).await;
    let ranges = "/apis/networking.k8s.io/v1/servicecidrs";
    let at = |address: &str| json!({"clusterIP": address, "ports": [{"port": 80}]});
    assert_eq!(create(&server, "a", at("127.97.0.1")).await.code, 422);
    server.post(ranges, &json!({"metadata": {"name": "more"}, "spec": {"cidrs": ["127.97.0.0/29"]}})).await.ok();
    create(&server, "a", at("127.97.0.1")).await.ok();
    let closed = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    server.merge(&format!("{ranges}/more/status"), &closed).await.ok();
    assert_eq!(create(&server, "b", at("127.97.0.2")).await.code, 422);
}

/// Removes a key behind the server's back, which leaves the store as a crash or a partial restore would.
async fn lose(storage: &dyn Storage, key: &str) {
    storage.delete(key, storage.get(key).await.unwrap().unwrap().revision).await.unwrap();
}

/// The clock is paused, so this takes no time.
async fn pass(time: Duration) {
    tokio::time::sleep(time).await;
}

#[tokio::test(start_paused = true)]
async fn a_reservation_without_its_service_is_freed_once_no_request_can_be_under_way() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    let crashed = TestServer::on(Arc::clone(&storage), SMALL).await;
    create(&crashed, "lost", chosen()).await.ok();
    crashed.service.stop();
    lose(&*storage, "/registry/services/specs/default/lost").await;

    let server = TestServer::on(storage, SMALL).await;
    let foreign =
        json!({"metadata": {"name": "127.96.0.8"}, "spec": {"parentRef": {"resource": "services", "name": "x"}}});
    server.post(ADDRESSES, &foreign).await.ok();
    pass(REPAIR_PAUSE * 3 / 2).await;
    assert_eq!(create(&server, "a", chosen()).await.code, 422);
    assert_eq!(create(&server, "a", json!({"type": "NodePort", "ports": chosen()["ports"]})).await.code, 422);
    pass(REPAIR_PAUSE).await;
    create(&server, "a", chosen()).await.ok();
    pass(REPAIR_PAUSE * 4).await;
    assert_eq!(reserved_addresses(&server).await, ["127.96.0.1", "127.96.0.8", "127.96.0.9"].map(String::from).into());
}

#[tokio::test(start_paused = true)]
async fn lost_reservations_are_made_anew_from_the_services() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    let server = TestServer::on(Arc::clone(&storage), SMALL).await;
    create(&server, "a", chosen()).await.ok();
    lose(&*storage, "/registry/ranges/servicenodeports").await;
    server.delete(&format!("{ADDRESSES}/127.96.0.9")).await.ok();
    assert_eq!(create(&server, "b", json!({"type": "NodePort", "ports": chosen()["ports"]})).await.code, 422);
    pass(REPAIR_PAUSE * 3 / 2).await;
    assert_eq!(server.get(&format!("{ADDRESSES}/127.96.0.9")).await.ok()["spec"]["parentRef"]["name"], "a");
}

#[tokio::test]
async fn the_kubernetes_service_takes_over_its_address_from_an_interrupted_start() {
    let storage: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    TestServer::on(Arc::clone(&storage), SMALL).await.service.stop();
    lose(&*storage, "/registry/services/specs/default/kubernetes").await;
    let server = TestServer::on(storage, SMALL).await;
    assert_eq!(server.get(&format!("{SERVICES}/kubernetes")).await.ok()["spec"]["clusterIP"], "127.96.0.1");
}
