//! The documents by which others check this server's tokens.

use std::collections::BTreeSet;

use async_trait::async_trait;
use http::header::CACHE_CONTROL;
use http::{HeaderValue, Method};
use keelson_apiserver::authentication::jwt::PublicKey;
use keelson_apiserver::handler::{Handler, Request, Response, full, method_not_allowed, respond, unknown_resource};
use keelson_apiserver::{Result, Server};
use serde_json::json;

pub(super) const KEYS_PATH: &str = "/openid/v1/jwks";

/// OpenID Connect allows only an https URL without a query or a fragment as an issuer. For any other, nothing is served.
pub(super) fn mount(server: &Server, issuer: &str, keys_url: &str, keys: &[PublicKey]) {
    if !issuer.starts_with("https://") || issuer.contains(['?', '#']) {
        return;
    }
    let configuration = json!({
        "issuer": issuer,
        "jwks_uri": keys_url,
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": BTreeSet::from_iter(keys.iter().map(|key| key.algorithm().name())),
    });
    let key_set = json!({"keys": Vec::from_iter(keys.iter().map(PublicKey::to_jwk))});
    for (path, content_type, body) in [
        ("/.well-known/openid-configuration", "application/json", configuration),
        (KEYS_PATH, "application/jwk-set+json", key_set),
    ] {
        server.mount(path, Document { path, content_type, body: body.to_string() });
    }
}

struct Document {
    path: &'static str,
    content_type: &'static str,
    body: String,
}

#[async_trait]
impl Handler for Document {
    async fn handle(&self, request: Request) -> Result<Response> {
        if request.uri().path().trim_end_matches('/') != self.path {
            return Err(unknown_resource());
        }
        if request.method() != Method::GET {
            return Err(method_not_allowed());
        }
        let mut response = respond(200, self.content_type, full(self.body.clone()));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("public, max-age=3600"));
        Ok(response)
    }
}
