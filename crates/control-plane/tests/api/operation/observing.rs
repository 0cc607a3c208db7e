//! Metrics and health checks.

use serde_json::json;

use super::SECRETS;
use crate::support::{TestServer, text};

/// The sum of the series of this name that have all these labels.
async fn metric(server: &TestServer, name: &str, labels: &[&str]) -> f64 {
    let page = server.get("/metrics").await.ok();
    let series = text(&page).lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
    let series = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    series.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).sum()
}

#[tokio::test]
async fn requests_watches_and_objects_are_counted() {
    let (server, secrets) = (TestServer::start().await, r#"resource="secrets""#);
    let mut watch = server.watch(&format!("{SECRETS}?watch=true")).await;
    for name in ["a", "b", "b"] {
        server.post(SECRETS, &json!({"metadata": {"name": name}})).await;
    }
    for _ in 0..2 {
        watch.next().await.unwrap();
    }
    server.get(SECRETS).await.ok();
    for (name, label, expected) in [
        ("apiserver_request_total", r#"code="201""#, 2.0),
        ("apiserver_request_total", r#"code="409""#, 1.0),
        ("apiserver_request_duration_seconds_count", r#"verb="POST""#, 3.0),
        ("apiserver_response_sizes_count", r#"scope="namespace""#, 1.0),
        ("apiserver_longrunning_requests", r#"verb="WATCH""#, 1.0),
        ("apiserver_watch_events_total", r#"version="v1""#, 2.0),
        ("apiserver_storage_objects", secrets, 2.0),
    ] {
        assert_eq!(metric(&server, name, &[secrets, label]).await, expected, "{name} {label}");
    }
    assert!(metric(&server, "etcd_request_duration_seconds_count", &[secrets]).await >= 2.0);
    drop(watch);
    assert_eq!(metric(&server, "apiserver_longrunning_requests", &[secrets]).await, 0.0);
}

#[tokio::test]
async fn metrics_need_permission_and_hold_no_text_that_a_client_chose() {
    let server = TestServer::with_flags(&["--disabled-metrics=kubernetes_build_info"]).await;
    for path in ["/chosen", "/apis/chosen/v1/chosen", "/api/v1/namespaces/chosen/pods/chosen/chosen"] {
        assert_eq!(server.get(path).await.code, 404);
    }
    let page = server.get("/metrics").await.ok();
    assert!(!text(&page).contains("chosen") && !text(&page).contains("kubernetes_build_info"));
    assert_eq!(server.call("GET", "/metrics").token("alice").send().await.code, 403);
}

#[tokio::test]
async fn health_checks_can_be_listed_excluded_and_asked_singly() {
    let server = TestServer::start().await;
    for (path, code, shown) in [
        ("/readyz", 200, "ok"),
        ("/readyz?verbose", 200, "[+]etcd-readiness ok\n"),
        ("/livez?verbose&exclude=etcd", 200, "[+]etcd excluded: ok\n"),
        ("/healthz?verbose&exclude=none", 200, "no matches for \"none\"\nhealthz check passed\n"),
        ("/healthz/poststarthook/bootstrap-controller", 200, "ok"),
        ("/livez/shutdown", 404, "not found"),
        ("/metrics/slis", 200, r#"kubernetes_healthcheck{name="etcd",type="readyz"} 1"#),
    ] {
        let reply = server.get(path).await;
        assert!(reply.code == code && text(&reply.body).contains(shown), "{path}: {reply:?}");
    }
}

#[tokio::test]
async fn a_failed_store_shows_in_readiness() {
    let files = tempfile::tempdir().unwrap();
    let server = TestServer::of_plane(keelson_control_plane::ControlPlane::builder().data_dir(files.path())).await;
    server.service.environment().storage().close().await;
    let reply = server.get("/readyz").await;
    assert!(reply.code == 500 && text(&reply.body).contains("[-]etcd failed: reason withheld\n"), "{reply:?}");
}
