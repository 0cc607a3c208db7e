//! What an RBAC rule allows, and which rights of one set of rules another set lacks.

use crate::rbac::v1::PolicyRule;

const ALL: &str = "*";

impl PolicyRule {
    /// Whether it allows a verb on a path that is no resource's.
    pub fn allows_url(&self, verb: &str, path: &str) -> bool {
        includes(&self.verbs, verb) && includes_url(self, path)
    }

    /// Whether it allows a verb on an object, or on its subresource unless that is empty.
    pub fn allows(&self, verb: &str, group: &str, resource: &str, subresource: &str, name: &str) -> bool {
        includes(&self.verbs, verb)
            && includes(&self.api_groups, group)
            && includes_resource(self, resource, Some(subresource).filter(|name| !name.is_empty()))
            && includes_name(self, Some(name))
    }

    /// The rights in `wanted` that no rule of `held` gives, each as a rule of its own.
    ///
    /// A rule stands for the product of its lists, which can be astronomical. So the result is lazy, and a part of the
    /// product is skipped as a whole where one held rule covers it.
    pub fn missing<'a>(held: &'a [&'a PolicyRule], wanted: &'a [PolicyRule]) -> impl Iterator<Item = PolicyRule> {
        wanted.iter().flat_map(|rule| {
            let is_covered = held.iter().any(|owner| covers(owner, rule));
            let rights = (!is_covered).then(|| single_rights(rule)).into_iter().flatten();
            rights.filter(|right| !held.iter().any(|owner| covers(owner, right)))
        })
    }

    /// How many single rights [`missing`](Self::missing) has to look at.
    pub fn effort(held: &[&PolicyRule], wanted: &[PolicyRule]) -> usize {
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

fn includes(list: &[String], wanted: &str) -> bool {
    list.iter().any(|item| item == ALL || item == wanted)
}

fn includes_url(rule: &PolicyRule, path: &str) -> bool {
    rule.non_resource_urls
        .iter()
        .any(|url| url == path || url.ends_with(ALL) && path.starts_with(url.trim_end_matches(ALL)))
}

fn includes_resource(rule: &PolicyRule, resource: &str, subresource: Option<&str>) -> bool {
    rule.resources.iter().any(|item| {
        item == ALL
            || subresource.map_or(item == resource, |subresource| {
                let parent = item.strip_suffix(subresource).and_then(|parent| parent.strip_suffix('/'));
                parent.is_some_and(|parent| parent == ALL || parent == resource)
            })
    })
}

/// `None` asks for all names.
fn includes_name(rule: &PolicyRule, name: Option<&str>) -> bool {
    rule.resource_names.is_empty() || rule.resource_names.iter().any(|item| Some(item.as_str()) == name)
}
