//! SPDY inside a WebSocket, as kubectl forwards ports. The bytes of the messages are copied, and never read.

use futures::{SinkExt, StreamExt};
use http::StatusCode;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{Response, header, text};
use keelson_apiserver::upgrade::{self, Connection, Handshake, Message, Pace, WebSocket};
use keelson_apiserver::{Context, Result};
use tokio::io::AsyncWriteExt;

use super::{Backend, PROTOCOL_HEADER, unreachable_backend};
use crate::connect::{check_upgrade, explanation};

const PREFIX: &str = "SPDY/3.1+";

/// The protocol over SPDY that a WebSocket's subprotocol stands for.
pub(super) fn inner_protocol(offer: &str) -> Option<&str> {
    offer.strip_prefix(PREFIX).filter(|protocol| protocol.ends_with(".k8s.io"))
}

/// Accepts the WebSocket once the kubelet has picked one of `protocols`.
pub(super) async fn open(
    handshake: Handshake,
    protocols: &[&str],
    backend: Backend,
    context: &Context,
) -> Result<Response> {
    let mut answer = check_upgrade(backend.ask_for_spdy(protocols).await.map_err(unreachable_backend)?)?;
    if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
        let code = answer.status().as_u16();
        return Ok(text(code, explanation(answer).await?));
    }
    let picked = header(answer.headers(), PROTOCOL_HEADER).trim();
    let protocol = if protocols.contains(&picked) { format!("{PREFIX}{picked}") } else { String::new() };
    let node = upgrade::connection_of(&mut answer).await.map_err(ApiError::internal)?;
    handshake.accept(&protocol, context.environment(), move |socket| copy(socket, node, backend.pace))
}

async fn copy(socket: WebSocket, node: Connection, pace: Pace) {
    let ((mut to_client, mut from_client), (mut from_node, mut to_node)) = (socket.split(), tokio::io::split(node));
    let inwards = async move {
        while let Some(Ok(message)) = from_client.next().await {
            if let Message::Binary(bytes) = message {
                // If the node has gone, the other direction ends once its last bytes are out.
                upgrade::write_now(&mut to_node, &bytes).await.unwrap_or_default();
                pace.spend(bytes.len()).await;
            }
        }
        to_node.shutdown().await.unwrap_or_default();
    };
    let outwards = async move {
        while let Some(chunk) = upgrade::read_chunk(&mut from_node).await {
            let length = chunk.len();
            if to_client.send(Message::Binary(chunk)).await.is_err() {
                return;
            }
            pace.spend(length).await;
        }
        to_client.send(Handshake::normal_close()).await.unwrap_or_default();
    };
    upgrade::both_ways(inwards, outwards).await;
}
