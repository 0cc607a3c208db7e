//! The plugins for volumes and their claims.

use async_trait::async_trait;
use keelson_api::core::v1::PersistentVolumeClaim;
use keelson_api::storage::v1::StorageClass;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes};

use super::request::{creates, default_class, find, typed, typed_mut, updates};
use crate::checks::storage::CLASS_ANNOTATION;
use crate::storage::storage_class::is_default;

const CLAIMS: &str = "persistentvolumeclaims";

/// The class that a claim names, by its field or by the annotation that came before it.
pub(super) fn class_of(claim: &PersistentVolumeClaim) -> Option<&str> {
    let annotated = claim.metadata.annotations.get(CLASS_ANNOTATION);
    annotated.or(claim.spec.storage_class_name.as_ref()).map(String::as_str)
}

/// A claim that names no class, not even the empty one, gets the default one.
pub(super) struct DefaultStorageClass;

#[async_trait]
impl Admission for DefaultStorageClass {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "", CLAIMS)
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        if let Some(claim) = typed_mut::<PersistentVolumeClaim>(object).filter(|claim| class_of(claim).is_none()) {
            claim.spec.storage_class_name = default_class(request, is_default).await?;
        }
        Ok(())
    }
}

/// Adds the finalizer by which a controller keeps an object for as long as it is in use.
pub(super) struct StorageObjectInUseProtection;

fn protection(request: &Attributes<'_>) -> Option<&'static str> {
    let protected = [
        ("", "persistentvolumes", "kubernetes.io/pv-protection"),
        ("", CLAIMS, "kubernetes.io/pvc-protection"),
        ("storage.k8s.io", "volumeattributesclasses", "kubernetes.io/vac-protection"),
    ];
    protected
        .into_iter()
        .find_map(|(group, resource, finalizer)| creates(request, group, resource).then_some(finalizer))
}

#[async_trait]
impl Admission for StorageObjectInUseProtection {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        protection(request).is_some()
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        if let Some((object, finalizer)) = object.zip(protection(request))
            && !object.meta().finalizers.iter().any(|name| name == finalizer)
        {
            object.meta_mut().finalizers.push(finalizer.into());
        }
        Ok(())
    }
}

/// A claim may grow only if its class says that its volumes can.
pub(super) struct PersistentVolumeClaimResize;

#[async_trait]
impl Admission for PersistentVolumeClaimResize {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        updates(request, "", CLAIMS, "")
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let Some((new, old)) = typed::<PersistentVolumeClaim>(object).zip(request.old_as::<PersistentVolumeClaim>())
        else {
            return Ok(());
        };
        if new.spec.resources.requests.get("storage") <= old.spec.resources.requests.get("storage") {
            return Ok(());
        }
        if old.status.phase != "Bound" {
            return Err(request.forbidden(object, "Only bound persistent volume claims can be expanded"));
        }
        let name = class_of(new).filter(|_| class_of(new) == class_of(old)).unwrap_or_default();
        if find::<StorageClass>(request, "", name)
            .await?
            .is_some_and(|class| class.allow_volume_expansion == Some(true))
        {
            return Ok(());
        }
        let why = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";
        Err(request.forbidden(object, why))
    }
}
