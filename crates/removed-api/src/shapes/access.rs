//! Access reviews, which spelled `groups` as `group`; signing requests, which needed no signer; and the alpha bindings,
//! whose subjects had an `apiVersion`.

use keelson_api::authorization::v1 as authorization;
use keelson_api::rbac::v1 as rbac;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{TypedObject, split_api_version};

use super::{Converted, Shape, recast};
use crate::authorization::v1beta1;
use crate::certificates::v1beta1::CertificateSigningRequest;
use crate::rbac::v1alpha1;

const RBAC: &str = "rbac.authorization.k8s.io";

macro_rules! review {
    ($kind:ident) => {
        impl Shape for v1beta1::$kind {
            type Hub = authorization::$kind;

            fn to_hub(&self) -> Converted<Self::Hub> {
                let mut hub: Self::Hub = recast(self)?;
                hub.spec.groups.clone_from(&self.spec.group);
                Ok(hub)
            }

            fn from_hub(hub: Self::Hub) -> Converted<Self> {
                let mut old: Self = recast(&hub)?;
                old.spec.group = hub.spec.groups;
                Ok(old)
            }
        }
    };
}

review!(SubjectAccessReview);
review!(LocalSubjectAccessReview);

impl Shape for CertificateSigningRequest {
    type Hub = keelson_api::certificates::v1::CertificateSigningRequest;

    fn from_hub(hub: Self::Hub) -> Converted<Self> {
        let mut old: Self = recast(&hub)?;
        old.spec.signer_name.take_if(|name| name.is_empty());
        Ok(old)
    }
}

macro_rules! binding {
    ($kind:ident) => {
        impl Shape for v1alpha1::$kind {
            type Hub = rbac::$kind;

            fn to_hub(&self) -> Converted<Self::Hub> {
                Ok(rbac::$kind { subjects: grouped(&self.subjects)?, ..recast(self)? })
            }

            fn from_hub(hub: Self::Hub) -> Converted<Self> {
                Ok(Self { subjects: hub.subjects.iter().cloned().map(versioned).collect(), ..recast(&hub)? })
            }
        }
    };
}

binding!(RoleBinding);
binding!(ClusterRoleBinding);

fn grouped(subjects: &[v1alpha1::Subject]) -> Converted<Vec<rbac::Subject>> {
    let (mut converted, mut errors) = (Vec::new(), FieldErrors::new());
    for (index, v1alpha1::Subject { kind, api_version, name, namespace }) in subjects.iter().enumerate() {
        let api_group = if kind == "ServiceAccount" { "" } else { RBAC };
        if !["", api_group].contains(&split_api_version(api_version).0) {
            let rule = format!("must be a version of the group {api_group:?}");
            errors.invalid(FieldPath::root("subjects").index(index).child("apiVersion"), api_version, rule);
        }
        let is_everyone = kind == "User" && name == "*" && api_version != rbac::Role::API_VERSION;
        let (kind, name) = if is_everyone { ("Group", "system:authenticated") } else { (&**kind, &**name) };
        let (kind, name, namespace) = (kind.into(), name.into(), namespace.clone());
        converted.push(rbac::Subject { kind, api_group: api_group.into(), name, namespace });
    }
    errors.into_result().map(|()| converted)
}

fn versioned(rbac::Subject { kind, name, namespace, .. }: rbac::Subject) -> v1alpha1::Subject {
    let api_version = match (kind.as_str(), name.as_str()) {
        ("ServiceAccount", _) => "v1",
        // Today this is one user's name, which a write at the alpha version must not turn into everyone.
        ("User", "*") => rbac::Role::API_VERSION,
        _ => v1alpha1::Role::API_VERSION,
    };
    v1alpha1::Subject { kind, api_version: api_version.into(), name, namespace }
}
