//! Pods, and their templates in workloads.

use serde_json::Value;

use super::page::{Page, is_set};
use super::{LABELS, NAMES, containers, storage};
use crate::object::{ObjectExt, controller};
use crate::pods::has_ended;

pub(super) fn describe(page: &mut Page, pod: &Value) {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    page.add(pod, NAMES);
    page.add(
        spec,
        "Priority:\t{/priority?}\nPriority Class Name:\t{/priorityClassName?}\n\
         Runtime Class Name:\t{/runtimeClassName?}\nService Account:\t{/serviceAccountName?}",
    );
    page.add(pod, if is_set(&spec["nodeName"]) { "Node:\t{/spec/nodeName}/{/status/hostIP}" } else { "Node:\t<none>" });
    page.add(status, "Start Time:\t{/startTime:time?}");
    page.add(pod, LABELS);
    if is_set(&pod["metadata"]["deletionTimestamp"]) && !has_ended(pod) {
        page.add(
            &pod["metadata"],
            "Status:\tTerminating (lasts {/deletionTimestamp:age})\n\
             Termination Grace Period:\t{/deletionGracePeriodSeconds|0}s",
        );
    } else {
        page.add(status, "Status:\t{/phase}");
    }
    page.add(status, "Reason:\t{/reason?}\nMessage:\t{/message?}");
    page.with(
        spec,
        "/securityContext/seccompProfile",
        "SeccompProfile:\t{/type}\nLocalhostProfile:\t{/localhostProfile?}",
    );
    page.add(status, "IP:\t{/podIP}");
    page.line(if is_set(&status["podIPs"]) { "IPs:" } else { "IPs:\t<none>" });
    page.each(status.list("/podIPs"), "  IP:\t{/ip}");
    controlled_by(page, pod);
    page.add(status, "NominatedNodeName:\t{/nominatedNodeName?}");
    if let Some(resources) = spec.get("resources") {
        page.line("Resources:");
        page.indented(2, |page| containers::resources(page, resources));
    }
    containers::describe_all(page, spec, Some(pod));
    for (index, gate) in spec.list("/readinessGates").iter().enumerate() {
        let condition = status.list("/conditions").iter().find(|found| found["type"] == gate["conditionType"]);
        let heading = if index == 0 { "Readiness Gates:\n  Type\tStatus\n" } else { "" };
        let state = condition.map_or("<none>", |condition| condition.text("/status"));
        page.line(format!("{heading}  {} \t{state} ", gate.text("/conditionType")));
    }
    page.section("Conditions:\n  Type\tStatus", status.list("/conditions"), "  {/type} \t{/status} ");
    volumes(page, spec, "");
    page.add(pod, "QoS Class:\t{/status/qosClass|BestEffort}\nNode-Selectors:\t{/spec/nodeSelector:labels}");
    page.column("Tolerations", tolerations(spec));
    spread(page, spec, "");
}

pub(super) fn controlled_by(page: &mut Page, object: &Value) {
    page.each(controller(object), "Controlled By:\t{/kind}/{/name}");
}

pub(super) fn template(page: &mut Page, template: &Value) {
    let spec = &template["spec"];
    page.add(
        template,
        "Pod Template:\n  Labels:\t{/metadata/labels:labels}\n  Annotations:\t{/metadata/annotations:annotations?}\n  \
         Service Account:\t{/spec/serviceAccountName?}",
    );
    containers::describe_all(page, spec, None);
    volumes(page, spec, "  ");
    spread(page, spec, "  ");
    page.add(spec, "  Priority Class Name:\t{/priorityClassName?}\n  Node-Selectors:\t{/nodeSelector:labels}");
    page.column("  Tolerations", tolerations(spec));
}

fn volumes(page: &mut Page, spec: &Value, margin: &str) {
    page.line(format!("{margin}Volumes:{}", if is_set(&spec["volumes"]) { "" } else { "\t<none>" }));
    for volume in spec.list("/volumes") {
        page.indented(2 + margin.len() / 2, |page| page.add(volume, "{/name}:"));
        page.indented(4, |page| storage::source(page, volume));
    }
}

/// The items of a list, ordered by one of their texts.
pub(super) fn sorted<'a>(items: &'a [Value], pointer: &str) -> Vec<&'a Value> {
    let mut items: Vec<_> = items.iter().collect();
    items.sort_by_key(|item| item.text(pointer));
    items
}

/// A taint, or the like part of a toleration, as `key=value:Effect`.
pub(super) fn taint(taint: &Value) -> String {
    let part = |sign, key| taint.get(key).map(|text: &Value| format!("{sign}{}", text.text(""))).unwrap_or_default();
    [part("", "key"), part("=", "value"), part(":", "effect")].concat()
}

fn tolerations(spec: &Value) -> impl Iterator<Item = String> {
    sorted(spec.list("/tolerations"), "/key").into_iter().map(|toleration| {
        let operator = (toleration["operator"] == "Exists").then(|| "op=Exists".to_owned());
        let period = toleration.get("tolerationSeconds").map(|seconds| format!("for {seconds}s"));
        let parts = [Some(taint(toleration)).filter(|text| !text.is_empty()), operator, period];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    })
}

fn spread(page: &mut Page, spec: &Value, margin: &str) {
    for (index, rule) in sorted(spec.list("/topologySpreadConstraints"), "/topologyKey").into_iter().enumerate() {
        let label = if index == 0 { "Topology Spread Constraints:" } else { "" };
        let parts = [
            "{/topologyKey}:{/whenUnsatisfiable} when max skew {/maxSkew} is exceeded",
            " for selector {/labelSelector:selector?}",
        ];
        let text: String = parts.iter().filter_map(|part| page.fill(rule, part)).collect();
        page.line(format!("{margin}{label}\t{text}"));
    }
}
