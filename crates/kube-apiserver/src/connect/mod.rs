//! The subresources that connect a client to a node, a pod or a service.

mod config;
mod kubelet;
mod logs;
mod options;
mod proxy;
mod streams;

use std::sync::Arc;

pub(crate) use config::NodeConfig;
use futures::StreamExt;
use http::uri::Authority;
use http_body_util::BodyExt;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{Body, Response};
use keelson_apiserver::{Result, Server};

/// How much of a backend's explanation of a failure is passed on.
const MAX_EXPLANATION_BYTES: usize = 50_000;

pub(crate) fn install(server: &Server, config: &NodeConfig) {
    let kubelets = Arc::new(kubelet::Kubelets::new(config));
    server.install(logs::resource(&kubelets));
    streams::install(server, &kubelets);
    proxy::install(server, &kubelets);
}

/// A host and a port as a URL has them. A node chooses its own address, which must add nothing else to the URL.
fn authority(host: &str, port: Option<u16>) -> Result<Authority> {
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let text = if host.contains(':') { format!("[{host}]{port}") } else { format!("{host}{port}") };
    let parsed = text.parse().ok().filter(|_| !host.contains('@'));
    parsed.ok_or_else(|| ApiError::unclassified(format_args!("{text:?} is not a host and a port")))
}

/// The start of a body: all of it if it has at most `limit` bytes, and otherwise more than that.
async fn read_start(body: &mut Body, limit: usize) -> Result<Vec<u8>> {
    let (mut chunks, mut start) = (body.into_data_stream(), Vec::new());
    while start.len() <= limit
        && let Some(chunk) = chunks.next().await
    {
        start.extend_from_slice(&chunk.map_err(ApiError::internal)?);
    }
    Ok(start)
}

/// What a backend says about a request that it refuses.
async fn explanation(mut refusal: Response) -> Result<String> {
    let start = read_start(refusal.body_mut(), MAX_EXPLANATION_BYTES).await?;
    Ok(String::from_utf8_lossy(&start[..start.len().min(MAX_EXPLANATION_BYTES)]).into_owned())
}

/// A request to switch protocols either does so or fails. Anything else, such as a redirect, is not passed on.
fn check_upgrade(response: Response) -> Result<Response> {
    match response.status().as_u16() {
        101 | 400.. => Ok(response),
        code => Err(ApiError::unclassified(format_args!("invalid upgrade response: status code {code}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_only_ever_a_host() {
        for (host, expected) in [
            ("node.example", Some("node.example:1")),
            ("2001:db8::1", Some("[2001:db8::1]:1")),
            ("a/b", None),
            ("a?b", None),
            ("a#b", None),
            ("a@b", None),
        ] {
            assert_eq!(authority(host, Some(1)).ok().as_ref().map(Authority::as_str), expected, "{host}");
        }
    }
}
