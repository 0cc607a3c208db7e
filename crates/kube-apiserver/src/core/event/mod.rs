//! Events. The core group and `events.k8s.io` serve the same objects, which expire.

mod validation;

use std::sync::Arc;
use std::time::Duration;

use keelson_api::core::v1::Event;
use keelson_api::events;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::{Time, TypedObject};
use keelson_apimachinery::scheme::TypedKind;
use keelson_apimachinery::validation::path_segment_name;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::{Table, age};
use keelson_apiserver::registry::{Propagation, Resource, Strategy};

use crate::cells;

/// The field selectors of `events.k8s.io`, each with its name in the core group.
const MODERN_FIELDS: &[(&str, &str)] = &[
    ("reason", "reason"),
    ("regarding.apiVersion", "involvedObject.apiVersion"),
    ("regarding.fieldPath", "involvedObject.fieldPath"),
    ("regarding.kind", "involvedObject.kind"),
    ("regarding.name", "involvedObject.name"),
    ("regarding.namespace", "involvedObject.namespace"),
    ("regarding.resourceVersion", "involvedObject.resourceVersion"),
    ("regarding.uid", "involvedObject.uid"),
    ("reportingController", "reportingComponent"),
    ("type", "type"),
];

/// The resource in both groups. With a `time_to_live` of zero, events stay.
pub(super) fn resources(time_to_live: Duration) -> [Resource; 2] {
    let legacy = resource(Legacy, time_to_live).name_rule(path_segment_name).any_finalizers();
    let modern = resource(Modern, time_to_live)
        .served_as(events::v1::Event::API_VERSION)
        .sharing_objects_with(&legacy)
        .field_labels(MODERN_FIELDS);
    [legacy, modern]
}

fn resource(strategy: impl Strategy, time_to_live: Duration) -> Resource {
    let kind = TypedKind::new::<Event>().with_version::<events::v1::Event, Event>();
    let resource = Resource::of_kind(Arc::new(kind), Event::API_VERSION, "events", strategy)
        .short_names(&["ev"])
        .create_on_update()
        .propagation(Propagation::Unsupported)
        .field("involvedObject.apiVersion", |event: &Event| event.involved_object.api_version.clone())
        .field("involvedObject.fieldPath", |event: &Event| event.involved_object.field_path.clone())
        .field("involvedObject.kind", |event: &Event| event.involved_object.kind.clone())
        .field("involvedObject.name", |event: &Event| event.involved_object.name.clone())
        .field("involvedObject.namespace", |event: &Event| event.involved_object.namespace.clone())
        .field("involvedObject.resourceVersion", |event: &Event| event.involved_object.resource_version.clone())
        .field("involvedObject.uid", |event: &Event| event.involved_object.uid.clone())
        .field("reason", |event: &Event| event.reason.clone())
        .field("reportingComponent", |event: &Event| event.reporting_component.clone())
        .field("source", component)
        .field("type", |event: &Event| event.type_.clone())
        .table(table());
    if time_to_live.is_zero() { resource } else { resource.time_to_live(time_to_live) }
}

struct Legacy;

impl Strategy for Legacy {
    type Object = Event;

    fn validate(&self, new: &Event, _: Option<&Event>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, "reportingComponent", errors);
    }
}

struct Modern;

impl Strategy for Modern {
    type Object = Event;

    fn validate(&self, new: &Event, old: Option<&Event>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, "reportingController", errors);
        match old {
            None => validation::validate_modern(new, errors),
            Some(old) => validation::validate_modern_change(new, old, errors),
        }
    }
}

fn table() -> Table<Event> {
    Table::<Event>::default()
        .text("Last Seen", "How long ago it last happened.", |event| age(last_seen(event)))
        .text("Type", "Normal or Warning.", |event| event.type_.clone())
        .text("Reason", "Why it happened, in one word.", |event| event.reason.clone())
        .text("Object", "What it is about.", subject)
        .wide(true)
        .text("Subobject", "The part of the object that it is about.", |event| event.involved_object.field_path.clone())
        .text("Source", "Who reported it.", source)
        .wide(false)
        .text("Message", "What happened.", |event| event.message.trim().into())
        .wide(true)
        .text("First Seen", "How long ago it first happened.", |event| age(first_seen(event)))
        .typed("Count", "string", "How often it happened.", |event| match (&event.series, event.count) {
            (Some(series), _) => series.count.into(),
            (None, 0) => 1.into(),
            (None, count) => count.into(),
        })
        .name()
}

fn first_seen(event: &Event) -> Time {
    if event.first_timestamp.is_zero() { event.event_time.timestamp().into() } else { event.first_timestamp }
}

fn last_seen(event: &Event) -> Time {
    match &event.series {
        Some(series) => series.last_observed_time.timestamp().into(),
        None if event.last_timestamp.is_zero() => first_seen(event),
        None => event.last_timestamp,
    }
}

fn subject(event: &Event) -> String {
    let kind = event.involved_object.kind.to_lowercase();
    match event.involved_object.name.as_str() {
        "" => kind,
        name => format!("{kind}/{name}"),
    }
}

fn component(event: &Event) -> String {
    cells::or(&event.source.component, &event.reporting_component)
}

fn source(event: &Event) -> String {
    match cells::or(&event.source.host, &event.reporting_instance).as_str() {
        "" => component(event),
        instance => format!("{}, {instance}", component(event)),
    }
}
