//! The questions that an expression puts to the authorizer, and their answers.

use std::sync::Arc;

/// What an expression such as `authorizer.group('').resource('pods').check('get')` asks. Unset parts are empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct AccessCheck {
    /// The namespace and name of the service account to ask for, in place of the request's user.
    pub service_account: Option<(Arc<str>, Arc<str>)>,
    /// The verb.
    pub verb: Arc<str>,
    /// The URL path, if the question is not about a resource.
    pub path: Arc<str>,
    /// The resource's API group.
    pub group: Arc<str>,
    /// The resource's plural name.
    pub resource: Arc<str>,
    /// The subresource.
    pub subresource: Arc<str>,
    /// The object's namespace.
    pub namespace: Arc<str>,
    /// The object's name.
    pub name: Arc<str>,
    /// A field selector, not yet parsed.
    pub field_selector: Arc<str>,
    /// A label selector, not yet parsed.
    pub label_selector: Arc<str>,
}

/// The answer to an [`AccessCheck`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Decision {
    /// Whether access is granted.
    pub allowed: bool,
    /// Why.
    pub reason: String,
    /// What went wrong while deciding.
    pub error: Option<String>,
}

/// The checks that have been decided so far. A budget pays for a few dozen at most.
pub(crate) type Answers = [(AccessCheck, Decision)];
