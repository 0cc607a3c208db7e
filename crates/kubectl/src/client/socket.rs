//! WebSockets to the server.

use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, Stream, StreamExt, TryStreamExt, future};
use http::{HeaderValue, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::Role;

use super::request::{Request, refusal, unreachable};
use crate::error::{Error, Result, bail};
use crate::session::Session;

/// Keeps a quiet connection open through proxies.
const PING_PERIOD: Duration = Duration::from_secs(5);
/// How many messages wait to be sent before their senders wait too.
const QUEUE_LENGTH: usize = 8;

/// Queues a binary message.
pub(crate) type Outbox = mpsc::Sender<Vec<u8>>;

pub(crate) struct Socket {
    /// The subprotocol that the server picked.
    pub(crate) protocol: &'static str,
    stream: WebSocketStream<TokioIo<hyper::upgrade::Upgraded>>,
}

impl Socket {
    /// A queue for the messages to send, and those that arrive. Sending goes on by itself.
    pub(crate) fn split(self) -> (Outbox, impl Stream<Item = Result<Bytes>> + Unpin) {
        let ((mut sink, source), (outbox, mut queue)) = (self.stream.split(), mpsc::channel::<Vec<u8>>(QUEUE_LENGTH));
        tokio::spawn(async move {
            loop {
                let message = match tokio::time::timeout(PING_PERIOD, queue.recv()).await {
                    Ok(Some(bytes)) => Message::Binary(bytes.into()),
                    Ok(None) => break,
                    Err(_) => Message::Ping(Bytes::new()),
                };
                // The reader learns of a broken connection too, after whatever the server said last.
                if sink.send(message).await.is_err() {
                    break;
                }
            }
        });
        let binary = |message: Message| future::ok(message.is_binary().then(|| message.into_data()));
        (outbox, source.try_filter_map(binary).map_err(Error::from))
    }
}

impl Session {
    /// Opens a WebSocket that speaks one of `protocols`.
    pub(crate) async fn socket(&self, request: Request, protocols: &[&'static str]) -> Result<Socket> {
        let (connection, key, mut request) = (self.connection()?, generate_key(), request.to_http()?);
        request.headers_mut().extend([
            (header::CONNECTION, HeaderValue::from_static("Upgrade")),
            (header::UPGRADE, HeaderValue::from_static("websocket")),
            (header::SEC_WEBSOCKET_VERSION, HeaderValue::from_static("13")),
            (header::SEC_WEBSOCKET_KEY, key.parse()?),
            (header::SEC_WEBSOCKET_PROTOCOL, protocols.join(", ").parse()?),
        ]);
        let answer =
            async { connection.client.send(request).await.map_err(|error| unreachable(&connection.server, &error)) };
        let answer = self.within_timeout(answer).await?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(refusal(answer.status(), &answer.into_body().collect_bytes().await?));
        }
        let says = |name, text: &str| answer.headers().get(name).is_some_and(|value| value == text);
        let picked = protocols.iter().find(|protocol| says(header::SEC_WEBSOCKET_PROTOCOL, protocol));
        let Some(protocol) = picked.filter(|_| says(header::SEC_WEBSOCKET_ACCEPT, &derive_accept_key(key.as_bytes())))
        else {
            bail!("the server does not speak {} over a WebSocket", protocols.join(" or "));
        };
        let upgraded = TokioIo::new(hyper::upgrade::on(answer).await?);
        Ok(Socket { protocol, stream: WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await })
    }
}
