//! API Priority and Fairness: FlowSchemas sort requests into priority levels, each with its share of the seats.

mod level;
mod schemas;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use keelson_api::flowcontrol::v1::PriorityLevelConfiguration;

use self::level::{Level, Limits, Seat};
use self::schemas::Schemas;
use crate::authentication::{MASTERS, User};
use crate::client::{Client, Index, Mirror};
use crate::filters::overloaded;
use crate::metrics::{Held, Metrics};
use crate::{RequestInfo, Result};

pub(crate) struct FlowControl {
    schemas: Mirror<Schemas>,
    levels: Mirror<Levels>,
    /// For all levels together.
    seats: usize,
    /// How long a request may wait in a queue.
    patience: Duration,
}

/// A request's place among those that are being served.
pub(crate) struct Admitted {
    pub(crate) schema_uid: http::HeaderValue,
    pub(crate) level_uid: http::HeaderValue,
    _seat: Option<Seat>,
    _executing: Held,
}

impl FlowControl {
    pub(crate) fn new(client: &Client, seats: usize, patience: Duration) -> Self {
        Self { schemas: Mirror::new(client), levels: Mirror::new(client), seats, patience }
    }

    /// Waits for a seat, or fails with 429. A request that no schema with an existing level matches needs none.
    pub(crate) async fn admit(&self, user: &User, info: &RequestInfo, metrics: &Metrics) -> Result<Option<Admitted>> {
        let classified = async {
            let schemas = self.schemas.read(Schemas::in_order).await?;
            self.levels
                .read(|levels| {
                    let mut matching = schemas.iter().filter(|schema| schema.matches(user, info));
                    matching
                        .find_map(|schema| Some((Arc::clone(schema), levels.get(&schema.level, self.seats, metrics)?)))
                })
                .await
        };
        let (schema, (level_uid, level)) = match classified.await {
            Ok(Some(classified)) => classified,
            // Administrators and probes must get through to a server whose store is down.
            Err(error) if !user.is_in(MASTERS) && info.is_resource() => return Err(error),
            _ => return Ok(None),
        };
        let labels = [&*schema.name, &*schema.level];
        let mut seat = None;
        if let Some(level) = level {
            let (_waiting, arrived) =
                (Held::new(metrics.flow_waiting.with_label_values(&labels)), std::time::Instant::now());
            let outcome = level.enter(schema.flow(user, info), self.patience).await;
            let executes = if outcome.is_ok() { "true" } else { "false" };
            metrics
                .flow_wait
                .with_label_values(&[executes, labels[0], labels[1]])
                .observe(arrived.elapsed().as_secs_f64());
            seat = Some(outcome.map_err(|reason| {
                metrics.flow_rejected.with_label_values(&[labels[0], labels[1], reason]).inc();
                overloaded()
            })?);
        }
        metrics.flow_dispatched.with_label_values(&labels).inc();
        let executing = Held::new(metrics.flow_executing.with_label_values(&labels));
        Ok(Some(Admitted { schema_uid: schema.uid.clone(), level_uid, _seat: seat, _executing: executing }))
    }
}

fn uid_header(uid: &str) -> http::HeaderValue {
    uid.parse().unwrap_or(http::HeaderValue::from_static(""))
}

/// The priority levels by name. A level keeps its queues when its limits change.
#[derive(Default)]
struct Levels {
    by_name: HashMap<String, (PriorityLevelConfiguration, http::HeaderValue, Arc<Level>)>,
    are_divided: bool,
}

impl Index for Levels {
    type Object = PriorityLevelConfiguration;

    fn insert(&mut self, level: PriorityLevelConfiguration) {
        let queues = self.by_name.remove(&level.metadata.name).map(|(_, _, queues)| queues).unwrap_or_default();
        let (name, uid) = (level.metadata.name.clone(), uid_header(&level.metadata.uid));
        self.by_name.insert(name, (level, uid, queues));
        self.are_divided = false;
    }

    fn remove(&mut self, _: &str, name: &str) {
        self.by_name.remove(name);
        self.are_divided = false;
    }
}

impl Levels {
    /// A level's uid and, unless it is exempt, its queues.
    fn get(&mut self, name: &str, seats: usize, metrics: &Metrics) -> Option<(http::HeaderValue, Option<Arc<Level>>)> {
        if !std::mem::replace(&mut self.are_divided, true) {
            self.divide(seats, metrics);
        }
        let (configuration, uid, level) = self.by_name.get(name)?;
        Some((uid.clone(), configuration.spec.limited.is_some().then(|| Arc::clone(level))))
    }

    fn divide(&self, seats: usize, metrics: &Metrics) {
        let count = |number: i32| usize::try_from(number).unwrap_or(0);
        let shares = |level: &PriorityLevelConfiguration| {
            let limited = level.spec.limited.as_ref().and_then(|limited| limited.nominal_concurrency_shares);
            count(
                limited
                    .or(level.spec.exempt.as_ref().and_then(|exempt| exempt.nominal_concurrency_shares))
                    .unwrap_or(0),
            )
        };
        let all_shares = self.by_name.values().map(|(level, ..)| shares(level)).sum::<usize>().max(1);
        metrics.flow_seats.reset();
        for (name, (configuration, _, level)) in &self.by_name {
            let nominal = (seats * shares(configuration)).div_ceil(all_shares);
            metrics.flow_seats.with_label_values(&[name]).set(nominal as i64);
            let queuing =
                configuration.spec.limited.as_ref().and_then(|limited| limited.limit_response.queuing.as_deref());
            let [queues, hand, queue_length] = queuing
                .map_or([0; 3], |queuing| [queuing.queues, queuing.hand_size, queuing.queue_length_limit].map(count));
            // A level without shares lives on what it borrows upstream. Here nothing is lent, so it gets one seat.
            level.set_limits(Limits { seats: nominal.max(1), queues, hand, queue_length });
        }
    }
}
