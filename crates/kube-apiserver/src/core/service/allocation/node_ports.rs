//! Node ports. One record in the store says which are taken, and each change to it is a compare-and-swap.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use keelson_api::core::v1::{RangeAllocation, Service, ServiceSpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::client::Client;
use keelson_apiserver::{Environment, Result};
use keelson_storage::{Revision, Storage, StorageError};
use tokio::sync::Mutex;

use super::invalid;
use super::port_map::PortMap;
use crate::core::records;
use crate::core::service::spec::{Needs, node_ports};

const KEY: &str = "ranges/servicenodeports";
/// A dry run makes up ports above this one, as upstream's does.
const DRY_RUN_PORTS: i32 = 32768;

pub(super) fn held_by(spec: &ServiceSpec) -> impl Iterator<Item = i32> {
    let health_check = Some(spec.health_check_node_port).filter(|_| spec.needs_health_check_port());
    node_ports(spec).filter(|_| spec.may_have_node_ports()).chain(health_check)
}

pub(super) struct NodePorts {
    storage: Arc<dyn Storage>,
    key: String,
    client: Client,
    range: RangeInclusive<u16>,
    /// Spares this server's requests from losing races against one another.
    turn: Mutex<()>,
}

impl NodePorts {
    pub(super) fn new(environment: &Environment, range: RangeInclusive<u16>) -> Self {
        Self {
            storage: Arc::clone(environment.storage()),
            key: format!("{}{KEY}", environment.storage().key_prefix()),
            client: environment.client().clone(),
            range,
            turn: Mutex::new(()),
        }
    }

    /// The map and the revision of its record. Without a record of this range, the services tell what is taken.
    pub(super) async fn read(&self) -> Result<(PortMap, Option<Revision>)> {
        let entry = self.storage.get(&self.key).await.map_err(ApiError::internal)?;
        let record = entry.as_ref().and_then(|entry| records::decode::<RangeAllocation>(&entry.value));
        let map = match record.and_then(|record| PortMap::from_record(self.range.clone(), &record)) {
            Some(map) => map,
            None => {
                let services = self.client.api::<Service>().list("").await?;
                PortMap::new(self.range.clone(), services.iter().flat_map(|service| held_by(&service.spec)))
            }
        };
        Ok((map, entry.map(|entry| entry.revision)))
    }

    /// Tells whether the record was still at the revision `read`.
    pub(super) async fn write(&self, map: &PortMap, read: Option<Revision>) -> Result<bool> {
        match self.storage.put(&self.key, read, records::encode(&map.to_record()), None).await {
            Ok(_) => Ok(true),
            Err(StorageError::AlreadyExists | StorageError::Conflict | StorageError::NotFound) => Ok(false),
            Err(error) => Err(ApiError::internal(error)),
        }
    }

    /// Gives the service the ports that it needs and did not have before, all or none. Returns them.
    pub(super) async fn assign(
        &self,
        service: &mut Service,
        old: Option<&ServiceSpec>,
        dry_run: bool,
    ) -> Result<BTreeSet<i32>> {
        if !service.spec.may_have_node_ports() {
            return Ok(BTreeSet::new());
        }
        let _turn = self.turn.lock().await;
        // Each lost race means that another server has made progress.
        loop {
            let (map, revision) = self.read().await?;
            let (mut draw, mut spec) = (Draw { service, map, dry_run, drawn: BTreeSet::new() }, service.spec.clone());
            match old {
                None => draw.for_new(&mut spec)?,
                Some(old) => draw.for_changed(&mut spec, old)?,
            }
            if spec.needs_health_check_port() && !old.is_some_and(Needs::needs_health_check_port) {
                spec.health_check_node_port = draw.for_health_check(spec.health_check_node_port)?;
            }
            let Draw { map, drawn, .. } = draw;
            if dry_run || drawn.is_empty() || self.write(&map, revision).await? {
                service.spec = spec;
                return Ok(drawn);
            }
        }
    }

    pub(super) async fn release(&self, ports: &BTreeSet<i32>) -> Result<()> {
        if ports.is_empty() {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        loop {
            let (mut map, revision) = self.read().await?;
            ports.iter().for_each(|port| map.set(*port, false));
            if self.write(&map, revision).await? {
                return Ok(());
            }
        }
    }
}

/// Takes the ports of one service from a copy of the map.
struct Draw<'a> {
    service: &'a Service,
    map: PortMap,
    dry_run: bool,
    drawn: BTreeSet<i32>,
}

impl Draw<'_> {
    /// Takes the port `wanted` or, given zero, any. As upstream, a dry run accepts a port outside the range.
    fn take(&mut self, wanted: i32) -> Result<i32, String> {
        let port = match wanted {
            0 if self.dry_run => self.drawn.last().unwrap_or(&DRY_RUN_PORTS).saturating_add(1),
            0 => self.map.any_free().ok_or("range is full")?,
            _ if self.map.is_taken(wanted) || self.drawn.contains(&wanted) => {
                return Err("provided port is already allocated".into());
            }
            _ if self.dry_run || self.map.covers(wanted) => wanted,
            _ => {
                let range = self.map.range_text();
                return Err(format!("provided port is not in the valid range. The range of valid ports is {range}"));
            }
        };
        self.map.set(port, true);
        self.drawn.insert(port);
        Ok(port)
    }

    fn for_port(&mut self, index: usize, wanted: i32) -> Result<i32> {
        self.take(wanted).map_err(|why| {
            if wanted == 0 {
                return ApiError::internal(format_args!("failed to allocate a nodePort: {why}"));
            }
            let mut errors = FieldErrors::new();
            errors.invalid(FieldPath::root("spec.ports").index(index).child("nodePort"), wanted, why);
            invalid(self.service, &errors)
        })
    }

    fn for_health_check(&mut self, wanted: i32) -> Result<i32> {
        let which = if wanted == 0 { "a" } else { "requested" };
        self.take(wanted).map_err(|why| {
            ApiError::internal(format_args!("failed to allocate {which} HealthCheck NodePort {wanted}: {why}"))
        })
    }

    /// Ports with the same number, which differ in their protocol, share a node port unless each names its own.
    fn for_new(&mut self, spec: &mut ServiceSpec) -> Result<()> {
        let fills_gaps = spec.needs_node_ports();
        let named = spec.ports.iter().rev().filter(|port| port.node_port != 0);
        let first_named: HashMap<_, _> = named.map(|port| (port.port, port.node_port)).collect();
        let mut shared = HashMap::new();
        for (index, port) in spec.ports.iter_mut().enumerate().filter(|(_, port)| fills_gaps || port.node_port != 0) {
            match shared.get(&port.port) {
                None => {
                    port.node_port = self.for_port(index, first_named.get(&port.port).copied().unwrap_or(0))?;
                    shared.insert(port.port, port.node_port);
                }
                Some(&node_port) if port.node_port == 0 || port.node_port == node_port => port.node_port = node_port,
                Some(_) => port.node_port = self.for_port(index, port.node_port)?,
            }
        }
        Ok(())
    }

    fn for_changed(&mut self, spec: &mut ServiceSpec, old: &ServiceSpec) -> Result<()> {
        let fills_gaps = spec.needs_node_ports();
        let held: HashSet<_> = node_ports(old).filter(|_| old.may_have_node_ports()).collect();
        let mut seen = HashSet::new();
        for (index, port) in spec.ports.iter_mut().enumerate().filter(|(_, port)| fills_gaps || port.node_port != 0) {
            if !held.contains(&port.node_port) && !self.drawn.contains(&port.node_port) {
                port.node_port = self.for_port(index, port.node_port)?;
            }
            let (protocol, node_port) = (port.protocol.as_str(), port.node_port);
            if !seen.insert((protocol, node_port)) {
                return Err(ApiError::unclassified(format_args!("duplicate nodePort: {{{protocol} {node_port}}}")));
            }
        }
        Ok(())
    }
}
