//! The gRPC service `v2.KeyManagementService`, on a Unix socket.

use std::collections::BTreeMap;
use std::time::Duration;

use http::uri::PathAndQuery;
use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::net::UnixStream;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic_prost::ProstCodec;

use super::Envelope;

// Upstream refuses to read a value that passes these.
const MAX_KEY_ID_BYTES: usize = 1 << 10;
const MAX_WRAPPED_BYTES: usize = 1 << 10;
const MAX_ANNOTATION_BYTES: usize = 32 << 10;

#[derive(Message)]
struct StatusResponse {
    #[prost(string, tag = "1")]
    version: String,
    #[prost(string, tag = "2")]
    healthz: String,
    #[prost(string, tag = "3")]
    key_id: String,
}

#[derive(Message)]
struct EncryptRequest {
    #[prost(bytes = "vec", tag = "1")]
    plaintext: Vec<u8>,
    #[prost(string, tag = "2")]
    uid: String,
}

#[derive(Message)]
struct EncryptResponse {
    #[prost(bytes = "vec", tag = "1")]
    ciphertext: Vec<u8>,
    #[prost(string, tag = "2")]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = "3")]
    annotations: BTreeMap<String, Vec<u8>>,
}

#[derive(Message)]
struct DecryptRequest {
    #[prost(bytes = "vec", tag = "1")]
    ciphertext: Vec<u8>,
    #[prost(string, tag = "2")]
    uid: String,
    #[prost(string, tag = "3")]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = "4")]
    annotations: BTreeMap<String, Vec<u8>>,
}

#[derive(Message)]
struct DecryptResponse {
    #[prost(bytes = "vec", tag = "1")]
    plaintext: Vec<u8>,
}

pub(super) struct Plugin {
    channel: Channel,
    timeout: Duration,
}

impl Plugin {
    /// A path that begins with `/@` names an abstract socket.
    pub(super) fn new(socket: &str, timeout: Duration) -> Self {
        let socket = socket.strip_prefix("/@").map_or_else(|| socket.to_owned(), |name| format!("\0{name}"));
        let connect = tower::service_fn(move |_| {
            let socket = socket.clone();
            async move { UnixStream::connect(socket).await.map(TokioIo::new) }
        });
        // The URL only supplies the authority of the requests.
        Self { channel: Endpoint::from_static("http://localhost").connect_with_connector_lazy(connect), timeout }
    }

    /// The id of the key with which it encrypts now, if it is healthy.
    pub(super) async fn current_key(&self) -> Result<String, String> {
        let StatusResponse { version, healthz, key_id } = self.call("/v2.KeyManagementService/Status", ()).await?;
        if healthz != "ok" {
            Err(format!("its status is {healthz:?}"))
        } else if !matches!(&*version, "v2" | "v2beta1") {
            Err(format!("its version is {version:?}, not v2"))
        } else if !(1..=MAX_KEY_ID_BYTES).contains(&key_id.len()) {
            Err(format!("the id of its key must have from 1 to {MAX_KEY_ID_BYTES} bytes"))
        } else {
            Ok(key_id)
        }
    }

    pub(super) async fn wrap(&self, seed: &[u8]) -> Result<Envelope, String> {
        let request = EncryptRequest { plaintext: seed.into(), uid: uuid::Uuid::new_v4().to_string() };
        let EncryptResponse { ciphertext, key_id, annotations } =
            self.call("/v2.KeyManagementService/Encrypt", request).await?;
        let annotation_bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
        if !(1..=MAX_WRAPPED_BYTES).contains(&ciphertext.len()) || annotation_bytes > MAX_ANNOTATION_BYTES {
            return Err("its ciphertext is empty, or that or its annotations are too large".into());
        }
        Ok(Envelope { data: Vec::new(), key_id, wrapped_seed: ciphertext, annotations, derives_keys: true })
    }

    pub(super) async fn unwrap(&self, envelope: &Envelope) -> Result<Vec<u8>, String> {
        let Envelope { key_id, wrapped_seed: ciphertext, annotations, .. } = envelope.clone();
        let request = DecryptRequest { ciphertext, uid: uuid::Uuid::new_v4().to_string(), key_id, annotations };
        self.call("/v2.KeyManagementService/Decrypt", request).await.map(|DecryptResponse { plaintext }| plaintext)
    }

    async fn call<Q: Message + 'static, A: Message + Default + 'static>(
        &self,
        method: &'static str,
        request: Q,
    ) -> Result<A, String> {
        let (mut client, mut request) = (Grpc::new(self.channel.clone()), tonic::Request::new(request));
        request.set_timeout(self.timeout);
        let answer = async {
            client.ready().await.map_err(|error| error.to_string())?;
            let answer = client.unary(request, PathAndQuery::from_static(method), ProstCodec::default()).await;
            answer
                .map(tonic::Response::into_inner)
                .map_err(|status| format!("{:?}: {}", status.code(), status.message()))
        };
        tokio::time::timeout(self.timeout, answer).await.map_err(|_| format!("no answer within {:?}", self.timeout))?
    }
}
