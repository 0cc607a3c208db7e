//! Passing a client's request on to another server.

use std::sync::Arc;

use futures::StreamExt;
use http::header::{AUTHORIZATION, CONNECTION, COOKIE, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, Version};
use http_body_util::BodyExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::HttpsClient;
use crate::authentication::TOKEN_PROTOCOL_PREFIX;
use crate::handler::{BoxError, Request, Response, attached, streamed};
use crate::serving::Peer;
use crate::upgrade::{self, Pace, listed};
use crate::{Environment, RequestInfo};

/// The headers that concern only one connection, besides those that `Connection` names.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// The headers by which a caller claims an identity.
const IDENTITY_PREFIXES: [&str; 2] = ["impersonate-", "x-remote-"];
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

impl HttpsClient {
    /// Sends a client's request to `url`, without the client's credentials and with the headers `added`, and streams
    /// the answer back. If both sides switch protocols, bytes are copied between them at `pace`. That, like the answer
    /// to a long-running request, ends when the server stops.
    pub async fn relay(
        &self,
        mut request: Request,
        url: Uri,
        added: HeaderMap,
        pace: Pace,
        environment: &Environment,
    ) -> Result<Response, BoxError> {
        let is_long_running = attached::<RequestInfo>(request.extensions())?.is_long_running();
        let client_side = request.extensions_mut().remove::<OnUpgrade>();
        let client_side = client_side.filter(|_| upgrade::is_requested(request.headers()));
        let peer = request.extensions().get::<Arc<Peer>>().map(|peer| peer.address.ip().to_canonical().to_string());
        (*request.uri_mut(), *request.version_mut()) = (url, Version::HTTP_11);
        let headers = request.headers_mut();
        keep_end_to_end(headers, client_side.is_some());
        remove_credentials(headers)?;
        let route = Vec::from_iter(listed(headers, FORWARDED_FOR).chain(peer.as_deref())).join(", ");
        replace(headers, FORWARDED_FOR, route.as_bytes())?;
        // HTTP/2 splits cookies over several headers, which HTTP/1.1 does not allow.
        let cookies = Vec::from_iter(headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes)).join(&b"; "[..]);
        replace(headers, COOKIE, &cookies)?;
        headers.extend(added);

        let mut response = self.send(request).await?;
        let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        keep_end_to_end(response.headers_mut(), switches);
        if switches {
            let client_side = client_side.ok_or("the backend switched protocols unasked")?;
            let server = upgrade::connection_of(&mut response).await?;
            environment.spawn(async move {
                if let Ok(client) = client_side.await {
                    upgrade::splice(TokioIo::new(client), server, pace).await;
                }
            });
        } else if is_long_running {
            response = response.map(|body| streamed(body.into_data_stream().take_until(environment.stopping())));
        }
        Ok(response)
    }
}

fn keep_end_to_end(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.get(UPGRADE).cloned().filter(|_| upgrades);
    for name in Vec::from_iter(listed(headers, CONNECTION).chain(HOP_BY_HOP).map(str::to_owned)) {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, protocol);
    }
}

fn remove_credentials(headers: &mut HeaderMap) -> Result<(), BoxError> {
    let claims = headers.keys().filter(|name| IDENTITY_PREFIXES.iter().any(|start| name.as_str().starts_with(start)));
    for name in Vec::from_iter(claims.cloned().chain([AUTHORIZATION])) {
        headers.remove(name);
    }
    // Authentication leaves a token among the subprotocols if another credential was enough.
    let protocols = listed(headers, SEC_WEBSOCKET_PROTOCOL).filter(|name| !name.starts_with(TOKEN_PROTOCOL_PREFIX));
    let protocols = Vec::from_iter(protocols).join(", ");
    replace(headers, SEC_WEBSOCKET_PROTOCOL, protocols.as_bytes())
}

/// An empty value removes the header.
fn replace(headers: &mut HeaderMap, name: HeaderName, value: &[u8]) -> Result<(), BoxError> {
    match value {
        [] => headers.remove(name),
        _ => headers.insert(name, HeaderValue::from_bytes(value)?),
    };
    Ok(())
}
