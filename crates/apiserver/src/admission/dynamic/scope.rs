//! Which requests a webhook, a policy or a binding applies to.

use keelson_api::admissionregistration::v1::{MatchResources, NamedRuleWithOperations, Rule};
use keelson_apimachinery::meta::{LabelSelector, split_api_version};
use keelson_apimachinery::selector::Selector;
use keelson_apimachinery::status::ApiError;

use super::Case;
use crate::Result;
use crate::admission::Operation;

pub(crate) struct Scope {
    /// `None` matches every resource.
    rules: Option<Vec<NamedRuleWithOperations>>,
    excluded: Vec<NamedRuleWithOperations>,
    /// Whether a rule also matches the same resource at other versions.
    takes_equivalents: bool,
    namespaces: Result<Selector>,
    objects: Result<Selector>,
}

/// The version at which a rule matched, and at which the request is therefore shown.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Target {
    /// The resource's `apiVersion`.
    pub(crate) resource: String,
    /// The objects' `apiVersion`, which differs for a subresource such as `scale`.
    pub(crate) objects: String,
}

impl Scope {
    /// Without rules, it matches every resource.
    pub(crate) fn new(resources: MatchResources) -> Self {
        let selector = |selector: Option<Box<LabelSelector>>| {
            Selector::try_from(&*selector.unwrap_or_default()).map_err(ApiError::internal)
        };
        Self {
            rules: Some(resources.resource_rules).filter(|rules| !rules.is_empty()),
            excluded: resources.exclude_resource_rules,
            takes_equivalents: resources.match_policy.as_deref() == Some("Equivalent"),
            namespaces: selector(resources.namespace_selector),
            objects: selector(resources.object_selector),
        }
    }

    /// Without rules, it matches nothing.
    pub(crate) fn only_by_rules(resources: MatchResources) -> Self {
        let scope = Self::new(resources);
        Self { rules: scope.rules.or(Some(Vec::new())), ..scope }
    }

    /// The version at which the request matches, if it does.
    pub(crate) async fn target(&self, case: &mut Case<'_>) -> Result<Option<Target>> {
        let target = match &self.rules {
            Some(rules) => self.by_sibling(rules, case).or_else(|| self.by_rules(rules, case)),
            None => Some(requested(case)),
        };
        let is_selected = target.is_some()
            && self.by_rules(&self.excluded, case).is_none()
            && self.selects_object(case)?
            && self.selects_namespace(case).await?;
        Ok(target.filter(|_| is_selected))
    }

    fn by_rules(&self, rules: &[NamedRuleWithOperations], case: &Case) -> Option<Target> {
        let (group, version) = split_api_version(&case.request.context.endpoint().api_version);
        let apt = || rules.iter().filter(|rule| covers(rule, case)).map(|named| &named.rule_with_operations.rule);
        if apt().any(|rule| lists(&rule.api_groups, group) && lists(&rule.api_versions, version)) {
            return Some(requested(case));
        }
        let other_version = |rule: &Rule| {
            let mut groups = spelled_out(&rule.api_groups, group);
            groups.find_map(|group| {
                spelled_out(&rule.api_versions, version).find_map(|version| equivalent(group, version, case))
            })
        };
        self.takes_equivalents.then(|| apt().find_map(other_version))?
    }

    /// A removed version gets round no rule for today's, even with the policy `Exact`, and today's gets round no rule for
    /// its former group. Unless a rule spells out the version asked for, today's is shown, as the rule's author expects.
    fn by_sibling(&self, rules: &[NamedRuleWithOperations], case: &Case) -> Option<Target> {
        let endpoint = case.request.context.endpoint();
        let (group, version) = split_api_version(&endpoint.api_version);
        let apt = || rules.iter().filter(|rule| covers(rule, case)).map(|named| &named.rule_with_operations.rule);
        let has_own_rule = |rule: &Rule| {
            lists(&rule.api_groups, group)
                && rule.api_versions.iter().any(|listed| listed == version || listed == "*" && !endpoint.is_removed)
        };
        if endpoint.siblings.is_empty() || apt().any(has_own_rule) {
            return None;
        }
        endpoint.siblings.iter().find_map(|sibling| {
            let (other_group, version) = split_api_version(&sibling.api_version);
            let counts = self.takes_equivalents || endpoint.is_removed || other_group != group;
            (counts && apt().any(|rule| lists(&rule.api_groups, other_group) && lists(&rule.api_versions, version)))
                .then(|| Target { resource: sibling.api_version.clone(), objects: sibling.objects.clone() })
        })
    }

    fn selects_object(&self, case: &Case) -> Result<bool> {
        let selector = self.objects.as_ref().map_err(ApiError::clone)?;
        // The options of a stream cannot have labels.
        let new = case.object.filter(|_| case.request.operation != Operation::Connect);
        let mut objects = new.into_iter().chain(case.request.old);
        Ok(selector.is_empty() || objects.any(|object| selector.matches_labels(&object.meta().labels)))
    }

    async fn selects_namespace(&self, case: &mut Case<'_>) -> Result<bool> {
        if case.namespace_name().is_empty() && !case.is_about_namespaces() {
            return Ok(true);
        }
        let selector = self.namespaces.as_ref().map_err(ApiError::clone)?;
        Ok(match case.object.filter(|_| case.request.targets("", "namespaces", "")) {
            _ if selector.is_empty() => true,
            Some(namespace) => selector.matches_labels(&namespace.meta().labels),
            None => selector.matches_labels(&case.namespace().await?.metadata.labels),
        })
    }
}

fn lists(patterns: &[String], value: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, value))
}

fn fits(pattern: &str, value: &str) -> bool {
    pattern == "*" || pattern == value
}

fn spelled_out<'a>(patterns: &'a [String], wildcard: &'a str) -> impl Iterator<Item = &'a str> {
    patterns.iter().map(move |pattern| if pattern == "*" { wildcard } else { pattern })
}

/// Whether a rule matches in all but the group and version.
fn covers(named: &NamedRuleWithOperations, case: &Case) -> bool {
    let (rule, endpoint) = (&named.rule_with_operations.rule, case.request.context.endpoint());
    let names_resource = |pattern: &String| {
        let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
        fits(resource, &endpoint.resource.resource) && fits(subresource, &endpoint.subresource)
    };
    lists(&named.rule_with_operations.operations, case.operation())
        && rule.resources.iter().any(names_resource)
        && fits(rule.scope.as_deref().unwrap_or("*"), if endpoint.namespaced { "Namespaced" } else { "Cluster" })
        && (named.resource_names.is_empty() || named.resource_names.iter().any(|name| name == case.request.name))
}

fn requested(case: &Case) -> Target {
    let endpoint = case.request.context.endpoint();
    Target { resource: endpoint.api_version.clone(), objects: endpoint.body.api_version.clone() }
}

/// The request's resource in this group and version, if it is there too.
fn equivalent(group: &str, version: &str, case: &Case) -> Option<Target> {
    let (context, endpoint) = (case.request.context, case.request.context.endpoint());
    let resource = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
    if endpoint.body.api_version == endpoint.api_version {
        return endpoint.kind.new_object(&resource).map(|_| Target { objects: resource.clone(), resource });
    }
    let served = context.assembly.head.group_version(group, version).filter(|_| group == endpoint.resource.group)?;
    let objects = served.endpoint(&endpoint.resource.resource, &endpoint.subresource)?.body.api_version.clone();
    Some(Target { resource, objects })
}
