//! The types of the variables that Kubernetes declares.

use crate::types::{Leaf, Type};

/// An object with the string fields `texts`, and `others`.
fn object<const N: usize>(name: &str, texts: &[&'static str], others: [(&'static str, Type); N]) -> Type {
    let fields = texts.iter().map(|field| (*field, Type::string())).chain(others);
    Type::object(&format!("kubernetes.{name}"), fields)
}

fn strings() -> Type {
    Type::list(Type::string())
}

fn by_name(value: Type) -> Type {
    Type::map(Type::string(), value)
}

pub(super) fn user_info() -> Type {
    object("UserInfo", &["username", "uid"], [("groups", strings()), ("extra", by_name(strings()))])
}

pub(super) fn admission_request() -> Type {
    let kind = object("GroupVersionKind", &["group", "version", "kind"], []);
    let resource = object("GroupVersionResource", &["group", "version", "resource"], []);
    let others = [
        ("kind", kind.clone()),
        ("requestKind", kind),
        ("resource", resource.clone()),
        ("requestResource", resource),
        ("userInfo", user_info()),
        ("dryRun", Type::bool()),
        ("options", Type::dynamic()),
    ];
    object("AdmissionRequest", &["subResource", "requestSubResource", "name", "namespace", "operation"], others)
}

pub(super) fn namespace() -> Type {
    let time = || Type::leaf(Leaf::Timestamp);
    let metadata = [
        ("labels", by_name(Type::string())),
        ("annotations", by_name(Type::string())),
        ("creationTimestamp", time()),
        ("deletionTimestamp", time()),
        ("deletionGracePeriodSeconds", Type::int()),
        ("generation", Type::int()),
        ("finalizers", strings()),
    ];
    let metadata =
        object("NamespaceMetadata", &["name", "generateName", "namespace", "UID", "resourceVersion"], metadata);
    let spec = object("NamespaceSpec", &[], [("finalizers", strings())]);
    let condition =
        object("NamespaceCondition", &["status", "type", "message", "reason"], [("lastTransitionTime", time())]);
    let status = object("NamespaceStatus", &["phase"], [("conditions", Type::list(condition))]);
    object("Namespace", &[], [("metadata", metadata), ("spec", spec), ("status", status)])
}

pub(super) fn access_review() -> Type {
    let requirement = object("SelectorRequirement", &["key", "operator"], [("values", strings())]);
    let selector = |name| object(name, &["rawSelector"], [("requirements", Type::list(requirement.clone()))]);
    let selectors = [
        ("fieldSelector", selector("FieldSelectorAttributes")),
        ("labelSelector", selector("LabelSelectorAttributes")),
    ];
    let resource = ["namespace", "verb", "group", "version", "resource", "subresource", "name"];
    let others = [
        ("resourceAttributes", object("ResourceAttributes", &resource, selectors)),
        ("nonResourceAttributes", object("NonResourceAttributes", &["path", "verb"], [])),
        ("groups", strings()),
        ("extra", by_name(strings())),
    ];
    object("SubjectAccessReviewSpec", &["user", "uid"], others)
}

/// The sizes are the limits that a ResourceSlice is validated against.
pub(super) fn device() -> Type {
    let domain = Type::string().with_max_size(63);
    let by_domain_and_id = |value| {
        let by_id = Type::map(Type::string().with_max_size(32), value).with_max_size(32);
        Type::map(domain.clone(), by_id).with_max_size(32)
    };
    let fields = [
        ("driver", domain.clone()),
        ("attributes", by_domain_and_id(Type::any().with_max_size(64))),
        ("capacity", by_domain_and_id(Type::leaf(Leaf::Quantity))),
    ];
    object("DRADevice", &[], fields)
}
