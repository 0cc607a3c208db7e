//! The default roles and bindings, read from `policy.txt`, which describes its own form.

use keelson_api::rbac::v1::{
    AggregationRule, ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject,
};
use keelson_apimachinery::meta::{LabelSelector, TypedObject};

use super::AUTOUPDATE;
use crate::rbac::GROUP;

#[derive(Default)]
pub(super) struct Policy {
    pub(super) cluster_roles: Vec<ClusterRole>,
    pub(super) cluster_role_bindings: Vec<ClusterRoleBinding>,
    pub(super) roles: Vec<Role>,
    pub(super) role_bindings: Vec<RoleBinding>,
}

/// What the indented lines say of one object.
#[derive(Default)]
struct Details {
    labels: Vec<(String, String)>,
    aggregation_rule: Option<Box<AggregationRule>>,
    rules: Vec<PolicyRule>,
    subjects: Vec<Subject>,
}

impl Policy {
    /// The policy of Kubernetes 1.34, or the line that cannot be read.
    pub(super) fn built_in() -> Result<Self, &'static str> {
        let mut policy = Self::default();
        let mut lines = include_str!("policy.txt").lines().filter(|line| !line.starts_with('#')).peekable();
        while let Some(heading) = lines.next() {
            let mut details = Details::default();
            while let Some(line) = lines.next_if(|line| line.starts_with(' ')) {
                details.add(line).ok_or(line)?;
            }
            policy.add(heading, details).ok_or(heading)?;
        }
        Ok(policy)
    }

    fn add(&mut self, heading: &str, details: Details) -> Option<()> {
        let Details { labels, aggregation_rule, rules, subjects } = details;
        let role_ref =
            |kind: &str, name: &str| RoleRef { api_group: GROUP.into(), kind: kind.into(), name: name.into() };
        match *words(heading) {
            ["ClusterRole", name] => {
                self.cluster_roles.push(ClusterRole { rules, aggregation_rule, ..object(name, labels) });
            }
            ["Role", name] => self.roles.push(Role { rules, ..object(name, labels) }),
            ["ClusterRoleBinding", name, role] => {
                let role_ref = role_ref("ClusterRole", role);
                self.cluster_role_bindings.push(ClusterRoleBinding { subjects, role_ref, ..object(name, labels) });
            }
            ["RoleBinding", name, role] => {
                let role_ref = role_ref("Role", role);
                self.role_bindings.push(RoleBinding { subjects, role_ref, ..object(name, labels) });
            }
            _ => return None,
        }
        Some(())
    }
}

impl Details {
    fn add(&mut self, line: &str) -> Option<()> {
        let label = |key: &str| (key.to_owned(), "true".to_owned());
        match *words(line) {
            ["label", key] => self.labels.push(label(key)),
            ["aggregate", key] => {
                let selector = LabelSelector { match_labels: [label(key)].into(), ..LabelSelector::default() };
                self.aggregation_rule.get_or_insert_default().cluster_role_selectors.push(selector);
            }
            ["allow", verbs, groups, resources, ref names @ ..] => self.rules.push(PolicyRule {
                verbs: list(verbs),
                api_groups: groups.split(',').map(|group| if group == "core" { "" } else { group }.into()).collect(),
                resources: list(resources),
                resource_names: names.iter().flat_map(|names| list(names)).collect(),
                non_resource_urls: Vec::new(),
            }),
            ["urls", verbs, urls] => {
                self.rules.push(PolicyRule {
                    verbs: list(verbs),
                    non_resource_urls: list(urls),
                    ..PolicyRule::default()
                });
            }
            ["subject", kind, name] => {
                let (namespace, name) = split_name(name);
                let api_group = if kind == "ServiceAccount" { "" } else { GROUP };
                self.subjects.push(Subject { kind: kind.into(), api_group: api_group.into(), name, namespace });
            }
            _ => return None,
        }
        Some(())
    }
}

fn object<T: TypedObject>(qualified_name: &str, labels: Vec<(String, String)>) -> T {
    let (namespace, name) = split_name(qualified_name);
    let mut object = T::named(name);
    let meta = object.meta_mut();
    meta.namespace = namespace;
    meta.labels.extend(labels);
    meta.labels.insert("kubernetes.io/bootstrapping".into(), "rbac-defaults".into());
    meta.annotations.insert(AUTOUPDATE.into(), "true".into());
    object
}

fn words(line: &str) -> Vec<&str> {
    line.split_ascii_whitespace().collect()
}

fn list(words: &str) -> Vec<String> {
    words.split(',').map(str::to_owned).collect()
}

fn split_name(qualified_name: &str) -> (String, String) {
    let (namespace, name) = qualified_name.split_once('/').unwrap_or(("", qualified_name));
    (namespace.to_owned(), name.to_owned())
}
