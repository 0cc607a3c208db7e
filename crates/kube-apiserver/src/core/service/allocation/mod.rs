//! Cluster IPs and node ports. Both are reserved in the store before their service is written and released after it
//! has let go of them, so servers that share a store never give one out twice. What a crash between the two leaves
//! reserved, [`repair`] frees.

mod addresses;
mod bands;
mod node_ports;
mod port_map;
mod repair;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use addresses::{Addresses, Holder};
use async_trait::async_trait;
use keelson_api::core::v1::Service;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::names;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::registry::{Hooks, Transaction};
use keelson_apiserver::{Context, Environment, Result};
use node_ports::NodePorts;

use super::{carry_over, cluster_ips};
use crate::checks::network::family;
use crate::core::CoreConfig;

pub(super) struct Allocation {
    /// The families that the cluster has, the default first.
    families: Vec<&'static str>,
    pools: Arc<Pools>,
}

struct Pools {
    addresses: Addresses,
    ports: NodePorts,
}

/// Some of what one service holds.
#[derive(Default)]
struct Holdings {
    addresses: BTreeSet<IpAddr>,
    ports: BTreeSet<i32>,
}

impl Holdings {
    fn of(service: &Service) -> Self {
        Self {
            addresses: addresses::held_by(&service.spec).collect(),
            ports: node_ports::held_by(&service.spec).collect(),
        }
    }

    fn without(&self, other: &Self) -> Self {
        Self { addresses: &self.addresses - &other.addresses, ports: &self.ports - &other.ports }
    }
}

impl Pools {
    /// A failure is only logged, since the request has had its effect and repair makes up for it.
    async fn release(&self, holder: &Holder, holdings: &Holdings) {
        let mut outcome = self.ports.release(&holdings.ports).await;
        for address in &holdings.addresses {
            outcome = outcome.and(self.addresses.release(*address, holder).await);
        }
        if let Err(error) = outcome {
            tracing::warn!(service = %holder, %error, "cannot release an address or a node port");
        }
    }
}

impl Allocation {
    pub(super) fn start(environment: &Environment, config: &CoreConfig) -> Self {
        let pools = Arc::new(Pools {
            addresses: Addresses::new(environment.client().clone()),
            ports: NodePorts::new(environment, config.service_node_port_range.clone()),
        });
        environment.spawn(repair::run(Arc::clone(&pools), environment.client().clone()));
        Self { families: config.service_cluster_ip_range.iter().map(|range| family(range.addr())).collect(), pools }
    }

    /// Records in `reserved` what it takes, also when it goes on to fail.
    async fn reserve(
        &self,
        new: &mut Service,
        old: Option<&Service>,
        dry_run: bool,
        reserved: &mut Holdings,
    ) -> Result<()> {
        let old = old.map(|old| &old.spec);
        self.pools.addresses.assign(new, old, dry_run, &mut reserved.addresses).await?;
        reserved.ports = self.pools.ports.assign(new, old, dry_run).await?;
        Ok(())
    }
}

#[async_trait]
impl Hooks for Allocation {
    type Object = Service;

    async fn begin_write(
        &self,
        new: &mut Service,
        old: Option<&Service>,
        context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>> {
        if !context.endpoint().subresource.is_empty() {
            return Ok(None);
        }
        let old_spec = old.map(|old| &old.spec);
        if let Some(old) = old_spec {
            carry_over::keep_allocations(&mut new.spec, old);
        }
        carry_over::follow_cluster_ip(&mut new.spec, old_spec);
        cluster_ips::choose_families(&mut new.spec, old_spec, &self.families)
            .map_err(|errors| invalid(new, &errors))?;

        // Validation is going to refuse a bad name, which an IPAddress might not be able to refer to.
        let dry_run = context.is_dry_run() || (old.is_none() && !names::dns1035_label(&new.metadata.name).is_empty());
        let (holder, mut reserved) = (Holder::of(new), Holdings::default());
        let outcome = self.reserve(new, old, dry_run, &mut reserved).await;
        if dry_run {
            return outcome.map(|()| None);
        }
        if let Err(error) = outcome {
            self.pools.release(&holder, &reserved).await;
            return Err(error);
        }
        let ends_service =
            old.is_some_and(|old| old.metadata.deletion_timestamp.is_some()) && new.metadata.finalizers.is_empty();
        let dropped = match old {
            Some(old) if !ends_service => Some(Holdings::of(old).without(&Holdings::of(new))),
            Some(_) => None,
            None => Some(Holdings::default()),
        };
        Ok(Some(Box::new(Exchange { pools: Arc::clone(&self.pools), holder, reserved, dropped })))
    }

    async fn after_delete(&self, service: &Service, context: &Context) {
        if !context.is_dry_run() {
            self.pools.release(&Holder::of(service), &Holdings::of(service)).await;
        }
    }
}

/// One attempt to write a service.
struct Exchange {
    pools: Arc<Pools>,
    holder: Holder,
    reserved: Holdings,
    /// What the service no longer holds once it is written. `None` if the write removes it, so that it never comes to
    /// hold what was reserved.
    dropped: Option<Holdings>,
}

#[async_trait]
impl Transaction for Exchange {
    async fn finish(self: Box<Self>, succeeded: bool, _: &Context) {
        let unused = self.dropped.as_ref().filter(|_| succeeded).unwrap_or(&self.reserved);
        self.pools.release(&self.holder, unused).await;
    }
}

fn invalid(service: &Service, errors: &FieldErrors) -> ApiError {
    ApiError::invalid("", "Service", &service.metadata.name, errors)
}
