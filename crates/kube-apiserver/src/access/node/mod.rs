//! The authorizer `Node`: a kubelet reads only what its own pods need. What it writes is for `NodeRestriction` to limit.

mod graph;
pub(crate) mod references;

use async_trait::async_trait;
use graph::{Graph, Vertex};
use keelson_apimachinery::selector::FieldSelector;
use keelson_apiserver::authentication::User;
use keelson_apiserver::authorization::{Attributes, Authorizer, Decision, Rules};
use keelson_apiserver::client::Client;
use references::Kind;

pub(crate) const LEASE_NAMESPACE: &str = "kube-node-lease";

/// The name of the node that the user is, which may be empty.
pub(crate) fn node_name(user: &User) -> Option<&str> {
    user.name.strip_prefix("system:node:").filter(|_| user.is_in("system:nodes"))
}

pub(super) struct NodeAuthorizer(Graph);

impl NodeAuthorizer {
    pub(super) fn new(client: &Client) -> Self {
        Self(Graph::new(client))
    }
}

#[async_trait]
impl Authorizer for NodeAuthorizer {
    async fn authorize(&self, request: &Attributes<'_>) -> Decision {
        let Some(node) = node_name(request.user).filter(|_| request.path.is_none()) else { return Decision::default() };
        if node.is_empty() {
            return Decision::no_opinion(format!("unknown node for user {:?}", request.user.name));
        }
        match access(request, node) {
            Access::Allowed => Decision::allow(),
            Access::Refused(reason) => Decision::no_opinion(reason),
            Access::OtherNodes => {
                let others = if request.name.is_empty() { "all nodes".into() } else { format!("'{}'", request.name) };
                Decision::no_opinion(format!("node '{node}' cannot read {others}, only its own Node object"))
            }
            Access::IfTied(_) if request.name.is_empty() => Decision::no_opinion("No Object name found"),
            Access::IfTied(kind) => {
                match self.0.ties(&Vertex::new(kind, request.namespace, request.name), node).await {
                    Ok(true) => Decision::allow(),
                    Ok(false) => {
                        Decision::no_opinion(format!("no relationship found between node '{node}' and this object"))
                    }
                    Err(error) => Decision::failed(error),
                }
            }
        }
    }

    async fn rules(&self, user: &User, _: &str) -> Rules {
        let unsupported = || "node authorizer does not support user rule resolution".into();
        node_name(user)
            .map(|_| Rules { incomplete: true, evaluation_error: unsupported(), ..Rules::default() })
            .unwrap_or_default()
    }
}

enum Access {
    Allowed,
    /// Allowed if the object, which is of this kind, is tied to the node.
    IfTied(Kind),
    Refused(&'static str),
    /// Refused, for reading more than the node's own object.
    OtherNodes,
}

fn access(request: &Attributes<'_>, node: &str) -> Access {
    use Access::{Allowed, IfTied, OtherNodes, Refused};

    let (verb, subresource) = (request.verb, request.subresource);
    let reads = matches!(verb, "get" | "list" | "watch") && subresource.is_empty();
    let gets = |kind| {
        if reads && verb == "get" { IfTied(kind) } else { Refused("can only get individual resources of this type") }
    };
    match (request.group, request.resource, subresource, verb) {
        ("", "secrets" | "configmaps", ..) if !reads => Refused("can only read resources of this type"),
        ("", "secrets" | "configmaps", ..) if request.namespace.is_empty() => {
            Refused("can only read namespaced object of this type")
        }
        ("", "secrets", ..) => IfTied(Kind::Secret),
        ("", "configmaps", ..) => IfTied(Kind::ConfigMap),
        ("", "persistentvolumeclaims", "status", "update" | "patch") => IfTied(Kind::VolumeClaim),
        ("", "persistentvolumeclaims", ..) => gets(Kind::VolumeClaim),
        ("", "persistentvolumes", ..) => gets(Kind::Volume),
        ("", "serviceaccounts", "", "get") | ("", "serviceaccounts", "token", "create") => IfTied(Kind::ServiceAccount),
        ("", "serviceaccounts", ..) => Refused("can only create tokens for individual service accounts"),
        ("", "pods", "", "list" | "watch") if selects(request, "spec.nodeName", node) => Allowed,
        ("", "pods", "", "list" | "watch") if request.name.is_empty() => {
            Refused("can only list/watch pods with spec.nodeName field selector")
        }
        ("", "pods", ..) if reads => IfTied(Kind::Pod),
        ("", "pods", "", "create" | "delete") | ("", "pods", "eviction", "create") => Allowed,
        ("", "nodes", ..) if reads && request.name != node => OtherNodes,
        ("", "nodes" | "services", ..) if reads => Allowed,
        ("", "nodes" | "events", "", "create" | "update" | "patch")
        | ("", "nodes" | "pods", "status", "update" | "patch") => Allowed,
        ("", "endpoints", "", "get") => Allowed,
        ("coordination.k8s.io", "leases", ..) if request.namespace != LEASE_NAMESPACE => {
            Refused("can only access leases in the \"kube-node-lease\" system namespace")
        }
        ("coordination.k8s.io", "leases", ..) | ("storage.k8s.io", "csinodes", ..) if is_own(request, node) => Allowed,
        ("coordination.k8s.io", "leases", ..) => {
            Refused("can only access node lease with the same name as the requesting node")
        }
        ("storage.k8s.io", "csinodes", ..) => {
            Refused("can only access CSINode with the same name as the requesting node")
        }
        ("storage.k8s.io", "volumeattachments", ..) => gets(Kind::VolumeAttachment),
        ("resource.k8s.io", "resourceclaims", ..) => gets(Kind::ResourceClaim),
        ("resource.k8s.io", "resourceslices", "", _) => resource_slice(request, node),
        ("storage.k8s.io", "csidrivers", ..) | ("node.k8s.io", "runtimeclasses", ..) if reads => Allowed,
        ("certificates.k8s.io", "certificatesigningrequests", "", "create" | "get" | "list" | "watch")
        | ("authentication.k8s.io", "tokenreviews", "", "create")
        | ("authorization.k8s.io", "subjectaccessreviews" | "localsubjectaccessreviews", "", "create") => Allowed,
        _ => Refused(""),
    }
}

/// For a kind of which each node has one object, under its own name. A create has no name yet.
fn is_own(request: &Attributes<'_>, node: &str) -> bool {
    let is_named = matches!(request.verb, "get" | "update" | "patch" | "delete") && request.name == node;
    request.subresource.is_empty() && (request.verb == "create" || is_named)
}

fn resource_slice(request: &Attributes<'_>, node: &str) -> Access {
    match request.verb {
        "create" => Access::Allowed,
        "get" | "update" | "patch" | "delete" => Access::IfTied(Kind::ResourceSlice),
        "list" | "watch" | "deletecollection" if selects(request, "spec.nodeName", node) => Access::Allowed,
        _ => Access::Refused("can only list/watch/deletecollection resourceslices with nodeName field selector"),
    }
}

fn selects(request: &Attributes<'_>, field: &str, value: &str) -> bool {
    request.field_selector.parse::<FieldSelector>().is_ok_and(|selector| {
        selector.requirements().iter().any(|wanted| wanted.field == field && !wanted.negated && wanted.value == value)
    })
}
