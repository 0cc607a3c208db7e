//! `exec`, `attach` and `portforward`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::{SinkExt, StreamExt};
use hyper_util::rt::TokioIo;
use keelson_apiserver::handler::full;
use keelson_apiserver::upgrade::{Connection, Message, write_now};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Backend, PODS, Socket, cluster, remaining_messages, websocket};
use crate::loopback;
use crate::mock_webhook::{Answer, MockWebhook};

const V4: &str = "v4.channel.k8s.io";
const V5: &str = "v5.channel.k8s.io";
/// The first words of SPDY's control frames.
const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
const FIN: u8 = 1;

/// The kubelet's end of a SPDY connection.
struct Spdy(Connection);

impl Spdy {
    /// The next frame's first word, flags and payload. The server's own pings are passed over.
    async fn read(&mut self) -> (u32, u8, Vec<u8>) {
        loop {
            let (first, second) = (self.0.read_u32().await.unwrap(), self.0.read_u32().await.unwrap());
            let mut payload = vec![0; second as usize & 0xff_ffff];
            self.0.read_exact(&mut payload).await.unwrap();
            if first != PING || payload[3].is_multiple_of(2) {
                return (first, (second >> 24) as u8, payload);
            }
        }
    }

    async fn write(&mut self, first: u32, flags: u8, payload: &[u8]) {
        let second = (u32::from(flags) << 24) | payload.len() as u32;
        write_now(&mut self.0, &[&first.to_be_bytes(), &second.to_be_bytes(), payload].concat()).await.unwrap();
    }

    /// Accepts streams of these types, and gives their ids. The server does not compress its headers.
    async fn accept<const N: usize>(&mut self, types: [&str; N]) -> [u32; N] {
        let mut ids = [0; N];
        for (id, stream_type) in ids.iter_mut().zip(types) {
            let (first, _, payload) = self.read().await;
            assert!(first == SYN_STREAM && String::from_utf8_lossy(&payload).contains(stream_type), "{payload:?}");
            *id = u32::from_be_bytes(payload[..4].try_into().unwrap());
            self.write(SYN_REPLY, 0, &payload[..4]).await;
        }
        ids
    }
}

async fn send(socket: &mut Socket, message: &[u8]) {
    socket.send(Message::binary(message.to_vec())).await.unwrap();
}

/// All that still comes on standard output and standard error, and the status.
async fn result(socket: &mut Socket) -> (Vec<u8>, Vec<u8>, Value) {
    let messages = remaining_messages(socket).await;
    let channel = |wanted| messages.iter().filter(|it| it[0] == wanted).flat_map(|it| &it[1..]).copied().collect();
    let [out, err, status]: [Vec<u8>; 3] = [1, 2, 3].map(channel);
    (out, err, serde_json::from_slice(&status).unwrap())
}

#[tokio::test]
async fn a_websockets_channels_become_streams_of_spdy() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let path = "web/exec?container=side&command=echo&command=a+b%26c&stdin=true&stdout=1&stderr=True";
    let mut socket = websocket(&server, path, V5).await;
    let call = kubelet.next().await;
    assert_eq!(call.request.uri(), "/exec/default/web/side?command=echo&command=a+b%26c&error=1&input=1&output=1");
    let mut node = Spdy(call.switch(V4).await);
    let [error, stdin, stdout, stderr] = node.accept(["error", "stdin", "stdout", "stderr"]).await;

    // Both directions are full at once, and neither may wait for the other.
    let text = Vec::from_iter((0..1 << 20).map(|index: u32| (index % 251) as u8));
    let status = json!({"metadata": {}, "status": "Failure", "reason": "NonZeroExitCode"});
    let cat = async {
        while let (_, 0, data) = node.read().await {
            node.write(stdout, 0, &data).await;
        }
        node.write(error, FIN, status.to_string().as_bytes()).await;
        node.write(stderr, FIN, b"after the status").await;
        node.write(stdout, FIN, b"").await;
    };
    let (mut input, mut output) = (&mut socket).split();
    let write = async {
        for message in [&[&[0], &text[..]].concat()[..], &[1, 9], &[9], &[], &[255, 0]] {
            input.send(Message::binary(message.to_vec())).await.unwrap();
        }
    };
    let read = async {
        let mut echoed = Vec::<u8>::new();
        while echoed.len() < text.len() {
            echoed.extend(output.next().await.unwrap().unwrap().into_data().strip_prefix(&[1]).unwrap());
        }
        echoed
    };
    assert!(tokio::join!(cat, write, read).2 == text && stdin != stdout);
    drop((input, output));
    assert_eq!(result(&mut socket).await, (Vec::new(), b"after the status".to_vec(), status.clone()));
}

#[tokio::test]
async fn a_terminal_is_resized_and_pings_are_echoed_until_the_client_leaves() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let mut socket = websocket(&server, "web/attach?container=main&stdout=1&stderr=1&tty=1", V5).await;
    let call = kubelet.next().await;
    assert_eq!(call.request.uri(), "/attach/default/web/main?error=1&output=1&tty=1");
    let mut node = Spdy(call.switch(V4).await);
    let [_, _, resize] = node.accept(["error", "stdout", "resize"]).await;
    send(&mut socket, b"\0no standard input was asked for").await;
    send(&mut socket, b"\x04{\"Width\":80,\"Height\":24}").await;
    assert_eq!(node.read().await, (resize, 0, br#"{"Width":80,"Height":24}"#.to_vec()));
    node.write(PING, 0, &[0, 0, 0, 2]).await;
    assert_eq!(node.read().await, (PING, 0, vec![0, 0, 0, 2]));
    drop(socket);
    while node.0.read_u8().await.is_ok() {}
}

#[tokio::test]
async fn a_node_that_refuses_or_goes_away_fails_the_command() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let path = "web/exec?container=main&command=true&stdout=1";
    let (mut socket, _) = kubelet.answering((500, &[], b"container not found\n"), websocket(&server, path, V5)).await;
    let message = "Internal error occurred: unable to upgrade connection: container not found";
    assert_eq!(result(&mut socket).await.2["message"], message);

    let mut socket = websocket(&server, path, V5).await;
    let mut node = Spdy(kubelet.next().await.switch(V4).await);
    let [_, stdout] = node.accept(["error", "stdout"]).await;
    node.write(stdout, 0, b"so far").await;
    drop(node);
    let (out, _, status) = result(&mut socket).await;
    assert_eq!((&out[..], &status["status"]), (&b"so far"[..], &json!("Failure")));
}

#[tokio::test]
async fn spdy_is_passed_through_without_credentials() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let connection = TokioIo::new(loopback::connect(&server.service, "http/1.1").await);
    let (mut client, connection) = hyper::client::conn::http1::handshake(connection).await.unwrap();
    tokio::spawn(connection.with_upgrades());
    let request = http::Request::post(format!("{PODS}/web/portforward?ports=80,81&ports=82"))
        .header("authorization", "Bearer admin")
        .header("sec-websocket-protocol", "base64url.bearer.authorization.k8s.io.YWRtaW4, other")
        .header("connection", "Upgrade")
        .header("upgrade", "SPDY/3.1");
    let answer = client.send_request(request.body(full("")).unwrap());
    let call = kubelet.next().await;
    assert_eq!(call.request.uri(), "/portForward/default/web?port=80%2C81%2C82");
    assert!(!call.request.headers().contains_key("authorization"));
    assert_eq!(call.request.headers()["sec-websocket-protocol"], "other");
    let mut node = call.switch("portforward.k8s.io").await;
    let mut client = TokioIo::new(hyper::upgrade::on(answer.await.unwrap()).await.unwrap());
    write_now(&mut client, &[7]).await.unwrap();
    assert_eq!(node.read_u8().await.unwrap(), 7);
    write_now(&mut node, b"last words").await.unwrap();
    drop(node);
    let mut received = String::new();
    client.read_to_string(&mut received).await.unwrap();
    assert_eq!(received, "last words");
}

#[tokio::test]
async fn a_forwarded_port_is_tunnelled_through_a_websocket() {
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let node = async {
        let call = kubelet.next().await;
        assert_eq!((call.request.method().as_str(), call.request.uri().path()), ("POST", "/portForward/default/web"));
        assert_eq!(call.request.headers()["x-stream-protocol-version"], "portforward.k8s.io");
        call.switch("portforward.k8s.io").await
    };
    let (mut socket, mut node) =
        tokio::join!(websocket(&server, "web/portforward", "SPDY/3.1+portforward.k8s.io"), node);
    send(&mut socket, &[0, 7]).await;
    assert_eq!(node.read_u16().await.unwrap(), 7);
    node.write_all(b"answer").await.unwrap();
    node.shutdown().await.unwrap();
    assert_eq!(remaining_messages(&mut socket).await.concat(), b"answer");
}

#[tokio::test]
async fn a_stream_that_cannot_be_opened_says_why() {
    let kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    for (path, message) in [
        ("web/exec?container=main", "Upgrade request required"),
        ("web/exec?container=main&dryRun=All", "dryRun is not supported"),
        ("web/attach?container=other", "container other is not valid for pod web"),
        ("homeless/portforward", "pod homeless does not have a host assigned"),
        (
            "web/portforward?ports=65536",
            r#"cannot convert to []int32: strconv.ParseUint: parsing "65536": value out of range"#,
        ),
    ] {
        let reply = server.call("POST", &format!("{PODS}/{path}")).send().await;
        assert_eq!((reply.code, reply.message()), (400, message));
    }
}

#[tokio::test]
async fn admission_sees_the_options_and_may_change_or_refuse_them() {
    let webhook = MockWebhook::start(|_, request| {
        let patch = json!([{"op": "add", "path": "/command/0", "value": "nice"}]).to_string();
        Answer::Response(match request["subResource"] == "exec" {
            true => json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch)}),
            false => json!({"allowed": false, "status": {"code": 403}}),
        })
    })
    .await;
    let mut kubelet = Backend::kubelet(None).await;
    let server = cluster(&kubelet, &[]).await;
    let configuration = json!({"metadata": {"name": "guard"}, "webhooks": [{
        "name": "guard.example.com", "clientConfig": webhook.client_config("guard"),
        "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "rules": [{"operations": ["CONNECT"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["*/*"]}],
    }]});
    server.post("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", &configuration).await.ok();

    let _socket = websocket(&server, "web/exec?container=main&command=ls&stdout=1", V5).await;
    assert_eq!(kubelet.next().await.request.uri().query(), Some("command=nice&command=ls&output=1"));
    for path in ["homeless/attach?tty=1", "homeless/portforward?ports=80", "missing/proxy/a/"] {
        assert_eq!(server.get(&format!("{PODS}/{path}")).await.code, 403, "{path}");
    }
    assert_eq!(server.get(&format!("{PODS}/homeless/log")).await.code, 204);
    let requests = Vec::from_iter(webhook.take().into_iter().map(|received| received.review["request"].clone()));
    assert_eq!((&requests[0]["name"], &requests[0]["kind"]["kind"]), (&json!("web"), &json!("PodExecOptions")));
    assert_eq!(
        Value::from_iter(requests.iter().map(|request| request["object"].clone())),
        json!([
            {"apiVersion": "v1", "kind": "PodExecOptions", "stdout": true, "container": "main", "command": ["ls"]},
            {"apiVersion": "v1", "kind": "PodAttachOptions", "tty": true},
            {"apiVersion": "v1", "kind": "PodPortForwardOptions", "ports": [80]},
            {"apiVersion": "v1", "kind": "PodProxyOptions", "path": "/a/"},
        ])
    );
}
