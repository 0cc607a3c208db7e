//! Acting as someone else.

use std::sync::Arc;

use async_trait::async_trait;
use http::{HeaderMap, HeaderName};
use keelson_apimachinery::go_format::quote;

use super::{Filter, Next};
use crate::authentication::{ANONYMOUS, UNAUTHENTICATED, User, extra_in, values_in};
use crate::authorization::{Attributes, Authorizer, Verdict};
use crate::handler::{Request, Response, attached, text};
use crate::{Notes, Result};

const PREFIX: &str = "impersonate-";

pub(super) struct Impersonate(pub(super) Arc<dyn Authorizer>);

#[async_trait]
impl Filter for Impersonate {
    async fn apply(&self, mut request: Request, next: Next<'_>) -> Result<Response> {
        let Some(wanted) = take_wanted_user(request.headers_mut()) else { return next.run(request).await };
        if wanted.name.is_empty() {
            let why = "requested groups, a uid or extra values without impersonating a user";
            return Ok(text(500, format!("Internal Server Error: {}: {why}\n", quote(&next.info.path))));
        }
        let caller = Arc::clone(attached::<User>(request.extensions())?);
        for right in needed_rights(&caller, &wanted) {
            let decision = self.0.authorize(&right).await;
            if decision.verdict != Verdict::Allow || decision.error.is_some() {
                return Err(right.forbidden(&decision.reason));
            }
        }
        let wanted = with_implied_groups(wanted);
        attached::<Notes>(request.extensions())?.set_impersonated(&wanted);
        request.extensions_mut().insert(wanted);
        next.run(request).await
    }
}

/// Removes the headers, so that no server behind this one acts on them.
fn take_wanted_user(headers: &mut HeaderMap) -> Option<User> {
    let names: Vec<_> = headers.keys().filter(|name| name.as_str().starts_with(PREFIX)).cloned().collect();
    if names.is_empty() {
        return None;
    }
    let values = |name| values_in(headers, &HeaderName::from_static(name));
    let wanted = User {
        name: values("impersonate-user").next().unwrap_or_default(),
        uid: values("impersonate-uid").next().unwrap_or_default(),
        groups: values("impersonate-group").collect(),
        extra: extra_in(headers, "impersonate-extra-"),
    };
    for name in names {
        headers.remove(name);
    }
    (wanted != User::default()).then_some(wanted)
}

fn needed_rights<'a>(caller: &'a User, wanted: &'a User) -> Vec<Attributes<'a>> {
    let core = |resource, name| Attributes { name, ..Attributes::new(caller, "impersonate", "", resource) };
    let detail = |resource, name| Attributes { group: "authentication.k8s.io", version: "v1", ..core(resource, name) };
    let mut rights = vec![match wanted.as_service_account() {
        Some((namespace, name)) => Attributes { namespace, ..core("serviceaccounts", name) },
        None => core("users", &wanted.name),
    }];
    rights.extend(wanted.groups.iter().map(|group| core("groups", group)));
    for (key, values) in &wanted.extra {
        rights.extend(values.iter().map(|value| Attributes { subresource: key, ..detail("userextras", value) }));
    }
    if !wanted.uid.is_empty() {
        rights.push(detail("uids", &wanted.uid));
    }
    rights
}

fn with_implied_groups(mut user: User) -> Arc<User> {
    if let Some((namespace, name)) = user.as_service_account().filter(|_| user.groups.is_empty()) {
        user.groups = User::service_account(namespace, name).groups;
    }
    if user.name == ANONYMOUS && !user.is_in(UNAUTHENTICATED) {
        user.groups.push(UNAUTHENTICATED.into());
    }
    user.authenticated()
}
