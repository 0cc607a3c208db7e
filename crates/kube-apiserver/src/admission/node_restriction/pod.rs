//! A node touches only the pods that are bound to it, and creates only mirror pods that give it no rights.

use keelson_api::core::v1::{Node, Pod};
use keelson_apiserver::Result;

use super::Write;
use crate::access::node::references::{self, Kind};
use crate::core::pod::annotations::MIRROR;
use crate::core::pod::references::projections;

pub(super) async fn check(write: &Write<'_>, subresource: &str) -> Result<()> {
    let require_bound = |pod: &Pod, action: &str| {
        write.node_must(
            pod.spec.node_name == write.node,
            format_args!("can only {action} pods with spec.nodeName set to itself"),
        )
    };
    let context = write.request.context;
    match (subresource, write.objects::<Pod>()) {
        ("", (Some(created), None)) => {
            let is_mirror = created.metadata.annotations.contains_key(MIRROR);
            let why =
                format!("pod does not have {MIRROR:?} annotation, node {:?} can only create mirror pods", write.node);
            write.require(is_mirror, why)?;
            require_bound(created, "create")?;
            require_owned(write, created).await?;
            let referenced = referenced_resource(created).unwrap_or_default();
            write.node_must(referenced.is_empty(), format_args!("can not create pods that reference {referenced}"))
        }
        ("", (None, Some(deleted))) => require_bound(deleted, "delete"),
        ("", _) => write.node_must(false, "can only create and delete mirror pods"),
        ("status", (Some(new), Some(old))) => {
            require_bound(old, "update pod status for")?;
            write.node_must(new.metadata.labels == old.metadata.labels, "cannot update labels through pod status")?;
            let keeps_claims = new.status.resource_claim_statuses == old.status.resource_claim_statuses
                && new.status.extended_resource_claim_status == old.status.extended_resource_claim_status;
            write.node_must(keeps_claims, "cannot update resource claim statuses")
        }
        ("eviction", _) => {
            require_bound(&context.client().api::<Pod>().get(context.namespace(), context.name()).await?, "evict")
        }
        _ => write.require(
            false,
            format_args!("unexpected pod subresource {subresource:?}, only 'status' and 'eviction' are allowed"),
        ),
    }
}

async fn require_owned(write: &Write<'_>, pod: &Pod) -> Result<()> {
    let owner = match pod.metadata.owner_references.as_slice() {
        [owner] if owner.api_version == "v1" && owner.kind == "Node" && owner.name == write.node => owner,
        _ => return write.node_must(false, "can only create pods with an owner reference set to itself"),
    };
    write.node_must(
        owner.controller == Some(true),
        "can only create pods with a controller owner reference set to itself",
    )?;
    write
        .node_must(owner.block_owner_deletion != Some(true), "must not set blockOwnerDeletion on an owner reference")?;
    let uid = write.request.context.client().api::<Node>().get("", write.node).await?.metadata.uid;
    write.node_must(owner.uid == uid, format_args!("UID mismatch: expected {} got {uid}", owner.uid))
}

fn referenced_resource(pod: &Pod) -> Option<&'static str> {
    let by_name = references::of_pod(pod).first().map(|(kind, _)| match kind {
        Kind::ServiceAccount => "serviceaccounts",
        Kind::Secret => "secrets",
        Kind::ConfigMap => "configmaps",
        Kind::VolumeClaim => "persistentvolumeclaims",
        _ => "resourceclaims",
    });
    let volumes = || pod.spec.volumes.iter().map(|volume| &volume.volume_source);
    let others = [
        ("resourceclaims", !pod.spec.resource_claims.is_empty()),
        ("csidrivers", volumes().any(|source| source.csi.is_some())),
        ("endpoints", volumes().any(|source| source.glusterfs.is_some())),
        ("serviceaccounts", projections(&pod.spec).any(|source| source.service_account_token.is_some())),
        ("clustertrustbundles", projections(&pod.spec).any(|source| source.cluster_trust_bundle.is_some())),
        ("podcertificates", projections(&pod.spec).any(|source| source.pod_certificate.is_some())),
    ];
    by_name.or(others.into_iter().find(|(_, is_referenced)| *is_referenced).map(|(resource, _)| resource))
}
