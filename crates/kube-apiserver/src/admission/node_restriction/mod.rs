//! `NodeRestriction`: a kubelet writes only what is its own.

mod node;
mod pod;
mod token;

use async_trait::async_trait;
use keelson_api::certificates::v1::CertificateSigningRequest;
use keelson_api::core::v1::PersistentVolumeClaim;
use keelson_api::resource::v1::ResourceSlice;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes, Operation};

use super::request::typed;
use crate::access::node::{LEASE_NAMESPACE, node_name};
use crate::certificates::x509::requested_common_name;

const KUBELET_SIGNERS: [&str; 2] = ["kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet"];

pub(super) struct NodeRestriction;

/// A write by a node.
struct Write<'a> {
    node: &'a str,
    request: &'a Attributes<'a>,
    object: Option<&'a dyn Object>,
}

#[async_trait]
impl Admission for NodeRestriction {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.operation != Operation::Connect && node_name(request.context.user()).is_some()
    }

    /// It changes nothing, but runs in this phase so as to judge what the node sent and not what webhooks add.
    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let (user, endpoint) = (request.context.user(), request.context.endpoint());
        let write =
            Write { node: node_name(user).unwrap_or_default(), request, object: object.map(|object| &**object) };
        write.require(!write.node.is_empty(), format_args!("could not determine node from user {:?}", user.name))?;
        match (&*endpoint.resource.group, &*endpoint.resource.resource, &*endpoint.subresource) {
            ("", "pods", subresource) => pod::check(&write, subresource).await,
            ("", "nodes", _) => node::check(&write),
            ("", "serviceaccounts", "token") => token::check(&write).await,
            ("", "persistentvolumeclaims", "status") => claim_status(&write),
            ("", "persistentvolumeclaims", _) => write.require(false, "may only update PVC status"),
            ("coordination.k8s.io", "leases", _) => {
                let why = "can only access leases in the \"kube-node-lease\" system namespace";
                write.require(request.context.namespace() == LEASE_NAMESPACE, why)?;
                write.require(
                    write.name() == write.node,
                    "can only access node lease with the same name as the requesting node",
                )
            }
            ("storage.k8s.io", "csinodes", _) => write.require(
                write.name() == write.node,
                "can only access CSINode with the same name as the requesting node",
            ),
            ("resource.k8s.io", "resourceslices", _) => resource_slice(&write),
            ("certificates.k8s.io", "certificatesigningrequests", "") => signing_request(&write),
            _ => Ok(()),
        }
    }
}

impl Write<'_> {
    fn require(&self, holds: bool, why: impl std::fmt::Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.request.forbidden(self.object, why)) }
    }

    /// Refuses with `node "a" {what}`.
    fn node_must(&self, holds: bool, what: impl std::fmt::Display) -> Result<()> {
        self.require(holds, format_args!("node {:?} {what}", self.node))
    }

    fn name(&self) -> &str {
        self.request.old.or(self.object).map_or("", |object| &object.meta().name)
    }

    /// The object as it is to be, and as it is.
    fn objects<T: Object>(&self) -> (Option<&T>, Option<&T>) {
        (typed(self.object), self.request.old_as())
    }
}

/// A node reports on resizing, and on nothing else.
fn claim_status(write: &Write<'_>) -> Result<()> {
    let without_resizing = |claim: &PersistentVolumeClaim| {
        let mut claim = claim.clone();
        let (metadata, status) = (&mut claim.metadata, &mut claim.status);
        (metadata.resource_version, metadata.managed_fields) = Default::default();
        (status.capacity, status.conditions, status.allocated_resources, status.allocated_resource_statuses) =
            Default::default();
        claim
    };
    let (new, old) = write.objects();
    let what = "is not allowed to update fields other than status.quantity and status.conditions";
    write.node_must(new.map(without_resizing) == old.map(without_resizing), what)
}

/// The authorizer sees neither what is created nor the members of a collection that is deleted.
fn resource_slice(write: &Write<'_>) -> Result<()> {
    let (verb, slice) = match write.objects::<ResourceSlice>() {
        (Some(created), None) => ("create", created),
        (None, Some(deleted)) => ("delete", deleted),
        _ => return Ok(()),
    };
    let why = format_args!("can only {verb} ResourceSlice with the same NodeName as the requesting node");
    write.require(slice.spec.node_name.as_deref() == Some(write.node), why)
}

fn signing_request(write: &Write<'_>) -> Result<()> {
    let (Some(CertificateSigningRequest { spec, .. }), None) = write.objects() else { return Ok(()) };
    let own_name = &write.request.context.user().name;
    let is_allowed = !KUBELET_SIGNERS.contains(&spec.signer_name.as_str())
        || requested_common_name(&spec.request).is_some_and(|name| name == *own_name);
    write.require(is_allowed, format_args!("can only create a node CSR with CN={own_name}"))
}
