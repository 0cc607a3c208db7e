//! Where a request carries a bearer token.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderMap, HeaderValue};

use super::{Refusal, values_in};
use crate::handler::header;

pub(super) const INVALID: &str = "invalid bearer token";
pub(crate) const TOKEN_PROTOCOL_PREFIX: &str = "base64url.bearer.authorization.k8s.io.";

/// The token in the `Authorization` header.
pub(super) fn in_header(headers: &HeaderMap) -> Result<Option<&str>, Refusal> {
    let Some(value) = headers.get(AUTHORIZATION) else { return Ok(None) };
    let mut words = value.as_bytes().trim_ascii().split(|byte| *byte == b' ');
    let is_bearer = words.next().is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer"));
    let token = words.next().filter(|token| is_bearer && !token.is_empty());
    token.map(|token| str::from_utf8(token).map_err(|_| Refusal::new(INVALID))).transpose()
}

/// Takes out the token that a browser, which cannot set headers on a WebSocket, passes as a subprotocol.
pub(super) fn take_from_protocols(headers: &mut HeaderMap) -> Result<Option<String>, Refusal> {
    if !headers.contains_key(SEC_WEBSOCKET_PROTOCOL) || !header(headers, UPGRADE).eq_ignore_ascii_case("websocket") {
        return Ok(None);
    }
    let offered = values_in(headers, &SEC_WEBSOCKET_PROTOCOL).collect::<Vec<_>>().join(",");
    let (tokens, others): (Vec<_>, Vec<_>) =
        offered.split(',').map(str::trim).partition(|protocol| protocol.starts_with(TOKEN_PROTOCOL_PREFIX));
    if tokens.is_empty() {
        return Ok(None);
    }
    let remaining = HeaderValue::try_from(others.join(",")).map_err(Refusal::new)?;
    headers.insert(SEC_WEBSOCKET_PROTOCOL, remaining);
    // The server has to echo one subprotocol, and it must not be the token.
    let ([token], false) = (tokens.as_slice(), others.is_empty()) else {
        return Err(Refusal::new("a WebSocket must offer one token and at least one other subprotocol"));
    };
    let decoded = URL_SAFE_NO_PAD.decode(&token[TOKEN_PROTOCOL_PREFIX.len()..]).ok();
    decoded.and_then(|bytes| String::from_utf8(bytes).ok()).map(Some).ok_or_else(|| Refusal::new(INVALID))
}
