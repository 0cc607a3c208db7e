//! The `scale` subresource: a small view of its parent, through which only the replicas can be written.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::autoscaling::v1::{Scale, ScaleSpec, ScaleStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{GroupResource, Object, ObjectMeta, TypedObject};
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::{managed_fields, validation};
use serde_json::Value;

use super::proposal::Proposal;
use super::strategy::Erased;
use super::table::{self, Column, Printer, Table};
use super::{Encoded, Store, typed, typed_mut};
use crate::{Context, Result};

/// Where a kind keeps what `scale` shows.
pub trait Scalable: Send + Sync + 'static {
    /// The kind's hub version.
    type Object: Object;

    /// Whether a written scale is validated as such. If not, only the parent's strategy judges the replicas.
    const VALIDATES_SCALE: bool = true;

    /// The wanted replicas, and the present ones with their selector.
    fn read(&self, object: &Self::Object) -> Result<(ScaleSpec, ScaleStatus)>;

    /// May refuse to show what was read, although it can be updated.
    fn check_shown(&self, _spec: &ScaleSpec) -> Result<()> {
        Ok(())
    }

    /// Sets the wanted replicas.
    fn write(&self, object: &mut Self::Object, replicas: i32) -> Result<()>;

    /// The dotted path of the wanted replicas at a version, if it has them.
    fn replicas_path(&self, _api_version: &str) -> Option<String> {
        Some("spec.replicas".into())
    }
}

pub(super) trait AnyScalable: Send + Sync {
    fn validates_scale(&self) -> bool;
    fn check_shown(&self, spec: &ScaleSpec) -> Result<()>;
    fn read(&self, object: &dyn Object) -> Result<(ScaleSpec, ScaleStatus)>;
    fn write(&self, object: &mut dyn Object, replicas: i32) -> Result<()>;
    fn replicas_path(&self, api_version: &str) -> Option<String>;
}

impl<S: Scalable> AnyScalable for Erased<S> {
    fn validates_scale(&self) -> bool {
        S::VALIDATES_SCALE
    }

    fn check_shown(&self, spec: &ScaleSpec) -> Result<()> {
        self.0.check_shown(spec)
    }

    fn read(&self, object: &dyn Object) -> Result<(ScaleSpec, ScaleStatus)> {
        self.0.read(typed(object)?)
    }

    fn write(&self, object: &mut dyn Object, replicas: i32) -> Result<()> {
        self.0.write(typed_mut(object)?, replicas)
    }

    fn replicas_path(&self, api_version: &str) -> Option<String> {
        self.0.replicas_path(api_version)
    }
}

pub(crate) struct ScaleOf {
    pub(super) store: Arc<Store>,
    pub(super) scalable: Arc<dyn AnyScalable>,
}

impl ScaleOf {
    /// Upstream reads the cells of a custom resource's scale from its JSON, which leaves out a wanted zero.
    pub(super) fn printer(is_custom: bool) -> Printer {
        let wanted: fn(&Scale) -> Value = match is_custom {
            true => |scale| Some(scale.spec.replicas).filter(|replicas| *replicas != 0).into(),
            false => |scale| scale.spec.replicas.into(),
        };
        let age = |scale: &Scale| table::age(scale.metadata.creation_timestamp).into();
        let name = Column {
            name: "Name".into(),
            type_: "string".into(),
            format: if is_custom { "name" } else { "" }.into(),
            description: "The object's name.".into(),
            priority: 0,
        };
        Table::<Scale>::default()
            .column(name, |scale| scale.metadata.name.as_str().into())
            .typed("Desired", "integer", "The replicas that are wanted.", wanted)
            .integer("Available", "The replicas that there are.", |scale| scale.status.replicas.into())
            .typed("Age", if is_custom { "date" } else { "string" }, "How long ago the object was created.", age)
            .printer
    }

    fn view(&self, parent: &dyn Object) -> Result<Scale> {
        let (spec, status) = self.scalable.read(parent)?;
        let parent = parent.meta();
        let metadata = ObjectMeta {
            name: parent.name.clone(),
            namespace: parent.namespace.clone(),
            uid: parent.uid.clone(),
            resource_version: parent.resource_version.clone(),
            creation_timestamp: parent.creation_timestamp,
            ..ObjectMeta::default()
        };
        Ok(Scale { metadata, spec, status, ..Scale::named("") })
    }

    pub(super) async fn of(&self, parent: &Encoded) -> Result<Encoded> {
        let mut scale = self.view(&*self.store.decode(parent).await?)?;
        self.scalable.check_shown(&scale.spec)?;
        Ok(Encoded::of(&mut scale))
    }

    pub(super) async fn update(&self, edit: &dyn Proposal, context: &Context) -> Result<Encoded> {
        let (parent, _) = self.store.update(&ThroughScale { scale: self, edit, context }, context).await?;
        self.of(&parent).await
    }
}

/// An edit of the scale, as an edit of its parent.
struct ThroughScale<'a> {
    scale: &'a ScaleOf,
    edit: &'a dyn Proposal,
    context: &'a Context,
}

#[async_trait]
impl Proposal for ThroughScale<'_> {
    fn required_uid(&self) -> Option<&str> {
        self.edit.required_uid()
    }

    fn creates(&self, _on_update: bool) -> bool {
        false
    }

    async fn propose(&self, parent: Option<&dyn Object>) -> Result<Box<dyn Object>> {
        let endpoint = self.context.endpoint();
        let parent = parent.ok_or_else(|| ApiError::not_found(&endpoint.resource, self.context.name()))?;
        let (owners, path) =
            (&parent.meta().managed_fields, |version: &str| self.scale.scalable.replicas_path(version));
        let mut old = self.scale.view(parent)?;
        old.metadata.managed_fields = managed_fields::to_scale(owners, &path);
        let new = self.edit.propose(Some(&old)).await?;
        let new: &Scale = typed(&*new)?;

        if self.scale.scalable.validates_scale() {
            validate(new, endpoint.namespaced)?;
        }

        if let (claimed, found) = (&new.metadata.uid, &old.metadata.uid)
            && !claimed.is_empty()
            && claimed != found
        {
            let resource =
                GroupResource::new(&endpoint.resource.group, format!("{}/scale", endpoint.resource.resource));
            let why = format!("Precondition failed: UID in precondition: {claimed}, UID in object meta: {found}");
            return Err(ApiError::conflict(&resource, self.context.name(), why));
        }
        let mut scaled = parent.clone_object();
        self.scale.scalable.write(&mut *scaled, new.spec.replicas)?;
        let metadata = scaled.meta_mut();
        // The parent may never have had the version of a removed scale.
        let version = if endpoint.is_removed { &self.scale.store.hub } else { &endpoint.api_version };
        metadata.managed_fields = managed_fields::from_scale(owners, &new.metadata.managed_fields, version, &path);
        if !new.metadata.resource_version.is_empty() {
            metadata.resource_version.clone_from(&new.metadata.resource_version);
        }
        Ok(scaled)
    }

    async fn approve(&self, new: &dyn Object, old: Option<&dyn Object>) -> Result<()> {
        let old = old.map(|old| self.scale.view(old)).transpose()?;
        self.edit.approve(&self.scale.view(new)?, old.as_ref().map(|old| old as _)).await
    }
}

fn validate(scale: &Scale, namespaced: bool) -> Result<()> {
    let (metadata, mut errors) = (&scale.metadata, FieldErrors::new());
    validation::object_meta(FieldPath::root("metadata"), metadata, namespaced, validation::subdomain_name, &mut errors);
    errors.non_negative(FieldPath::root("spec.replicas"), scale.spec.replicas);
    errors.into_result().map_err(|errors| ApiError::invalid("autoscaling", "Scale", &metadata.name, &errors))
}
