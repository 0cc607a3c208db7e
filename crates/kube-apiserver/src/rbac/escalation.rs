//! Nobody grants a right that they do not hold, unless they may `escalate` the role or `bind` it.

use std::collections::BTreeMap;

use keelson_api::rbac::v1::{PolicyRule, RoleRef};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::authentication::MASTERS;
use keelson_apiserver::authorization::Attributes;
use keelson_apiserver::{Context, Result};

use super::{GROUP, Rbac};

/// The most combinations of verb, group, resource and name that are compared one by one.
const MAX_EFFORT: usize = 100_000;
/// The most missing rights that a refusal lists.
const MAX_LISTED: usize = 1000;
/// Once the list is this long it ends, since each right repeats names that may be of any length.
const MAX_LISTED_BYTES: usize = 1 << 20;

/// Whether the write is by a superuser, or changes only what the garbage collector changes.
pub(super) fn is_exempt<T: TypedObject>(new: &T, old: Option<&T>, context: &Context) -> bool {
    let differs_only_for_collector = |old: &T| {
        let mut reverted = new.clone();
        let (meta, old_meta) = (reverted.meta_mut(), old.meta());
        meta.owner_references.clone_from(&old_meta.owner_references);
        meta.finalizers.clone_from(&old_meta.finalizers);
        meta.managed_fields.clone_from(&old_meta.managed_fields);
        reverted == *old
    };
    context.user().is_in(MASTERS) || old.is_some_and(differs_only_for_collector)
}

pub(super) async fn check_role(
    rbac: &Rbac,
    name: &str,
    rules: &[PolicyRule],
    aggregates: bool,
    context: &Context,
) -> Result<()> {
    if may(context, "escalate", GROUP, &context.endpoint().resource.resource, context.name()).await {
        return Ok(());
    }
    require_held(rbac, name, rules, context).await?;
    // An aggregated role can come to hold anything.
    if aggregates && require_held(rbac, name, &everything(), context).await.is_err() {
        let why = "must have cluster-admin privileges to use the aggregationRule";
        return Err(ApiError::forbidden(&context.endpoint().resource, name, why));
    }
    Ok(())
}

pub(super) async fn check_binding(rbac: &Rbac, name: &str, role: &RoleRef, context: &Context) -> Result<()> {
    let resource = match role.kind.as_str() {
        "Role" => "roles",
        "ClusterRole" => "clusterroles",
        other => return Err(ApiError::unclassified(format_args!("unsupported role reference kind: {}", quote(other)))),
    };
    if may(context, "bind", &role.api_group, resource, &role.name).await {
        return Ok(());
    }
    let rules = rbac.rules_of(context.namespace(), role).await?;
    let rules = rules.ok_or_else(|| ApiError::not_found(&context.endpoint().resource, &role.name))?;
    require_held(rbac, name, &rules, context).await
}

async fn may(context: &Context, verb: &str, group: &str, resource: &str, name: &str) -> bool {
    let right = Attributes::new(context.user(), verb, group, resource).at_version("*");
    context.authorizer().allows(&right.for_object(context.namespace(), name)).await
}

async fn require_held(rbac: &Rbac, name: &str, wanted: &[PolicyRule], context: &Context) -> Result<()> {
    let (user, refuse) = (context.user(), |why: String| ApiError::forbidden(&context.endpoint().resource, name, why));
    let grants = rbac.grants(user, context.namespace()).await?;
    let held: Vec<_> = grants.iter().flat_map(|grant| grant.rules()).collect();
    if PolicyRule::effort(&held, wanted) > MAX_EFFORT {
        return Err(refuse(format!("the rules combine into more than {MAX_EFFORT} permissions, too many to check")));
    }
    let missing = describe(PolicyRule::missing(&held, wanted).take(MAX_LISTED));
    if missing.is_empty() {
        return Ok(());
    }
    let (who, groups) = (quote(&user.name), quoted(&user.groups));
    Err(refuse(format!(
        "user {who} (groups={groups}) is attempting to grant RBAC permissions not currently held:{missing}"
    )))
}

/// A line for each resource or URL, with its verbs.
fn describe(rights: impl Iterator<Item = PolicyRule>) -> String {
    let (mut verbs_by_target, mut bytes) = (BTreeMap::<String, Vec<String>>::new(), 0);
    for right in rights {
        let lists = [
            ("APIGroups", &right.api_groups),
            ("NonResourceURLs", &right.non_resource_urls),
            ("Resources", &right.resources),
            ("ResourceNames", &right.resource_names),
        ];
        let given = lists.iter().filter(|(_, list)| !list.is_empty());
        let target: String = given.map(|(field, list)| format!("{field}:{}, ", quoted(list))).collect();
        bytes += target.len() + right.verbs.iter().map(String::len).sum::<usize>();
        verbs_by_target.entry(target).or_default().extend(right.verbs);
        if bytes > MAX_LISTED_BYTES {
            break;
        }
    }
    verbs_by_target.iter().map(|(target, verbs)| format!("\n{{{target}Verbs:{}}}", quoted(verbs))).collect()
}

fn quoted(list: &[String]) -> String {
    format!("[{}]", list.iter().map(|item| quote(item)).collect::<Vec<_>>().join(" "))
}

fn everything() -> [PolicyRule; 2] {
    let all = || vec!["*".to_owned()];
    [
        PolicyRule { verbs: all(), api_groups: all(), resources: all(), ..PolicyRule::default() },
        PolicyRule { verbs: all(), non_resource_urls: all(), ..PolicyRule::default() },
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_does_not_repeat_a_huge_name_for_every_right() {
        let right = |number: u32| PolicyRule {
            verbs: vec!["get".into()],
            api_groups: vec!["x".repeat(300_000)],
            resources: vec![number.to_string()],
            ..PolicyRule::default()
        };
        assert_eq!(describe((0..100).map(right)).matches("Verbs").count(), 4);
    }
}
