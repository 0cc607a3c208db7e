//! Who is asking.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use http::request::Parts;

use crate::handler::BoxError;

/// The group whose members may do anything.
pub const MASTERS: &str = "system:masters";

/// An identity.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct User {
    /// The name, such as `system:serviceaccount:default:builder`.
    pub name: String,
    /// Tells this user from an earlier one of the same name.
    pub uid: String,
    /// The groups.
    pub groups: Vec<String>,
    /// Whatever else the authenticator knows.
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// The server itself.
    pub fn api_server() -> Self {
        let groups = vec!["system:authenticated".into(), MASTERS.into()];
        Self { name: "system:apiserver".into(), groups, ..Self::default() }
    }

    /// Whether the user is in a group.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|name| name == group)
    }
}

/// Tells who sent a request.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// The user, or `None` if the request has no credentials of this sort. It removes the credentials that it used.
    async fn authenticate(&self, request: &mut Parts) -> Result<Option<Arc<User>>, BoxError>;
}
