//! Which rights of one set of rules another set lacks.

use keelson_api::rbac::v1::PolicyRule;

use super::rules::{includes, includes_name, includes_resource, includes_url};

/// The rights in `wanted` that no rule of `held` gives, each as a rule of its own.
///
/// A rule stands for the product of its lists, which can be astronomical. So the result is lazy, and a part of the
/// product is skipped as a whole where one held rule covers it.
pub(super) fn missing<'a>(held: &'a [&'a PolicyRule], wanted: &'a [PolicyRule]) -> impl Iterator<Item = PolicyRule> {
    wanted.iter().flat_map(|rule| {
        let is_covered = held.iter().any(|owner| covers(owner, rule));
        let rights = (!is_covered).then(|| single_rights(rule)).into_iter().flatten();
        rights.filter(|right| !held.iter().any(|owner| covers(owner, right)))
    })
}

/// How many single rights [`missing`] has to look at.
pub(super) fn effort(held: &[&PolicyRule], wanted: &[PolicyRule]) -> usize {
    let rights = |rule: &PolicyRule| {
        let objects = rule.api_groups.len().saturating_mul(rule.resources.len());
        let targets =
            objects.saturating_mul(rule.resource_names.len().max(1)).saturating_add(rule.non_resource_urls.len());
        targets.saturating_mul(rule.verbs.len().max(1))
    };
    wanted
        .iter()
        .filter(|rule| !held.iter().any(|owner| covers(owner, rule)))
        .map(rights)
        .fold(0, usize::saturating_add)
}

fn covers(owner: &PolicyRule, rule: &PolicyRule) -> bool {
    let has_resource = |name: &String| match name.split_once('/') {
        Some((resource, subresource)) => includes_resource(owner, resource, Some(subresource)),
        None => includes_resource(owner, name, None),
    };
    rule.verbs.iter().all(|verb| includes(&owner.verbs, verb))
        && rule.api_groups.iter().all(|group| includes(&owner.api_groups, group))
        && rule.resources.iter().all(has_resource)
        && names(rule).all(|name| includes_name(owner, name.map(String::as_str)))
        && rule.non_resource_urls.iter().all(|url| includes_url(owner, url))
}

fn names(rule: &PolicyRule) -> impl Iterator<Item = Option<&String>> {
    rule.resource_names.iter().map(Some).chain(rule.resource_names.is_empty().then_some(None))
}

fn single_rights(rule: &PolicyRule) -> impl Iterator<Item = PolicyRule> {
    let resources =
        rule.api_groups.iter().flat_map(|group| rule.resources.iter().map(move |resource| (group, resource)));
    let on_resources = resources.flat_map(move |(group, resource)| {
        rule.verbs.iter().flat_map(move |verb| {
            names(rule).map(move |name| PolicyRule {
                verbs: vec![verb.clone()],
                api_groups: vec![group.clone()],
                resources: vec![resource.clone()],
                resource_names: name.into_iter().cloned().collect(),
                non_resource_urls: Vec::new(),
            })
        })
    });
    let on_urls = rule.non_resource_urls.iter().flat_map(|url| {
        rule.verbs.iter().map(move |verb| PolicyRule {
            verbs: vec![verb.clone()],
            non_resource_urls: vec![url.clone()],
            ..PolicyRule::default()
        })
    });
    on_resources.chain(on_urls)
}
