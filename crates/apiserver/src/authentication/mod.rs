//! Who is asking.

mod authorities;
mod bearer;
mod chain;
mod config;
mod delegated;
mod front_proxy;
#[doc(hidden)]
pub mod jwt;
mod oidc;
mod options;
mod token_file;
mod user;
mod webhook;

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use bearer::TOKEN_PROTOCOL_PREFIX;
pub(crate) use delegated::delegated;
#[doc(hidden)]
pub use front_proxy::FrontProxyOptions;
pub(crate) use front_proxy::{extra_in, values_in};
use http::request::Parts;
pub(crate) use oidc::compile_expression;
pub use options::{AuthenticationOptions, Extensions};
pub(crate) use user::{ANONYMOUS, UNAUTHENTICATED};
pub use user::{MASTERS, User};

use crate::handler::BoxError;
#[doc(hidden)]
pub use crate::ttl_cache::{CacheKey, TtlCache};

/// Tells who sent a request.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// The user, or `None` if the request has no credentials of this sort. It removes the credentials that it used.
    async fn authenticate(&self, request: &mut Parts) -> Result<Option<Arc<User>>, BoxError>;

    /// Whose bearer token this is, if it is meant for one of `audiences` or, given none, for the server itself.
    async fn review_token(&self, _token: &str, _audiences: &[String]) -> Result<TokenOwner, Refusal> {
        Err(Refusal::new(bearer::INVALID))
    }
}

/// One source of bearer tokens.
#[async_trait]
pub trait TokenAuthenticator: Send + Sync {
    /// Whose token this is, or `None` if it is not from this source. `audiences` are those that the caller accepts.
    async fn authenticate(&self, token: &str, audiences: &[String]) -> Result<Option<TokenOwner>, Refusal>;
}

/// Whom a token stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenOwner {
    /// The user.
    pub user: Arc<User>,
    /// Whom the token is meant for. If it names nobody, it is meant for the server itself.
    pub audiences: Vec<String>,
}

impl From<User> for TokenOwner {
    fn from(user: User) -> Self {
        Self { user: user.authenticated(), audiences: Vec::new() }
    }
}

/// Why credentials are not accepted. It is logged, so it never quotes them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl Refusal {
    /// A refusal with this message.
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }
}

impl From<jwt::TokenError> for Refusal {
    fn from(error: jwt::TokenError) -> Self {
        Self::new(error)
    }
}
