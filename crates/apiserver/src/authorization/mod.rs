//! Who may do what.

mod chain;
mod config;
mod delegated;
mod options;
mod webhook;

use async_trait::async_trait;
pub(crate) use delegated::delegated;
pub use keelson_api::authorization::v1::SubjectRulesReviewStatus as Rules;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::GroupResource;
use keelson_apimachinery::status::ApiError;
pub use options::{AuthorizationOptions, Authorizers, NamedAuthorizers};

use crate::authentication::User;
use crate::{RequestInfo, Result};

/// What someone wants to do. Text that does not apply is empty.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Attributes<'a> {
    /// Who.
    pub user: &'a User,
    /// The verb.
    pub verb: &'a str,
    /// The resource's group.
    pub group: &'a str,
    /// The resource's version.
    pub version: &'a str,
    /// The resource.
    pub resource: &'a str,
    /// The subresource.
    pub subresource: &'a str,
    /// The namespace.
    pub namespace: &'a str,
    /// The object's name.
    pub name: &'a str,
    /// The path, if it names no resource.
    pub path: Option<&'a str>,
    /// The field selector of a list, a watch or the deletion of a collection.
    pub field_selector: &'a str,
    /// Its label selector.
    pub label_selector: &'a str,
}

impl<'a> Attributes<'a> {
    /// A verb on a resource, in all namespaces.
    pub fn new(user: &'a User, verb: &'a str, group: &'a str, resource: &'a str) -> Self {
        let (version, subresource, namespace, name, field_selector, label_selector) = Default::default();
        Self {
            user,
            verb,
            group,
            version,
            resource,
            subresource,
            namespace,
            name,
            path: None,
            field_selector,
            label_selector,
        }
    }

    /// The same at one version of the resource or, given `*`, at all.
    #[must_use]
    pub fn at_version(self, version: &'a str) -> Self {
        Self { version, ..self }
    }

    /// The same for one object. The namespace of a cluster-scoped one is empty.
    #[must_use]
    pub fn for_object(self, namespace: &'a str, name: &'a str) -> Self {
        Self { namespace, name, ..self }
    }

    /// What a request needs.
    pub(crate) fn of_request(user: &'a User, info: &'a RequestInfo) -> Self {
        let selects = matches!(&*info.verb, "list" | "watch" | "deletecollection");
        let selector = |name| info.parameter(name).filter(|_| selects).unwrap_or_default();
        Self {
            version: &info.version,
            subresource: &info.subresource,
            namespace: &info.namespace,
            name: &info.name,
            path: (!info.is_resource()).then_some(&info.path),
            field_selector: selector("fieldSelector"),
            label_selector: selector("labelSelector"),
            ..Self::new(user, &info.verb, &info.group, &info.resource)
        }
    }

    /// The 403 that refuses this.
    pub fn forbidden(&self, reason: &str) -> ApiError {
        let subject = match self.path {
            Some(path) => format!("path {}", quote(path)),
            None => {
                let slash = if self.subresource.is_empty() { "" } else { "/" };
                let resource = quote(&format!("{}{slash}{}", self.resource, self.subresource));
                let scope = match self.namespace {
                    "" => "at the cluster scope".to_owned(),
                    namespace => format!("in the namespace {}", quote(namespace)),
                };
                format!("resource {resource} in API group {} {scope}", quote(self.group))
            }
        };
        let colon = if reason.is_empty() { "" } else { ": " };
        let why = format!("User {} cannot {} {subject}{colon}{reason}", quote(&self.user.name), self.verb);
        ApiError::forbidden(&GroupResource::new(self.group, self.resource), self.name, why)
    }
}

/// What an authorizer makes of a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Verdict {
    /// It is allowed.
    Allow,
    /// It is refused, whatever later authorizers say.
    Deny,
    /// It is refused, unless a later authorizer allows it.
    #[default]
    NoOpinion,
}

/// A verdict with its grounds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The verdict.
    pub verdict: Verdict,
    /// Why, which may be empty.
    pub reason: String,
    /// What went wrong on the way, if anything.
    pub error: Option<String>,
}

impl Decision {
    /// Allows a request, without giving a reason.
    pub fn allow() -> Self {
        Self { verdict: Verdict::Allow, ..Self::default() }
    }

    /// Leaves a request to later authorizers.
    pub fn no_opinion(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    /// Refuses a request, whatever later authorizers say.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Deny, ..Self::no_opinion(reason) }
    }

    /// Leaves a request to later authorizers, since something went wrong.
    pub fn failed(error: impl ToString) -> Self {
        Self { error: Some(error.to_string()), ..Self::default() }
    }

    pub(crate) fn into_result(self, attributes: &Attributes<'_>) -> Result<()> {
        match self {
            Decision { verdict: Verdict::Allow, .. } => Ok(()),
            Decision { error: Some(error), .. } => Err(ApiError::internal(error)),
            Decision { reason, .. } => Err(attributes.forbidden(&reason)),
        }
    }
}

/// Decides who may do what.
#[async_trait]
pub trait Authorizer: Send + Sync {
    /// The decision.
    async fn authorize(&self, attributes: &Attributes<'_>) -> Decision;

    /// All that it allows a user in a namespace, as far as it can tell.
    async fn rules(&self, _user: &User, _namespace: &str) -> Rules {
        Rules::default()
    }
}

impl dyn Authorizer {
    /// Whether the action is allowed.
    pub async fn allows(&self, attributes: &Attributes<'_>) -> bool {
        self.authorize(attributes).await.verdict == Verdict::Allow
    }

    /// Fails unless the action is allowed.
    pub async fn require(&self, attributes: &Attributes<'_>) -> Result<()> {
        self.authorize(attributes).await.into_result(attributes)
    }
}
