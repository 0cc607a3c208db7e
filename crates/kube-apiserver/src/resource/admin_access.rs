//! Administrative access reaches devices that others are using, so only a namespace labelled for it may have it.

use async_trait::async_trait;
use keelson_api::core::v1::Namespace;
use keelson_api::resource::v1::{DeviceClaim, ResourceClaim, ResourceClaimTemplate};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::Hooks;

const LABEL: &str = "resource.kubernetes.io/admin-access";

pub(super) struct ClaimGuard;

#[async_trait]
impl Hooks for ClaimGuard {
    type Object = ResourceClaim;

    async fn validate(
        &self,
        new: &ResourceClaim,
        old: Option<&ResourceClaim>,
        context: &Context,
        errors: &mut FieldErrors,
    ) {
        match old {
            None => require_label("spec.devices.requests", first_requested(&new.spec.devices), context, errors).await,
            Some(old) if new.status.allocation != old.status.allocation => {
                let mut results = new.status.allocation.iter().flat_map(|allocation| &allocation.devices.results);
                let first = results.position(|result| result.admin_access == Some(true));
                require_label("status.allocation.devices.results", first, context, errors).await;
            }
            Some(_) => {}
        }
    }
}

pub(super) struct TemplateGuard;

#[async_trait]
impl Hooks for TemplateGuard {
    type Object = ResourceClaimTemplate;

    async fn validate(
        &self,
        new: &Self::Object,
        old: Option<&Self::Object>,
        context: &Context,
        errors: &mut FieldErrors,
    ) {
        if old.is_none() {
            require_label("spec.devices.requests", first_requested(&new.spec.spec.devices), context, errors).await;
        }
    }
}

fn first_requested(claim: &DeviceClaim) -> Option<usize> {
    claim.requests.iter().position(|request| request.exactly.as_ref().is_some_and(|it| it.admin_access == Some(true)))
}

/// Checks the namespace, if there is an item of `list` that asks for the access.
async fn require_label(list: &str, index: Option<usize>, context: &Context, errors: &mut FieldErrors) {
    let Some(index) = index else { return };
    let path = format!("{list}[{index}].adminAccess");
    match context.client().api::<Namespace>().get("", context.namespace()).await {
        Ok(namespace) if namespace.metadata.labels.get(LABEL).is_some_and(|value| value == "true") => {}
        Ok(_) => errors.forbidden(
            FieldPath::root(&path),
            format_args!("admin access to devices requires the `{LABEL}: true` label on the containing namespace"),
        ),
        Err(error) => errors.internal(
            FieldPath::root(&path),
            format_args!("could not retrieve namespace to verify admin access: {error}"),
        ),
    }
}
