//! What the kinds that run containers have in common.

use serde_json::Value;

use crate::object::ObjectExt;

/// The JSON pointer to the object's pod spec, if its kind has one.
pub(crate) fn pod_spec_pointer(object: &Value) -> Option<&'static str> {
    match (object.group(), object.kind()) {
        ("", "Pod") => Some("/spec"),
        ("", "PodTemplate") => Some("/template/spec"),
        ("batch", "CronJob") => Some("/spec/jobTemplate/spec/template/spec"),
        (_, "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" | "ReplicationController" | "Job") => {
            Some("/spec/template/spec")
        }
        _ => None,
    }
}
