//! API Priority and Fairness: FlowSchemas sort requests into priority levels, each with its share of the seats.
//!
//! The configuration is followed in the background, so no request waits for the store to be classified.

mod config;
mod metrics;
mod pool;
mod queues;
mod schemas;
mod width;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use keelson_apimachinery::meta::Object;
use keelson_apimachinery::status::ApiError;
use parking_lot::RwLock;

use self::config::{Class, Config, Objects};
use self::metrics::Metrics;
use self::pool::{Claim, Pool, Turn};
use self::queues::Refusal;
use crate::authentication::User;
use crate::client::{Client, Event};
use crate::metrics::Held;
use crate::registry::Endpoint;
use crate::{Environment, Notes, RequestInfo, Result};

const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct FlowControl {
    config: RwLock<Config>,
    pool: Arc<Pool>,
    metrics: Metrics,
    /// For all levels together.
    seats: usize,
}

/// A request that found no seat in time.
pub(crate) struct Overloaded;

/// A request's place among those that are being served.
pub(crate) struct Admitted {
    class: Arc<Class>,
    width: usize,
    since: Instant,
    _claim: Claim,
}

impl FlowControl {
    pub(crate) fn start(environment: &Environment, seats: usize) -> Arc<Self> {
        let (pool, metrics) = (Arc::<Pool>::default(), Metrics::new(&environment.metrics.registry));
        let config = RwLock::new(Config::apply(&Objects::default(), seats, &pool, &metrics));
        let control = Arc::new(Self { config, pool, metrics, seats });
        let (follower, client) = (Arc::clone(&control), environment.client().clone());
        environment.spawn(async move {
            loop {
                if let Err(error) = follower.follow(&client).await {
                    tracing::warn!(%error, "Keeping the last known priority levels and FlowSchemas");
                }
                tokio::time::sleep(RETRY_DELAY).await;
            }
        });
        control
    }

    async fn follow(&self, client: &Client) -> Result<()> {
        let (mut schemas, mut levels) = (client.api().watch("").await?, client.api().watch("").await?);
        let (mut objects, mut listed) = (Objects::default(), 0);
        loop {
            listed += tokio::select! {
                event = schemas.next() => record(event, &mut objects.schemas)?,
                event = levels.next() => record(event, &mut objects.levels)?,
            };
            if listed == 2 {
                let config = Config::apply(&objects, self.seats, &self.pool, &self.metrics);
                *self.config.write() = config;
            }
        }
    }

    /// Waits for seats, for as long as `patience` says. `None` is a request that needs none.
    pub(crate) async fn admit(
        &self,
        user: &User,
        info: &RequestInfo,
        notes: &Notes,
        endpoint: impl FnOnce() -> Option<Arc<Endpoint>>,
        patience: impl FnOnce() -> Duration,
    ) -> Result<Option<Admitted>, Overloaded> {
        let Some(class) = self.config.read().classify(user, info) else { return Ok(None) };
        class.uids.iter().for_each(|uids| notes.set_flow_uids(uids.clone()));
        let (width, arrived) = (width::of(info, endpoint, class.widest), Instant::now());
        let outcome = match self.pool.enter(&class.level, width, || class.schema.flow(user, info)) {
            Ok((claim, None)) => Ok((claim, arrived)),
            Ok((claim, Some(turn))) => Box::pin(wait(turn, patience(), &class)).await.map(|()| (claim, Instant::now())),
            Err(refusal) => Err(refusal),
        };
        let (claim, since) = outcome.map_err(|refusal| {
            self.metrics.refuse(&class.schema.name, &class.level, refusal, arrived.elapsed().as_secs_f64());
            Overloaded
        })?;
        class.meters.wait.observe((since - arrived).as_secs_f64());
        class.meters.dispatched.inc();
        class.meters.executing.inc();
        class.meters.seats.add(width as i64);
        Ok(Some(Admitted { class, width, since, _claim: claim }))
    }
}

async fn wait(turn: Turn, patience: Duration, class: &Class) -> Result<(), Refusal> {
    let _waiting = Held::new(class.meters.waiting.clone());
    tokio::time::timeout(patience, turn).await.ok().and_then(Result::ok).ok_or(Refusal::TimedOut)
}

/// Applies an event. Gives 1 for the one that ends the initial list.
fn record<T: Object>(event: Option<Result<Event<T>>>, objects: &mut BTreeMap<String, T>) -> Result<usize> {
    match event.ok_or_else(|| ApiError::unavailable("a watch has ended"))?? {
        Event::Present(object) => objects.insert(object.meta().name.clone(), object),
        Event::Gone(object) => objects.remove(&object.meta().name),
        Event::Listed => return Ok(1),
    };
    Ok(0)
}

impl Drop for Admitted {
    fn drop(&mut self) {
        let meters = &self.class.meters;
        meters.execution.observe(self.since.elapsed().as_secs_f64());
        meters.executing.dec();
        meters.seats.sub(self.width as i64);
    }
}
