//! Namespaces, and their quotas and limits.

use std::collections::BTreeSet;

use keelson_apimachinery::quantity::Quantity;
use serde_json::Value;

use super::page::{Page, members};
use super::{LABELS, NAME, NAMES, Related};
use crate::error::Result;
use crate::object::ObjectExt;

const LIMIT_HEADERS: &str = "Type\tResource\tMin\tMax\tDefault Request\tDefault Limit\tMax Limit/Request Ratio";
const LIMIT_FIELDS: [&str; 5] = ["min", "max", "defaultRequest", "default", "maxLimitRequestRatio"];

pub(super) async fn namespace(page: &mut Page, object: &Value, related: Related<'_>) -> Result {
    page.add(object, &[NAME, LABELS, "Status:\t{/status/phase}"].join("\n"));
    conditions(page, object);
    let quotas = related.list("v1", "resourcequotas", "").await?;
    page.line(if quotas.is_empty() { "\nNo resource quota." } else { "\nResource Quotas" });
    for quota in &quotas {
        page.indented(2, |page| {
            page.add(quota, NAME);
            usage(page, quota, "--------\t---\t---");
        });
    }
    let ranges = related.list("v1", "limitranges", "").await?;
    if ranges.is_empty() {
        page.line("\nNo LimitRange resource.");
    } else {
        page.line("\nResource Limits");
        page.indented(1, |page| limits(page, &ranges));
    }
    Ok(())
}

pub(super) fn conditions(page: &mut Page, object: &Value) {
    page.section(
        "Conditions:\n  Type\tStatus\tLastTransitionTime\tReason\tMessage\n  ----\t------\t------------------\t------\t-------",
        object.list("/status/conditions"),
        "  {/type}\t{/status}\t{/lastTransitionTime:time}\t{/reason}\t{/message}",
    );
}

pub(super) fn quota(page: &mut Page, object: &Value) {
    page.add(object, NAMES);
    usage(page, object, "--------\t----\t----");
}

fn usage(page: &mut Page, quota: &Value, underline: &str) {
    page.add(quota, "Scopes:\t{/spec/scopes:series?}\nResource\tUsed\tHard");
    page.line(underline);
    for (name, hard) in members(&quota["status"]["hard"]) {
        let [hard, used] =
            [hard, &quota["status"]["used"][name]].map(|text| text.text("").parse::<Quantity>().unwrap_or_default());
        page.line(format!("{name}\t{}\t{hard}", used.with_format(hard.format())));
    }
}

pub(super) fn limit_range(page: &mut Page, object: &Value) {
    page.add(object, NAMES);
    limits(page, std::slice::from_ref(object));
}

fn limits(page: &mut Page, ranges: &[Value]) {
    page.headers(LIMIT_HEADERS);
    for limit in ranges.iter().flat_map(|range| range.list("/spec/limits")) {
        let names: BTreeSet<_> =
            LIMIT_FIELDS.iter().flat_map(|field| members(&limit[field])).map(|(name, _)| name).collect();
        for name in names {
            let amounts = LIMIT_FIELDS.map(|field| limit[field][name].as_str().unwrap_or("-"));
            page.line(format!("{}\t{name}\t{}", limit.text("/type"), amounts.join("\t")));
        }
    }
}
