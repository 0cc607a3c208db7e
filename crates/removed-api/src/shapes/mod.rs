//! How each type of a removed version converts to and from its hub. Fields of the same name carry over by themselves,
//! so a conversion states only what differs.

mod access;
mod autoscaling;
mod definitions;
mod ingress;
pub(crate) mod workloads;

use std::fmt::Display;

use keelson_api as today;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Defaults;

/// The error names the fields that the other version cannot represent.
pub(crate) type Converted<T> = Result<T, FieldErrors>;

/// The type of one or more removed versions. Neither direction needs to set `apiVersion` and `kind`.
pub(crate) trait Shape: TypedObject {
    type Hub: TypedObject + Defaults;

    /// Fills in the defaults that the hub has no room to leave open.
    fn prepare(&mut self) {}

    fn to_hub(&self) -> Converted<Self::Hub> {
        recast(self)
    }

    fn from_hub(hub: Self::Hub) -> Converted<Self> {
        recast(&hub)
    }
}

/// A `T` with the fields of `value` that have the same names.
fn recast<T: Reflect + Default>(value: &dyn Reflect) -> Converted<T> {
    json::from_slice(&json::to_vec(value)).map_err(internal)
}

pub(crate) fn internal(cause: impl Display) -> FieldErrors {
    let mut errors = FieldErrors::new();
    errors.internal(FieldPath::root("apiVersion"), cause);
    errors
}

macro_rules! own_hub {
    ($($hub:ty),* $(,)?) => {$(
        impl Shape for $hub {
            type Hub = Self;

            fn to_hub(&self) -> Converted<Self> {
                Ok(self.clone())
            }

            fn from_hub(hub: Self) -> Converted<Self> {
                Ok(hub)
            }
        }
    )*};
}

// Some removed version of each of these has exactly the hub's fields.
own_hub!(
    today::apps::v1::ControllerRevision,
    today::apps::v1::DaemonSet,
    today::apps::v1::Deployment,
    today::apps::v1::ReplicaSet,
    today::apps::v1::StatefulSet,
    today::authentication::v1::TokenReview,
    today::authorization::v1::SelfSubjectAccessReview,
    today::authorization::v1::SelfSubjectRulesReview,
    today::autoscaling::v2::HorizontalPodAutoscaler,
    today::batch::v1::CronJob,
    today::networking::v1::IngressClass,
    today::networking::v1::NetworkPolicy,
    today::rbac::v1::ClusterRole,
    today::rbac::v1::ClusterRoleBinding,
    today::rbac::v1::Role,
    today::rbac::v1::RoleBinding,
    today::storage::v1::CSIDriver,
    today::storage::v1::CSINode,
    today::storage::v1::CSIStorageCapacity,
    today::storage::v1::StorageClass,
    today::storage::v1::VolumeAttachment,
    crate::DeploymentRollback,
    crate::policy::v1beta1::PodSecurityPolicy,
);

macro_rules! same_names {
    ($($group:ident::$version:ident::$kind:ident => $hub:ident),* $(,)?) => {$(
        impl Shape for crate::$group::$version::$kind {
            type Hub = today::$hub::v1::$kind;
        }
    )*};
}

// These differ from their hubs only in which fields are required, or in their protobuf numbers.
same_names!(
    admissionregistration::v1beta1::MutatingWebhookConfiguration => admissionregistration,
    admissionregistration::v1beta1::ValidatingWebhookConfiguration => admissionregistration,
    apps::v1beta1::StatefulSet => apps,
    extensions::v1beta1::ReplicaSet => apps,
    rbac::v1alpha1::ClusterRole => rbac,
    rbac::v1alpha1::Role => rbac,
);
