//! Kinds that do more than keep what they are given.

use std::time::Duration;

use serde_json::json;

use crate::support::TestServer;

#[tokio::test]
async fn a_namespace_stays_until_it_is_finalized() {
    let server = TestServer::start().await;
    let path = "/api/v1/namespaces/a";
    server.post("/api/v1/namespaces", &json!({"metadata": {"name": "a"}})).await.ok();
    assert_eq!(server.delete("/api/v1/namespaces").await.code, 405);
    let refusal = server.call("DELETE", path).json(&json!({"preconditions": {"uid": "other"}})).send().await;
    assert_eq!((refusal.code, &refusal.body["details"]["kind"]), (409, &json!("namespaces")));
    for _ in 0..2 {
        assert_eq!(server.delete(path).await.ok()["status"]["phase"], "Terminating");
    }
    let finalize = async |finalizers: &[&str]| {
        server
            .put(&format!("{path}/finalize"), &json!({"metadata": {"name": "a"}, "spec": {"finalizers": finalizers}}))
            .await
    };
    assert_eq!(finalize(&["mine"]).await.causes(), [("spec.finalizers[0]", "Invalid")]);
    finalize(&["a.test/mine"]).await.ok();
    assert_eq!(server.get(path).await.ok()["spec"]["finalizers"], json!(["a.test/mine"]));
    finalize(&[]).await.ok();
    assert_eq!(server.get(path).await.code, 404);
}

#[tokio::test(start_paused = true)]
async fn an_event_is_in_both_groups_until_it_expires() {
    let server = TestServer::with_flags(&["--event-ttl=1m30s"]).await;
    let event = json!({"metadata": {"name": "a"}, "involvedObject": {"kind": "Node", "name": "n"}, "message": "rang"});
    server.post("/api/v1/namespaces/default/events", &event).await.ok();
    let path = "/apis/events.k8s.io/v1/namespaces/default/events/a";
    tokio::time::sleep(Duration::from_secs(80)).await;
    let modern = server.get(path).await.ok();
    assert_eq!((&modern["note"], &modern["regarding"]), (&event["message"], &event["involvedObject"]));
    tokio::time::sleep(Duration::from_secs(20)).await;
    assert_eq!(server.get(path).await.code, 404);
}

#[tokio::test]
async fn a_write_to_an_event_forgets_the_owners_in_the_other_group() {
    let server = TestServer::start().await;
    let event = json!({"metadata": {"name": "a"}, "involvedObject": {"kind": "Node", "name": "n"}});
    server.post("/api/v1/namespaces/default/events", &event).await.ok();
    let labelled = json!({"metadata": {"labels": {"a": "b"}}});
    let changed = server.merge("/apis/events.k8s.io/v1/namespaces/default/events/a", &labelled).await.ok();
    let owners = changed["metadata"]["managedFields"].as_array().unwrap();
    assert_eq!(Vec::from_iter(owners.iter().map(|owner| &owner["apiVersion"])), ["events.k8s.io/v1"]);
}

#[tokio::test]
async fn a_tls_secret_is_warned_about_unless_its_key_fits() {
    let server = TestServer::start().await;
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap());
    let (certificate, key) = (own.cert.pem(), own.signing_key.serialize_pem());
    for (certificate, key, warning) in [
        (&certificate, &key, None),
        (&certificate, &other.signing_key.serialize_pem(), Some("tls: private key does not match public key")),
        (&certificate, &certificate, Some("tls: found a certificate rather than a key in the PEM for the private key")),
    ] {
        let data = json!({"tls.crt": certificate, "tls.key": key});
        let secret = json!({"metadata": {"name": "a"}, "type": "kubernetes.io/tls", "stringData": data});
        let reply = server.post("/api/v1/namespaces/default/secrets?dryRun=All", &secret).await;
        assert_eq!((reply.code, reply.warnings()), (201, Vec::from_iter(warning.map(String::from))));
    }
}

#[tokio::test]
async fn the_store_has_a_component_status() {
    let server = TestServer::start().await;
    let conditions = server.get("/api/v1/componentstatuses/etcd-0").await.ok()["conditions"].take();
    assert_eq!(conditions, json!([{"type": "Healthy", "status": "True", "message": "ok"}]));
    assert_eq!(server.get("/api/v1/componentstatuses/other").await.code, 404);
}
