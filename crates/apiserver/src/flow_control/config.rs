//! What the FlowSchemas and PriorityLevelConfigurations amount to.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::HeaderValue;
use keelson_api::flowcontrol::v1::{FlowSchema, PriorityLevelConfiguration, PriorityLevelConfigurationSpec};

use super::metrics::{Meters, Metrics};
use super::pool::{Limits, Pool};
use super::queues::Shape;
use super::schemas::Schema;
use crate::RequestInfo;
use crate::authentication::{MASTERS, User};

const CATCH_ALL: &str = "catch-all";
const CATCH_ALL_SHARES: usize = 5;
/// The most seats that one request takes.
const MAX_WIDTH: usize = 10;

/// The stored objects, by name.
#[derive(Default)]
pub(super) struct Objects {
    pub(super) schemas: BTreeMap<String, FlowSchema>,
    pub(super) levels: BTreeMap<String, PriorityLevelConfiguration>,
}

/// A FlowSchema with its priority level.
pub(super) struct Class {
    pub(super) schema: Schema,
    pub(super) level: Arc<str>,
    /// Those of the schema and of the level.
    pub(super) uids: Option<[HeaderValue; 2]>,
    /// The most seats that one of its requests takes.
    pub(super) widest: usize,
    pub(super) meters: Meters,
    is_exempt: bool,
}

pub(super) struct Config {
    /// In the order of matching.
    classes: Vec<Arc<Class>>,
    /// The mandatory objects may be missing for a while. This stands in for them.
    catch_all: Arc<Class>,
}

impl Config {
    /// Shares out `seats`, and tells the pool.
    pub(super) fn apply(objects: &Objects, seats: usize, pool: &Pool, metrics: &Metrics) -> Self {
        let levels = divide(&objects.levels, seats);
        pool.configure(levels.iter().map(|(name, limits)| (Arc::clone(name), *limits)));
        metrics.set_limits(levels.iter().map(|(name, limits)| (&**name, *limits)));
        let class = |schema: Schema, level: &str, uids| {
            let limits = levels.get(level).copied().unwrap_or_default();
            let meters = metrics.meters(&schema.name, level);
            Arc::new(Class {
                schema,
                level: level.into(),
                uids,
                widest: widest(limits),
                meters,
                is_exempt: limits.is_exempt,
            })
        };
        let mut schemas = Vec::from_iter(objects.schemas.values());
        schemas.sort_by_key(|schema| schema.spec.matching_precedence);
        let classes = schemas.into_iter().filter_map(|schema| {
            let level = &objects.levels.get(&schema.spec.priority_level_configuration.name)?.metadata;
            let uids = schema.metadata.uid.parse().ok().zip(level.uid.parse().ok()).map(Into::into);
            Some(class(Schema::new(schema), &level.name, uids))
        });
        Self { classes: classes.collect(), catch_all: class(Schema::named(CATCH_ALL), CATCH_ALL, None) }
    }

    /// `None` for an administrator whom no exempt schema matches, and who gets through all the same.
    pub(super) fn classify(&self, user: &User, info: &RequestInfo) -> Option<Arc<Class>> {
        let class = self.classes.iter().find(|class| class.schema.matches(user, info)).unwrap_or(&self.catch_all);
        (class.is_exempt || !user.is_in(MASTERS)).then(|| Arc::clone(class))
    }
}

fn count(number: i32) -> usize {
    number.try_into().unwrap_or(0)
}

/// A level's shares, and the percentage of its seats that it lends.
fn terms(spec: &PriorityLevelConfigurationSpec) -> [usize; 2] {
    let limited = spec.limited.as_ref().map(|limited| [limited.nominal_concurrency_shares, limited.lendable_percent]);
    let exempt = spec.exempt.as_ref().map(|exempt| [exempt.nominal_concurrency_shares, exempt.lendable_percent]);
    limited.or(exempt).unwrap_or_default().map(|number| count(number.unwrap_or(0)))
}

fn divide(levels: &BTreeMap<String, PriorityLevelConfiguration>, seats: usize) -> BTreeMap<Arc<str>, Limits> {
    let missing_shares = if levels.contains_key(CATCH_ALL) { 0 } else { CATCH_ALL_SHARES };
    let all_shares = levels.values().map(|level| terms(&level.spec)[0]).sum::<usize>() + missing_shares;
    let seats_for = |shares: usize| seats.saturating_mul(shares).div_ceil(all_shares.max(1));
    let stored = levels.iter().map(|(name, PriorityLevelConfiguration { spec, .. })| {
        let [shares, lendable_percent] = terms(spec);
        let (nominal, limited) = (seats_for(shares), spec.limited.as_ref());
        let part = |percent: usize| nominal.saturating_mul(percent).saturating_add(50) / 100;
        let queuing = limited.and_then(|limited| limited.limit_response.queuing.as_ref());
        let [queues, hand, length] = queuing
            .map_or([0; 3], |queuing| [queuing.queues, queuing.hand_size, queuing.queue_length_limit].map(count));
        let limits = Limits {
            is_exempt: limited.is_none(),
            nominal,
            lendable: part(lendable_percent).min(nominal),
            borrowable: limited.and_then(|limited| limited.borrowing_limit_percent).map(count).map_or(seats, part),
            queuing: Shape { queues, hand, length },
        };
        (name.as_str().into(), limits)
    });
    let stand_in = (CATCH_ALL.into(), Limits { nominal: seats_for(missing_shares), ..Limits::default() });
    let mut divided = BTreeMap::from([stand_in]);
    divided.extend(stored);
    divided
}

/// As upstream, one flow's hand of wide requests must fit in its level, and one request take at most 15% of it.
fn widest(limits: Limits) -> usize {
    let fitting = limits.nominal / limits.queuing.hand.max(1);
    fitting.min(limits.nominal.saturating_mul(15).div_ceil(100)).clamp(1, MAX_WIDTH)
}
