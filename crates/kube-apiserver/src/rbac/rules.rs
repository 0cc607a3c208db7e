//! What a policy rule allows.

use keelson_api::rbac::v1::PolicyRule;
use keelson_apiserver::authorization::Attributes;

const ALL: &str = "*";

/// Whether `rule` allows the request.
pub(crate) fn allows(rule: &PolicyRule, request: &Attributes<'_>) -> bool {
    if !includes(&rule.verbs, request.verb) {
        return false;
    }
    if let Some(path) = request.path {
        return includes_url(rule, path);
    }
    includes(&rule.api_groups, request.group)
        && includes_resource(rule, request.resource, Some(request.subresource).filter(|name| !name.is_empty()))
        && includes_name(rule, Some(request.name))
}

pub(super) fn includes(list: &[String], wanted: &str) -> bool {
    list.iter().any(|item| item == ALL || item == wanted)
}

pub(super) fn includes_url(rule: &PolicyRule, path: &str) -> bool {
    rule.non_resource_urls
        .iter()
        .any(|url| url == path || url.ends_with(ALL) && path.starts_with(url.trim_end_matches(ALL)))
}

pub(super) fn includes_resource(rule: &PolicyRule, resource: &str, subresource: Option<&str>) -> bool {
    rule.resources.iter().any(|item| {
        item == ALL
            || subresource.map_or(item == resource, |subresource| {
                let parent = item.strip_suffix(subresource).and_then(|parent| parent.strip_suffix('/'));
                parent.is_some_and(|parent| parent == ALL || parent == resource)
            })
    })
}

/// `None` asks for all names.
pub(super) fn includes_name(rule: &PolicyRule, name: Option<&str>) -> bool {
    rule.resource_names.is_empty() || rule.resource_names.iter().any(|item| Some(item.as_str()) == name)
}
