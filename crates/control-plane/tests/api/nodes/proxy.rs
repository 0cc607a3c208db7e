//! The proxy subresources. Which addresses they refuse is tested beside that rule, where nothing is dialled.

use std::io::Write;

use http_body_util::BodyExt;
use keelson_api::core::v1::Endpoints;
use keelson_apimachinery::codec::{json::from_value, protobuf};
use serde_json::json;

use super::{Backend, PODS, cluster};
use crate::support::TestServer;

const SERVICES: &str = "/api/v1/namespaces/default/services";
const OK: (u16, &[(&str, &str)], &[u8]) = (200, &[], b"ok");

/// The pod `app` declares the port of `app`.
async fn start() -> (TestServer, Backend, Backend) {
    let (kubelet, app) = (Backend::kubelet(None).await, Backend::plain().await);
    let server = cluster(&kubelet, &["--allow-loopback-proxy-targets"]).await;
    let container = json!({"name": "main", "image": "app:1", "ports": [{"containerPort": app.port}]});
    server.post(PODS, &json!({"metadata": {"name": "app"}, "spec": {"containers": [container]}})).await.ok();
    let status = json!({"status": {"podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}});
    server.merge(&format!("{PODS}/app/status"), &status).await.ok();
    (server, kubelet, app)
}

#[tokio::test]
async fn a_pod_gets_the_request_without_credentials() {
    let (server, _, mut app) = start().await;
    let call = server.call("PUT", &format!("{PODS}/app/proxy/a/../b%3F/?c=d%20e")).body("text/plain", "sent");
    let call = call.header("x-remote-user", "someone").header("x-own", "kept").header("host", "front.example");
    let (reply, seen) = app.answering((201, &[("access-control-allow-origin", "*")], b"made"), call.send()).await;
    assert!(!reply.headers.contains_key("access-control-allow-origin"));
    assert_eq!((reply.code, reply.body), (201, json!("made")));
    assert_eq!((seen.method().as_str(), seen.uri().to_string()), ("PUT", "/b%3F/?c=d%20e".into()));
    let names = ["authorization", "x-remote-user", "x-own", "host", "x-forwarded-uri"];
    let headers = names.map(|name| keelson_apiserver::handler::header(seen.headers(), name).to_owned());
    assert_eq!(headers, ["", "", "kept", "front.example", &format!("{PODS}/app/proxy/b%3F/")]);
    assert_eq!(seen.into_body().collect().await.unwrap().to_bytes(), "sent");

    let (unanswered, ()) = tokio::join!(server.call("POST", &format!("{PODS}/app/proxy")).send(), async {
        drop(app.next().await);
    });
    assert!(unanswered.code == 503 && unanswered.message().starts_with("error trying to reach service: "));
}

#[tokio::test]
async fn redirects_and_links_lead_back_through_the_proxy() {
    let (server, _, mut app) = start().await;
    let (proxy, root) = (format!("{PODS}/app/proxy"), format!("{PODS}/app/proxy/"));
    let bare = server.get(&format!("{proxy}?a=b")).await;
    assert_eq!((bare.code, bare.headers["location"].to_str().unwrap()), (301, &*format!("{root}?a=b")));
    let (moved, _) = app.answering((302, &[("location", "/login")], b""), server.get(&root)).await;
    assert_eq!((moved.code, moved.headers["location"].to_str().unwrap()), (302, &*format!("{proxy}/login")));

    let mut page = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    page.write_all(br#"<a href="/a">"#).unwrap();
    let headers = [("content-type", "text/html; charset=utf-8"), ("content-encoding", "gzip")];
    let (reply, _) = app.answering((200, &headers, &page.finish().unwrap()), server.get(&root)).await;
    assert_eq!(reply.ok(), format!(r#"<a href="{proxy}/a">"#));
    let long = r#"<a href="/a">"#.repeat(400_000);
    let (reply, _) = app.answering((200, &headers[..1], long.as_bytes()), server.get(&root)).await;
    assert!(reply.bytes == long);
}

#[tokio::test]
async fn a_node_is_reached_at_its_kubelet_or_at_the_port_that_is_named() {
    let (server, mut kubelet, mut app) = start().await;
    let (reply, seen) = kubelet.answering(OK, server.get("/api/v1/nodes/node-1/proxy/metrics")).await;
    assert_eq!((reply.ok(), seen.uri().path()), (json!("ok"), "/metrics"));
    let path = format!("/api/v1/nodes/node-1:{}/proxy/", app.port);
    app.answering(OK, server.get(&path)).await.0.ok();
    let path = format!("{PODS}/https:app:{}/proxy/", kubelet.port);
    kubelet.answering(OK, server.get(&path)).await.0.ok();
    assert_eq!(server.get("/api/v1/nodes/a:b:c:d/proxy/").await.message(), r#"invalid node request "a:b:c:d""#);
}

#[tokio::test]
async fn a_service_is_reached_at_an_endpoint_that_is_one_of_its_pods() {
    let (server, _, mut app) = start().await;
    for (name, pod) in [("shop", "app"), ("forged", "web")] {
        let service = json!({"metadata": {"name": name}, "spec": {"ports": [{"name": "http", "port": 80}]}});
        server.post(SERVICES, &service).await.ok();
        // The API takes no endpoint on loopback, so it goes straight into the store.
        let endpoints: Endpoints =
            from_value(&json!({"metadata": {"namespace": "default", "name": name}, "subsets": [{
                "addresses": [{"ip": "127.0.0.1", "targetRef": {"namespace": "default", "name": pod}}],
                "ports": [{"name": "http", "port": app.port}],
            }]}))
            .unwrap();
        let (key, mut stored) = (format!("/registry/services/endpoints/default/{name}"), Vec::new());
        protobuf::write_envelope_head("v1", "Endpoints", &mut stored);
        protobuf::wire::write_message(2, &mut stored, |out| protobuf::write(&endpoints, out));
        protobuf::write_envelope_tail(&mut stored);
        server.service.environment().storage().put(&key, None, stored.into(), None).await.unwrap();
    }
    for id in ["shop:80", "shop:http"] {
        app.answering(OK, server.get(&format!("{SERVICES}/{id}/proxy/"))).await.0.ok();
    }
    for (id, message) in [
        ("shop:81", r#"no service port 81 found for service "shop""#),
        ("shop", r#"no endpoints available for service "shop""#),
        ("forged:80", r#"no endpoints available for service "forged:80""#),
    ] {
        let reply = server.get(&format!("{SERVICES}/{id}/proxy/")).await;
        assert_eq!((reply.code, reply.message()), (503, message));
    }
}
