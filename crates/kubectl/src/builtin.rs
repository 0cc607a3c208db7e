//! How the built-in kinds merge. Knowing it spares fetching and parsing the server's OpenAPI documents.

use keelson_apimachinery::meta::{Object, TypedObject, split_api_version};
use keelson_apimachinery::schema::Schema;
use serde_json::Value;

use crate::object::ObjectExt;

/// An `apiVersion`, a kind and an empty object of it.
type Entry = (&'static str, &'static str, fn() -> Box<dyn Object>);

const fn entry<T: TypedObject>() -> Entry {
    (T::API_VERSION, T::KIND, || Box::new(T::default()))
}

/// An empty object of this one's type, if that is built in.
pub(crate) fn empty(object: &Value) -> Option<Box<dyn Object>> {
    let is_it = |(api_version, kind, _): &&Entry| (*api_version, *kind) == (object.api_version(), object.kind());
    KINDS.iter().find(is_it).map(|(.., empty)| empty())
}

/// The schema for strategic merge patches of this object, if its kind is built in. Versions without a type of their
/// own merge as another version of their kind does.
pub(crate) fn schema(object: &Value) -> Option<Schema> {
    let of_kind = || KINDS.iter().filter(|(_, kind, _)| *kind == object.kind());
    let exact = of_kind().find(|(api_version, ..)| *api_version == object.api_version());
    let in_group =
        |(api_version, ..): &&Entry| [split_api_version(api_version).0, "extensions"].contains(&object.group());
    exact.or_else(|| of_kind().find(in_group)).map(|(.., empty)| Schema::of(empty().info()))
}

const KINDS: &[Entry] = &[
    entry::<keelson_api::admissionregistration::v1::MutatingWebhookConfiguration>(),
    entry::<keelson_api::admissionregistration::v1::ValidatingAdmissionPolicy>(),
    entry::<keelson_api::admissionregistration::v1::ValidatingAdmissionPolicyBinding>(),
    entry::<keelson_api::admissionregistration::v1::ValidatingWebhookConfiguration>(),
    entry::<keelson_api::apiextensions::v1::CustomResourceDefinition>(),
    entry::<keelson_api::apiregistration::v1::APIService>(),
    entry::<keelson_api::apps::v1::ControllerRevision>(),
    entry::<keelson_api::apps::v1::DaemonSet>(),
    entry::<keelson_api::apps::v1::Deployment>(),
    entry::<keelson_api::apps::v1::ReplicaSet>(),
    entry::<keelson_api::apps::v1::StatefulSet>(),
    entry::<keelson_api::autoscaling::v1::HorizontalPodAutoscaler>(),
    entry::<keelson_api::autoscaling::v1::Scale>(),
    entry::<keelson_api::autoscaling::v2::HorizontalPodAutoscaler>(),
    entry::<keelson_api::batch::v1::CronJob>(),
    entry::<keelson_api::batch::v1::Job>(),
    entry::<keelson_api::certificates::v1::CertificateSigningRequest>(),
    entry::<keelson_api::coordination::v1::Lease>(),
    entry::<keelson_api::core::v1::ConfigMap>(),
    entry::<keelson_api::core::v1::Endpoints>(),
    entry::<keelson_api::core::v1::Event>(),
    entry::<keelson_api::core::v1::LimitRange>(),
    entry::<keelson_api::core::v1::Namespace>(),
    entry::<keelson_api::core::v1::Node>(),
    entry::<keelson_api::core::v1::PersistentVolume>(),
    entry::<keelson_api::core::v1::PersistentVolumeClaim>(),
    entry::<keelson_api::core::v1::Pod>(),
    entry::<keelson_api::core::v1::PodTemplate>(),
    entry::<keelson_api::core::v1::ReplicationController>(),
    entry::<keelson_api::core::v1::ResourceQuota>(),
    entry::<keelson_api::core::v1::Secret>(),
    entry::<keelson_api::core::v1::Service>(),
    entry::<keelson_api::core::v1::ServiceAccount>(),
    entry::<keelson_api::discovery::v1::EndpointSlice>(),
    entry::<keelson_api::events::v1::Event>(),
    entry::<keelson_api::flowcontrol::v1::FlowSchema>(),
    entry::<keelson_api::flowcontrol::v1::PriorityLevelConfiguration>(),
    entry::<keelson_api::networking::v1::IPAddress>(),
    entry::<keelson_api::networking::v1::Ingress>(),
    entry::<keelson_api::networking::v1::IngressClass>(),
    entry::<keelson_api::networking::v1::NetworkPolicy>(),
    entry::<keelson_api::networking::v1::ServiceCIDR>(),
    entry::<keelson_api::node::v1::RuntimeClass>(),
    entry::<keelson_api::policy::v1::PodDisruptionBudget>(),
    entry::<keelson_api::rbac::v1::ClusterRole>(),
    entry::<keelson_api::rbac::v1::ClusterRoleBinding>(),
    entry::<keelson_api::rbac::v1::Role>(),
    entry::<keelson_api::rbac::v1::RoleBinding>(),
    entry::<keelson_api::resource::v1::DeviceClass>(),
    entry::<keelson_api::resource::v1::ResourceClaim>(),
    entry::<keelson_api::resource::v1::ResourceClaimTemplate>(),
    entry::<keelson_api::resource::v1::ResourceSlice>(),
    entry::<keelson_api::scheduling::v1::PriorityClass>(),
    entry::<keelson_api::storage::v1::CSIDriver>(),
    entry::<keelson_api::storage::v1::CSINode>(),
    entry::<keelson_api::storage::v1::CSIStorageCapacity>(),
    entry::<keelson_api::storage::v1::StorageClass>(),
    entry::<keelson_api::storage::v1::VolumeAttachment>(),
    entry::<keelson_api::storage::v1::VolumeAttributesClass>(),
];
