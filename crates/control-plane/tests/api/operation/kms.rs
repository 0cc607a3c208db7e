//! Encryption at rest with a KMS v2 plugin, which is a mock on a Unix socket.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use keelson_apimachinery::codec::protobuf::wire::find_bytes;
use serde_json::{Value, json};
use tokio::net::UnixListener;

use super::SECRETS;
use super::encryption::{Vault, create, read, rewrite};
use crate::support::skip;

/// gRPC's flag and length, ahead of each message.
const FRAME_HEAD: usize = 5;

struct State {
    key: &'static str,
    health: &'static str,
    unwrapped: usize,
}

struct MockPlugin {
    state: Arc<Mutex<State>>,
    providers: [Value; 1],
    _folder: tempfile::TempDir,
}

impl MockPlugin {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("kms.sock");
        let state = Arc::new(Mutex::new(State { key: "key-1", health: "ok", unwrapped: 0 }));
        let (listener, shared) = (UnixListener::bind(&socket).unwrap(), Arc::clone(&state));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let state = Arc::clone(&shared);
                let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
                    let state = Arc::clone(&state);
                    async move {
                        let (head, body) = request.into_parts();
                        let call = body.collect().await.unwrap().to_bytes();
                        let frame = state.lock().unwrap().answer(head.uri.path(), &call[FRAME_HEAD..]);
                        let mut trailers = HeaderMap::new();
                        trailers.insert("grpc-status", HeaderValue::from_static("0"));
                        let body = Full::new(frame).with_trailers(std::future::ready(Some(Ok(trailers))));
                        let response = http::Response::builder().header("content-type", "application/grpc");
                        Ok::<_, Infallible>(response.body(body).unwrap())
                    }
                });
                let http = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
                tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
            }
        });
        let endpoint = format!("unix://{}", socket.display());
        let provider = json!({"kms": {"apiVersion": "v2", "name": "mock", "endpoint": endpoint, "timeout": "1h"}});
        Self { state, providers: [provider], _folder: folder }
    }
}

impl State {
    /// It wraps a seed by XOR with the id of the key.
    fn answer(&mut self, method: &str, call: &[u8]) -> Bytes {
        let xor = |key: &[u8]| {
            let seed = find_bytes(call, 1).unwrap();
            seed.iter().zip(key.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect::<Vec<u8>>()
        };
        let fields: Vec<Vec<u8>> = match method.trim_start_matches("/v2.KeyManagementService/") {
            "Status" => vec!["v2".into(), self.health.into(), self.key.into()],
            "Encrypt" => vec![xor(self.key.as_bytes()), self.key.into()],
            "Decrypt" => {
                self.unwrapped += 1;
                vec![xor(find_bytes(call, 3).unwrap())]
            }
            other => panic!("{other} is not a method"),
        };
        // The fields are numbered from 1, and every length fits one byte.
        let mut frame = vec![0_u8; FRAME_HEAD];
        for (number, field) in (1_u8..).zip(fields) {
            frame.extend([(number << 3) | 2, field.len() as u8]);
            frame.extend(field);
        }
        frame[FRAME_HEAD - 1] = (frame.len() - FRAME_HEAD) as u8;
        frame.into()
    }
}

#[tokio::test]
async fn a_load_asks_the_plugin_once_for_a_seed_and_upstreams_values_are_read() {
    let (vault, plugin) = (Vault::new(), MockPlugin::start());
    let writer = vault.serve(&plugin.providers).await;
    for name in ["a", "b", "c"] {
        create(&writer, name).await.ok();
        vault.assert_encrypted(name, "kms:v2:mock").await;
    }
    drop(writer);
    let reader = vault.serve(&plugin.providers).await;
    assert_eq!(reader.get(SECRETS).await.ok()["items"].as_array().unwrap().len(), 3);
    assert_eq!(plugin.state.lock().unwrap().unwrapped, 1);

    // This one reaches a cache that is already loaded. Readers that race for its seed may each ask.
    vault.add_from_upstream("kms").await;
    read(&reader, "kms").await;
}

#[tokio::test]
async fn a_new_key_in_the_plugin_is_followed() {
    let (vault, plugin) = (Vault::new(), MockPlugin::start());
    let server = vault.serve(&plugin.providers).await;
    create(&server, "a").await.ok();
    assert!(!rewrite(&server, "a").await);
    plugin.state.lock().unwrap().key = "key-2";
    skip(21).await;
    server.get("/healthz/kms-providers").await.ok();
    assert_eq!([rewrite(&server, "a").await, rewrite(&server, "a").await], [true, false]);
    assert!(vault.stored("a").await.escape_ascii().to_string().contains("key-2"));
    read(&vault.serve(&plugin.providers).await, "a").await;
}

#[tokio::test]
async fn an_unhealthy_plugin_fails_reads_writes_and_readiness_until_it_recovers() {
    let (vault, plugin) = (Vault::new(), MockPlugin::start());
    vault.add_from_upstream("kms").await;
    plugin.state.lock().unwrap().health = "sealed";
    let server = vault.serve(&plugin.providers).await;
    for reply in [server.get(SECRETS).await, create(&server, "a").await, server.get("/readyz/kms-providers").await] {
        assert!(reply.code >= 500 && reply.body.to_string().contains("sealed"), "{reply:?}");
    }
    server.get("/livez").await.ok();

    plugin.state.lock().unwrap().health = "ok";
    skip(6).await;
    server.eventually(SECRETS, |reply| reply.code == 200).await;
    read(&server, "kms").await;
    create(&server, "a").await.ok();
    server.get("/readyz").await.ok();
}
