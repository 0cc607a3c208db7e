//! What a policy rule allows.

use keelson_api::rbac::v1::PolicyRule;
use keelson_apiserver::authorization::Attributes;

/// Whether `rule` allows the request.
pub(crate) fn allows(rule: &PolicyRule, request: &Attributes<'_>) -> bool {
    match request.path {
        Some(path) => rule.allows_url(request.verb, path),
        None => rule.allows(request.verb, request.group, request.resource, request.subresource, request.name),
    }
}
