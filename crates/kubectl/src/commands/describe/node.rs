//! Nodes, with what their pods ask of them.

use std::collections::{BTreeMap, BTreeSet};

use keelson_api::core::v1::PodSpec;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::quantity::Quantity;
use keelson_apimachinery::selector::FieldSelector;
use serde_json::Value;

use super::page::{Page, members};
use super::{CREATED, LABELS, NAME, Related, pod};
use crate::error::Result;
use crate::object::ObjectExt;
use crate::pods;
use crate::print::age;

type Amounts = BTreeMap<String, Quantity>;

const USUAL_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

pub(super) async fn describe(page: &mut Page, node: &Value, related: Related<'_>) -> Result {
    let status = &node["status"];
    let roles = members(&node["metadata"]["labels"]).filter_map(|(key, value)| match key.as_str() {
        "kubernetes.io/role" => value.as_str(),
        key => key.strip_prefix("node-role.kubernetes.io/"),
    });
    let roles = Vec::from_iter(roles.filter(|role| !role.is_empty()).collect::<BTreeSet<_>>());
    page.add(node, NAME);
    page.column("Roles", (!roles.is_empty()).then(|| roles.join(",")));
    page.add(node, &[LABELS, CREATED].join("\n"));
    let mut taints = pod::sorted(node.list("/spec/taints"), "/key");
    taints.sort_by_key(|taint| taint.text("/effect"));
    page.column("Taints", taints.into_iter().map(pod::taint));
    page.add(node, "Unschedulable:\t{/spec/unschedulable|false}");
    match (Related { namespace: "kube-node-lease", ..related })
        .get("coordination.k8s.io/v1", "leases", node.name())
        .await
    {
        Ok(lease) => page.add(
            &lease["spec"],
            "Lease:\n  HolderIdentity:\t{/holderIdentity|<unset>}\n  AcquireTime:\t{/acquireTime:time|<unset>}\n  \
             RenewTime:\t{/renewTime:time|<unset>}",
        ),
        Err(error) => page.line(format!("Lease:\tFailed to get lease: {error}")),
    }
    timed_conditions(page, node, "LastHeartbeatTime", "/lastHeartbeatTime");
    page.line("Addresses:");
    page.each(status.list("/addresses"), "  {/type}:\t{/address}");
    page.amounts("Capacity:", &status["capacity"]);
    page.amounts("Allocatable:", &status["allocatable"]);
    page.add(
        &status["nodeInfo"],
        "System Info:\n  Machine ID:\t{/machineID}\n  System UUID:\t{/systemUUID}\n  Boot ID:\t{/bootID}\n  \
         Kernel Version:\t{/kernelVersion}\n  OS Image:\t{/osImage}\n  Operating System:\t{/operatingSystem}\n  \
         Architecture:\t{/architecture}\n  Container Runtime Version:\t{/containerRuntimeVersion}\n  \
         Kubelet Version:\t{/kubeletVersion}\n  Kube-Proxy Version:\t{/kubeProxyVersion}",
    );
    page.add(&node["spec"], "PodCIDR:\t{/podCIDR?}\nPodCIDRs:\t{/podCIDRs:commas?}\nProviderID:\t{/providerID?}");
    let fields =
        format!("{},status.phase!=Succeeded,status.phase!=Failed", FieldSelector::equals("spec.nodeName", node.name()));
    match related.session.list(&pods::resource(), "", "", &fields).await {
        Err(error) if error.status() == Some(403) => page.line("Pods:\tnot authorized"),
        pods => usage(page, &pods?, &json::from_value(status.get("allocatable").unwrap_or(&status["capacity"]))?)?,
    }
    Ok(())
}

/// Conditions that also say when they were last checked.
pub(super) fn timed_conditions(page: &mut Page, object: &Value, header: &str, pointer: &str) {
    let conditions = object.list("/status/conditions");
    if !conditions.is_empty() {
        page.line(format!("Conditions:\n  Type\tStatus\t{header}\tLastTransitionTime\tReason\tMessage"));
        page.line("  ----\t------\t-----------------\t------------------\t------\t-------");
        let row =
            ["  {/type} \t{/status} \t{", pointer, ":time} \t{/lastTransitionTime:time} \t{/reason} \t{/message}"];
        page.each(conditions, &row.concat());
    }
}

/// What a pod requests, and its limits.
fn demands(pod: &Value) -> Result<[Amounts; 2]> {
    let spec: PodSpec = json::from_value(&pod["spec"])?;
    let (mut requests, mut limits) = (spec.container_requests(), spec.container_limits());
    if let Some(own) = &spec.resources {
        requests.extend(own.requests.clone());
        limits.extend(own.limits.clone());
    }
    for (name, amount) in &spec.overhead {
        *requests.entry(name.clone()).or_default() += amount;
        limits.entry(name.clone()).and_modify(|limit| *limit += amount);
    }
    Ok([requests, limits])
}

fn usage(page: &mut Page, pods: &[Value], allocatable: &Amounts) -> Result {
    let cells = |demands: &[Amounts; 2], name: &str| {
        let cell = |amounts: &Amounts| {
            let amount = amounts.get(name).cloned().unwrap_or_default();
            let whole = allocatable.get(name).filter(|whole| !whole.is_zero());
            let share = whole.map_or(0.0, |whole| amount.milli_value() as f64 / whole.milli_value() as f64 * 100.0);
            let has_share = USUAL_RESOURCES.contains(&name) || name.starts_with("hugepages-");
            if has_share { format!("{amount} ({}%)", share as i64) } else { amount.to_string() }
        };
        demands.each_ref().map(cell).join("\t")
    };
    page.line(format!("Non-terminated Pods:\t({} in total)", pods.len()));
    page.headers("  Namespace\tName\t\tCPU Requests\tCPU Limits\tMemory Requests\tMemory Limits\tAge");
    let mut totals = [Amounts::new(), Amounts::new()];
    for pod in pods {
        let (demands, age) = (demands(pod)?, age(pod.text("/metadata/creationTimestamp")));
        let (cpu, memory) = (cells(&demands, "cpu"), cells(&demands, "memory"));
        page.line(format!("  {}\t{}\t\t{cpu}\t{memory}\t{age}", pod.namespace(), pod.name()));
        for (total, amounts) in totals.iter_mut().zip(demands) {
            amounts.into_iter().for_each(|(name, amount)| *total.entry(name).or_default() += &amount);
        }
    }
    page.line("Allocated resources:\n  (Total limits may be over 100 percent, i.e., overcommitted.)");
    page.headers("  Resource\tRequests\tLimits");
    let mut others: Vec<_> = allocatable.keys().map(String::as_str).collect();
    others.retain(|name| *name != "pods" && !USUAL_RESOURCES.contains(name));
    others.sort_by_key(|name| !name.starts_with("hugepages-"));
    for name in USUAL_RESOURCES.into_iter().chain(others) {
        page.line(format!("  {name}\t{}", cells(&totals, name)));
    }
    Ok(())
}
