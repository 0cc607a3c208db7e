//! Leader election on a Lease, so that the controllers run on one server at a time.

use std::time::Duration;

use futures::future::BoxFuture;
use jiff::Timestamp;
use keelson_api::coordination::v1::Lease;
use keelson_apiserver::client::Api;
use keelson_apiserver::options::StartError;
use keelson_apiserver::{Environment, Result};
use tokio::time::{Instant, sleep, timeout_at};

use super::{NAMESPACE, blank_lease, host_name, unique_holder};

const LEASE: &str = "keelson-controllers";
const PAUSE: Duration = Duration::from_secs(2);
/// A leader that has not renewed for this long stops, well before the others may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const LEASE_SECONDS: u16 = 15;

/// Runs `work` whenever this server is the leader, and drops it when it may no longer be.
pub(crate) fn while_leading(
    environment: &Environment,
    work: impl Fn() -> BoxFuture<'static, ()> + Send + 'static,
) -> Result<(), StartError> {
    let (client, holder) = (environment.client().clone(), unique_holder(&host_name()?));
    let candidate = move || Candidate { leases: client.api().direct(), holder: holder.clone(), last_change: None };
    let leaving = candidate.clone();
    environment.spawn(async move { candidate().campaign(work).await });
    environment.on_stop(async move {
        if let Err(error) = leaving().resign().await {
            tracing::warn!(%error, "Cannot hand over the controllers");
        }
    });
    Ok(())
}

struct Candidate {
    leases: Api<Lease>,
    holder: String,
    /// The lease's version, and when it was first seen. Clocks of different machines are never compared.
    last_change: Option<(String, Instant)>,
}

impl Candidate {
    async fn campaign(mut self, work: impl Fn() -> BoxFuture<'static, ()>) {
        loop {
            let asked = Instant::now();
            if self.claim_by(asked + RENEW_DEADLINE).await == Some(true) {
                tracing::info!("This server now runs the controllers");
                let working = work();
                let working = async {
                    working.await;
                    std::future::pending().await
                };
                tokio::select! {
                    () = self.hold(asked) => tracing::warn!("This server no longer runs the controllers"),
                    () = working => {}
                }
            }
            sleep(PAUSE).await;
        }
    }

    /// Returns once the lease is another's, or has not been renewed in time.
    async fn hold(&mut self, mut renewed: Instant) {
        while Instant::now() + PAUSE < renewed + RENEW_DEADLINE {
            sleep(PAUSE).await;
            let asked = Instant::now();
            match self.claim_by(renewed + RENEW_DEADLINE).await {
                Some(true) => renewed = asked,
                Some(false) => return,
                None => {}
            }
        }
    }

    /// Whether the lease is ours, or `None` if that is not known.
    async fn claim_by(&mut self, deadline: Instant) -> Option<bool> {
        let outcome = timeout_at(deadline, self.claim()).await.ok()?;
        outcome.inspect_err(|error| tracing::debug!(%error, "Cannot claim the controllers' lease")).ok()
    }

    /// Takes or renews the lease, unless another holds it. Of two that take it at once, one gets a conflict.
    async fn claim(&mut self) -> Result<bool> {
        let stored = self.leases.find(NAMESPACE, LEASE).await?;
        let (exists, mut lease) = (stored.is_some(), stored.unwrap_or_else(|| blank_lease(LEASE)));
        let now = Some(Timestamp::now().into());
        if lease.spec.holder_identity.as_ref() != Some(&self.holder) {
            if lease.spec.holder_identity.is_some() && !self.has_run_out(&lease) {
                return Ok(false);
            }
            lease.spec.holder_identity = Some(self.holder.clone());
            lease.spec.acquire_time = now;
            lease.spec.lease_transitions =
                Some(lease.spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        (lease.spec.renew_time, lease.spec.lease_duration_seconds) = (now, Some(LEASE_SECONDS.into()));
        if exists { self.leases.update(lease).await } else { self.leases.create(lease).await }.map(|_| true)
    }

    fn has_run_out(&mut self, lease: &Lease) -> bool {
        let version = &lease.metadata.resource_version;
        self.last_change.take_if(|(seen, _)| seen != version);
        let (_, since) = self.last_change.get_or_insert_with(|| (version.clone(), Instant::now()));
        since.elapsed() >= Duration::from_secs(LEASE_SECONDS.into())
    }

    /// Spares the others the wait for the lease to run out.
    async fn resign(&self) -> Result<()> {
        if let Some(mut lease) = self.leases.find(NAMESPACE, LEASE).await?
            && lease.spec.holder_identity.take_if(|holder| *holder == self.holder).is_some()
        {
            self.leases.update(lease).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use futures::FutureExt;
    use keelson_apiserver::ApiService;
    use tokio::task::JoinHandle;

    use super::*;
    use crate::peers::tests::server;

    fn candidate(server: &ApiService, holder: &str) -> Candidate {
        Candidate { leases: server.environment().client().api().direct(), holder: holder.into(), last_change: None }
    }

    /// The campaign, and a test of whether its work is running.
    fn campaign(candidate: Candidate) -> (JoinHandle<()>, impl Fn() -> bool) {
        let token = Arc::new(());
        let offered = Arc::downgrade(&token);
        let work = move || {
            let held = offered.upgrade();
            std::future::pending().map(|()| drop(held)).boxed()
        };
        (tokio::spawn(candidate.campaign(work)), move || Arc::strong_count(&token) > 1)
    }

    async fn seconds_until(holds: impl Fn() -> bool) -> u64 {
        let started = Instant::now();
        while !holds() && started.elapsed() < Duration::from_secs(60) {
            sleep(Duration::from_millis(100)).await;
        }
        started.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn another_takes_over_only_when_the_leader_has_died_or_resigned() {
        let server = server().await;
        let (first, first_works) = campaign(candidate(&server, "first"));
        assert_eq!(seconds_until(&first_works).await, 0);
        let (second, second_works) = campaign(candidate(&server, "second"));
        assert_eq!(seconds_until(|| second_works() || !first_works()).await, 60);

        first.abort();
        assert!((13..=19).contains(&seconds_until(&second_works).await));

        let (_third, third_works) = campaign(candidate(&server, "third"));
        candidate(&server, "first").resign().await.unwrap();
        assert_eq!(seconds_until(&third_works).await, 60, "only the holder can resign");
        second.abort();
        candidate(&server, "second").resign().await.unwrap();
        assert!(seconds_until(&third_works).await <= 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_leader_that_cannot_renew_stops_before_its_lease_runs_out() {
        let server = server().await;
        let (_campaign, works) = campaign(candidate(&server, "only"));
        assert_eq!(seconds_until(&works).await, 0);
        server.environment().storage().close().await;
        assert!((6..=10).contains(&seconds_until(|| !works()).await));
    }
}
