//! The policy file: how much of which requests is recorded.

use keelson_apimachinery::names;
use serde::{Deserialize, Serialize};

use super::Stage;
use crate::RequestInfo;
use crate::authentication::User;
use crate::options::only_document;

/// How much of a request is recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Level {
    None,
    Metadata,
    Request,
    RequestResponse,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Policy {
    api_version: String,
    kind: String,
    #[serde(default, rename = "metadata")]
    _metadata: serde::de::IgnoredAny,
    rules: Vec<Rule>,
    #[serde(default)]
    omit_stages: Vec<Stage>,
    #[serde(default)]
    omit_managed_fields: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Rule {
    level: Level,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    user_groups: Vec<String>,
    #[serde(default)]
    verbs: Vec<String>,
    #[serde(default)]
    resources: Vec<Resources>,
    #[serde(default)]
    namespaces: Vec<String>,
    #[serde(default, rename = "nonResourceURLs")]
    paths: Vec<String>,
    #[serde(default)]
    omit_stages: Vec<Stage>,
    omit_managed_fields: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Resources {
    group: String,
    resources: Vec<String>,
    resource_names: Vec<String>,
}

/// What the policy says about one request.
pub(super) struct Verdict {
    pub(super) level: Level,
    pub(super) omitted_stages: Vec<Stage>,
    pub(super) omits_managed_fields: bool,
}

impl Policy {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let policy: Self = serde_path_to_error::deserialize(only_document(text)?).map_err(|error| error.to_string())?;
        if (&*policy.api_version, &*policy.kind) != ("audit.k8s.io/v1", "Policy") {
            return Err("it must have the kind Policy and the apiVersion audit.k8s.io/v1".into());
        }
        if policy.rules.is_empty() {
            return Err("rules: there must be at least one".into());
        }
        let fault =
            policy.rules.iter().enumerate().find_map(|(index, rule)| Some(format!("rules[{index}].{}", rule.fault()?)));
        fault.map_or(Ok(policy), Err)
    }

    /// The verdict of the first rule that matches, unless that records nothing.
    pub(super) fn judge(&self, user: &User, info: &RequestInfo) -> Option<Verdict> {
        let rule = self.rules.iter().find(|rule| rule.matches(user, info)).filter(|rule| rule.level > Level::None)?;
        Some(Verdict {
            level: rule.level,
            omitted_stages: [&self.omit_stages[..], &rule.omit_stages].concat(),
            omits_managed_fields: rule.omit_managed_fields.unwrap_or(self.omit_managed_fields),
        })
    }
}

/// An empty list allows anything.
fn allows(list: &[String], matches: impl Fn(&str) -> bool) -> bool {
    list.is_empty() || list.iter().any(|item| matches(item))
}

impl Rule {
    fn is_about_resources(&self) -> bool {
        !self.resources.is_empty() || !self.namespaces.is_empty()
    }

    fn fault(&self) -> Option<&'static str> {
        let is_pattern =
            |path: &String| path == "*" || path.starts_with('/') && !path.trim_end_matches('*').contains('*');
        let is_group = |group: &str| group.is_empty() || names::dns1123_subdomain(group).is_empty();
        if !self.paths.is_empty() && self.is_about_resources() {
            Some("nonResourceURLs: a rule cannot apply to both resources and other paths")
        } else if !self.paths.iter().all(is_pattern) {
            Some("nonResourceURLs: a path must begin with '/', and may have '*' only at its end")
        } else if self.resources.iter().any(|named| named.resources.is_empty() && !named.resource_names.is_empty()) {
            Some("resources: resourceNames need at least one resource")
        } else if self.resources.iter().any(|named| !is_group(&named.group)) {
            Some("resources: a group must be empty or a DNS name, without a version or a wildcard")
        } else {
            None
        }
    }

    fn matches(&self, user: &User, info: &RequestInfo) -> bool {
        let covers_path = |pattern: &str| {
            pattern.strip_suffix('*').map_or(pattern == info.path, |start| info.path.starts_with(start))
        };
        let target_matches = match info.is_resource() {
            true => {
                self.paths.is_empty()
                    && allows(&self.namespaces, |namespace| namespace == info.namespace)
                    && (self.resources.is_empty() || self.resources.iter().any(|resources| resources.matches(info)))
            }
            false => !self.is_about_resources() && allows(&self.paths, covers_path),
        };
        target_matches
            && allows(&self.users, |name| name == user.name)
            && allows(&self.user_groups, |group| user.is_in(group))
            && allows(&self.verbs, |verb| verb == info.verb)
    }
}

impl Resources {
    fn matches(&self, info: &RequestInfo) -> bool {
        let covers = |pattern: &str| match pattern.split_once('/') {
            None => pattern == "*" || pattern == info.resource && info.subresource.is_empty(),
            Some((resource, "*")) => resource == info.resource,
            Some((resource, subresource)) => {
                (resource == "*" || resource == info.resource) && subresource == info.subresource
            }
        };
        self.group == info.group
            && allows(&self.resources, covers)
            && allows(&self.resource_names, |name| name == info.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(rules: &str) -> Result<Policy, String> {
        Policy::parse(&format!("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{rules}]"))
    }

    #[test]
    fn a_rule_matches_only_what_it_names() {
        let pod = "/api/v1/namespaces/n/pods/a";
        let status = "/api/v1/namespaces/n/pods/a/status";
        for (condition, matched, unmatched) in [
            ("resources: [{resources: [pods]}]", pod, status),
            ("resources: [{resources: ['*/status']}]", status, pod),
            ("resources: [{resources: ['pods/*'], resourceNames: [a]}]", status, "/api/v1/namespaces/n/pods/b"),
            ("resources: [{group: apps}]", "/apis/apps/v1/deployments", pod),
            ("namespaces: ['']", "/api/v1/nodes", "/healthz"),
            ("nonResourceURLs: ['/health*']", "/healthz/ping", pod),
            ("verbs: [list], userGroups: ['system:masters']", "/api/v1/pods", pod),
        ] {
            let policy = policy(&format!("{{level: Metadata, {condition}}}")).unwrap();
            let is_recorded = |path: &str| {
                policy
                    .judge(&User::api_server(), &RequestInfo::parse(&http::Method::GET, &path.parse().unwrap()))
                    .is_some()
            };
            assert_eq!((is_recorded(matched), is_recorded(unmatched)), (true, false), "{condition}");
        }
    }

    #[test]
    fn a_fault_is_reported_with_its_field() {
        for (rules, field) in [
            ("", "rules:"),
            ("{level: Loud}", "rules[0].level:"),
            ("{level: None}, {level: None, user: [a]}", "rules[1].user:"),
            ("{level: None, resources: [{group: apps/v1}]}", "rules[0].resources:"),
            ("{level: None, nonResourceURLs: [healthz]}", "rules[0].nonResourceURLs:"),
        ] {
            let fault = policy(rules).err().unwrap();
            assert!(fault.starts_with(field), "{rules}: {fault}");
        }
    }
}
