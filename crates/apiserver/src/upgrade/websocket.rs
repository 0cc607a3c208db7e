//! The server's side of a WebSocket.

use futures::{SinkExt, Stream, StreamExt};
use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use http::{HeaderMap, Method, StatusCode};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use keelson_apimachinery::status::ApiError;
use tokio_tungstenite::WebSocketStream;
pub use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::{CHUNK_BYTES, Connection, both_ways, is_requested, listed};
use crate::handler::{Request, Response, full, header};
use crate::{Environment, Result};

/// Upstream's bound on a message from a client.
const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// An open WebSocket.
pub type WebSocket = WebSocketStream<Connection>;

/// A request for a WebSocket that has no answer yet.
pub struct Handshake {
    accept_key: String,
    connection: OnUpgrade,
}

impl Handshake {
    /// The subprotocols that a request offers, or `None` if it asks for no WebSocket.
    pub fn offers(headers: &HeaderMap) -> Option<Vec<String>> {
        let is_websocket = is_requested(headers) && header(headers, UPGRADE).eq_ignore_ascii_case("websocket");
        is_websocket.then(|| listed(headers, SEC_WEBSOCKET_PROTOCOL).map(Into::into).collect())
    }

    /// Checks a request for a WebSocket, and takes the claim on its connection.
    pub fn take(request: &mut Request) -> Result<Self> {
        let key = header(request.headers(), SEC_WEBSOCKET_KEY);
        let is_valid = request.method() == Method::GET
            && !key.is_empty()
            && header(request.headers(), SEC_WEBSOCKET_VERSION) == "13";
        let accept_key = derive_accept_key(key.as_bytes());
        let connection = request.extensions_mut().remove().filter(|_| is_valid).ok_or_else(|| {
            ApiError::bad_request("a WebSocket needs GET over HTTP/1.1, a Sec-WebSocket-Key and the version 13")
        })?;
        Ok(Self { accept_key, connection })
    }

    /// The response that opens the socket, with `protocol` unless that is empty. `serve` then gets the socket.
    pub fn accept<F: Future<Output = ()> + Send>(
        self,
        protocol: &str,
        environment: &Environment,
        serve: impl FnOnce(WebSocket) -> F + Send + 'static,
    ) -> Result<Response> {
        let mut head = http::Response::builder()
            .status(StatusCode::SWITCHING_PROTOCOLS)
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_ACCEPT, self.accept_key);
        if !protocol.is_empty() {
            head = head.header(SEC_WEBSOCKET_PROTOCOL, protocol);
        }
        let response = head.body(full("")).map_err(ApiError::internal)?;
        let limits = WebSocketConfig::default()
            .read_buffer_size(CHUNK_BYTES)
            .max_frame_size(Some(MAX_MESSAGE_BYTES))
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_write_buffer_size(MAX_MESSAGE_BYTES);
        environment.spawn(async move {
            let Ok(connection) = self.connection.await else { return };
            serve(WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, Some(limits)).await).await;
        });
        Ok(response)
    }

    /// Like [`accept`](Self::accept), for a socket that only sends `messages` and then closes.
    pub fn send_all(
        self,
        protocol: &str,
        environment: &Environment,
        messages: impl Stream<Item = Message> + Send + 'static,
    ) -> Result<Response> {
        let mut messages = messages.chain(futures::stream::iter([Self::normal_close()])).map(Ok).boxed();
        self.accept(protocol, environment, move |socket| async move {
            let (mut sink, mut source) = socket.split();
            // Reading answers pings, and notices that the client has gone.
            let read = async move { while let Some(Ok(_)) = source.next().await {} };
            both_ways(async move { sink.send_all(&mut messages).await.unwrap_or_default() }, read).await;
        })
    }

    /// The last message of a socket whose work is done. Clients take a close without this code for a failure.
    pub fn normal_close() -> Message {
        Message::Close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() }))
    }
}
