//! LimitRanges.

use std::collections::BTreeSet;

use keelson_api::core::v1::{LimitRange, LimitRangeItem};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::Quantity;
use keelson_apimachinery::names;
use keelson_apimachinery::quantity::Format;
use keelson_apiserver::Context;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::resources;

const POD: &str = "Pod";
const CONTAINER: &str = "Container";
const CLAIM: &str = "PersistentVolumeClaim";

pub(super) fn resource() -> Resource {
    Resource::new("limitranges", Main).name_rule_on_update().short_names(&["limits"]).create_on_update()
}

struct Main;

impl Strategy for Main {
    type Object = LimitRange;

    /// Alone among the kinds, one without a name gets a UUID.
    fn prepare_create(&self, new: &mut LimitRange, _: &Context) {
        if new.metadata.name.is_empty() {
            new.metadata.name.clone_from(&new.metadata.uid);
        }
    }

    fn validate(&self, new: &LimitRange, _: Option<&LimitRange>, _: &Context, errors: &mut FieldErrors) {
        let mut seen = Seen::new();
        each(FieldPath::root("spec.limits"), &new.spec.limits, |path, item| {
            errors.format(path.child("type"), &item.type_, limit_type);
            if !seen.insert(&item.type_) {
                errors.duplicate(path.child("type"), &item.type_);
            }
            limit(path, item, errors);
        });
    }
}

fn limit_type(name: &str) -> Vec<String> {
    let mut messages = names::qualified_name(name);
    if messages.is_empty() && !name.contains('/') && ![POD, CONTAINER, CLAIM].contains(&name) {
        messages.push("must be a standard limit type or fully qualified".into());
    }
    messages
}

fn limit(path: FieldPath<'_>, item: &LimitRangeItem, errors: &mut FieldErrors) {
    let mut lists =
        vec![("max", &item.max), ("min", &item.min), ("maxLimitRequestRatio", &item.max_limit_request_ratio)];
    let defaults = [("default", &item.default), ("defaultRequest", &item.default_request)];
    if item.type_ == POD {
        let given = defaults.map(|(field, amounts)| (field, !amounts.is_empty()));
        errors.all_forbidden(path, &given, "may not be specified when `type` is 'Pod'");
    } else {
        lists.extend(defaults);
    }
    let check_name = if matches!(&*item.type_, POD | CONTAINER) { resources::container_name } else { resources::name };
    for (field, amounts) in &lists {
        amounts.keys().for_each(|name| check_name(path.child(field).key(name), name, errors));
    }
    if item.type_ == CLAIM && !item.min.contains_key("storage") && !item.max.contains_key("storage") {
        let detail = "either minimum or maximum storage value is required, but neither was provided";
        errors.required(path.child("limits"), detail);
    }
    let names: BTreeSet<_> = lists.iter().flat_map(|(_, amounts)| amounts.keys()).collect();
    for name in names {
        order(path, item, name, errors);
        ratio(path.child("maxLimitRequestRatio").key(name), item, name, errors);
    }
}

/// min ≤ default request ≤ default ≤ max, as far as they are given.
fn order(path: FieldPath<'_>, item: &LimitRangeItem, name: &str, errors: &mut FieldErrors) {
    let (min, max) = (item.min.get(name), item.max.get(name));
    let [default, request] =
        [&item.default, &item.default_request].map(|list| list.get(name).filter(|_| item.type_ != POD));
    for (field, shown, (lower_name, lower), (upper_name, upper)) in [
        ("min", min, ("min", min), ("max", max)),
        ("defaultRequest", request, ("min", min), ("default request", request)),
        ("defaultRequest", request, ("default request", request), ("max", max)),
        ("defaultRequest", request, ("default request", request), ("default limit", default)),
        ("default", min, ("min", min), ("default", default)),
        ("default", max, ("default", default), ("max", max)),
    ] {
        if let Some((lower, upper)) = lower.zip(upper).filter(|(lower, upper)| lower > upper) {
            let detail = format!("{lower_name} value {lower} is greater than {upper_name} value {upper}");
            errors.invalid(path.child(field).key(name), shown, detail);
        }
    }
    if let Some((default, request)) = default.zip(request)
        && default != request
        && !resources::allows_overcommit(name)
    {
        let detail = format!("default value {default} must equal to defaultRequest value {request} in {name}");
        errors.invalid(path.child("defaultRequest").key(name), request, detail);
    }
}

/// 1 ≤ ratio ≤ max / min.
fn ratio(path: FieldPath<'_>, item: &LimitRangeItem, name: &str, errors: &mut FieldErrors) {
    let Some(ratio) = item.max_limit_request_ratio.get(name) else { return };
    if *ratio < Quantity::new(1, Format::DecimalSI) {
        errors.invalid(path, ratio, format_args!("ratio {ratio} is less than 1"));
    }
    let Some((min, max)) = item.min.get(name).zip(item.max.get(name)) else { return };
    // Whole thousandths divide exactly where their decimal fractions would not.
    let [wanted, min, max] = [ratio, min, max].map(|amount| (amount.as_f64() * 1000.0).round());
    let widest = max / min;
    if wanted / 1000.0 > widest {
        errors.invalid(path, ratio, format_args!("ratio {ratio} is greater than max/min = {widest:.6}"));
    }
}
