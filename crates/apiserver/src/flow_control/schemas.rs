//! Which FlowSchema a request matches, and which flow it is in.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use keelson_api::flowcontrol::v1::{
    FlowSchema, NonResourcePolicyRule, PolicyRulesWithSubjects, ResourcePolicyRule, Subject,
};

use crate::RequestInfo;
use crate::authentication::User;

pub(super) struct Schema {
    pub(super) name: String,
    distinguisher: String,
    rules: Vec<PolicyRulesWithSubjects>,
}

impl Schema {
    pub(super) fn new(FlowSchema { metadata, spec, .. }: &FlowSchema) -> Self {
        let distinguisher = spec.distinguisher_method.as_ref().map(|method| method.type_.clone()).unwrap_or_default();
        Self { name: metadata.name.clone(), distinguisher, rules: spec.rules.clone() }
    }

    /// One without rules, which has a flow for each user.
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.into(), distinguisher: "ByUser".into(), rules: Vec::new() }
    }

    pub(super) fn matches(&self, user: &User, info: &RequestInfo) -> bool {
        self.rules.iter().any(|rule| {
            rule.subjects.iter().any(|subject| is_subject(subject, user))
                && match info.is_resource() {
                    true => rule.resource_rules.iter().any(|rule| covers_resource(rule, info)),
                    false => rule.non_resource_rules.iter().any(|rule| covers_path(rule, info)),
                }
        })
    }

    /// Equal for the requests that share their queues.
    pub(super) fn flow(&self, user: &User, info: &RequestInfo) -> u64 {
        let distinguisher = match &*self.distinguisher {
            "ByUser" => &user.name,
            "ByNamespace" => &info.namespace,
            _ => "",
        };
        BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.name, distinguisher))
    }
}

fn names(pattern: &str, name: &str) -> bool {
    pattern == "*" || pattern == name
}

fn lists(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| names(pattern, name))
}

fn is_subject(subject: &Subject, user: &User) -> bool {
    match (&subject.user, &subject.group, &subject.service_account) {
        (Some(named), ..) => names(&named.name, &user.name),
        (_, Some(group), _) => group.name == "*" || user.is_in(&group.name),
        (.., Some(account)) => user
            .as_service_account()
            .is_some_and(|(namespace, name)| account.namespace == namespace && names(&account.name, name)),
        _ => false,
    }
}

fn covers_resource(rule: &ResourcePolicyRule, info: &RequestInfo) -> bool {
    let is_target = |pattern: &String| {
        pattern == "*" || pattern.split_once('/').unwrap_or((pattern, "")) == (&info.resource, &info.subresource)
    };
    lists(&rule.verbs, &info.verb)
        && lists(&rule.api_groups, &info.group)
        && rule.resources.iter().any(is_target)
        && if info.namespace.is_empty() { rule.cluster_scope } else { lists(&rule.namespaces, &info.namespace) }
}

fn covers_path(rule: &NonResourcePolicyRule, info: &RequestInfo) -> bool {
    let is_below = |pattern: &str| {
        info.path.strip_prefix(pattern.trim_end_matches(['*', '/'])).is_some_and(|rest| rest.starts_with('/'))
    };
    lists(&rule.verbs, &info.verb)
        && rule.non_resource_urls.iter().any(|pattern| names(pattern, &info.path) || is_below(pattern))
}
