//! Today's strategies judge every version. These are the faults that a removed one allowed, or knew by another name.

use keelson_apimachinery::field::{ErrorType, FieldError};
use keelson_apiserver::registry::Amendment;

pub(super) fn of(api_version: &str, kind: &str) -> Amendment {
    match kind {
        "Deployment" | "DaemonSet" | "ReplicaSet" if api_version != "apps/v1beta2" => workload,
        "CertificateSigningRequest" => signing_request,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhooks,
        "Ingress" => ingress,
        _ => Some,
    }
}

fn workload(fault: FieldError) -> Option<FieldError> {
    (fault.field() != "spec.selector" || fault.detail() != "field is immutable").then_some(fault)
}

fn signing_request(fault: FieldError) -> Option<FieldError> {
    let is_allowed = match fault.error_type() {
        ErrorType::Duplicate | ErrorType::NotSupported => fault.field().starts_with("spec.usages["),
        _ => fault.field() == "spec.signerName" && fault.bad_value() == Some(r#""kubernetes.io/legacy-unknown""#),
    };
    (!is_allowed).then_some(fault)
}

fn webhooks(fault: FieldError) -> Option<FieldError> {
    let is_allowed = match fault.field().rsplit_once("].") {
        Some((_, "sideEffects")) => matches!(fault.bad_value(), Some(r#""Unknown""# | r#""Some""#)),
        Some((_, "name")) => fault.error_type() == ErrorType::Duplicate && !fault.field().contains("matchConditions"),
        _ => false,
    };
    (!is_allowed).then_some(fault)
}

fn ingress(fault: FieldError) -> Option<FieldError> {
    const RENAMED: [(&str, &str); 4] = [
        ("defaultBackend", "backend"),
        ("service.name", "serviceName"),
        ("service.port.number", "servicePort"),
        ("service.port.name", "servicePort"),
    ];
    let renamed = |text: &str| RENAMED.iter().fold(text.to_owned(), |text, (new, old)| text.replace(new, old));
    let (field, detail) = (renamed(fault.field()), renamed(fault.detail()));
    (!field.ends_with(".secretName")).then(|| fault.with_field(field).with_detail(detail))
}
