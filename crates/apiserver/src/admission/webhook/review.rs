//! The exchange of one AdmissionReview. Its two versions have the same fields, but only v1 checks the answer.

use keelson_api::admission::v1::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{Object, RawExtension, TypeMeta};

use super::hook::Phase;
use crate::admission::dynamic::View;

pub(super) const JSON_PATCH: &str = "JSONPatch";

pub(super) struct Review {
    types: TypeMeta,
    uid: String,
}

impl Review {
    /// A review at the first of `versions` that is known.
    pub(super) fn new(versions: &[String]) -> Result<Self, &'static str> {
        let version = versions.iter().find(|version| matches!(version.as_str(), "v1" | "v1beta1"));
        let version = version.ok_or("webhook does not accept known AdmissionReview versions (v1, v1beta1)")?;
        let types = TypeMeta::new(format!("admission.k8s.io/{version}"), "AdmissionReview");
        Ok(Self { types, uid: uuid::Uuid::new_v4().to_string() })
    }

    pub(super) fn question(&self, view: &View) -> Vec<u8> {
        let raw = |object: Option<&dyn Object>| object.map(|object| RawExtension::of(object)).unwrap_or_default();
        let (object, old_object) = (raw(view.object()), raw(view.old()));
        let request = AdmissionRequest { uid: self.uid.clone(), object, old_object, ..view.request.clone() };
        json::to_vec(&AdmissionReview { types: self.types.clone(), request: Some(request.into()), response: None })
    }

    pub(super) fn response(&self, answer: &[u8], phase: Phase) -> Result<AdmissionResponse, String> {
        let AdmissionReview { types, response, .. } = json::from_slice(answer).map_err(|error| error.to_string())?;
        let response = *response.ok_or("webhook response was absent")?;
        if self.types.api_version.ends_with("/v1beta1") {
            return Ok(AdmissionResponse { patch_type: Some(JSON_PATCH.into()), ..response });
        }
        if response.uid != self.uid {
            return Err(format!("expected response.uid={}, got {}", quote(&self.uid), quote(&response.uid)));
        }
        if types != self.types {
            let show = |types: &TypeMeta| format!("{}, Kind={}", types.api_version, types.kind);
            return Err(format!("expected webhook response of {}, got {}", show(&self.types), show(&types)));
        }
        let fault = match (phase, !response.patch.is_empty(), response.patch_type.as_deref()) {
            (Phase::Validating, true, _) => "validating webhook may not return response.patch",
            (Phase::Validating, false, Some(_)) => "validating webhook may not return response.patchType",
            (Phase::Mutating, true, None) => "webhook returned response.patch but not response.patchType",
            (Phase::Mutating, false, Some(_)) => "webhook returned response.patchType but not response.patch",
            (Phase::Mutating, true, Some("")) => r#"webhook returned invalid response.patchType of """#,
            _ => return Ok(response),
        };
        Err(fault.into())
    }
}
