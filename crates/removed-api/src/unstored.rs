//! Kinds that were never stored. Upstream gave them no `metadata`, which every object has here.

use std::collections::BTreeMap;

use keelson_apimachinery::meta::{ObjectMeta, TypeMeta};
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Defaults;

use crate::extensions::v1beta1::RollbackConfig;

/// Asks for a Deployment to go back to an earlier template.
#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, package = "io.k8s.api.apps.v1beta1", api_version = "apps/v1beta1", kind = "DeploymentRollback")]
pub struct DeploymentRollback {
    /// Its `apiVersion` and `kind`.
    #[reflect(inline)]
    pub types: TypeMeta,
    /// Of no effect.
    #[reflect(name = "metadata", omit_empty)]
    pub metadata: ObjectMeta,
    /// The Deployment's name.
    #[reflect(name = "name", tag = 1, required)]
    pub name: String,
    /// Annotations to give the Deployment.
    #[reflect(name = "updatedAnnotations", tag = 2, omit_empty)]
    pub updated_annotations: BTreeMap<String, String>,
    /// The revision to go back to. 0 is the one before the current.
    #[reflect(name = "rollbackTo", tag = 3, required)]
    pub rollback_to: RollbackConfig,
}

impl Defaults for DeploymentRollback {}

/// What discovery calls `replicationcontrollers` in `extensions`, which has only the subresource `scale`.
#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, package = "io.k8s.api.extensions.v1beta1")]
#[reflect(api_version = "extensions/v1beta1", kind = "ReplicationControllerDummy")]
pub struct ReplicationControllerDummy {
    /// Its `apiVersion` and `kind`.
    #[reflect(inline)]
    pub types: TypeMeta,
    /// Of no effect.
    #[reflect(name = "metadata", omit_empty)]
    pub metadata: ObjectMeta,
}
