//! The series `apiserver_flowcontrol_*`.

use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
};

use super::pool::Limits;
use super::queues::Refusal;
use crate::metrics::registered;

const SCHEMA: &str = "flow_schema";
const LEVEL: &str = "priority_level";
const SECONDS: [f64; 13] = [0.0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0];

pub(super) struct Metrics {
    dispatched: IntCounterVec,
    rejected: IntCounterVec,
    waiting: IntGaugeVec,
    executing: IntGaugeVec,
    seats: IntGaugeVec,
    wait: HistogramVec,
    execution: HistogramVec,
    /// The nominal, the lower and the upper one.
    limits: [IntGaugeVec; 3],
}

/// The series of one FlowSchema, which are looked up once and not on each request.
pub(super) struct Meters {
    pub(super) dispatched: IntCounter,
    pub(super) waiting: IntGauge,
    pub(super) executing: IntGauge,
    pub(super) seats: IntGauge,
    pub(super) wait: Histogram,
    pub(super) execution: Histogram,
}

impl Metrics {
    pub(super) fn new(registry: &Registry) -> Self {
        let named = |name: &str, help: &str| Opts::new(name, help).namespace("apiserver").subsystem("flowcontrol");
        let counter = |name, help, labels: &[&str]| registered(registry, IntCounterVec::new(named(name, help), labels));
        let gauge = |name, help, labels: &[&str]| registered(registry, IntGaugeVec::new(named(name, help), labels));
        let seconds = |name, help, labels: &[&str]| {
            registered(
                registry,
                HistogramVec::new(HistogramOpts::from(named(name, help)).buckets(SECONDS.into()), labels),
            )
        };
        Self {
            dispatched: counter("dispatched_requests_total", "Requests let through.", &[SCHEMA, LEVEL]),
            rejected: counter("rejected_requests_total", "Requests refused.", &[SCHEMA, LEVEL, "reason"]),
            waiting: gauge("current_inqueue_requests", "Requests in a queue.", &[SCHEMA, LEVEL]),
            executing: gauge("current_executing_requests", "Requests being served.", &[SCHEMA, LEVEL]),
            seats: gauge("current_executing_seats", "Seats that are taken.", &[SCHEMA, LEVEL]),
            wait: seconds("request_wait_duration_seconds", "Time in a queue.", &["execute", SCHEMA, LEVEL]),
            execution: seconds("request_execution_seconds", "Time on the seats.", &[SCHEMA, LEVEL, "type"]),
            limits: [
                gauge("nominal_limit_seats", "The seats of a level.", &[LEVEL]),
                gauge("lower_limit_seats", "The seats that a level never lends.", &[LEVEL]),
                gauge("upper_limit_seats", "The most seats that a level may have by borrowing.", &[LEVEL]),
            ],
        }
    }

    pub(super) fn meters(&self, schema: &str, level: &str) -> Meters {
        Meters {
            dispatched: self.dispatched.with_label_values(&[schema, level]),
            waiting: self.waiting.with_label_values(&[schema, level]),
            executing: self.executing.with_label_values(&[schema, level]),
            seats: self.seats.with_label_values(&[schema, level]),
            wait: self.wait.with_label_values(&["true", schema, level]),
            execution: self.execution.with_label_values(&[schema, level, "regular"]),
        }
    }

    pub(super) fn refuse(&self, schema: &str, level: &str, refusal: Refusal, seconds_waited: f64) {
        let reason = match refusal {
            Refusal::NoQueue => "concurrency-limit",
            Refusal::QueueFull => "queue-full",
            Refusal::TimedOut => "time-out",
        };
        self.rejected.with_label_values(&[schema, level, reason]).inc();
        self.wait.with_label_values(&["false", schema, level]).observe(seconds_waited);
    }

    pub(super) fn set_limits<'a>(&self, levels: impl Iterator<Item = (&'a str, Limits)>) {
        self.limits.iter().for_each(IntGaugeVec::reset);
        for (name, Limits { nominal, lendable, borrowable, .. }) in levels {
            for (gauge, seats) in self.limits.iter().zip([nominal, nominal - lendable, nominal + borrowable]) {
                gauge.with_label_values(&[name]).set(seats as i64);
            }
        }
    }
}
