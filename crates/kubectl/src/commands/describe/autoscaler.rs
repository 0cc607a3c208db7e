//! HorizontalPodAutoscalers.

use serde_json::{Value, json};

use super::page::{Page, members};
use super::{CREATED, LABELS, NAMES};
use crate::object::ObjectExt;

pub(super) fn describe(page: &mut Page, object: &Value) {
    page.add(object, &[NAMES, LABELS, CREATED].join("\n"));
    page.add(&object["spec"]["scaleTargetRef"], "Reference:\t{/kind}/{/name}\nMetrics:\t( current / target )");
    for (index, spec) in object.list("/spec/metrics").iter().enumerate() {
        if let Some((source, settings)) = members(spec).find(|(_, settings)| settings.is_object()) {
            metric(page, source, settings, &object["status"]["currentMetrics"][index][source]["current"]);
        }
    }
    page.add(&object["spec"], "Min replicas:\t{/minReplicas|<unset>}\nMax replicas:\t{/maxReplicas}");
    page.with(object, "/spec/behavior", "Behavior:");
    for (heading, key) in [("  Scale Up:", "scaleUp"), ("  Scale Down:", "scaleDown")] {
        let Some(rules) = object["spec"]["behavior"].get(key) else { continue };
        page.line(heading);
        page.add(
            rules,
            "    Stabilization Window: {/stabilizationWindowSeconds?} seconds\n    Select Policy: {/selectPolicy|Max}",
        );
        let policy = "      - Type: {/type}\tValue: {/value}\tPeriod: {/periodSeconds} seconds";
        page.section("    Policies:", rules.list("/policies"), policy);
    }
    page.add(
        object,
        "{/spec/scaleTargetRef/kind} pods:\t{/status/currentReplicas|0} current / {/status/desiredReplicas|0} desired",
    );
    let heading = "Conditions:\n  Type\tStatus\tReason\tMessage\n  ----\t------\t------\t-------";
    page.section(heading, object.list("/status/conditions"), "  {/type}\t{/status}\t{/reason}\t{/message}");
}

fn metric(page: &mut Page, source: &str, settings: &Value, current: &Value) {
    let subject = match source {
        "resource" => "resource {/of/name} on pods",
        "containerResource" => "resource {/of/name} of container \"{/of/container}\" on pods",
        "pods" => "\"{/of/metric/name}\" on pods",
        "object" => "\"{/of/metric/name}\" on {/of/describedObject/kind}/{/of/describedObject/name}",
        _ => "\"{/of/metric/name}\"",
    };
    let amounts = match (source, settings.text("/target/type")) {
        (_, "Utilization") if current.get("averageUtilization").is_some() => {
            "  (as a percentage of request):\t{/now/averageUtilization}% ({/now/averageValue}) / {/of/target/averageUtilization}%"
        }
        (_, "Utilization") => "  (as a percentage of request):\t<unknown> / {/of/target/averageUtilization}%",
        (_, "Value") => " (target value):\t{/now/value|<unknown>} / {/of/target/value}",
        ("object" | "external", _) => {
            " (target average value):\t{/now/averageValue|<unknown>} / {/of/target/averageValue}"
        }
        _ => ":\t{/now/averageValue|<unknown>} / {/of/target/averageValue}",
    };
    page.add(&json!({"of": settings, "now": current}), &format!("  {subject}{amounts}"));
}
