//! The authorizer `RBAC`.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::authorization::v1::{NonResourceRule, ResourceRule};
use keelson_api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef};
use keelson_apimachinery::go_format::quote;
use keelson_apiserver::Result;
use keelson_apiserver::authentication::User;
use keelson_apiserver::authorization::{Attributes, Authorizer, Decision, Rules};
use keelson_apiserver::client::{Client, Mirror};
use keelson_apiserver::join_messages;

use super::index::{Binding, Bindings, Roles};
use super::{GROUP, rules};

pub(crate) struct Rbac {
    cluster_roles: Mirror<Roles<ClusterRole>>,
    roles: Mirror<Roles<Role>>,
    cluster_bindings: Mirror<Bindings<ClusterRoleBinding>>,
    bindings: Mirror<Bindings<RoleBinding>>,
}

/// What one binding gives a user.
pub(super) struct Grant {
    binding: Arc<Binding>,
    /// The position of the subject that stands for the user.
    subject: usize,
    /// `None` if the role does not exist.
    rules: Option<Arc<[PolicyRule]>>,
}

impl Grant {
    pub(super) fn rules(&self) -> &[PolicyRule] {
        self.rules.as_deref().unwrap_or_default()
    }

    fn reason(&self) -> String {
        match self.binding.reason.get_or_init(|| (self.subject, self.describe())) {
            (subject, known) if *subject == self.subject => known.clone(),
            _ => self.describe(),
        }
    }

    fn describe(&self) -> String {
        let Binding { namespace, name, role, subjects, .. } = &*self.binding;
        let binding = match namespace.is_empty() {
            true => format!("ClusterRoleBinding {}", quote(name)),
            false => format!("RoleBinding {}", quote(&format!("{name}/{namespace}"))),
        };
        let subject = &subjects[self.subject];
        let who = match (subject.kind.as_str(), subject.namespace.as_str()) {
            ("ServiceAccount", "") => quote(&format!("{}/{namespace}", subject.name)),
            ("ServiceAccount", namespace) => quote(&format!("{}/{namespace}", subject.name)),
            _ => quote(&subject.name),
        };
        format!("RBAC: allowed by {binding} of {} {} to {} {who}", role.kind, quote(&role.name), subject.kind)
    }
}

fn missing_roles(grants: &[Grant]) -> String {
    let roles = grants.iter().filter(|grant| grant.rules.is_none()).map(|grant| &grant.binding.role);
    let mut messages: Vec<_> =
        roles.map(|role| format!("{}.{GROUP} {} not found", role.kind.to_lowercase(), quote(&role.name))).collect();
    messages.dedup();
    join_messages(&messages)
}

impl Rbac {
    pub(crate) fn new(client: &Client) -> Self {
        Self {
            cluster_roles: Mirror::new(client),
            roles: Mirror::new(client),
            cluster_bindings: Mirror::new(client),
            bindings: Mirror::new(client),
        }
    }

    /// What the user is given everywhere, then what in this namespace.
    pub(super) async fn grants(&self, user: &User, namespace: &str) -> Result<Vec<Grant>> {
        let mut mentions = self.cluster_bindings.read(|bindings| bindings.of(user, "")).await?;
        if !namespace.is_empty() {
            mentions.extend(self.bindings.read(|bindings| bindings.of(user, namespace)).await?);
        }
        let mut grants = Vec::with_capacity(mentions.len());
        for (binding, subject) in mentions {
            let rules = self.rules_of(&binding.namespace, &binding.role).await?;
            grants.push(Grant { binding, subject, rules });
        }
        Ok(grants)
    }

    /// The rules of the role to which a binding in `namespace` refers, if it exists.
    pub(super) async fn rules_of(&self, namespace: &str, role: &RoleRef) -> Result<Option<Arc<[PolicyRule]>>> {
        match role.kind.as_str() {
            "ClusterRole" => self.cluster_roles.read(|roles| roles.get("", &role.name)).await,
            "Role" => self.roles.read(|roles| roles.get(namespace, &role.name)).await,
            _ => Ok(None),
        }
    }
}

#[async_trait]
impl Authorizer for Rbac {
    async fn authorize(&self, request: &Attributes<'_>) -> Decision {
        let grants = match self.grants(request.user, request.namespace).await {
            Ok(grants) => grants,
            Err(error) => return Decision::failed(error),
        };
        if let Some(grant) = grants.iter().find(|grant| grant.rules().iter().any(|rule| rules::allows(rule, request))) {
            let mut decision = Decision::allow();
            decision.reason = grant.reason();
            return decision;
        }
        match missing_roles(&grants) {
            none if none.is_empty() => Decision::default(),
            missing => Decision::no_opinion(format!("RBAC: {missing}")),
        }
    }

    async fn rules(&self, user: &User, namespace: &str) -> Rules {
        let grants = match self.grants(user, namespace).await {
            Ok(grants) => grants,
            Err(error) => return Rules { incomplete: true, evaluation_error: error.to_string(), ..Rules::default() },
        };
        let mut all = Rules { evaluation_error: missing_roles(&grants), ..Rules::default() };
        for rule in grants.iter().flat_map(Grant::rules) {
            let PolicyRule { verbs, api_groups, resources, resource_names, non_resource_urls } = rule.clone();
            if non_resource_urls.is_empty() {
                all.resource_rules.push(ResourceRule { verbs, api_groups, resources, resource_names });
            } else {
                all.non_resource_rules.push(NonResourceRule { verbs, non_resource_urls });
            }
        }
        all
    }
}
