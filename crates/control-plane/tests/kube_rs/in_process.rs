//! A control plane inside a test. Each of these runs on one thread, unless it says otherwise.

use std::net::TcpListener;
use std::sync::Arc;

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use keelson_applyconfigurations::Configuration;
use keelson_applyconfigurations::core::v1 as core;
use keelson_applyconfigurations::meta::v1::OwnerReference;
use keelson_control_plane::{ControlPlane, Controller};
use kube::api::{WatchEvent, WatchParams};
use kube::config::Kubeconfig;
use kube::{Api, Client, Config, Resource, ResourceExt};

use crate::generated::example_org::v1::Region;
use crate::{DEFINITIONS, apply, client_of, eventually};

async fn connect(kubeconfig: &str) -> Client {
    let kubeconfig = Kubeconfig::from_yaml(kubeconfig).unwrap();
    Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap().try_into().unwrap()
}

/// Without the bookmark that would end the initial events.
fn changes() -> WatchParams {
    WatchParams::default().disable_bookmarks()
}

async fn names(maps: &Api<ConfigMap>) -> kube::Result<Vec<String>> {
    let all = maps.list(&Default::default()).await?;
    Ok(all.iter().map(ResourceExt::name_any).filter(|name| name != "kube-root-ca.crt").collect())
}

#[tokio::test]
async fn the_kubeconfig_and_the_service_reach_the_same_server() {
    let plane = ControlPlane::start().await.unwrap();
    assert!(plane.address().ip().is_loopback());
    let remote = connect(&plane.kubeconfig()).await;
    assert_eq!(remote.apiserver_version().await.unwrap().minor, "34");

    let direct = Api::<ConfigMap>::default_namespaced(client_of(plane));
    let mut events = direct.watch(&changes().labels("seen"), "0").await.unwrap().boxed();
    let map = core::ConfigMap::new("a").with_labels([("seen", "yes")]);
    let created = apply(&Api::<ConfigMap>::default_namespaced(remote), "test", &map).await;
    assert!(matches!(events.try_next().await, Ok(Some(WatchEvent::Added(map))) if map == created));
}

#[tokio::test]
async fn dependents_are_collected_and_a_namespace_finishes_deleting() {
    let client = client_of(ControlPlane::start().await.unwrap());
    let (namespaces, maps) = (Api::<Namespace>::all(client.clone()), Api::<ConfigMap>::namespaced(client, "team"));
    apply(&namespaces, "test", &core::Namespace::new("team")).await;
    let owner = apply(&maps, "test", &core::ConfigMap::new("owner")).await.owner_ref(&()).unwrap();
    let owner = OwnerReference::copy_of(&owner).unwrap();
    apply(&maps, "test", &core::ConfigMap::new("dependent").with_owner_references([owner])).await;
    apply(&maps, "test", &core::ConfigMap::new("other")).await;

    maps.delete("owner", &Default::default()).await.unwrap();
    eventually("collection", async || names(&maps).await.unwrap() == ["other"]).await;
    namespaces.delete("team", &Default::default()).await.unwrap();
    eventually("deletion", async || namespaces.get_opt("team").await.unwrap().is_none()).await;
    assert!(names(&maps).await.unwrap().is_empty());
}

#[tokio::test]
async fn only_the_chosen_controllers_run() {
    let client = client_of(ControlPlane::builder().controllers([Controller::RootCa]).start().await.unwrap());
    let (namespaces, maps) = (Api::<Namespace>::all(client.clone()), Api::<ConfigMap>::namespaced(client, "second"));
    apply(&namespaces, "test", &core::Namespace::new("first")).await;
    namespaces.delete("first", &Default::default()).await.unwrap();
    apply(&namespaces, "test", &core::Namespace::new("second")).await;
    eventually("the authority", async || maps.get_opt("kube-root-ca.crt").await.unwrap().is_some()).await;
    assert_eq!(namespaces.get("first").await.unwrap().status.unwrap().phase.unwrap(), "Terminating");
}

#[tokio::test]
async fn manifests_are_ready_on_return_in_whatever_order_they_come() {
    let objects = "\u{feff}{apiVersion: example.org/v1, kind: Region, metadata: {name: north}, size: 3}\r\n---\r\n\
                   {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: team}, spec: {containers: [{name: a, image: a}]}}\r\n---\r\n\
                   {apiVersion: v1, kind: Namespace, metadata: {name: team}}\r\n---\r\n";
    let client = client_of(ControlPlane::builder().manifest(objects).manifest_path(DEFINITIONS).start().await.unwrap());
    assert_eq!(Api::<Region>::all(client.clone()).get("north").await.unwrap().size, Some(3));
    let discovered = client.list_api_group_resources("net.example.com/v1").await.unwrap();
    assert_eq!(discovered.resources[0].name, "routers");
}

#[tokio::test]
async fn a_bad_setting_is_named() {
    let builder = ControlPlane::builder;
    for (builder, says) in [
        (
            builder().manifest("\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}}"),
            "manifest 1, line 2: ",
        ),
        (builder().manifest("{apiVersion: example.org/v1, kind: Region, metadata: {name: a}}"), "Region"),
        (builder().manifest_path("missing.yaml"), "missing.yaml"),
        (builder().flag("--colour=red"), "--colour"),
    ] {
        let error = builder.start().await.unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[tokio::test]
async fn a_user_may_do_what_rbac_grants() {
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: readers},
                    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view},
                    subjects: [{kind: Group, name: readers}]}";
    let builder = ControlPlane::builder().user("alice", &["readers", "staff"]).user("bob", &[]).manifest(binding);
    let plane = builder.start().await.unwrap();
    let list_as =
        async |user| names(&Api::default_namespaced(connect(&plane.kubeconfig_of(user).unwrap()).await)).await;
    assert!(list_as("alice").await.unwrap().is_empty());
    assert!(matches!(list_as("bob").await, Err(kube::Error::Api(status)) if status.code == 403));
    assert_eq!(plane.kubeconfig_of("carol"), None);
}

#[tokio::test]
async fn a_data_folder_keeps_objects_and_credentials() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path()).manifest_path(DEFINITIONS);
    let first = builder.clone().start().await.unwrap();
    let (kubeconfig, address) = (first.kubeconfig(), first.address());
    apply(&Api::<ConfigMap>::default_namespaced(client_of(first.clone())), "test", &core::ConfigMap::new("a")).await;
    assert!(builder.clone().start().await.unwrap_err().to_string().contains("locked"));
    first.stop().await;

    let second = builder.start().await.unwrap();
    let client = connect(&kubeconfig.replace(&address.to_string(), &second.address().to_string())).await;
    assert_eq!(names(&Api::default_namespaced(client)).await.unwrap(), ["a"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn dozens_run_at_once_and_share_nothing() {
    let started = (0..36).map(|_| tokio::spawn(ControlPlane::start()));
    let planes = join_all(started).await.into_iter().map(|plane| plane.unwrap().unwrap());
    let servers: Vec<Api<ConfigMap>> = planes.map(|plane| Api::default_namespaced(client_of(plane))).collect();
    for (index, maps) in servers.iter().enumerate() {
        apply(maps, "test", &core::ConfigMap::new(index.to_string())).await;
    }
    for (index, maps) in servers.iter().enumerate() {
        assert_eq!(names(maps).await.unwrap(), [index.to_string()]);
    }
}

#[tokio::test]
async fn dropping_it_frees_the_port_the_tasks_and_the_objects() {
    // No other test's server can take a port at this address.
    let builder = ControlPlane::builder().flag("--bind-address=127.0.0.77").manifest_path(DEFINITIONS);
    let plane = builder.start().await.unwrap();
    let (address, environment) = (plane.address(), plane.service().environment());
    let (store, environment) = (Arc::downgrade(environment.storage()), Arc::downgrade(environment));
    let regions = Api::<Region>::all(connect(&plane.kubeconfig()).await);
    let events = regions.watch(&changes(), "0").await.unwrap();

    drop(plane);
    assert_eq!(events.count().await, 0, "the watch ends");
    drop(regions);
    let runtime = tokio::runtime::Handle::current();
    eventually("the end of all tasks", async || runtime.metrics().num_alive_tasks() == 0).await;
    assert_eq!((store.strong_count(), environment.strong_count()), (0, 0));
    TcpListener::bind(address).unwrap();
}
