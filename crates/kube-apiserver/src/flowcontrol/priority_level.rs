//! PriorityLevelConfiguration.

use keelson_api::flowcontrol::v1::{
    LimitedPriorityLevelConfiguration, PriorityLevelConfiguration, PriorityLevelConfigurationSpec, QueuingConfiguration,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::ResetFields;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use serde_json::Value;

use super::built_in::{self, CATCH_ALL, EXEMPT};
use super::{condition_types, keep_all_metadata};

const MAX_QUEUES: i32 = 10_000_000;
/// A flow's hand of queues is dealt from this many bits of its hash.
const MAX_HASH_BITS: f64 = 60.0;

pub(super) fn resource() -> Resource {
    Resource::new("prioritylevelconfigurations", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .subresource("status", Status)
        .table(table())
}

struct Main;

impl Strategy for Main {
    type Object = PriorityLevelConfiguration;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        new.status = Default::default();
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.status.clone_from(&old.status);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, name, spec) = (FieldPath::root("spec"), new.metadata.name.as_str(), &new.spec);
        if (name == EXEMPT) != (spec.type_ == "Exempt") {
            errors.invalid(path.child("type"), &spec.type_, "must be 'Exempt' if and only if `name` is 'exempt'");
        }
        by_type(path, spec, errors);
        if name == EXEMPT && (spec.type_ != "Exempt" || spec.limited.is_some()) {
            errors.invalid(path, spec, "spec of 'exempt' except the 'spec.exempt' field must equal the fixed value");
        }
        if name == CATCH_ALL && !built_in::priority_levels().iter().any(|it| (it.0, &it.1) == (name, spec)) {
            errors.invalid(path, spec, "spec of 'catch-all' must equal the fixed value");
        }
    }
}

fn by_type(path: FieldPath<'_>, spec: &PriorityLevelConfigurationSpec, errors: &mut FieldErrors) {
    match spec.type_.as_str() {
        "Exempt" => {
            if spec.limited.is_some() {
                errors.forbidden(path.child("limited"), "must be nil if the type is not Limited");
            }
            if let Some(exempt) = &spec.exempt {
                shares(path.child("exempt"), exempt.nominal_concurrency_shares, exempt.lendable_percent, errors);
            }
        }
        "Limited" => {
            if spec.exempt.is_some() {
                errors.forbidden(path.child("exempt"), "must be nil if the type is Limited");
            }
            match &spec.limited {
                Some(limits) => limited(path.child("limited"), limits, errors),
                None => errors.required(path.child("limited"), "must not be empty when type is Limited"),
            }
        }
        other => errors.not_supported(path.child("type"), other, &["Exempt", "Limited"]),
    }
}

fn shares(path: FieldPath<'_>, nominal: Option<i32>, lendable_percent: Option<i32>, errors: &mut FieldErrors) {
    if let Some(shares @ ..0) = nominal {
        errors.invalid(path.child("nominalConcurrencyShares"), shares, "must be a non-negative integer");
    }
    errors.in_range(path.child("lendablePercent"), lendable_percent.unwrap_or(0), 0, 100);
}

fn limited(path: FieldPath<'_>, limits: &LimitedPriorityLevelConfiguration, errors: &mut FieldErrors) {
    shares(path, limits.nominal_concurrency_shares, limits.lendable_percent, errors);
    if let Some(percent @ ..0) = limits.borrowing_limit_percent {
        errors.invalid(path.child("borrowingLimitPercent"), percent, "if specified, must be a non-negative integer");
    }
    let queues = path.child("limitResponse.queuing");
    match (limits.limit_response.type_.as_str(), &limits.limit_response.queuing) {
        ("Reject", None) => {}
        ("Reject", Some(_)) => errors.forbidden(queues, "must be nil if limited.limitResponse.type is not Limited"),
        ("Queue", None) => errors.required(queues, "must not be empty if limited.limitResponse.type is Limited"),
        ("Queue", Some(settings)) => queuing(queues, settings, errors),
        (other, _) => errors.not_supported(path.child("limitResponse.type"), other, &["Queue", "Reject"]),
    }
}

fn queuing(path: FieldPath<'_>, settings: &QueuingConfiguration, errors: &mut FieldErrors) {
    let &QueuingConfiguration { queues, hand_size, queue_length_limit } = settings;
    for (name, value) in [("queueLengthLimit", queue_length_limit), ("queues", queues), ("handSize", hand_size)] {
        if value <= 0 {
            errors.invalid(path.child(name), value, "must be positive");
        }
    }
    if queues > MAX_QUEUES {
        errors.invalid(path.child("queues"), queues, format_args!("must not be greater than {MAX_QUEUES}"));
    }
    if hand_size > queues.max(0) {
        errors.invalid(path.child("handSize"), hand_size, format_args!("should not be greater than queues ({queues})"));
    } else if f64::from(queues).log2() * f64::from(hand_size) > MAX_HASH_BITS {
        let bits = format!("required entropy bits of deckSize {queues} and handSize {hand_size}");
        errors.invalid(
            path.child("handSize"),
            hand_size,
            format_args!("{bits} should not be greater than {MAX_HASH_BITS}"),
        );
    }
}

struct Status;

impl Strategy for Status {
    type Object = PriorityLevelConfiguration;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["metadata", "spec"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        keep_all_metadata(&mut new.metadata, &old.metadata);
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        condition_types(new.status.conditions.iter().map(|condition| &condition.type_), errors);
    }
}

fn table() -> Table<PriorityLevelConfiguration> {
    fn number(value: Option<i32>) -> Value {
        value.map_or_else(|| "<none>".into(), Value::from)
    }
    fn of_queues(level: &PriorityLevelConfiguration, read: fn(&QueuingConfiguration) -> i32) -> Value {
        number(level.spec.limited.as_ref().and_then(|limits| limits.limit_response.queuing.as_deref()).map(read))
    }
    Table::<PriorityLevelConfiguration>::named()
        .text("Type", "Whether it is limited.", |it| it.spec.type_.clone())
        .typed("NominalConcurrencyShares", "string", "Its share of the server.", |it| {
            number(it.spec.limited.as_ref().and_then(|limits| limits.nominal_concurrency_shares))
        })
        .typed("Queues", "string", "How many queues it has.", |it| of_queues(it, |it| it.queues))
        .typed("HandSize", "string", "How many of them one flow may use.", |it| of_queues(it, |it| it.hand_size))
        .typed("QueueLengthLimit", "string", "How many requests a queue holds.", |it| {
            of_queues(it, |it| it.queue_length_limit)
        })
        .age()
}
