//! Brings the reservations in line with the services, after a crash or a restore.
//!
//! A reservation that no service holds may be for a write that is still under way, here or on another server. So it is
//! freed only when it has looked like that for longer than a request can last, which takes no trust in any other clock.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use keelson_api::core::v1::Service;
use keelson_api::networking::v1::IPAddress;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;

use super::addresses::{self, Addresses, Holder};
use super::{Pools, node_ports};

const PAUSE: Duration = Duration::from_secs(60);
/// The round in a row in which an unused reservation is freed.
const LAST_SIGHTING: u8 = 3;

/// Repairs at once, and from then on after each pause.
pub(super) async fn run(pools: Arc<Pools>, client: Client) {
    let mut repair = Repair { pools, client, unused_addresses: Suspects::default(), unused_ports: Suspects::default() };
    loop {
        if let Err(error) = repair.round().await {
            tracing::warn!(%error, "cannot repair the allocations of services");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// In how many rounds in a row each reservation has been unused.
#[derive(Default)]
struct Suspects<K>(HashMap<K, u8>);

impl<K: Eq + Hash> Suspects<K> {
    fn sight(&mut self, unused: impl Iterator<Item = K>) {
        let earlier = std::mem::take(&mut self.0);
        for key in unused {
            let count = earlier.get(&key).map_or(1, |count| count.saturating_add(1));
            self.0.insert(key, count);
        }
    }

    fn is_leaked(&self, key: &K) -> bool {
        self.0.get(key).is_some_and(|count| *count >= LAST_SIGHTING)
    }
}

struct Repair {
    pools: Arc<Pools>,
    client: Client,
    /// By the `uid` of the IPAddress.
    unused_addresses: Suspects<String>,
    unused_ports: Suspects<i32>,
}

impl Repair {
    async fn round(&mut self) -> Result<()> {
        // Reservations are read before services, in the order in which they are written.
        let (stored, revision) = self.pools.ports.read().await?;
        let reservations = self.pools.addresses.api().list("").await?;
        let services = self.client.api::<Service>().list("").await?;

        let used: HashSet<_> = services.iter().flat_map(|service| node_ports::held_by(&service.spec)).collect();
        self.unused_ports.sight(stored.taken().filter(|port| !used.contains(port)));
        let mut map = stored.clone();
        stored.taken().filter(|port| self.unused_ports.is_leaked(port)).for_each(|port| map.set(port, false));
        used.into_iter().for_each(|port| map.set(port, true));
        // If the record has changed meanwhile, the next round does this.
        if map != stored && self.pools.ports.write(&map, revision).await? {
            self.unused_ports.0.retain(|port, _| map.is_taken(*port));
        }
        mend_addresses(&self.pools.addresses, &reservations, &services, &mut self.unused_addresses).await
    }
}

async fn mend_addresses(
    pool: &Addresses,
    reservations: &[IPAddress],
    services: &[Service],
    unused: &mut Suspects<String>,
) -> Result<()> {
    let mut unreserved = HashSet::new();
    for service in services {
        unreserved.extend(addresses::held_by(&service.spec).map(|address| (address, Holder::of(service))));
    }
    let mut strays = Vec::new();
    for reservation in reservations {
        if let Some(claim) = reservation.metadata.name.parse().ok().zip(Holder::named_in(reservation))
            && !unreserved.remove(&claim)
        {
            strays.push(reservation);
        }
    }
    unused.sight(strays.iter().map(|stray| stray.metadata.uid.clone()));
    for leaked in strays.into_iter().filter(|stray| unused.is_leaked(&stray.metadata.uid)) {
        pool.remove(leaked).await?;
    }
    for (address, holder) in unreserved {
        pool.claim(address, &holder).await?;
    }
    Ok(())
}
