//! Every removed version of every kind.

use keelson_api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use keelson_api::apiextensions;
use keelson_api::apps::v1::{ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet};
use keelson_api::authentication::v1::TokenReview;
use keelson_api::authorization::v1::{SelfSubjectAccessReview, SelfSubjectRulesReview};
use keelson_api::autoscaling::{v1::Scale, v2::HorizontalPodAutoscaler};
use keelson_api::batch::v1::CronJob;
use keelson_api::certificates::v1::CertificateSigningRequest;
use keelson_api::networking::v1::{Ingress, IngressClass, NetworkPolicy};
use keelson_api::policy::v1::PodDisruptionBudget;
use keelson_api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};
use keelson_api::storage::v1::{CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment};

use crate::policy::v1beta1::PodSecurityPolicy;
use crate::shapes::Shape;
use crate::{
    DeploymentRollback, History, Version, admissionregistration, apps, authorization, autoscaling, certificates,
    defaults, extensions, rbac,
};

const EXTENSIONS: &str = "extensions/v1beta1";
const APPS_BETA_1: &str = "apps/v1beta1";
const APPS_BETA_2: &str = "apps/v1beta2";
const AUTHORIZATION: &str = "authorization.k8s.io/v1beta1";
const NETWORKING: &str = "networking.k8s.io/v1beta1";
const STORAGE: &str = "storage.k8s.io/v1beta1";
const WEBHOOKS: &str = "admissionregistration.k8s.io/v1beta1";

/// Every kind that has been removed at some version other than its hub.
pub fn histories() -> Vec<History> {
    [workloads(), networking(), access(), storage(), extension_points()].into_iter().flatten().collect()
}

/// The subresource `scale`, which had its own kind in each of the versions of workloads.
pub fn scale_history() -> History {
    let version = |api_version| Version::of::<extensions::v1beta1::Scale>(api_version, "1.16");
    History::of::<Scale>("*/scale", [EXTENSIONS, APPS_BETA_1, APPS_BETA_2].map(version))
}

fn workloads() -> Vec<History> {
    use extensions::v1beta1 as old;
    let deployments = [
        Version::of::<Deployment>(APPS_BETA_2, "1.16"),
        Version::of::<old::Deployment>(APPS_BETA_1, "1.16").defaults(defaults::apps_deployment),
        Version::of::<old::Deployment>(EXTENSIONS, "1.16").defaults(defaults::extensions_deployment),
    ];
    let daemon_sets = [
        Version::of::<DaemonSet>(APPS_BETA_2, "1.16"),
        Version::of::<old::DaemonSet>(EXTENSIONS, "1.16").defaults(defaults::daemon_set),
    ];
    let replica_sets = [
        Version::of::<ReplicaSet>(APPS_BETA_2, "1.16"),
        Version::of::<old::ReplicaSet>(EXTENSIONS, "1.16").defaults(defaults::replica_set),
    ];
    let stateful_sets = [
        Version::of::<StatefulSet>(APPS_BETA_2, "1.16"),
        Version::of::<apps::v1beta1::StatefulSet>(APPS_BETA_1, "1.16").defaults(defaults::stateful_set),
    ];
    let autoscalers = [
        Version::of::<HorizontalPodAutoscaler>("autoscaling/v2beta2", "1.26"),
        Version::of::<autoscaling::v2beta1::HorizontalPodAutoscaler>("autoscaling/v2beta1", "1.25"),
        Version::of::<autoscaling::v2beta1::HorizontalPodAutoscaler>("autoscaling/v2alpha1", "1.8"),
    ];
    vec![
        History::of::<Deployment>("deployments", deployments),
        History::of::<DaemonSet>("daemonsets", daemon_sets),
        History::of::<ReplicaSet>("replicasets", replica_sets),
        History::of::<StatefulSet>("statefulsets", stateful_sets),
        History::of::<HorizontalPodAutoscaler>("horizontalpodautoscalers", autoscalers),
        shaped::<DeploymentRollback>("deployments/rollback", &[(EXTENSIONS, "1.16")]),
        shaped::<ControllerRevision>("controllerrevisions", &[(APPS_BETA_2, "1.16"), (APPS_BETA_1, "1.16")]),
        shaped::<CronJob>("cronjobs", &[("batch/v1beta1", "1.25"), ("batch/v2alpha1", "1.21")]),
        shaped::<PodDisruptionBudget>("poddisruptionbudgets", &[("policy/v1beta1", "1.25")]),
    ]
}

fn networking() -> Vec<History> {
    let ingress =
        |api_version| Version::of::<extensions::v1beta1::Ingress>(api_version, "1.22").defaults(defaults::ingress);
    vec![
        History::of::<Ingress>("ingresses", [NETWORKING, EXTENSIONS].map(ingress)),
        shaped::<IngressClass>("ingressclasses", &[(NETWORKING, "1.22")]),
        shaped::<NetworkPolicy>("networkpolicies", &[(EXTENSIONS, "1.16")]),
    ]
}

fn access() -> Vec<History> {
    use authorization::v1beta1 as old;
    let request =
        Version::of::<certificates::v1beta1::CertificateSigningRequest>("certificates.k8s.io/v1beta1", "1.22");
    vec![
        of_rbac::<Role, rbac::v1alpha1::Role>("roles"),
        of_rbac::<RoleBinding, rbac::v1alpha1::RoleBinding>("rolebindings"),
        of_rbac::<ClusterRole, rbac::v1alpha1::ClusterRole>("clusterroles"),
        of_rbac::<ClusterRoleBinding, rbac::v1alpha1::ClusterRoleBinding>("clusterrolebindings"),
        shaped::<TokenReview>("tokenreviews", &[("authentication.k8s.io/v1beta1", "1.22")]),
        shaped::<old::SubjectAccessReview>("subjectaccessreviews", &[(AUTHORIZATION, "1.22")]),
        shaped::<old::LocalSubjectAccessReview>("localsubjectaccessreviews", &[(AUTHORIZATION, "1.22")]),
        shaped::<SelfSubjectAccessReview>("selfsubjectaccessreviews", &[(AUTHORIZATION, "1.22")]),
        shaped::<SelfSubjectRulesReview>("selfsubjectrulesreviews", &[(AUTHORIZATION, "1.22")]),
        shaped::<PodSecurityPolicy>("podsecuritypolicies", &[(EXTENSIONS, "1.16")]),
        History::of::<CertificateSigningRequest>(
            "certificatesigningrequests",
            [request.defaults(defaults::signing_request)],
        ),
    ]
}

fn storage() -> Vec<History> {
    vec![
        shaped::<StorageClass>("storageclasses", &[(STORAGE, "1.22")]),
        shaped::<CSIDriver>("csidrivers", &[(STORAGE, "1.22")]),
        shaped::<CSINode>("csinodes", &[(STORAGE, "1.22")]),
        shaped::<VolumeAttachment>("volumeattachments", &[(STORAGE, "1.22")]),
        shaped::<CSIStorageCapacity>("csistoragecapacities", &[(STORAGE, "1.27")]),
    ]
}

fn extension_points() -> Vec<History> {
    use admissionregistration::v1beta1 as old;
    let mutating = Version::of::<old::MutatingWebhookConfiguration>(WEBHOOKS, "1.22");
    let validating = Version::of::<old::ValidatingWebhookConfiguration>(WEBHOOKS, "1.22");
    vec![
        History::of::<MutatingWebhookConfiguration>(
            "mutatingwebhookconfigurations",
            [mutating.defaults(defaults::mutating_webhooks)],
        ),
        History::of::<ValidatingWebhookConfiguration>(
            "validatingwebhookconfigurations",
            [validating.defaults(defaults::validating_webhooks)],
        ),
        shaped::<apiextensions::v1beta1::CustomResourceDefinition>(
            "customresourcedefinitions",
            &[("apiextensions.k8s.io/v1beta1", "1.22")],
        ),
    ]
}

/// A kind whose removed versions, each given with the release that removed it, have one shape and today's defaults.
fn shaped<T: Shape>(resource: &'static str, versions: &[(&'static str, &'static str)]) -> History {
    let versions = versions.iter().map(|(api_version, removed_in)| Version::of::<T>(api_version, removed_in));
    History::of::<T::Hub>(resource, Vec::from_iter(versions))
}

fn of_rbac<Hub: Shape, Alpha: Shape<Hub = Hub>>(resource: &'static str) -> History {
    let beta = Version::of::<Hub>("rbac.authorization.k8s.io/v1beta1", "1.22");
    History::of::<Hub>(resource, [beta, Version::of::<Alpha>(Alpha::API_VERSION, "1.22")])
}
