//! Groups under `k8s.io` and `kubernetes.io` belong to the Kubernetes project, and a definition there must say who
//! approved it.

use keelson_api::apiextensions::v1::CustomResourceDefinition;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_cel::formats::Url;

use super::conditions::{self, Condition};

const ANNOTATION: &str = "api-approved.kubernetes.io";
const POLICY: &str = "https://github.com/kubernetes/enhancements/pull/1111";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Approval {
    Missing,
    Invalid,
    Approved,
    Waived,
}

fn annotation(definition: &CustomResourceDefinition) -> &str {
    definition.metadata.annotations.get(ANNOTATION).map_or("", String::as_str)
}

impl Approval {
    /// `None` if the group needs no approval.
    fn of(definition: &CustomResourceDefinition) -> Option<Self> {
        let is_under = |domain| {
            definition.spec.group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let is_link = |text: &str| Url::parse(text).is_ok_and(|url| !url.scheme.is_empty() && !url.host.is_empty());
        (is_under("k8s.io") || is_under("kubernetes.io")).then(|| match annotation(definition) {
            "" => Self::Missing,
            text if text.starts_with("unapproved") => Self::Waived,
            text if is_link(text) => Self::Approved,
            _ => Self::Invalid,
        })
    }

    fn message(self, annotation: &str) -> String {
        let demand = format!("protected groups must have approval annotation \"{ANNOTATION}\"");
        match self {
            Self::Missing => format!("{demand}, see {POLICY}"),
            Self::Invalid => {
                format!("{demand} with either a URL or a reason starting with \"unapproved\", see {POLICY}")
            }
            Self::Approved => format!("approved in {annotation}"),
            Self::Waived => format!("not approved: {}", quote(annotation)),
        }
    }
}

/// Refuses a missing or malformed approval, unless it was so already.
pub(super) fn validate(
    new: &CustomResourceDefinition,
    old: Option<&CustomResourceDefinition>,
    errors: &mut FieldErrors,
) {
    let annotations = FieldPath::root("metadata.annotations");
    let (path, text) = (annotations.key(ANNOTATION), annotation(new));
    match Approval::of(new) {
        approval if approval == old.and_then(Approval::of) => {}
        Some(approval @ Approval::Missing) => errors.required(path, approval.message(text)),
        Some(approval @ Approval::Invalid) => errors.invalid(path, text, approval.message(text)),
        _ => {}
    }
}

/// The condition that reports on the approval, if the group needs one.
pub(crate) fn condition(definition: &CustomResourceDefinition) -> Option<Condition> {
    let approval = Approval::of(definition)?;
    let reason = match approval {
        Approval::Missing => "MissingAnnotation",
        Approval::Invalid => "InvalidAnnotation",
        Approval::Approved => "ApprovedAnnotation",
        Approval::Waived => "UnapprovedAnnotation",
    };
    let message = approval.message(annotation(definition));
    Some(conditions::new("KubernetesAPIApprovalPolicyConformant", approval == Approval::Approved, reason, message))
}
