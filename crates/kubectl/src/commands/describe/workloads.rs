//! The kinds that run pods, and those that govern their scheduling and eviction.

use jiff::Timestamp;
use keelson_apimachinery::duration;
use serde_json::Value;

use super::page::{Page, is_set};
use super::{CREATED, LABELS, NAME, NAMES, Related, pod};
use crate::client::Resource;
use crate::object::ObjectExt;
use crate::pods;

const SELECTOR: &str = "Selector:\t{/spec/selector:selector}";
/// A longer list of a job's indexes is cut at the next comma.
const MAX_INDEXES_WIDTH: usize = 50;

async fn pods_and_template(page: &mut Page, owner: &Value, related: Related<'_>) {
    match pods::controlled_by(related.session, owner, &pods::resource()).await {
        Ok(pods) => {
            let count = |phase| pods.iter().filter(|pod| pod.text("/status/phase") == phase).count();
            let [running, waiting, succeeded, failed] = ["Running", "Pending", "Succeeded", "Failed"].map(count);
            page.line(format!(
                "Pods Status:\t{running} Running / {waiting} Waiting / {succeeded} Succeeded / {failed} Failed"
            ));
        }
        Err(error) => page.line(format!("Pods Status:\terror in fetching pods: {error}")),
    }
    pod::template(page, &owner["spec"]["template"]);
}

fn conditions(page: &mut Page, object: &Value) {
    let heading = "Conditions:\n  Type\tStatus\tReason\n  ----\t------\t------";
    page.section(heading, object.list("/status/conditions"), "  {/type} \t{/status}\t{/reason}");
}

pub(super) async fn deployment(page: &mut Page, object: &Value, related: Related<'_>) {
    page.add(object, &[NAMES, CREATED, LABELS, SELECTOR].join("\n"));
    page.add(
        object,
        "Replicas:\t{/spec/replicas} desired | {/status/updatedReplicas|0} updated | {/status/replicas|0} total | \
         {/status/availableReplicas|0} available | {/status/unavailableReplicas|0} unavailable\n\
         StrategyType:\t{/spec/strategy/type}\nMinReadySeconds:\t{/spec/minReadySeconds|0}",
    );
    let rolling = "RollingUpdateStrategy:\t{/maxUnavailable} max unavailable, {/maxSurge} max surge";
    page.with(object, "/spec/strategy/rollingUpdate", rolling);
    pod::template(page, &object["spec"]["template"]);
    conditions(page, object);
    let sets = Resource::known("apps/v1", "replicasets", "ReplicaSet", true);
    let mut old = pods::controlled_by(related.session, object, &sets).await.unwrap_or_default();
    if old.is_empty() {
        return;
    }
    old.sort_by_cached_key(|set| set.text("/metadata/creationTimestamp").to_owned());
    let unhashed = |workload: &Value| {
        let mut template = workload["spec"]["template"].clone();
        template.unset(&["metadata", "labels", "pod-template-hash"]);
        template
    };
    let new = old.iter().position(|set| unhashed(set) == unhashed(object)).map(|index| old.remove(index));
    for (label, sets) in [("OldReplicaSets", old.as_slice()), ("NewReplicaSet", new.as_slice())] {
        let summary = |set| page.fill(set, "{/metadata/name} ({/status/replicas|0}/{/spec/replicas} replicas created)");
        let summaries: Vec<_> = sets.iter().filter_map(summary).collect();
        page.column(label, (!sets.is_empty()).then(|| summaries.join(", ")));
    }
}

/// Also a ReplicationController.
pub(super) async fn replica_set(page: &mut Page, object: &Value, related: Related<'_>) {
    let selector = if object.group().is_empty() { "Selector:\t{/spec/selector:pairs}" } else { SELECTOR };
    page.add(object, &[NAMES, selector, LABELS].join("\n"));
    pod::controlled_by(page, object);
    page.add(object, "Replicas:\t{/status/replicas|0} current / {/spec/replicas} desired");
    pods_and_template(page, object, related).await;
    conditions(page, object);
}

pub(super) async fn daemon_set(page: &mut Page, object: &Value, related: Related<'_>) {
    page.add(object, &[NAMES, SELECTOR, "Node-Selector:\t{/spec/template/spec/nodeSelector:pairs}", LABELS].join("\n"));
    page.add(
        &object["status"],
        "Desired Number of Nodes Scheduled: {/desiredNumberScheduled|0}\n\
         Current Number of Nodes Scheduled: {/currentNumberScheduled|0}\n\
         Number of Nodes Scheduled with Up-to-date Pods: {/updatedNumberScheduled|0}\n\
         Number of Nodes Scheduled with Available Pods: {/numberAvailable|0}\n\
         Number of Nodes Misscheduled: {/numberMisscheduled|0}",
    );
    pods_and_template(page, object, related).await;
}

pub(super) async fn stateful_set(page: &mut Page, object: &Value, related: Related<'_>) {
    page.add(object, &[NAMES, CREATED, SELECTOR, LABELS].join("\n"));
    page.add(object, "Replicas:\t{/spec/replicas} desired | {/status/replicas|0} total");
    page.add(
        &object["spec"]["updateStrategy"],
        "Update Strategy:\t{/type}\n  Partition:\t{/rollingUpdate/partition?}\n  \
         MaxUnavailable:\t{/rollingUpdate/maxUnavailable?}",
    );
    pods_and_template(page, object, related).await;
    let claims = object.list("/spec/volumeClaimTemplates");
    page.line(if claims.is_empty() { "Volume Claims:\t<none>" } else { "Volume Claims:" });
    page.each(
        claims,
        "  Name:\t{/metadata/name}\n  StorageClass:\t{/spec/storageClassName}\n  Labels:\t{/metadata/labels:labels}\n  \
         Annotations:\t{/metadata/annotations:labels}\n  Capacity:\t{/spec/resources/requests/storage|<default>}\n  \
         Access Modes:\t{/spec/accessModes:list}",
    );
}

pub(super) fn job(page: &mut Page, object: &Value) {
    let (spec, status) = (&object["spec"], &object["status"]);
    page.add(object, &[NAMES, SELECTOR, LABELS].join("\n"));
    pod::controlled_by(page, object);
    page.add(
        spec,
        "Parallelism:\t{/parallelism?}\nCompletions:\t{/completions|<unset>}\nCompletion Mode:\t{/completionMode?}\n\
         Suspend:\t{/suspend?}\nBackoff Limit:\t{/backoffLimit?}\nTTL Seconds After Finished:\t{/ttlSecondsAfterFinished?}",
    );
    page.add(status, "Start Time:\t{/startTime:time?}\nCompleted At:\t{/completionTime:time?}");
    if let [Ok(start), Ok(end)] = ["/startTime", "/completionTime"].map(|at| status.text(at).parse::<Timestamp>()) {
        page.line(format!("Duration:\t{}", duration::human(end.duration_since(start))));
    }
    page.add(spec, "Active Deadline Seconds:\t{/activeDeadlineSeconds?}s");
    let ready = if is_set(&status["ready"]) { " ({/ready} Ready)" } else { "" };
    page.add(
        status,
        &["Pods Statuses:\t{/active|0} Active", ready, " / {/succeeded|0} Succeeded / {/failed|0} Failed"].concat(),
    );
    if spec["completionMode"] == "Indexed" {
        let shorten = |indexes: &str| match indexes.match_indices(',').find(|(at, _)| *at >= MAX_INDEXES_WIDTH) {
            Some((at, _)) => format!("{},...", &indexes[..at]),
            None => indexes.to_owned(),
        };
        page.column("Completed Indexes", status["completedIndexes"].as_str().map(shorten));
    }
    pod::template(page, &spec["template"]);
}

pub(super) fn cron_job(page: &mut Page, object: &Value) {
    let job = &object["spec"]["jobTemplate"]["spec"];
    page.add(object, &[NAMES, LABELS].join("\n"));
    page.add(
        &object["spec"],
        "Schedule:\t{/schedule}\nConcurrency Policy:\t{/concurrencyPolicy}\nSuspend:\t{/suspend:Bool|<unset>}\n\
         Successful Job History Limit:\t{/successfulJobsHistoryLimit|<unset>}\n\
         Failed Job History Limit:\t{/failedJobsHistoryLimit|<unset>}",
    );
    page.line(
        page.fill(object, "Starting Deadline Seconds:\t{/spec/startingDeadlineSeconds?}s")
            .unwrap_or_else(|| "Starting Deadline Seconds:\t<unset>".into()),
    );
    page.add(
        job,
        "Selector:\t{/selector:selector|<unset>}\nParallelism:\t{/parallelism|<unset>}\n\
         Completions:\t{/completions|<unset>}\nActive Deadline Seconds:\t{/activeDeadlineSeconds?}s",
    );
    pod::template(page, &job["template"]);
    page.add(object, "Last Schedule Time:\t{/status/lastScheduleTime:time|<unset>}");
    let active: Vec<_> = object.list("/status/active").iter().map(|job| job.text("/name")).collect();
    page.column("Active Jobs", (!active.is_empty()).then(|| active.join(", ")));
}

pub(super) fn disruption_budget(page: &mut Page, object: &Value) {
    page.add(object, NAMES);
    page.add(
        object,
        "Min available:\t{/spec/minAvailable?}\nMax unavailable:\t{/spec/maxUnavailable?}\n\
         Selector:\t{/spec/selector:selector|<unset>}\nStatus:\n    Allowed disruptions:\t{/status/disruptionsAllowed|0}\n    \
         Current:\t{/status/currentHealthy|0}\n    Desired:\t{/status/desiredHealthy|0}\n    Total:\t{/status/expectedPods|0}",
    );
}

pub(super) fn priority_class(page: &mut Page, object: &Value) {
    page.add(object, NAME);
    page.add(
        object,
        "Value:\t{/value}\nGlobalDefault:\t{/globalDefault|false}\nPreemptionPolicy:\t{/preemptionPolicy}\n\
         Description:\t{/description}\nAnnotations:\t{/metadata/annotations:pairs}",
    );
}
