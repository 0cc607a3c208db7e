//! Logs, streams and proxies, against a kubelet and a pod that the tests play on loopback.

mod backend;
mod logs;
mod proxy;
mod streams;

use futures::StreamExt;
use keelson_apiserver::upgrade::Message;
use serde_json::json;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use self::backend::Backend;
use crate::loopback;
use crate::support::TestServer;

const PODS: &str = "/api/v1/namespaces/default/pods";

type Socket = WebSocketStream<TlsStream<TcpStream>>;

/// A server with `node-1`, whose kubelet is `kubelet`. The pod `web` on it has the containers `main` and `side`, and
/// the pod `homeless` has no node.
async fn cluster(kubelet: &Backend, flags: &[&str]) -> TestServer {
    let server = TestServer::with_flags(&[&["--disable-admission-plugins=ServiceAccount"], flags].concat()).await;
    let status = json!({
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.port}},
    });
    server.post("/api/v1/nodes", &json!({"metadata": {"name": "node-1"}, "status": status})).await.ok();
    let containers = ["main", "side"].map(|name| json!({"name": name, "image": "app:1"}));
    let spec = json!({"nodeName": "node-1", "containers": containers});
    server.post(PODS, &json!({"metadata": {"name": "web"}, "spec": spec})).await.ok();
    server.post(PODS, &json!({"metadata": {"name": "homeless"}, "spec": {"containers": containers[..1]}})).await.ok();
    server
}

/// Opens a WebSocket to a path below the pods, as `admin`.
async fn websocket(server: &TestServer, path: &str, protocols: &str) -> Socket {
    let mut request = format!("wss://127.0.0.1{PODS}/{path}").into_client_request().unwrap();
    request.headers_mut().insert("authorization", "Bearer admin".parse().unwrap());
    request.headers_mut().insert("sec-websocket-protocol", protocols.parse().unwrap());
    tokio_tungstenite::client_async(request, loopback::connect(&server.service, "http/1.1").await).await.unwrap().0
}

#[tokio::test]
async fn a_watch_through_a_websocket_has_a_message_for_each_event() {
    let server = cluster(&Backend::plain().await, &[]).await;
    let mut socket = websocket(&server, "?watch=true", "base64.binary.k8s.io").await;
    server.delete(&format!("{PODS}/homeless")).await.ok();
    for expected in [["ADDED", "homeless"], ["ADDED", "web"], ["MODIFIED", "homeless"], ["DELETED", "homeless"]] {
        let Message::Text(event) = socket.next().await.unwrap().unwrap() else { panic!("an event is not text") };
        let event: serde_json::Value = serde_json::from_str(&event).unwrap();
        assert_eq!([&event["type"], &event["object"]["metadata"]["name"]], expected);
    }
}

/// The messages until the socket is closed, which must be with the normal code.
async fn remaining_messages(socket: &mut Socket) -> Vec<Vec<u8>> {
    let mut messages = Vec::new();
    loop {
        match socket.next().await.unwrap().unwrap() {
            Message::Close(frame) => {
                assert_eq!(u16::from(frame.unwrap().code), 1000);
                return messages;
            }
            message => messages.push(message.into_data().into()),
        }
    }
}
