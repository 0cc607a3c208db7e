//! What the kinds that run containers have in common.

use keelson_apimachinery::quantity::Quantity;
use serde_json::Value;

use crate::error::Result;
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

/// The request or limit that a `resourceFieldRef` names, in units of its divisor and rounded up.
pub(crate) fn referred_amount(container: &Value, reference: &Value) -> Result<u64> {
    let (list, resource) = reference.text("/resource").split_once('.').unwrap_or_default();
    let count = |amount: &Value, default| -> Result<u64> {
        let amount: Quantity = amount.as_str().filter(|text| *text != "0").unwrap_or(default).parse()?;
        Ok(if resource == "cpu" { amount.milli_value() } else { amount.value() }.unsigned_abs())
    };
    let divisor = count(&reference["divisor"], "1")?.max(1);
    Ok(count(&container["resources"][list][resource], "0")?.div_ceil(divisor))
}
