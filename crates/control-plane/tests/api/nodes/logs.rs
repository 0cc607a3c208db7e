//! `pods/log`, and the certificates that go with any request to a kubelet.

use bytes::Bytes;
use futures::StreamExt;
use http_body_util::BodyExt;
use keelson_apiserver::handler::streamed;
use keelson_control_plane::{ServerOptions, flags};

use super::{Backend, PODS, cluster, remaining_messages, websocket};
use crate::loopback::certificate;

const LOG: &str = "/api/v1/namespaces/default/pods/web/log?container=main";

#[tokio::test]
async fn the_options_reach_the_kubelet_and_the_token_does_not() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let path = format!("{LOG}&tailLines=2&timestamps=1&previous=false&sinceTime=2024-01-01T01:00:00%2B01:00&other=1");
    let (reply, seen) = kubelet.answering((200, &[], b"line\n"), server.get(&path)).await;
    assert_eq!(reply.headers["content-type"], "text/plain");
    assert_eq!(reply.ok(), "line\n");
    let query = "sinceTime=2024-01-01T00%3A00%3A00Z&tailLines=2&timestamps=true";
    assert_eq!(seen.uri().to_string(), format!("/containerLogs/default/web/main?{query}"));
    assert!(!seen.headers().contains_key("authorization"));
}

#[tokio::test]
async fn a_followed_log_comes_as_it_is_written_and_ends_with_the_server() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let endless = streamed(futures::stream::iter([Ok(Bytes::from("line\n"))]).chain(futures::stream::pending()));
    let following = server.call("GET", &format!("{LOG}&follow=true")).open();
    let (mut log, _) = tokio::join!(following, async { kubelet.next().await.answer(200, &[], endless) });
    assert_eq!(log.frame().await.unwrap().unwrap().into_data().unwrap(), "line\n");
    server.service.stop();
    assert!(log.frame().await.is_none());
}

#[tokio::test]
async fn a_log_can_be_read_through_a_websocket() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    for (protocol, expected) in [("binary.k8s.io", "line\n"), ("base64.binary.k8s.io", "bGluZQo=")] {
        let opening = websocket(&server, "web/log?container=main", protocol);
        let (mut socket, _) = kubelet.answering((200, &[], b"line\n"), opening).await;
        assert_eq!(remaining_messages(&mut socket).await, [b"", expected.as_bytes()]);
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_served_says_why() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    for (path, code, message) in [
        ("web/log", 400, "a container name must be specified for pod web, choose one of: [main side]"),
        ("web/log?container=other", 400, "container other is not valid for pod web"),
        ("web/log?tailLines=x", 400, r#"strconv.ParseInt: parsing "x": invalid syntax"#),
        ("missing/log", 404, r#"pods "missing" not found"#),
        ("homeless/log", 204, ""),
    ] {
        let reply = server.get(&format!("{PODS}/{path}")).await;
        assert_eq!((reply.code, reply.message()), (code, message));
    }
    for (query, field, reason) in [
        ("tailLines=-1", "tailLines", "Invalid"),
        ("limitBytes=0", "limitBytes", "Invalid"),
        ("sinceSeconds=0", "sinceSeconds", "Invalid"),
        ("sinceSeconds=1&sinceTime=2024-01-01T00:00:00Z", "[]", "Forbidden"),
        ("stream=Stdout", "stream", "Forbidden"),
    ] {
        assert_eq!(server.get(&format!("{LOG}&{query}")).await.causes(), [(field, reason)], "{query}");
    }
    for (answer, code, ending) in [
        (400, 400, "because"),
        (403, 403, "because ( pods/log web)"),
        (500, 500, "Internal error occurred: because"),
        (302, 500, "redirects forbidden"),
    ] {
        let (reply, _) = kubelet.answering((answer, &[("location", "/")], b"because"), server.get(LOG)).await;
        assert!(reply.code == code && reply.message().ends_with(ending), "{reply:?}");
    }
}

#[tokio::test]
async fn both_ends_prove_themselves_with_what_the_files_hold_now() {
    let (folder, (chain, key)) = (tempfile::tempdir().unwrap(), certificate("api-server"));
    let mut kubelet = Backend::kubelet(Some(&chain)).await;
    let write = |name: &str, content: &str| {
        std::fs::write(folder.path().join(name), content).unwrap();
        format!("--kubelet-{name}={}", folder.path().join(name).display())
    };
    let stranger = certificate("127.0.0.1").0;
    let flags =
        [write("certificate-authority", &stranger), write("client-certificate", &chain), write("client-key", &key)];
    let server = cluster(&kubelet, &flags.each_ref().map(String::as_str)).await;
    let refused = server.get(LOG).await;
    assert!(refused.code == 500 && refused.message().contains("certificate"), "{refused:?}");
    let unchecked = format!("{LOG}&insecureSkipTLSVerifyBackend=true");
    kubelet.answering((200, &[], b""), server.get(&unchecked)).await.0.ok();

    write("certificate-authority", &kubelet.authority);
    kubelet.answering((200, &[], b""), server.get(LOG)).await.0.ok();
    write("client-key", &certificate("half-rotated").1);
    kubelet.answering((200, &[], b""), server.get(LOG)).await.0.ok();

    let arguments = ["kube-apiserver", "--in-memory"].into_iter().chain(flags.iter().map(String::as_str));
    let refusal = flags::parse::<ServerOptions>(arguments).unwrap().build().await.err().unwrap().to_string();
    assert!(refusal.starts_with("--kubelet-client-certificate "), "{refusal}");
}
