//! Lists and watches.

use serde_json::{Value, json};

use crate::support::{Events, TestServer, text};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// A server with the ConfigMaps `a` to `e`, each labelled with its name, and the version of their list.
async fn with_five() -> (TestServer, String) {
    let server = TestServer::start().await;
    for name in ["e", "a", "d", "b", "c"] {
        server.post(MAPS, &json!({"metadata": {"name": name, "labels": {"letter": name}}})).await.ok();
    }
    let version = text(&server.get(MAPS).await.ok()["metadata"]["resourceVersion"]).to_owned();
    (server, version)
}

fn names(list: &Value) -> String {
    list["items"].as_array().unwrap().iter().map(|item| text(&item["metadata"]["name"])).collect()
}

async fn expect(events: &mut Events, expected: &[(&str, &str)]) {
    for expected in expected {
        let (type_, object) = events.next().await.unwrap();
        assert_eq!((&*type_, text(&object["metadata"]["name"])), *expected);
    }
}

#[tokio::test]
async fn selectors_choose_what_is_listed_and_deleted() {
    let (server, _) = with_five().await;
    for (query, expected) in [
        ("labelSelector=letter+in+(b,e)", "be"),
        ("labelSelector=letter!%3Da&fieldSelector=metadata.name!%3Dc", "bde"),
        ("fieldSelector=metadata.name%3Dc", "c"),
        ("fieldSelector=metadata.namespace%3Dother", ""),
    ] {
        assert_eq!(names(&server.get(&format!("{MAPS}?{query}")).await.ok()), expected, "{query}");
    }
    assert_eq!(server.get(&format!("{MAPS}?fieldSelector=data.k%3Dv")).await.code, 400);
    assert_eq!(names(&server.delete(&format!("{MAPS}?labelSelector=letter+notin+(a)")).await.ok()), "bcde");
    assert_eq!(names(&server.get(MAPS).await.ok()), "a");
}

#[tokio::test]
async fn all_pages_show_the_state_at_the_first() {
    let (server, version) = with_five().await;
    let first = server.get(&format!("{MAPS}?limit=2")).await.ok();
    assert_eq!((names(&first), &first["metadata"]["remainingItemCount"]), ("ab".into(), &json!(3)));
    server.delete(&format!("{MAPS}/d")).await.ok();
    server.post(MAPS, &json!({"metadata": {"name": "cc"}})).await.ok();
    let rest = server.get(&format!("{MAPS}?continue={}", text(&first["metadata"]["continue"]))).await.ok();
    assert_eq!((names(&rest), &rest["metadata"]), ("cde".into(), &json!({"resourceVersion": version})));
}

#[tokio::test]
async fn a_list_comes_as_a_table_or_as_metadata() {
    let (server, _) = with_five().await;
    let get = async |kind| {
        server
            .call("GET", MAPS)
            .header("accept", &format!("application/json;g=meta.k8s.io;v=v1;as={kind}"))
            .send()
            .await
    };
    let table = get("Table").await.ok();
    assert_eq!(table["rows"][1]["cells"].as_array().unwrap()[..2], [json!("b"), json!(0)]);
    assert_eq!(table["rows"][1]["object"], get("PartialObjectMetadataList").await.ok()["items"][1]);
    assert_eq!(get("PartialObjectMetadata").await.code, 406);
}

#[tokio::test]
async fn an_object_enters_and_leaves_a_watch_by_its_labels() {
    let (server, version) = with_five().await;
    for (name, letter) in [("b", "a"), ("c", "x"), ("a", "x")] {
        server.merge(&format!("{MAPS}/{name}"), &json!({"metadata": {"labels": {"letter": letter}}})).await.ok();
    }
    let mut events =
        server.watch(&format!("{MAPS}?watch=true&labelSelector=letter%3Da&resourceVersion={version}")).await;
    server.merge(&format!("{MAPS}/b"), &json!({"data": {"k": "v"}})).await.ok();
    expect(&mut events, &[("ADDED", "b"), ("DELETED", "a"), ("MODIFIED", "b")]).await;
}

#[tokio::test]
async fn initial_events_end_with_a_marked_bookmark() {
    let (server, _) = with_five().await;
    let query = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
    let mut events = server.watch(&format!("{MAPS}?{query}&labelSelector=letter+in+(a,b)")).await;
    expect(&mut events, &[("ADDED", "a"), ("ADDED", "b")]).await;
    let (type_, bookmark) = events.next().await.unwrap();
    assert_eq!(
        (&*type_, &bookmark["metadata"]["annotations"]),
        ("BOOKMARK", &json!({"k8s.io/initial-events-end": "true"}))
    );
}

#[tokio::test(start_paused = true)]
async fn a_quiet_watch_gets_a_last_bookmark_and_ends_in_time() {
    let (server, version) = with_five().await;
    let mut events = server
        .watch(&format!("{MAPS}?watch=true&allowWatchBookmarks=true&timeoutSeconds=10&resourceVersion={version}"))
        .await;
    let secret = server.post("/api/v1/namespaces/default/secrets", &json!({"metadata": {"name": "a"}})).await.ok();
    let revision = |object: &Value| text(&object["metadata"]["resourceVersion"]).parse::<u64>().unwrap();
    let (type_, bookmark) = events.next().await.unwrap();
    assert_eq!((&*type_, revision(&bookmark) >= revision(&secret)), ("BOOKMARK", true));
    assert_eq!(events.next().await, None);
}

#[tokio::test]
async fn a_version_that_is_no_longer_kept_is_gone() {
    let (server, version) = with_five().await;
    let templates = "/api/v1/namespaces/default/podtemplates";
    let storage = server.service.environment().storage();
    storage.compact(version.parse().unwrap()).await.unwrap();
    let list = server.get(&format!("{templates}?resourceVersion=2&resourceVersionMatch=Exact")).await;
    assert_eq!((list.code, text(&list.body["reason"])), (410, "Expired"));
    let mut events = server.watch(&format!("{templates}?watch=true&resourceVersion=2")).await;
    let (type_, status) = events.next().await.unwrap();
    assert_eq!((&*type_, &status["code"], events.next().await), ("ERROR", &json!(410), None));
}

#[tokio::test]
async fn stopping_the_server_ends_its_watches_and_its_readiness() {
    let (server, version) = with_five().await;
    let mut events = server.watch(&format!("{MAPS}?watch=true&resourceVersion={version}")).await;
    server.service.stop();
    assert_eq!(events.next().await, None);
    assert_eq!((server.get("/livez").await.code, server.get("/readyz").await.code), (200, 500));
}
