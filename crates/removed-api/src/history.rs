//! The removed versions of one kind, each of which converts through today's.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::{Object, TypeMeta, TypedObject, split_api_version};
use keelson_apimachinery::reflect::StructInfo;
use keelson_apimachinery::schema::Schema;
use keelson_apimachinery::scheme::{Defaults, Kind};
use keelson_apimachinery::status::ApiError;

use crate::shapes::{Converted, Shape, internal};

type AnyObject = Box<dyn Object>;
type Change = Arc<dyn Fn(&mut dyn Object) + Send + Sync>;

/// A kind, with the versions at which Kubernetes no longer serves it.
#[derive(Clone)]
#[non_exhaustive]
pub struct History {
    /// The kind's name.
    pub kind: &'static str,
    /// Its resource, followed by `/` and the subresource if it is one.
    pub resource: &'static str,
    /// The `apiVersion` through which it converts: today's, or the last one if the kind is gone.
    pub hub: &'static str,
    /// Its removed versions, other than the hub.
    pub versions: Vec<Version>,
}

/// One removed version of a kind.
#[derive(Clone)]
#[non_exhaustive]
pub struct Version {
    /// Its `apiVersion`.
    pub api_version: &'static str,
    /// The first release without it, such as `1.16`.
    pub removed_in: &'static str,
    pub(crate) new: fn() -> AnyObject,
    own_defaults: Option<Change>,
    hub_defaults: fn(&mut dyn Object),
    prepare: fn(&mut dyn Object),
    to_hub: fn(&dyn Object) -> Converted<AnyObject>,
    assign_hub: fn(&mut dyn Object, AnyObject) -> Converted<()>,
}

impl Version {
    /// A version whose objects are `T`s, and which has the defaults of its hub.
    pub(crate) fn of<T: Shape>(api_version: &'static str, removed_in: &'static str) -> Self {
        Self {
            api_version,
            removed_in,
            new: || Box::new(T::default()),
            own_defaults: None,
            hub_defaults: |hub| hub.downcast_mut().into_iter().for_each(T::Hub::set_defaults),
            prepare: |old| old.downcast_mut().into_iter().for_each(T::prepare),
            to_hub: |old| {
                let mut hub = old.downcast_ref::<T>().ok_or_else(wrong_type)?.to_hub()?;
                *hub.types_mut() = TypeMeta::new(T::Hub::API_VERSION, T::Hub::KIND);
                hub.set_embedded_types();
                Ok(Box::new(hub))
            },
            assign_hub: |old, hub| {
                let old = old.downcast_mut::<T>().ok_or_else(wrong_type)?;
                let types = old.types().clone();
                *old = T::from_hub(*hub.downcast().ok_or_else(wrong_type)?)?;
                *old.types_mut() = types;
                Ok(())
            },
        }
    }

    /// Sets the defaults in which it differs from its hub. They are written for the hub, which has every field.
    pub(crate) fn defaults<Hub: Object>(self, set: fn(&mut Hub)) -> Self {
        Self { own_defaults: Some(Arc::new(move |hub| hub.downcast_mut().into_iter().for_each(set))), ..self }
    }

    pub(crate) fn to_hub(&self, old: &dyn Object) -> Converted<AnyObject> {
        (self.to_hub)(old)
    }

    /// The hub with this version's own defaults, and not yet with those that it shares with the hub.
    pub(crate) fn to_hub_as_meant(&self, old: &mut dyn Object) -> Converted<AnyObject> {
        (self.prepare)(old);
        let mut hub = self.to_hub(old)?;
        self.own_defaults.iter().for_each(|set| set(&mut *hub));
        Ok(hub)
    }

    pub(crate) fn of_hub(&self, hub: AnyObject) -> Converted<AnyObject> {
        let mut old = self.empty(&hub.types().kind);
        (self.assign_hub)(&mut *old, hub).map(|()| old)
    }

    pub(crate) fn empty(&self, kind: &str) -> AnyObject {
        let mut object = (self.new)();
        *object.types_mut() = TypeMeta::new(self.api_version, kind);
        object
    }

    fn set_defaults(&self, old: &mut dyn Object) -> Converted<()> {
        let mut hub = self.to_hub_as_meant(old)?;
        (self.hub_defaults)(&mut *hub);
        (self.assign_hub)(old, hub)
    }
}

fn wrong_type() -> FieldErrors {
    internal("an object does not have the type of its version")
}

impl History {
    pub(crate) fn of<Hub: TypedObject>(resource: &'static str, versions: impl Into<Vec<Version>>) -> Self {
        Self { kind: Hub::KIND, resource, hub: Hub::API_VERSION, versions: versions.into() }
    }

    /// `today`, with these versions too.
    pub fn added_to(&self, today: Arc<dyn Kind>) -> Arc<dyn Kind> {
        Arc::new(WithHistory { today, history: self.clone() })
    }

    pub(crate) fn version(&self, api_version: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.api_version == api_version)
    }
}

struct WithHistory {
    today: Arc<dyn Kind>,
    history: History,
}

#[async_trait]
impl Kind for WithHistory {
    fn name(&self) -> &str {
        self.today.name()
    }

    fn new_object(&self, api_version: &str) -> Option<AnyObject> {
        match self.history.version(api_version) {
            Some(version) => Some(version.empty(self.history.kind)),
            None => self.today.new_object(api_version),
        }
    }

    fn normalize(&self, object: &mut dyn Object) -> Result<Vec<String>, ApiError> {
        let Some(version) = self.history.version(&object.types().api_version) else {
            return self.today.normalize(object);
        };
        // What cannot be converted is left as it is, for the conversion that follows to refuse it as invalid.
        version.set_defaults(object).ok();
        Ok(Vec::new())
    }

    fn set_embedded_types(&self, object: &mut dyn Object) {
        self.today.set_embedded_types(object);
    }

    async fn convert(&self, mut object: AnyObject, api_version: &str) -> Result<AnyObject, ApiError> {
        if object.types().api_version == api_version {
            return Ok(object);
        }
        let History { kind, hub, .. } = self.history;
        let invalid = |name: &str, errors| ApiError::invalid(split_api_version(hub).0, kind, name, &errors);
        if let Some(from) = self.history.version(&object.types().api_version) {
            object = from.to_hub(&*object).map_err(|errors| invalid(&object.meta().name, errors))?;
        }
        match self.history.version(api_version) {
            Some(to) => to.of_hub(self.today.convert(object, hub).await?).map_err(ApiError::internal),
            None => self.today.convert(object, api_version).await,
        }
    }

    fn schema(&self, api_version: &str) -> Option<Schema> {
        self.struct_info(api_version).map(Schema::of)
    }

    fn shares_owners_across_groups(&self) -> bool {
        true
    }

    fn struct_info(&self, api_version: &str) -> Option<&'static StructInfo> {
        match self.history.version(api_version) {
            Some(version) => Some((version.new)().info()),
            None => self.today.struct_info(api_version),
        }
    }
}
