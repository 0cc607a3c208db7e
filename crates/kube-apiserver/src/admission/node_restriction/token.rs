//! A node gets only the tokens that one of its pods asks for.

use keelson_api::authentication::v1::TokenRequest;
use keelson_api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod, Volume};
use keelson_api::storage::v1::CSIDriver;
use keelson_apiserver::Result;
use keelson_apiserver::admission::Attributes;
use keelson_apiserver::authorization;

use super::Write;
use crate::access::node::references::claim_name;
use crate::admission::request::find;
use crate::core::pod::references::projections;

pub(super) async fn check(write: &Write<'_>) -> Result<()> {
    let (context, (request, _)) = (write.request.context, write.objects::<TokenRequest>());
    let bound = request.and_then(|request| Some((request.spec.bound_object_ref.as_ref()?, &request.spec.audiences)));
    let Some((bound, audiences)) =
        bound.filter(|(to, _)| to.api_version == "v1" && to.kind == "Pod" && !to.name.is_empty())
    else {
        return write.require(false, "node requested token not bound to a pod");
    };
    write.require(!bound.uid.is_empty(), "node requested token with a pod binding without a uid")?;
    let pod = context.client().api::<Pod>().get(context.namespace(), &bound.name).await?;
    let why = format!("the UID in the bound object reference ({}) does not match the UID in record", bound.uid);
    write.require(bound.uid == pod.metadata.uid, why)?;
    write.require(
        pod.spec.node_name == write.node,
        "node requested token bound to a pod scheduled on a different node",
    )?;
    write.require(audiences.len() <= 1, "node may only request 0 or 1 audiences")?;

    let audience = audiences.first().map_or("", String::as_str);
    if needs_audience(write.request, &pod, audience).await? {
        return Ok(());
    }
    let right = authorization::Attributes::new(context.user(), "request-serviceaccounts-token-audience", "", audience);
    let right = right.at_version("v1").for_object(context.namespace(), context.name());
    let is_granted = context.authorizer().allows(&right).await;
    write.require(
        is_granted,
        format_args!("{} is not authorized to request tokens for audience {audience:?}", context.user().name),
    )
}

/// Whether the pod mounts a token for the audience, or a volume whose driver asks for one.
async fn needs_audience(request: &Attributes<'_>, pod: &Pod, audience: &str) -> Result<bool> {
    if projections(&pod.spec)
        .filter_map(|source| source.service_account_token.as_ref())
        .any(|token| token.audience == audience)
    {
        return Ok(true);
    }
    for volume in &pod.spec.volumes {
        let driver =
            find::<CSIDriver>(request, "", &driver_name(request, pod, volume).await?.unwrap_or_default()).await?;
        if driver.is_some_and(|driver| driver.spec.token_requests.iter().any(|token| token.audience == audience)) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn driver_name(request: &Attributes<'_>, pod: &Pod, volume: &Volume) -> Result<Option<String>> {
    let Some(claim) = claim_name(pod, volume) else {
        return Ok(volume.volume_source.csi.as_ref().map(|csi| csi.driver.clone()));
    };
    let claim = find::<PersistentVolumeClaim>(request, &pod.metadata.namespace, &claim).await?;
    let bound =
        find::<PersistentVolume>(request, "", &claim.map(|claim| claim.spec.volume_name).unwrap_or_default()).await?;
    Ok(bound.and_then(|bound| bound.spec.persistent_volume_source.csi).map(|csi| csi.driver))
}
