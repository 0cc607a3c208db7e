//! An Event of `events.k8s.io` is one of the core group, in which it is stored, under other field names.

use keelson_apimachinery::scheme::Convert;

use crate::core::v1 as core;
use crate::events::v1::{Event, EventSeries};

impl Convert<core::Event> for Event {
    fn into_hub(self) -> core::Event {
        core::Event {
            types: self.types,
            metadata: self.metadata,
            involved_object: self.regarding,
            reason: self.reason,
            message: self.note,
            source: self.deprecated_source,
            first_timestamp: self.deprecated_first_timestamp,
            last_timestamp: self.deprecated_last_timestamp,
            count: self.deprecated_count,
            type_: self.type_,
            event_time: self.event_time,
            series: self.series.map(|series| {
                Box::new(core::EventSeries { count: series.count, last_observed_time: series.last_observed_time })
            }),
            action: self.action,
            related: self.related,
            reporting_component: self.reporting_controller,
            reporting_instance: self.reporting_instance,
        }
    }

    fn from_hub(hub: core::Event) -> Self {
        Self {
            types: hub.types,
            metadata: hub.metadata,
            regarding: hub.involved_object,
            reason: hub.reason,
            note: hub.message,
            deprecated_source: hub.source,
            deprecated_first_timestamp: hub.first_timestamp,
            deprecated_last_timestamp: hub.last_timestamp,
            deprecated_count: hub.count,
            type_: hub.type_,
            event_time: hub.event_time,
            series: hub.series.map(|series| {
                Box::new(EventSeries { count: series.count, last_observed_time: series.last_observed_time })
            }),
            action: hub.action,
            related: hub.related,
            reporting_controller: hub.reporting_component,
            reporting_instance: hub.reporting_instance,
        }
    }
}
