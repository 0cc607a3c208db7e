//! What each kind of object uses of a quota.

use jiff::Timestamp;
use keelson_api::core::v1::{PersistentVolumeClaim, Pod, ResourceQuota, ScopedResourceSelectorRequirement, Service};
use keelson_api::resource::v1::ResourceClaim;
use keelson_apimachinery::meta::{GroupResource, Object};

use super::pods;
use crate::admission::pod_resources::{add, raise};
use crate::admission::request::typed;
use crate::admission::storage::class_of;
use crate::checks::resources::ResourceList;

const OF_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const DEVICES_OF_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
const CLAIM_ENTRIES: [&str; 2] = ["persistentvolumeclaims", "requests.storage"];
/// The resources of the core group that a quota may also count without `count/`.
const COUNTED_BY_NAME: [&str; 4] = ["configmaps", "replicationcontrollers", "resourcequotas", "secrets"];
/// A request for all matching devices is charged as many as one allocation can hold.
const ALL_DEVICES: i64 = 32;

/// One condition on the objects that a quota covers.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) name: &'a str,
    pub(super) operator: &'a str,
    pub(super) values: &'a [String],
}

impl<'a> From<&'a ScopedResourceSelectorRequirement> for Scope<'a> {
    fn from(requirement: &'a ScopedResourceSelectorRequirement) -> Self {
        Self { name: &requirement.scope_name, operator: &requirement.operator, values: &requirement.values }
    }
}

impl<'a> Scope<'a> {
    pub(super) fn all_of(quota: &'a ResourceQuota) -> impl Iterator<Item = Self> {
        let plain = quota.spec.scopes.iter().map(|name| Self { name, operator: "Exists", values: &[] });
        plain.chain(quota.spec.scope_selector.iter().flat_map(|selector| &selector.match_expressions).map(Self::from))
    }

    /// Whether it selects an object that belongs to these classes. An empty name is no class.
    pub(super) fn selects<'b>(self, classes: impl IntoIterator<Item = &'b str>) -> bool {
        let classes: Vec<_> = classes.into_iter().filter(|class| !class.is_empty()).collect();
        let is_listed = |class: &&str| self.values.iter().any(|value| value == class);
        match self.operator {
            "Exists" => !classes.is_empty(),
            "DoesNotExist" => classes.is_empty(),
            "In" => classes.iter().any(is_listed),
            "NotIn" => classes.is_empty() || !classes.iter().all(is_listed),
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Pod(&'a Pod),
    Service(&'a Service),
    VolumeClaim(&'a PersistentVolumeClaim),
    DeviceClaim(&'a ResourceClaim),
    Other,
}

/// An object, as quotas see it.
pub(super) struct Consumer<'a> {
    kind: Kind<'a>,
    /// The entries that count objects of its resource.
    counts: Vec<String>,
}

impl<'a> Consumer<'a> {
    /// `names` are those of its resource, which a removed version may have in another group.
    pub(super) fn new(names: &[GroupResource], object: &'a dyn Object) -> Self {
        let object = Some(object);
        let kind = (typed(object).map(Kind::Pod))
            .or_else(|| typed(object).map(Kind::Service))
            .or_else(|| typed(object).map(Kind::VolumeClaim))
            .or_else(|| typed(object).map(Kind::DeviceClaim));
        let by_name = names.iter().filter(|name| name.group.is_empty() && COUNTED_BY_NAME.contains(&&*name.resource));
        let counts = names.iter().map(|name| format!("count/{name}")).chain(by_name.map(ToString::to_string)).collect();
        Self { kind: kind.unwrap_or(Kind::Other), counts }
    }

    /// Whether objects of its kind may use the entry `name`.
    pub(super) fn is_tracked_by(&self, name: &str) -> bool {
        self.counts.iter().any(|count| count == name)
            || match self.kind {
                Kind::Pod(_) => pods::is_tracked(name),
                Kind::Service(_) => matches!(name, "services" | "services.loadbalancers" | "services.nodeports"),
                Kind::VolumeClaim(_) => {
                    CLAIM_ENTRIES.contains(&name.split_once(OF_STORAGE_CLASS).map_or(name, |it| it.1))
                }
                Kind::DeviceClaim(_) => name.ends_with(DEVICES_OF_CLASS),
                Kind::Other => false,
            }
    }

    pub(super) fn is_in(&self, scope: Scope<'_>) -> bool {
        match self.kind {
            Kind::Pod(pod) => pods::is_in_scope(pod, scope),
            Kind::VolumeClaim(claim) => {
                scope.name == "VolumeAttributesClass" && scope.selects(attribute_classes(claim))
            }
            _ => false,
        }
    }

    /// Checks that it says how much it needs of each of `tracked`.
    pub(super) fn require_amounts(&self, tracked: &[&str]) -> Result<(), String> {
        if let Kind::Pod(pod) = self.kind { pods::require_amounts(pod, tracked) } else { Ok(()) }
    }

    pub(super) fn usage(&self) -> ResourceList {
        let mut usage = match self.kind {
            Kind::Pod(pod) => pods::usage(pod, Timestamp::now()),
            Kind::Service(service) => service_usage(service),
            Kind::VolumeClaim(claim) => volume_usage(claim),
            Kind::DeviceClaim(claim) => device_usage(claim),
            Kind::Other => ResourceList::new(),
        };
        usage.extend(self.counts.iter().map(|name| (name.clone(), 1.into())));
        usage
    }
}

fn service_usage(Service { spec, .. }: &Service) -> ResourceList {
    let is_balanced = spec.type_ == "LoadBalancer";
    let node_ports = spec.ports.iter().filter(|port| match spec.type_.as_str() {
        "NodePort" => true,
        _ => is_balanced && (spec.allocate_load_balancer_node_ports != Some(false) || port.node_port != 0),
    });
    let usage = [
        ("services", 1),
        ("services.loadbalancers", is_balanced.into()),
        ("services.nodeports", node_ports.map(|_| 1).sum::<i64>()),
    ];
    usage.into_iter().map(|(name, amount)| (name.into(), amount.into())).collect()
}

fn volume_usage(claim: &PersistentVolumeClaim) -> ResourceList {
    let mut usage = ResourceList::from([("persistentvolumeclaims".into(), 1.into())]);
    // After a failed expansion the request may be lowered, but what was allocated stays charged.
    let sizes = [&claim.spec.resources.requests, &claim.status.allocated_resources].map(|list| list.get("storage"));
    if let Some(mut size) = sizes.into_iter().flatten().max().cloned() {
        size.round_up(0);
        usage.insert("requests.storage".into(), size);
    }
    if let Some(class) = class_of(claim).filter(|class| !class.is_empty()) {
        usage.extend(
            usage.clone().into_iter().map(|(name, amount)| (format!("{class}{OF_STORAGE_CLASS}{name}"), amount)),
        );
    }
    usage
}

/// The classes that a claim wants, has, and is moving to.
fn attribute_classes(claim: &PersistentVolumeClaim) -> impl Iterator<Item = &str> {
    let target = claim.status.modify_volume_status.as_ref().map(|status| &status.target_volume_attributes_class_name);
    let (wanted, current) =
        (&claim.spec.volume_attributes_class_name, &claim.status.current_volume_attributes_class_name);
    wanted.iter().chain(current).chain(target).map(String::as_str)
}

fn device_usage(claim: &ResourceClaim) -> ResourceList {
    let devices = |class: &str, mode: &str, count: i64| {
        ResourceList::from([(
            format!("{class}{DEVICES_OF_CLASS}"),
            if mode == "All" { ALL_DEVICES } else { count }.into(),
        )])
    };
    let mut usage = ResourceList::new();
    for request in &claim.spec.devices.requests {
        // Any one of the choices may be taken, so each class is charged its largest.
        let mut most = ResourceList::new();
        request
            .exactly
            .iter()
            .for_each(|it| raise(&mut most, &devices(&it.device_class_name, &it.allocation_mode, it.count)));
        request
            .first_available
            .iter()
            .for_each(|it| raise(&mut most, &devices(&it.device_class_name, &it.allocation_mode, it.count)));
        add(&mut usage, &most);
    }
    usage
}
