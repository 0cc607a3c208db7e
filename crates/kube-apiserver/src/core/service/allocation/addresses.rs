//! Cluster IPs. They come from the ServiceCIDRs, and whoever creates the IPAddress of one has it.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use keelson_api::core::v1::{Service, ServiceSpec};
use keelson_api::networking::v1::{IPAddress, ParentReference, ServiceCIDR};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::{DeleteOptions, Preconditions, TypedObject};
use keelson_apimachinery::names;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Api, Client};

use super::{bands, invalid};
use crate::checks::network::family;
use crate::core::built_in::API_SERVICE;
use crate::core::service::cluster_ips::IPS;
use crate::core::service::spec::Needs;

const MANAGED_BY: (&str, &str) = ("ipaddress.kubernetes.io/managed-by", "ipallocator.k8s.io");
const FAMILY_LABEL: &str = "ipaddress.kubernetes.io/ip-family";

/// A service, by name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Holder {
    namespace: String,
    name: String,
}

impl Holder {
    pub(super) fn of(service: &Service) -> Self {
        Self { namespace: service.metadata.namespace.clone(), name: service.metadata.name.clone() }
    }

    /// The service for which an address was allocated. `None` if something else made this object.
    pub(super) fn named_in(address: &IPAddress) -> Option<Self> {
        let parent = address.spec.parent_ref.as_ref()?;
        let is_ours = address.metadata.labels.get(MANAGED_BY.0).is_some_and(|manager| manager == MANAGED_BY.1);
        (is_ours && parent.group.is_empty() && parent.resource == "services")
            .then(|| Self { namespace: parent.namespace.clone(), name: parent.name.clone() })
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

pub(super) fn held_by(spec: &ServiceSpec) -> impl Iterator<Item = IpAddr> {
    spec.cluster_ips.iter().filter(|_| spec.needs_cluster_ip()).filter_map(|ip| names::parse_legacy_ip(ip))
}

pub(super) struct Addresses {
    client: Client,
}

impl Addresses {
    pub(super) fn new(client: Client) -> Self {
        Self { client }
    }

    pub(super) fn api(&self) -> Api<IPAddress> {
        self.client.api()
    }

    /// Gives the service an address for each family that it did not have before, and notes them in `reserved`.
    pub(super) async fn assign(
        &self,
        service: &mut Service,
        old: Option<&ServiceSpec>,
        dry_run: bool,
        reserved: &mut BTreeSet<IpAddr>,
    ) -> Result<()> {
        if !service.spec.needs_cluster_ip() || service.spec.is_headless() || old.is_some_and(Needs::is_headless) {
            return Ok(());
        }
        let holder = Holder::of(service);
        for index in old.map_or(0, |old| held_by(old).count())..service.spec.ip_families.len() {
            let ranges = self.ranges(&service.spec.ip_families[index]).await?;
            let Some(text) = service.spec.cluster_ips.get(index) else {
                let address = self.claim_any(&ranges, &holder, dry_run).await?;
                reserved.insert(address);
                service.spec.cluster_ips.push(address.to_string());
                continue;
            };
            let refusal = |why: &str| {
                let mut errors = FieldErrors::new();
                errors.invalid(IPS, &service.spec.cluster_ips, format_args!("failed to allocate IP {text}: {why}"));
                invalid(service, &errors)
            };
            let address = names::parse_legacy_ip(text).ok_or_else(|| refusal("it is not an address"))?;
            check_range(address, &ranges, dry_run).map_err(|why| refusal(&why))?;
            // As upstream, a dry run does not find out whether the address is free.
            if dry_run || self.claim(address, &holder).await? {
                reserved.insert(address);
            } else if !self.is_kept_for_api_service(address, &holder).await? {
                return Err(refusal("provided IP is already allocated"));
            }
        }
        if let ("", Some(first)) = (service.spec.cluster_ip.as_str(), service.spec.cluster_ips.first()) {
            service.spec.cluster_ip.clone_from(first);
        }
        Ok(())
    }

    /// The ranges of a family that take new services.
    async fn ranges(&self, wanted: &str) -> Result<Vec<IpNet>> {
        let is_open = |ranges: &&ServiceCIDR| {
            let ready = ranges.status.conditions.iter().find(|condition| condition.type_ == "Ready");
            ranges.metadata.deletion_timestamp.is_none() && ready.is_none_or(|ready| ready.status == "True")
        };
        let all = self.client.api::<ServiceCIDR>().list("").await?;
        let ranges = all.iter().filter(is_open).flat_map(|ranges| &ranges.spec.cidrs);
        Ok(ranges
            .filter_map(|range| names::parse_legacy_cidr(range))
            .filter(|range| family(range.addr()) == wanted)
            .collect())
    }

    /// Tells whether the address was free.
    pub(super) async fn claim(&self, address: IpAddr, holder: &Holder) -> Result<bool> {
        let mut object = IPAddress::named(address.to_string());
        let labels = [MANAGED_BY, (FAMILY_LABEL, family(address))];
        object.metadata.labels = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let Holder { namespace, name } = holder.clone();
        let parent = ParentReference { group: String::new(), resource: "services".into(), namespace, name };
        object.spec.parent_ref = Some(Box::new(parent));
        match self.api().create(object).await {
            Ok(_) => Ok(true),
            Err(error) if error.is_already_exists() => Ok(false),
            Err(error) => Err(no_address(error)),
        }
    }

    /// A dry run gets the first address of a range, which no service can have.
    async fn claim_any(&self, ranges: &[IpNet], holder: &Holder, dry_run: bool) -> Result<IpAddr> {
        if let Some(range) = ranges.first().filter(|_| dry_run) {
            return Ok(range.network());
        }
        // The first guess is nearly always free, so the taken addresses are looked up only when it is not.
        let mut taken = HashSet::<IpAddr>::new();
        for address in ranges.iter().flat_map(|range| candidates(*range)) {
            if taken.contains(&address) {
                continue;
            }
            if self.claim(address, holder).await? {
                return Ok(address);
            }
            let names = self.api().list_metadata("").await?;
            taken = names.iter().filter_map(|metadata| metadata.name.parse().ok()).collect();
        }
        Err(no_address("range is full"))
    }

    /// The `kubernetes` service need not wait for repair to free the address from an interrupted attempt to create it.
    async fn is_kept_for_api_service(&self, address: IpAddr, holder: &Holder) -> Result<bool> {
        Ok((&*holder.namespace, &*holder.name) == API_SERVICE && self.held(address, holder).await?.is_some())
    }

    async fn held(&self, address: IpAddr, holder: &Holder) -> Result<Option<IPAddress>> {
        let object = self.api().find("", &address.to_string()).await?;
        Ok(object.filter(|object| Holder::named_in(object).as_ref() == Some(holder)))
    }

    /// Frees an address, unless it has gone to another service meanwhile.
    pub(super) async fn release(&self, address: IpAddr, holder: &Holder) -> Result<()> {
        match self.held(address, holder).await? {
            Some(object) => self.remove(&object).await,
            None => Ok(()),
        }
    }

    /// Deletes this very object, if it is still there.
    pub(super) async fn remove(&self, object: &IPAddress) -> Result<()> {
        let preconditions = Preconditions { uid: Some(object.metadata.uid.clone()), resource_version: None };
        let options = DeleteOptions { preconditions: Some(Box::new(preconditions)), ..Default::default() };
        match self.api().delete("", &object.metadata.name, options).await {
            Err(error) if !error.is_not_found() && !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }
}

fn no_address(cause: impl fmt::Display) -> ApiError {
    ApiError::internal(format_args!("failed to allocate a serviceIP: {cause}"))
}

/// A service cannot have the network's own address, nor IPv4's broadcast address.
fn is_usable(address: IpAddr, range: &IpNet) -> bool {
    range.contains(&address) && address != range.network() && (address.is_ipv6() || address != range.broadcast())
}

fn check_range(address: IpAddr, ranges: &[IpNet], dry_run: bool) -> Result<(), String> {
    match ranges.first() {
        _ if ranges.iter().any(|range| is_usable(address, range)) => Ok(()),
        Some(range) if dry_run => {
            Err(format!("the provided IP ({address}) is not in the valid range. The range of valid IPs is {range}"))
        }
        _ => Err("the provided network does not match the current range".into()),
    }
}

/// The usable addresses of a range, in the order in which they are given out.
fn candidates(range: IpNet) -> impl Iterator<Item = IpAddr> {
    let host_bits = u32::from(range.max_prefix_len() - range.prefix_len());
    let size = 1_u128.checked_shl(host_bits).unwrap_or(u128::MAX);
    let count = size.saturating_sub(if range.addr().is_ipv4() { 2 } else { 1 });
    bands::ADDRESSES.offsets(size, count).map(move |offset| match range.network() {
        IpAddr::V4(network) => Ipv4Addr::from_bits(network.to_bits() + 1 + offset as u32).into(),
        IpAddr::V6(network) => Ipv6Addr::from_bits(network.to_bits() + 1 + offset).into(),
    })
}
