//! The server behind a control plane, both inside the test.

use std::net::SocketAddr;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use keelson_apimachinery::yaml;
use keelson_apiserver::handler::full;
use keelson_apiserver::options::{StartError, flags};
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};
use keelson_control_plane::ControlPlane;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Options;

const V1: &str = "/apis/pools.example.com/v1/portpools";
const V1BETA1: &str = "/apis/pools.example.com/v1beta1/portpools";
const PATIENCE: Duration = Duration::from_secs(60);
const READERS: &str = "
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: readers},
 rules: [{apiGroups: [pools.example.com], resources: [portpools], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: readers},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: readers}, subjects: [{kind: Group, name: readers}]}
";

/// One user's connection to one server.
struct Caller {
    https: HttpsClient,
    address: SocketAddr,
    headers: Vec<(&'static str, String)>,
}

impl Caller {
    /// With the credentials of a kubeconfig, if it has any. By default it trusts that kubeconfig's authority.
    fn new(kubeconfig: &str, address: SocketAddr, authority: Option<&[u8]>) -> Self {
        let config = yaml::from_slice(kubeconfig.as_bytes()).unwrap();
        let (cluster, user) = (&config["clusters"][0]["cluster"], &config["users"][0]["user"]);
        let data = |value: &Value| value.as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
        let tls = TlsSettings {
            authorities: authority.map(Vec::from).or(data(&cluster["certificate-authority-data"])).unwrap(),
            identity: data(&user["client-certificate-data"]).zip(data(&user["client-key-data"])),
            ..TlsSettings::default()
        };
        let headers = user["token"].as_str().map(|token| ("authorization", format!("Bearer {token}")));
        Self { https: HttpsClient::new(&tls).unwrap(), address, headers: Vec::from_iter(headers) }
    }

    fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.into()));
        self
    }

    async fn send(&self, method: &str, path: &str, body: String) -> (u16, Value) {
        let request = http::Request::builder().method(method).uri(format!("https://{}{path}", self.address));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let answer = self.https.fetch(request.body(full(body)).unwrap(), PATIENCE).await.unwrap();
        (answer.status().as_u16(), serde_json::from_slice(answer.body()).unwrap_or_default())
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        self.send("GET", path, String::new()).await
    }

    async fn create(&self, path: &str, name: &str, spec: Value) -> (u16, Value) {
        self.send("POST", path, json!({"metadata": {"name": name}, "spec": spec}).to_string()).await
    }
}

struct Cluster {
    plane: ControlPlane,
    extension: SocketAddr,
    certificate: Vec<u8>,
    _folder: TempDir,
}

impl Cluster {
    async fn start() -> Self {
        let manifests = include_str!("../manifests.yaml");
        let (registration, permissions) = manifests.split_once("# It may ask").unwrap();
        let builder = ControlPlane::builder().user("pools", &[]).user("alice", &["readers"]).user("bob", &[]);
        let plane = builder.manifest(format!("#{permissions}")).manifest(READERS).start().await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let extension = start_extension(&plane, "pools", &folder).await.unwrap();
        let certificate = std::fs::read(folder.path().join("apiserver.crt")).unwrap();

        let registration = registration
            .replace("port: 8443", &format!("port: {}", extension.port()))
            .replace("CA_BUNDLE", &BASE64_STANDARD.encode(&certificate));
        let cluster = Self { plane, extension, certificate, _folder: folder };
        let administrator = cluster.through_the_aggregator("admin");
        for object in yaml::documents(registration.as_bytes()).unwrap() {
            let path = match object.value["kind"].as_str() {
                Some("Service") => "/api/v1/namespaces/default/services",
                _ => "/apis/apiregistration.k8s.io/v1/apiservices",
            };
            assert_eq!(administrator.send("POST", path, object.value.to_string()).await.0, 201);
        }
        let available = async {
            while administrator.get(V1).await.0 != 200 || administrator.get(V1BETA1).await.0 != 200 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(PATIENCE, available).await.expect("the APIServices did not become available");
        cluster
    }

    fn kubeconfig(&self, user: &str) -> String {
        match user {
            "admin" => self.plane.kubeconfig(),
            _ => self.plane.kubeconfig_of(user).unwrap_or("{}".into()),
        }
    }

    fn through_the_aggregator(&self, user: &str) -> Caller {
        Caller::new(&self.kubeconfig(user), self.plane.address(), None)
    }

    fn directly(&self, user: &str) -> Caller {
        Caller::new(&self.kubeconfig(user), self.extension, Some(&self.certificate))
    }
}

async fn start_extension(plane: &ControlPlane, user: &str, folder: &TempDir) -> Result<SocketAddr, StartError> {
    let kubeconfig = folder.path().join("kubeconfig");
    std::fs::write(&kubeconfig, plane.kubeconfig_of(user).unwrap()).unwrap();
    let options: Options = flags::parse([
        "extension-apiserver",
        "--in-memory",
        "--bind-address=127.0.0.1",
        "--secure-port=0",
        &format!("--cert-dir={}", folder.path().display()),
        &format!("--authentication-kubeconfig={}", kubeconfig.display()),
        &format!("--authorization-kubeconfig={}", kubeconfig.display()),
    ])
    .unwrap();
    let (ready, address) = tokio::sync::oneshot::channel();
    let server = tokio::spawn(options.serve(|address| ready.send(address).unwrap(), std::future::pending()));
    match address.await {
        Ok(address) => Ok(address),
        Err(_) => Err(server.await.unwrap().unwrap_err()),
    }
}

#[tokio::test]
async fn a_pool_is_written_at_one_version_and_read_at_the_other() {
    let cluster = Cluster::start().await;
    let administrator = cluster.through_the_aggregator("admin");
    assert_eq!(administrator.create(V1BETA1, "games", json!({"start": 7000, "size": 10})).await.0, 201);
    let (_, pool) = cluster.through_the_aggregator("alice").get(&format!("{V1}/games")).await;
    assert_eq!(pool["spec"], json!({"first": 7000, "last": 7009, "protocol": "TCP"}));
    let (_, list) = administrator.get(V1BETA1).await;
    assert_eq!(list["items"][0]["spec"], json!({"start": 7000, "size": 10, "protocol": "TCP"}));

    let (code, status) = administrator.create(V1, "backwards", json!({"first": 2, "last": 1})).await;
    assert_eq!((code, &status["details"]["causes"][0]["field"]), (422, &json!("spec.last")));
    let (_, group) = administrator.get("/apis/pools.example.com").await;
    assert_eq!(group["preferredVersion"]["version"], "v1");
}

#[tokio::test]
async fn the_cluster_decides_also_for_those_who_call_the_server_directly() {
    let cluster = Cluster::start().await;
    let posing = |user| cluster.directly(user).with("x-remote-user", "admin").with("x-remote-group", "system:masters");
    for (who, caller, path, code) in [
        ("a client certificate", cluster.directly("admin"), V1, 200),
        ("a reader's token", cluster.directly("alice"), V1, 200),
        ("another user's token", cluster.directly("bob"), V1, 403),
        ("an unknown token", cluster.directly("nobody").with("authorization", "Bearer unknown"), V1, 401),
        ("nobody", cluster.directly("nobody"), V1, 403),
        ("nobody, at an open path", cluster.directly("nobody"), "/readyz", 200),
        ("a user who sends a proxy's headers", posing("bob"), V1, 403),
    ] {
        assert_eq!(caller.get(path).await.0, code, "{who}");
    }
    let (code, status) = cluster.directly("alice").create(V1, "a", json!({"first": 1, "last": 1})).await;
    assert!(code == 403 && status["message"].as_str().unwrap().contains(r#"User "alice" cannot create"#), "{status}");

    cluster.plane.clone().stop().await;
    assert_eq!(cluster.directly("pools").get(V1).await.0, 401, "without the cluster, no new token is believed");
}

#[tokio::test]
async fn a_server_that_may_not_read_the_clusters_trust_says_what_it_lacks() {
    let plane = ControlPlane::builder().user("stranger", &[]).start().await.unwrap();
    let error = start_extension(&plane, "stranger", &tempfile::tempdir().unwrap()).await.unwrap_err().to_string();
    assert!(error.contains("extension-apiserver-authentication-reader") && error.contains("403"), "{error}");
}
