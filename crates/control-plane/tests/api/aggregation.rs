//! APIServices, with a generic server on loopback as the extension server.

use std::sync::Arc;

use async_trait::async_trait;
use http::request::Parts;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::{ObjectMeta, TypeMeta};
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Defaults;
use keelson_apiserver::authentication::{Authenticator, User};
use keelson_apiserver::authorization::{Attributes, Authorizer, Decision};
use keelson_apiserver::handler::{BoxError, Request, Response, attached, full, respond, streamed};
use keelson_apiserver::registry::{Connect, Resource, Strategy, Stream};
use keelson_apiserver::serving::Peer;
use keelson_apiserver::{ApiService, Context, Environment, Policies, Server};
use keelson_storage::MemoryStorage;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::discovery::{AGGREGATED, texts};
use crate::loopback::{certificate, listen};
use crate::overload::{until_default, until_metric};
use crate::support::{Files, Reply, TestServer, text};

const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const API_SERVICE: &str = "/apis/apiregistration.k8s.io/v1/apiservices/v1.shop.test";
const SERVICES: &str = "/api/v1/namespaces/default/services";
const ORDERS: &str = "/apis/shop.test/v1/orders";

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, package = "test.shop.v1", api_version = "shop.test/v1", kind = "Order")]
struct Order {
    #[reflect(inline)]
    types: TypeMeta,
    #[reflect(name = "metadata", tag = 1)]
    metadata: ObjectMeta,
}

impl Defaults for Order {}

/// Lets everyone do anything, and has a subresource that shows how it was called.
struct Shop;

impl Strategy for Shop {
    type Object = Order;

    fn validate(&self, _: &Order, _: Option<&Order>, _: &Context, _: &mut FieldErrors) {}
}

#[async_trait]
impl Authenticator for Shop {
    async fn authenticate(&self, _: &mut Parts) -> Result<Option<Arc<User>>, BoxError> {
        Ok(Some(Arc::default()))
    }
}

#[async_trait]
impl Authorizer for Shop {
    async fn authorize(&self, _: &Attributes<'_>) -> Decision {
        Decision::allow()
    }
}

#[async_trait]
impl Connect for Shop {
    async fn connect(&self, mut request: Request, context: &Context) -> keelson_apiserver::Result<Response> {
        let response = http::Response::builder();
        if context.name() == "moved" {
            return Ok(response.status(302).header("location", ORDERS).body(full("")).unwrap());
        }
        if context.name() == "upgraded" {
            let upgrade = hyper::upgrade::on(&mut request);
            tokio::spawn(async {
                let (mut input, mut output) = tokio::io::split(hyper_util::rt::TokioIo::new(upgrade.await.unwrap()));
                tokio::io::copy(&mut input, &mut output).await
            });
            return Ok(response
                .status(101)
                .header("connection", "upgrade")
                .header("upgrade", "echo")
                .body(full(""))
                .unwrap());
        }
        let identifying = request
            .headers()
            .iter()
            .filter(|(name, _)| *name == "authorization" || name.as_str().starts_with("x-remote"));
        let mut headers: Vec<_> =
            identifying.map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())).collect();
        headers.sort();
        let certificates = attached::<Peer>(request.extensions())?.certificates.len();
        Ok(respond(
            200,
            "application/json",
            full(json!({"headers": headers, "certificates": certificates}).to_string()),
        ))
    }
}

async fn start_shop() -> ApiService {
    let shop = Server::new(&Environment::new(Arc::new(MemoryStorage::new())), None);
    shop.install(Resource::new("orders", Shop).cluster_scoped());
    let stream = Stream { kind: "Order", options: None, methods: &["GET"], has_subpath: false };
    shop.install(Resource::connect("shop.test/v1", "orders/proxy", stream, Shop).cluster_scoped());
    let service = ApiService::new(shop, Policies::new(Arc::new(Shop), Arc::new(Shop)));
    service.start().await.unwrap();
    service
}

fn api_service(port: u16, authority: &str) -> Value {
    json!({"metadata": {"name": "v1.shop.test"}, "spec": {
        "group": "shop.test", "version": "v1", "groupPriorityMinimum": 17900, "versionPriority": 1,
        "service": {"namespace": "default", "name": "shop", "port": port},
        "caBundle": keelson_apimachinery::codec::json::to_value(&authority.as_bytes().to_vec()),
    }})
}

fn loopback_service() -> Value {
    json!({"metadata": {"name": "shop"}, "spec": {"type": "ExternalName", "externalName": "127.0.0.1"}})
}

async fn until_reason(server: &TestServer, reason: &str) -> Reply {
    server.eventually(API_SERVICE, |reply| reply.body["status"]["conditions"][0]["reason"] == reason).await
}

/// A server in front of the shop, which is available.
async fn aggregated(flags: &[&str]) -> (TestServer, ApiService) {
    let (server, shop) = (TestServer::with_flags(flags).await, start_shop().await);
    let (port, authority) = listen(&shop, "shop.default.svc").await;
    server.post(SERVICES, &loopback_service()).await.ok();
    server.post(API_SERVICES, &api_service(port, &authority)).await.ok();
    server.eventually(ORDERS, |reply| reply.code == 200).await;
    (server, shop)
}

async fn discovered(server: &TestServer) -> Value {
    let mut all = server.call("GET", "/apis").header("accept", AGGREGATED).send().await.ok();
    assert_eq!(texts(&all["items"], "/metadata/name")[1], "shop.test");
    all["items"][1]["versions"][0].take()
}

#[tokio::test]
async fn an_invalid_api_service_names_the_field() {
    let server = TestServer::start().await;
    for (change, field, reason) in [
        (json!({"version": "v2"}), "metadata.name", "Invalid"),
        (json!({"groupPriorityMinimum": 20001}), "spec.groupPriorityMinimum", "Invalid"),
        (json!({"versionPriority": 0}), "spec.versionPriority", "Invalid"),
        (json!({"service": null}), "spec.caBundle", "Invalid"),
        (json!({"service": {"name": "shop"}}), "spec.service.namespace", "Required"),
        (json!({"insecureSkipTLSVerify": true}), "spec.insecureSkipTLSVerify", "Invalid"),
    ] {
        let mut object = api_service(443, "authority");
        object["spec"].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        assert_eq!(server.post(API_SERVICES, &object).await.causes(), [(field, reason)], "{change}");
    }
}

#[tokio::test]
async fn an_extension_server_learns_the_user_and_never_the_credentials() {
    let (folder, (chain, key)) = (tempfile::tempdir().unwrap(), certificate("front-proxy"));
    let flags = [("cert", chain), ("key", key)].map(|(name, content)| {
        std::fs::write(folder.path().join(name), content).unwrap();
        format!("--proxy-client-{name}-file={}", folder.path().join(name).display())
    });
    let (server, _shop) = aggregated(&[&flags[0], &flags[1]]).await;
    let path = format!("{ORDERS}/a/proxy");
    let seen =
        server.call("GET", &path).header("x-remote-user", "someone").header("x-remote-extra-a", "b").send().await;
    let headers = [
        "x-remote-group: system:authenticated",
        "x-remote-group: system:masters",
        "x-remote-uid: uid-admin",
        "x-remote-user: admin",
    ];
    assert_eq!(seen.ok(), json!({"certificates": 1, "headers": headers}));
    assert_eq!(server.call("GET", &path).token("alice").send().await.code, 403);
    assert_eq!(server.get(&format!("{ORDERS}/moved/proxy")).await.code, 502);
}

#[tokio::test]
async fn a_renewed_proxy_certificate_is_shown_from_the_next_check() {
    let (files, (old, old_key), (new, new_key)) = (Files::new(), certificate("old"), certificate("new"));
    let flags = [files.flag("proxy-client-cert-file", &old), files.flag("proxy-client-key-file", old_key)];
    let (server, _shop) = aggregated(&[&flags[0], &flags[1]]).await;
    files.write("proxy-client-cert-file", format!("{new}{old}"));
    files.write("proxy-client-key-file", new_key);
    server.merge(&format!("{SERVICES}/shop"), &json!({"metadata": {"labels": {"a": "b"}}})).await.ok();
    server.eventually(&format!("{ORDERS}/a/proxy"), |reply| reply.body["certificates"] == 2).await;
}

#[tokio::test]
async fn writes_watches_and_documents_come_from_the_extension_server() {
    let (server, _shop) = aggregated(&[]).await;
    let mut events = server.watch(&format!("{ORDERS}?watch=true")).await;
    let created = server.post(ORDERS, &json!({"metadata": {"name": "a"}})).await.ok();
    assert_eq!(events.next().await, Some(("ADDED".into(), created)));

    let version = discovered(&server).await;
    assert_eq!((text(&version["freshness"]), texts(&version["resources"], "/resource")), ("Current", vec!["orders"]));
    let index =
        server.eventually("/openapi/v3", |reply| reply.body["paths"]["apis/shop.test/v1"].is_object()).await.ok();
    let document = server.get(text(&index["paths"]["apis/shop.test/v1"]["serverRelativeURL"])).await.ok();
    assert!(document["components"]["schemas"]["test.shop.v1.Order"].is_object());
    let merged = server.eventually("/openapi/v2", |reply| reply.body["paths"][ORDERS].is_object()).await.ok();
    assert!(merged["definitions"]["test.shop.v1.Order"].is_object());

    server.delete(API_SERVICE).await.ok();
    server.eventually(ORDERS, |reply| reply.code == 404).await;
}

#[tokio::test]
async fn an_upgraded_connection_is_passed_through() {
    let (server, _shop) = aggregated(&[]).await;
    let (port, authority) = listen(&server.service, "127.0.0.1").await;
    let tls = keelson_apiserver::outgoing::TlsSettings { authorities: authority.into(), ..Default::default() };
    let request = http::Request::get(format!("https://127.0.0.1:{port}{ORDERS}/upgraded/proxy"))
        .header("authorization", "Bearer admin")
        .header("connection", "upgrade")
        .header("upgrade", "echo");
    let client = keelson_apiserver::outgoing::HttpsClient::new(&tls).unwrap();
    let response = client.send(request.body(full("")).unwrap()).await.unwrap();
    let mut connection = hyper_util::rt::TokioIo::new(hyper::upgrade::on(response).await.unwrap());
    connection.write_u32(42).await.unwrap();
    assert_eq!(connection.read_u32().await.unwrap(), 42);
}

#[tokio::test]
async fn a_redirect_is_passed_on_if_the_flag_allows_it() {
    let (server, _shop) = aggregated(&["--aggregator-reject-forwarding-redirect=false"]).await;
    assert_eq!(server.get(&format!("{ORDERS}/moved/proxy")).await.code, 302);
}

#[tokio::test]
async fn a_failed_request_has_the_server_checked_again() {
    let (server, shop) = aggregated(&[]).await;
    until_reason(&server, "Passed").await;
    shop.stop();
    let began = std::time::Instant::now();
    server.eventually(ORDERS, |reply| reply.code == 503).await;
    until_reason(&server, "FailedDiscoveryCheck").await;
    assert!(began.elapsed().as_secs() < 20, "it took the regular check");
    assert_eq!(discovered(&server).await["freshness"], "Stale");
}

#[tokio::test]
async fn requests_that_an_extension_server_keeps_waiting_hold_no_seats() {
    let (server, _shop) = aggregated(&["--max-requests-inflight=1", "--max-mutating-requests-inflight=0"]).await;
    let subjects = json!([{"kind": "User", "name": "alice"}]);
    let role = json!({"kind": "ClusterRole", "name": "cluster-admin"});
    let binding = json!({"metadata": {"name": "alice"}, "roleRef": role, "subjects": subjects});
    server.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding).await.ok();
    until_default(&server, "executing_seats", 0).await;
    let mut waiting = tokio::task::JoinSet::new();
    for _ in 0..20 {
        let endless = streamed(futures::stream::pending());
        waiting.spawn(server.service.handle(server.call("POST", ORDERS).token("alice").request.map(|_| endless)));
    }
    let labels = r#"flow_schema="global-default",priority_level="global-default""#;
    until_metric(&server, &format!("dispatched_requests_total{{{labels}}} 20")).await;
    until_default(&server, "executing_seats", 0).await;
    server.call("GET", "/version").token("bob").send().await.ok();
    assert!(waiting.try_join_next().is_none());
}

#[tokio::test]
async fn availability_follows_the_service_and_its_endpoints() {
    let server = TestServer::start().await;
    server.post(API_SERVICES, &api_service(443, "authority")).await.ok();
    until_reason(&server, "ServiceNotFound").await;
    server.post(SERVICES, &json!({"metadata": {"name": "shop"}, "spec": {"ports": [{"port": 80}]}})).await.ok();
    until_reason(&server, "ServicePortError").await;
    server.merge(&format!("{SERVICES}/shop"), &json!({"spec": {"ports": [{"port": 443}]}})).await.ok();
    until_reason(&server, "EndpointsNotFound").await;
    let slice =
        json!({"metadata": {"name": "a", "labels": {"kubernetes.io/service-name": "shop"}}, "addressType": "IPv4"});
    server.post("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", &slice).await.ok();
    until_reason(&server, "MissingEndpoints").await;
    assert_eq!(server.get(ORDERS).await.code, 503);
}

#[tokio::test]
async fn a_server_with_the_wrong_certificate_is_not_available() {
    let (server, shop) = (TestServer::start().await, start_shop().await);
    let (port, _) = listen(&shop, "shop.default.svc").await;
    server.post(SERVICES, &loopback_service()).await.ok();
    server.post(API_SERVICES, &api_service(port, &certificate("shop.default.svc").0)).await.ok();
    let failed = until_reason(&server, "FailedDiscoveryCheck").await.ok();
    assert!(text(&failed["status"]["conditions"][0]["message"]).contains("certificate"), "{failed}");
}

#[tokio::test]
async fn nothing_waits_for_a_server_that_never_answers() {
    let (server, silent) = (TestServer::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    server.post(SERVICES, &loopback_service()).await.ok();
    server.post(API_SERVICES, &api_service(silent.local_addr().unwrap().port(), &certificate("a").0)).await.ok();
    let _check_under_way = silent.accept().await.unwrap();
    assert_eq!(server.get(ORDERS).await.code, 503);
    assert_eq!(discovered(&server).await, json!({"version": "v1", "freshness": "Stale"}));
    assert!(server.get(API_SERVICE).await.ok()["status"]["conditions"].is_null());
}
