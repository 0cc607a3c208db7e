//! ServiceAccounts, roles and their bindings.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};

use super::{Recipe, labels};
use crate::client::Resource;
use crate::error::{Result, bail};
use crate::object::qualified;
use crate::session::Session;

const RBAC: &str = "rbac.authorization.k8s.io";
const RBAC_V1: &str = "rbac.authorization.k8s.io/v1";

const COMMON_VERBS: [&str; 10] =
    ["*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"];
const URL_VERBS: [&str; 8] = ["*", "get", "head", "options", "post", "put", "patch", "delete"];
const ROLES: &[&str] = &["roles.rbac.authorization.k8s.io", "clusterroles.rbac.authorization.k8s.io"];
/// The verbs that mean something only for certain resources, which the server need not serve.
const NARROW_VERBS: [(&str, &[&str]); 4] = [
    ("bind", ROLES),
    ("escalate", ROLES),
    ("impersonate", &["users", "groups", "serviceaccounts", "userextras.authentication.k8s.io"]),
    ("use", &["podsecuritypolicies.policy", "podsecuritypolicies.extensions"]),
];

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create serviceaccount robot")]
pub(crate) struct ServiceAccount {}

impl Recipe for ServiceAccount {
    fn resource() -> Resource {
        Resource::known("v1", "serviceaccounts", "ServiceAccount", true)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        Ok(json!({}))
    }
}

/// The words in their order, each once.
fn distinct(words: &[String]) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    words.iter().map(String::as_str).filter(|word| seen.insert(*word)).collect()
}

#[derive(Args)]
struct RuleFlags {
    /// What is allowed, such as get,list
    #[arg(long, value_delimiter = ',')]
    verb: Vec<String>,
    /// On which resources, such as pods,pods/log,deployments.apps
    #[arg(long, value_delimiter = ',')]
    resource: Vec<String>,
    /// Only on the object of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    resource_name: Vec<String>,
}

impl RuleFlags {
    fn verbs(&self) -> Result<Vec<&str>> {
        match distinct(&self.verb) {
            verbs if verbs.is_empty() => bail!("at least one verb must be specified"),
            verbs if verbs.contains(&"*") => Ok(vec!["*"]),
            verbs => Ok(verbs),
        }
    }

    /// One rule for each API group.
    async fn rules(&self, session: &Session) -> Result<Vec<Value>> {
        let verbs = self.verbs()?;
        let is_standard =
            |verb: &&str| COMMON_VERBS.contains(verb) || NARROW_VERBS.iter().any(|known| known.0 == *verb);
        for verb in verbs.iter().filter(|verb| !self.resource.is_empty() && !is_standard(verb)) {
            session.warn(format_args!("'{verb}' is not a standard resource verb"));
        }
        let mut groups = BTreeMap::<String, Vec<String>>::new();
        let everything = self.resource.iter().find(|name| *name == "*").map(std::slice::from_ref);
        for name in everything.unwrap_or(&self.resource) {
            let (name, subresource) = name.split_at(name.find('/').unwrap_or(name.len()));
            let (group, plural) = resolve(session, name, &verbs).await?;
            groups.entry(group).or_default().push(plural + subresource);
        }
        let names = distinct(&self.resource_name);
        let rule = |(group, resources): (&String, &Vec<String>)| {
            let resources = distinct(resources);
            json!({"verbs": verbs, "apiGroups": [group], "resources": resources, "resourceNames": names})
        };
        Ok(groups.iter().map(rule).collect())
    }
}

/// The group and the plural of the resource that a user means, if the verbs suit it.
async fn resolve(session: &Session, name: &str, verbs: &[&str]) -> Result<(String, String)> {
    let (plural, group) = name.split_once('.').unwrap_or((name, ""));
    let as_written = (group.to_owned(), plural.to_owned());
    if plural == "*" {
        return Ok(as_written);
    }
    let narrow: Vec<_> = NARROW_VERBS.iter().filter(|(verb, _)| verbs.contains(verb)).collect();
    let (group, plural) = match session.resource(name).await {
        Ok(resource) => (resource.group.clone(), resource.plural.clone()),
        Err(error) if narrow.is_empty() => return Err(error),
        Err(_) => as_written,
    };
    match narrow.iter().find(|(_, suited)| !suited.contains(&qualified(&plural, &group).as_str())) {
        Some((verb, _)) => bail!("can not perform '{verb}' on '{plural}' in group '{group}'"),
        None => Ok((group, plural)),
    }
}

const ROLE_EXAMPLES: &str = "Examples:
  # Allow reading pods and their logs
  keelctl create role reader --verb=get,list,watch --resource=pods,pods/log

  # Allow changing one Deployment
  keelctl create role releaser --verb=get,patch --resource=deployments --resource-name=web";

#[derive(Args)]
#[command(after_help = ROLE_EXAMPLES)]
pub(crate) struct Role {
    #[command(flatten)]
    rule: RuleFlags,
}

impl Recipe for Role {
    fn resource() -> Resource {
        Resource::known(RBAC_V1, "roles", "Role", true)
    }

    async fn build(&self, _: &str, session: &Session) -> Result<Value> {
        match self.rule.rules(session).await? {
            rules if rules.is_empty() => bail!("at least one resource must be specified"),
            rules => Ok(json!({"rules": rules})),
        }
    }
}

const CLUSTER_ROLE_EXAMPLES: &str = "Examples:
  # Allow reading nodes and the server's metrics
  keelctl create clusterrole monitor --verb=get --resource=nodes --non-resource-url=/metrics

  # Gather the rules of the ClusterRoles with a label
  keelctl create clusterrole support --aggregation-rule=shop.example/support=true";

#[derive(Args)]
#[command(after_help = CLUSTER_ROLE_EXAMPLES)]
pub(crate) struct ClusterRole {
    #[command(flatten)]
    rule: RuleFlags,
    /// On which paths that are no resources, such as /metrics,/logs/*
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    non_resource_url: Vec<String>,
    /// In place of rules of its own, the labels of the ClusterRoles to gather
    #[arg(long, value_name = "LABELS", conflicts_with_all = ["verb", "resource", "resource_name", "non_resource_url"])]
    aggregation_rule: Vec<String>,
}

impl Recipe for ClusterRole {
    fn resource() -> Resource {
        Resource::known(RBAC_V1, "clusterroles", "ClusterRole", false)
    }

    async fn build(&self, _: &str, session: &Session) -> Result<Value> {
        if !self.aggregation_rule.is_empty() {
            let selector = json!({"matchLabels": labels(&self.aggregation_rule.join(","))?});
            return Ok(json!({"aggregationRule": {"clusterRoleSelectors": [selector]}}));
        }
        let (mut rules, verbs) = (self.rule.rules(session).await?, self.rule.verbs()?);
        let urls = distinct(&self.non_resource_url);
        if !urls.is_empty() {
            if let Some(verb) = verbs.iter().find(|verb| !URL_VERBS.contains(verb)) {
                bail!("invalid verb: '{verb}' for nonResourceURL");
            }
            let is_path = |url: &str| url.starts_with('/') && !url.strip_suffix('*').unwrap_or(url).contains('*');
            if let Some(url) = urls.iter().find(|url| **url != "*" && !is_path(url)) {
                bail!("nonResourceURL {url:?} must start with /, and may have a * only at its end");
            }
            rules.push(json!({"verbs": verbs, "nonResourceURLs": urls}));
        }
        if rules.is_empty() {
            bail!("one of resource or nonResourceURL must be specified");
        }
        Ok(json!({"rules": rules}))
    }
}

#[derive(Args)]
pub(crate) struct SubjectFlags {
    /// A user who gets the role; may be repeated
    #[arg(long)]
    user: Vec<String>,
    /// A group that gets the role; may be repeated
    #[arg(long)]
    group: Vec<String>,
    /// A ServiceAccount that gets the role; may be repeated
    #[arg(long, value_name = "NAMESPACE:NAME")]
    serviceaccount: Vec<String>,
}

impl SubjectFlags {
    pub(crate) fn sort(&mut self) {
        [&mut self.user, &mut self.group, &mut self.serviceaccount].into_iter().for_each(|names| names.sort());
    }

    /// A ServiceAccount given as `:NAME` is in `default_namespace`, unless that is empty.
    pub(crate) fn subjects(&self, default_namespace: &str) -> Result<Vec<Value>> {
        let named = |kind, name| json!({"kind": kind, "apiGroup": RBAC, "name": name});
        let mut subjects: Vec<_> = self.user.iter().map(|name| named("User", name)).collect();
        subjects.extend(self.group.iter().map(|name| named("Group", name)));
        for account in &self.serviceaccount {
            let (namespace, name) = account.split_once(':').unwrap_or_default();
            let namespace = if namespace.is_empty() { default_namespace } else { namespace };
            if namespace.is_empty() || name.is_empty() || name.contains(':') {
                bail!("serviceaccount must be <namespace>:<name>");
            }
            subjects.push(json!({"kind": "ServiceAccount", "name": name, "namespace": namespace}));
        }
        Ok(subjects)
    }

    fn binding(&self, kind: &str, role: &str) -> Result<Value> {
        Ok(json!({"roleRef": {"apiGroup": RBAC, "kind": kind, "name": role}, "subjects": self.subjects("")?}))
    }
}

const BINDING_EXAMPLES: &str = "Examples:
  # Let a user and a ServiceAccount edit what is in this namespace
  keelctl create rolebinding editors --clusterrole=edit --user=alice --serviceaccount=ci:robot";

#[derive(Args)]
#[command(after_help = BINDING_EXAMPLES)]
pub(crate) struct RoleBinding {
    /// The Role to grant
    #[arg(long)]
    role: Option<String>,
    /// The ClusterRole to grant
    #[arg(long)]
    clusterrole: Option<String>,
    #[command(flatten)]
    subjects: SubjectFlags,
}

impl Recipe for RoleBinding {
    fn resource() -> Resource {
        Resource::known(RBAC_V1, "rolebindings", "RoleBinding", true)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        match (&self.role, &self.clusterrole) {
            (Some(role), None) => self.subjects.binding("Role", role),
            (None, Some(role)) => self.subjects.binding("ClusterRole", role),
            _ => bail!("exactly one of clusterrole or role must be specified"),
        }
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create clusterrolebinding watchers --clusterrole=view --group=support")]
pub(crate) struct ClusterRoleBinding {
    /// The ClusterRole to grant
    #[arg(long)]
    clusterrole: String,
    #[command(flatten)]
    subjects: SubjectFlags,
}

impl Recipe for ClusterRoleBinding {
    fn resource() -> Resource {
        Resource::known(RBAC_V1, "clusterrolebindings", "ClusterRoleBinding", false)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        self.subjects.binding("ClusterRole", &self.clusterrole)
    }
}
