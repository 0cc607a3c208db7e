//! Priority and fairness, the plain bounds without it, and deadlines.
//!
//! A request holds its seat while its body is on the way, so a test decides when each one ends.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use keelson_apiserver::handler::{Response, streamed};
use keelson_control_plane::{ServerOptions, flags};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::support::{Call, TestServer, text};

const GROUP: &str = "/apis/flowcontrol.apiserver.k8s.io/v1";
/// Anyone may post to it.
const REVIEWS: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const SCHEMA_UID: &str = "x-kubernetes-pf-flowschema-uid";
const LEVEL_UID: &str = "x-kubernetes-pf-prioritylevel-uid";

/// A server with a seat for each five shares: `global-default` has 4, and the other levels lend 26.
async fn small_server() -> TestServer {
    let flags = ["--max-requests-inflight=40", "--max-mutating-requests-inflight=9", "--request-timeout=10m"];
    let server = TestServer::with_flags(&flags).await;
    until_metric(&server, r#"nominal_limit_seats{priority_level="global-default"} 4"#).await;
    server
}

pub(crate) async fn until_metric(server: &TestServer, line: &str) {
    let line = format!("apiserver_flowcontrol_{line}");
    server.eventually("/metrics", |reply| text(&reply.body).lines().any(|found| found == line)).await;
}

/// Waits until a gauge of the FlowSchema `global-default` has this value.
pub(crate) async fn until_default(server: &TestServer, gauge: &str, value: usize) {
    let labels = r#"flow_schema="global-default",priority_level="global-default""#;
    until_metric(server, &format!("current_{gauge}{{{labels}}} {value}")).await;
}

fn review(server: &TestServer) -> Call<'_> {
    server.call("POST", REVIEWS).json(&json!({}))
}

/// Requests that stay on their seats until they are told to end.
struct Crowd {
    /// In the order of seating: the user, and what ends the request when it is dropped.
    seated: mpsc::UnboundedReceiver<(&'static str, oneshot::Sender<()>)>,
    announce: mpsc::UnboundedSender<(&'static str, oneshot::Sender<()>)>,
    answers: JoinSet<Response>,
}

impl Crowd {
    fn new() -> Self {
        let (announce, seated) = mpsc::unbounded_channel();
        Self { seated, announce, answers: JoinSet::new() }
    }

    fn send(&mut self, server: &TestServer, user: &'static str, count: usize) {
        for _ in 0..count {
            let announce = self.announce.clone();
            let body = streamed(futures::stream::once(async move {
                let (end, ended) = oneshot::channel();
                announce.send((user, end)).unwrap();
                ended.await.ok();
                Ok(Bytes::from("{}"))
            }));
            self.answers.spawn(server.service.handle(review(server).token(user).request.map(|_| body)));
        }
    }

    async fn next_answer(&mut self) -> Response {
        self.answers.join_next().await.unwrap().unwrap()
    }
}

/// Makes `alice` take all the seats that her level can get, fill her six queues of 50, and send 10 requests more.
async fn flood(server: &TestServer) -> Crowd {
    let mut crowd = Crowd::new();
    crowd.send(server, "alice", 30 + 300 + 10);
    for _ in 0..10 {
        let refused = crowd.next_answer().await;
        assert_eq!((refused.status().as_u16(), &refused.headers()["retry-after"]), (429, &1.into()));
        assert!(refused.headers().contains_key(LEVEL_UID));
    }
    until_default(server, "executing_seats", 30).await;
    until_default(server, "inqueue_requests", 300).await;
    crowd
}

#[tokio::test]
async fn a_flooding_user_cannot_starve_another_of_the_same_level() {
    let server = small_server().await;
    let mut crowd = flood(&server).await;
    let mut serving = Vec::from_iter(std::iter::from_fn(|| crowd.seated.try_recv().ok()));
    crowd.send(&server, "bob", 1);
    until_default(&server, "inqueue_requests", 301).await;
    // Of the 300 requests that came before his, at most one from each queue is served first.
    let mut order = Vec::new();
    for _ in 0..7 {
        serving.pop();
        order.push(crowd.seated.recv().await.unwrap());
    }
    assert!(order.iter().any(|(user, _)| *user == "bob"));

    drop(crowd);
    until_default(&server, "inqueue_requests", 0).await;
    until_default(&server, "executing_seats", 0).await;
}

#[tokio::test]
async fn a_flood_delays_neither_leader_election_nor_probes_nor_the_levels_that_it_borrows_from() {
    let server = small_server().await;
    let _crowd = flood(&server).await;
    let leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
    let as_scheduler =
        |method, path: &str| server.call(method, path).header("impersonate-user", "system:kube-scheduler");
    let lease = as_scheduler("POST", leases).json(&json!({"metadata": {"name": "kube-scheduler"}})).send().await.ok();
    let renewed = as_scheduler("PUT", &format!("{leases}/kube-scheduler")).json(&lease).send().await;
    let level = server.get(&format!("{GROUP}/prioritylevelconfigurations/leader-election")).await.ok();
    assert_eq!((renewed.code, renewed.headers[LEVEL_UID].to_str().unwrap()), (200, text(&level["metadata"]["uid"])));
    review(&server).header("impersonate-user", "system:serviceaccount:default:app").send().await.ok();
    server.call("GET", "/healthz").token("alice").send().await.ok();
    until_default(&server, "inqueue_requests", 300).await;
}

#[tokio::test]
async fn a_request_waits_for_a_quarter_of_its_time() {
    let server = small_server().await;
    let _crowd = flood(&server).await;
    tokio::time::pause();
    let began = tokio::time::Instant::now();
    let refused = server.call("GET", "/version?timeout=40s").token("bob").send().await;
    assert_eq!((refused.code, began.elapsed().as_secs()), (429, 10));
    let labels = r#"flow_schema="global-default",priority_level="global-default",reason="time-out""#;
    until_metric(&server, &format!("rejected_requests_total{{{labels}}} 1")).await;
}

#[tokio::test]
async fn a_new_schema_and_level_take_effect_and_are_named_in_every_answer() {
    let server = small_server().await;
    let limited =
        json!({"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let level = json!({"metadata": {"name": "narrow"}, "spec": {"type": "Limited", "limited": limited}});
    let schema = json!({"metadata": {"name": "bob"}, "spec": {"priorityLevelConfiguration": {"name": "narrow"}, "rules": [{
        "subjects": [{"kind": "User", "user": {"name": "bob"}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": true}],
    }]}});
    let schema = server.post(&format!("{GROUP}/flowschemas"), &schema).await.ok();
    let level = server.post(&format!("{GROUP}/prioritylevelconfigurations"), &level).await.ok();
    until_metric(&server, r#"current_executing_seats{flow_schema="bob",priority_level="narrow"} 0"#).await;
    let forbidden = server.call("GET", "/api/v1/nodes").token("bob").send().await;
    let uids = [SCHEMA_UID, LEVEL_UID].map(|name| Value::from(forbidden.headers[name].to_str().unwrap()));
    assert_eq!((forbidden.code, uids), (403, [schema, level].map(|object| object["metadata"]["uid"].clone())));

    let mut crowd = Crowd::new();
    crowd.send(&server, "bob", 1);
    let _serving = crowd.seated.recv().await;
    assert_eq!(review(&server).token("bob").send().await.code, 429);
    review(&server).token("alice").send().await.ok();
}

/// A server on which `alice` may read 450 kB of ConfigMaps.
async fn server_with_long_list() -> TestServer {
    let server = TestServer::start().await;
    for name in ["a", "b", "c", "d", "e"] {
        let large = json!({"metadata": {"name": name}, "data": {"text": "x".repeat(90_000)}});
        server.post(CONFIG_MAPS, &large).await.ok();
    }
    let binding = json!({
        "metadata": {"name": "alice"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": "alice"}],
    });
    server.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding).await.ok();
    until_default(&server, "executing_seats", 0).await;
    server
}

#[tokio::test]
async fn a_list_takes_seats_by_its_size_until_it_is_sent() {
    let server = server_with_long_list().await;
    tokio::time::pause();
    let began = tokio::time::Instant::now();
    let watch = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    for (query, seats) in [("", 5), ("limit=2", 2), ("watch=true", 1), (watch, 5)] {
        let mut answer = server.call("GET", &format!("{CONFIG_MAPS}?{query}")).token("alice").open().await;
        until_default(&server, "executing_seats", seats).await;
        let read_on = async {
            while answer.frame().await.is_some() {}
            drop(answer);
            std::future::pending().await
        };
        tokio::select! {
            () = read_on => {}
            () = until_default(&server, "executing_seats", 0) => {}
        }
    }
    assert_eq!(began.elapsed().as_secs(), 0);
}

#[tokio::test]
async fn a_client_that_stops_reading_loses_its_seats_and_then_its_answer() {
    let server = server_with_long_list().await;
    tokio::time::pause();
    let mut answer = server.call("GET", CONFIG_MAPS).token("alice").open().await;
    tokio::time::sleep(Duration::from_secs(6)).await;
    until_default(&server, "executing_seats", 0).await;
    answer.frame().await.unwrap().unwrap();
    tokio::time::sleep(Duration::from_secs(55)).await;
    assert!(answer.frame().await.unwrap().is_err());
}

#[tokio::test]
async fn a_request_that_outlasts_its_deadline_is_ended_and_frees_its_seat() {
    let (server, mut crowd) = (TestServer::with_flags(&["--request-timeout=30s"]).await, Crowd::new());
    assert_eq!(server.get("/api/v1/nodes?timeout=soon").await.code, 400);
    tokio::time::pause();
    let began = tokio::time::Instant::now();
    crowd.send(&server, "alice", 1);
    assert_eq!((crowd.next_answer().await.status().as_u16(), began.elapsed().as_secs()), (504, 30));
    until_default(&server, "executing_seats", 0).await;
}

#[tokio::test]
async fn without_priority_and_fairness_reads_and_writes_each_have_a_bound() {
    let flags = ["--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=2"];
    let (server, mut crowd) = (TestServer::with_flags(&flags).await, Crowd::new());
    crowd.send(&server, "alice", 2);
    let serving = (crowd.seated.recv().await, crowd.seated.recv().await);
    let refused = review(&server).token("bob").send().await;
    assert_eq!((refused.code, &refused.headers["retry-after"]), (429, &1.into()));
    assert!(!refused.headers.contains_key(LEVEL_UID));
    server.call("GET", "/version").token("bob").send().await.ok();
    review(&server).send().await.ok();
    drop(serving);
    assert_eq!(crowd.next_answer().await.status(), 201);
    review(&server).token("bob").send().await.ok();
}

#[tokio::test]
async fn priority_and_fairness_needs_seats_to_share_out() {
    let arguments =
        ["kube-apiserver", "--in-memory", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0"];
    let refusal = flags::parse::<ServerOptions>(arguments).unwrap().build().await.err().unwrap().to_string();
    assert!(refusal.contains("--max-requests-inflight"), "{refusal}");
}
