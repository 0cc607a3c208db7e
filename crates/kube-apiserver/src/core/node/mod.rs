//! Nodes.

mod validation;

use std::collections::BTreeSet;

use keelson_api::core::v1::Node;
use keelson_apimachinery::field::FieldErrors;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::{Table, or_none};
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use crate::cells;

pub(super) fn resource() -> Resource {
    Resource::new("nodes", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .short_names(&["no"])
        .stored_in("minions")
        .subresource("status", Status)
        .field("spec.unschedulable", |node: &Node| node.spec.unschedulable.to_string())
        .table(table())
}

/// Dynamic kubelet configuration is gone, so only a node that has its fields already may keep them.
struct Main;

impl Strategy for Main {
    type Object = Node;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    /// A kubelet registers its node together with the status.
    fn prepare_create(&self, new: &mut Node, _: &Context) {
        (new.spec.config_source, new.status.config) = (None, None);
    }

    fn prepare_update(&self, new: &mut Node, old: &Node, _: &Context) {
        new.status.clone_from(&old.status);
        new.spec.config_source.take_if(|_| old.spec.config_source.is_none());
    }

    fn validate(&self, new: &Node, old: Option<&Node>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, errors);
        validation::validate_registration(new, errors);
    }

    fn warn(&self, new: &Node, _: Option<&Node>, context: &Context) {
        context.warn_all(validation::warnings(new));
    }
}

struct Status;

impl Strategy for Status {
    type Object = Node;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Node, old: &Node, _: &Context) {
        new.spec.clone_from(&old.spec);
        new.status.config.take_if(|_| old.status.config.is_none());
    }

    fn validate(&self, new: &Node, old: Option<&Node>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, errors);
    }
}

fn table() -> Table<Node> {
    const UNKNOWN: &str = "<unknown>";
    Table::<Node>::named()
        .text("Status", "Whether the node is ready and takes new pods.", readiness)
        .text("Roles", "The roles that its labels give it.", roles)
        .age()
        .text("Version", "The version of its kubelet.", |node| node.status.node_info.kubelet_version.clone())
        .wide(true)
        .text("Internal-IP", "Its first internal address.", |node| address(node, "InternalIP"))
        .text("External-IP", "Its first external address.", |node| address(node, "ExternalIP"))
        .text("OS-Image", "Its operating system.", |node| cells::or(&node.status.node_info.os_image, UNKNOWN))
        .text("Kernel-Version", "Its kernel.", |node| cells::or(&node.status.node_info.kernel_version, UNKNOWN))
        .text("Container-Runtime", "What runs its containers.", |node| {
            cells::or(&node.status.node_info.container_runtime_version, UNKNOWN)
        })
}

fn readiness(node: &Node) -> String {
    let state = match node.status.conditions.iter().rfind(|condition| condition.type_ == "Ready") {
        Some(ready) if ready.status == "True" => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    if node.spec.unschedulable { format!("{state},SchedulingDisabled") } else { state.into() }
}

fn roles(node: &Node) -> String {
    let roles = node.metadata.labels.iter().filter_map(|(key, value)| match key.as_str() {
        "kubernetes.io/role" => Some(value.as_str()),
        _ => key.strip_prefix("node-role.kubernetes.io/"),
    });
    let roles: BTreeSet<_> = roles.filter(|role| !role.is_empty()).collect();
    or_none(Vec::from_iter(roles).join(","))
}

fn address(node: &Node, type_: &str) -> String {
    let found = node.status.addresses.iter().find(|address| address.type_ == type_);
    found.map_or("<none>", |address| &address.address).into()
}
