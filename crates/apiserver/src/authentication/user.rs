//! Identities.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_api::authentication::v1::UserInfo;
use keelson_apimachinery::names;

/// The group whose members may do anything.
pub const MASTERS: &str = "system:masters";
pub(crate) const ANONYMOUS: &str = "system:anonymous";
const AUTHENTICATED: &str = "system:authenticated";
pub(crate) const UNAUTHENTICATED: &str = "system:unauthenticated";
const SERVICE_ACCOUNT_PREFIX: &str = "system:serviceaccount:";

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
    /// The key in `extra` that tells which of the user's credentials was shown.
    pub const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

    /// The server itself.
    pub(crate) fn api_server() -> Self {
        let groups = vec![AUTHENTICATED.into(), MASTERS.into()];
        Self { name: "system:apiserver".into(), groups, ..Self::default() }
    }

    /// Whoever shows no credentials.
    pub(crate) fn anonymous() -> Self {
        Self { name: ANONYMOUS.into(), groups: vec![UNAUTHENTICATED.into()], ..Self::default() }
    }

    /// A service account, with its groups.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups = vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
        Self { name: format!("{SERVICE_ACCOUNT_PREFIX}{namespace}:{name}"), groups, ..Self::default() }
    }

    /// The namespace and name of the service account that the user is, if it is one.
    pub(crate) fn as_service_account(&self) -> Option<(&str, &str)> {
        let (namespace, name) = self.name.strip_prefix(SERVICE_ACCOUNT_PREFIX)?.split_once(':')?;
        (names::dns1123_label(namespace).is_empty() && names::dns1123_subdomain(name).is_empty())
            .then_some((namespace, name))
    }

    /// Whether the user is in a group.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|name| name == group)
    }

    /// The user as one whose credentials were accepted: in `system:authenticated`, unless it is said to be anonymous.
    pub fn authenticated(mut self) -> Arc<Self> {
        if self.name != ANONYMOUS && !self.is_in(AUTHENTICATED) && !self.is_in(UNAUTHENTICATED) {
            self.groups.push(AUTHENTICATED.into());
        }
        Arc::new(self)
    }
}

impl From<UserInfo> for User {
    fn from(UserInfo { username, uid, groups, extra }: UserInfo) -> Self {
        Self { name: username, uid, groups, extra }
    }
}

impl From<&User> for UserInfo {
    fn from(user: &User) -> Self {
        let User { name, uid, groups, extra } = user.clone();
        Self { username: name, uid, groups, extra }
    }
}
