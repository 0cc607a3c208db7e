//! Passing a client's request on to another server.

use http::header::{AUTHORIZATION, CONNECTION, LOCATION, UPGRADE};
use http::{HeaderMap, HeaderValue, StatusCode, Uri, Version};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::HttpsClient;
use crate::Environment;
use crate::handler::{BoxError, Request, Response, text};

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

impl HttpsClient {
    /// Sends a client's request to `url`, without the client's credentials and with the headers `added`, and streams
    /// the answer back. A redirect is refused. If both sides switch protocols, bytes are copied between them until
    /// either closes or the server stops.
    pub async fn relay(
        &self,
        mut request: Request,
        url: Uri,
        added: HeaderMap,
        environment: &Environment,
    ) -> Result<Response, BoxError> {
        let client_side = request.extensions_mut().remove::<OnUpgrade>();
        (*request.uri_mut(), *request.version_mut()) = (url, Version::HTTP_11);
        let headers = request.headers_mut();
        keep_end_to_end(headers, client_side.is_some());
        let claims =
            headers.keys().filter(|name| IDENTITY_PREFIXES.iter().any(|start| name.as_str().starts_with(start)));
        for name in Vec::from_iter(claims.cloned().chain([AUTHORIZATION])) {
            headers.remove(name);
        }
        headers.extend(added);

        let mut response = self.send(request).await?;
        if response.status().is_redirection() && response.headers().contains_key(LOCATION) {
            return Ok(text(502, "the backend attempted to redirect this request, which is not permitted"));
        }
        let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
        keep_end_to_end(response.headers_mut(), switches);
        if switches {
            let client_side = client_side.ok_or("the backend switched protocols unasked")?;
            let server_side = hyper::upgrade::on(&mut response);
            environment.spawn(async {
                if let Ok((client, server)) = futures::future::try_join(client_side, server_side).await {
                    // Either side learns of a failure when its connection closes.
                    let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await;
                }
            });
        }
        Ok(response)
    }
}

fn keep_end_to_end(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.get(UPGRADE).cloned().filter(|_| upgrades);
    let listed = headers.get_all(CONNECTION).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    for name in Vec::from_iter(listed.chain(HOP_BY_HOP).map(|name| name.trim().to_owned())) {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, protocol);
    }
}
