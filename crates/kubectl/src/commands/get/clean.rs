//! `--clean`: from a stored object back to a manifest. Defaults stay, as nothing tells them from a user's choice.

use serde_json::Value;

use crate::last_applied;
use crate::object::ObjectExt;

const METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];
const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
const ANNOTATIONS: [&str; 5] = [
    last_applied::ANNOTATION,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "pv.kubernetes.io/bind-completed",
    BOUND_BY_CONTROLLER,
];
const JOB_LABELS: [&str; 4] =
    ["batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "controller-uid", "job-name"];

pub(super) fn clean(object: &mut Value) {
    object.unset(&["status"]);
    match (object.group(), object.kind()) {
        ("", "Service") if object.text("/spec/clusterIP") != "None" => {
            remove(object, &["spec"], &["clusterIP", "clusterIPs"]);
        }
        ("", "Namespace") => {
            remove(object, &["metadata", "labels"], &["kubernetes.io/metadata.name"]);
            if object.list("/spec/finalizers") == ["kubernetes"] {
                remove(object, &["spec"], &["finalizers"]);
            }
        }
        ("", "PersistentVolumeClaim") if object["metadata"]["annotations"].get(BOUND_BY_CONTROLLER).is_some() => {
            remove(object, &["spec"], &["volumeName"]);
        }
        ("batch", "Job") if object["spec"]["manualSelector"] != true => {
            remove(object, &["spec"], &["selector"]);
            remove(object, &["metadata", "labels"], &JOB_LABELS);
            remove(object, &["spec", "template", "metadata", "labels"], &JOB_LABELS);
        }
        _ => {}
    }
    remove(object, &["metadata", "annotations"], &ANNOTATIONS);
    remove(object, &["metadata"], &METADATA);
}

/// Removes members of the map at `path`, and the map too if that empties it.
fn remove(object: &mut Value, path: &[&str], keys: &[&str]) {
    let Some(Value::Object(mut members)) = object.unset(path) else { return };
    members.retain(|key, _| !keys.contains(&key.as_str()));
    if !members.is_empty() {
        object.set(path, members);
    }
}
