//! A watch through a WebSocket, as browsers and some client libraries open it: a message for each event.

use std::future::ready;

use bytes::Bytes;
use futures::StreamExt;
use http::header::CONTENT_TYPE;
use http_body_util::BodyExt;

use super::watch::watch;
use crate::handler::{Request, Response, header};
use crate::negotiation::JSON;
use crate::upgrade::{Handshake, Message};
use crate::{Context, RequestInfo, Result};

/// Serves a watch in the way that the request asks for.
pub(super) async fn serve(mut request: Request, info: &RequestInfo, context: Context) -> Result<Response> {
    let Some(offers) = Handshake::offers(request.headers()) else {
        return watch(&request.into_parts().0, info, context).await;
    };
    let (handshake, environment) = (Handshake::take(&mut request)?, context.environment().clone());
    let events = watch(&request.into_parts().0, info, context).await?;
    let split = if header(events.headers(), CONTENT_TYPE) == JSON { lines } else { frames };
    let chunks = events.into_data_stream().scan((), |(), chunk| ready(chunk.ok()));
    // The subprotocol means nothing here, but a client that offers one needs it back.
    let protocol = offers.first().map_or("", String::as_str);
    handshake.send_all(
        protocol,
        &environment,
        chunks.flat_map(move |whole_events| futures::stream::iter(split(whole_events))),
    )
}

fn lines(json: Bytes) -> Vec<Message> {
    String::from_utf8_lossy(&json).split_inclusive('\n').map(Message::text).collect()
}

/// A message has a length of its own, so that before each protobuf event is left out.
fn frames(mut protobuf: Bytes) -> Vec<Message> {
    let mut messages = Vec::new();
    while let Some(&length) = protobuf.first_chunk() {
        let end = protobuf.len().min(4 + u32::from_be_bytes(length) as usize);
        messages.push(Message::Binary(protobuf.split_to(end).slice(4..)));
    }
    messages
}
