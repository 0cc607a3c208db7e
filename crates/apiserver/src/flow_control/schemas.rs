//! Which FlowSchema a request matches, and which flow it is in.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use keelson_api::flowcontrol::v1::{
    FlowSchema, NonResourcePolicyRule, PolicyRulesWithSubjects, ResourcePolicyRule, Subject,
};

use crate::RequestInfo;
use crate::authentication::User;
use crate::client::Index;

#[derive(Default)]
pub(super) struct Schemas {
    by_name: HashMap<String, Arc<Schema>>,
    ordered: Option<Arc<[Arc<Schema>]>>,
}

pub(super) struct Schema {
    pub(super) name: String,
    pub(super) uid: http::HeaderValue,
    pub(super) level: String,
    precedence: i32,
    distinguisher: String,
    rules: Vec<PolicyRulesWithSubjects>,
}

impl Index for Schemas {
    type Object = FlowSchema;

    fn insert(&mut self, FlowSchema { metadata, spec, .. }: FlowSchema) {
        let schema = Schema {
            name: metadata.name.clone(),
            uid: super::uid_header(&metadata.uid),
            level: spec.priority_level_configuration.name,
            precedence: spec.matching_precedence,
            distinguisher: spec.distinguisher_method.map(|method| method.type_).unwrap_or_default(),
            rules: spec.rules,
        };
        self.by_name.insert(metadata.name, Arc::new(schema));
        self.ordered = None;
    }

    fn remove(&mut self, _: &str, name: &str) {
        self.by_name.remove(name);
        self.ordered = None;
    }
}

impl Schemas {
    pub(super) fn in_order(&mut self) -> Arc<[Arc<Schema>]> {
        Arc::clone(self.ordered.get_or_insert_with(|| {
            let mut schemas: Vec<_> = self.by_name.values().cloned().collect();
            schemas.sort_by(|a, b| (a.precedence, &a.name).cmp(&(b.precedence, &b.name)));
            schemas.into()
        }))
    }
}

impl Schema {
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
