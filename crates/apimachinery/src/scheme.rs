//! Kinds: their versions, defaults and conversions.

use async_trait::async_trait;

use crate::meta::{Object, TypeMeta, TypedObject};
use crate::reflect::StructInfo;
use crate::schema::Schema;
use crate::status::ApiError;

/// One kind in all its versions. Versions are named by `apiVersion`, since a kind may span groups. Every object that
/// passes through here has its `apiVersion` and `kind` set.
#[async_trait]
pub trait Kind: Send + Sync {
    /// The kind's name, such as `Deployment`.
    fn name(&self) -> &str;

    /// An empty object of this version, or `None` if the kind has no such version.
    fn new_object(&self, api_version: &str) -> Option<Box<dyn Object>>;

    /// Finishes an object that was just decoded: fills in its defaults, and drops the fields that its schema does not
    /// know, whose paths are returned.
    fn normalize(&self, object: &mut dyn Object) -> Result<Vec<String>, ApiError>;

    /// Fills in the defaults and drops nothing, which is all that the result of an apply gets before it is validated.
    fn set_defaults(&self, object: &mut dyn Object) -> Result<(), ApiError> {
        self.normalize(object).map(drop)
    }

    /// Like [`Kind::normalize`], for an object from the store, which must stay readable if its schema has changed.
    fn normalize_stored(&self, object: &mut dyn Object) -> Result<(), ApiError> {
        self.normalize(object).map(drop)
    }

    /// Finishes an object that was read from protobuf and has its defaults: see [`Defaults::set_embedded_types`].
    fn set_embedded_types(&self, _object: &mut dyn Object) {}

    /// The object at another version, or unchanged if it has that version. This may call a webhook.
    async fn convert(&self, object: Box<dyn Object>, api_version: &str) -> Result<Box<dyn Object>, ApiError>;

    /// Like [`Kind::convert`], for a kind that gains from converting a list in one go.
    async fn convert_all(
        &self,
        objects: Vec<Box<dyn Object>>,
        api_version: &str,
    ) -> Result<Vec<Box<dyn Object>>, ApiError> {
        let mut converted = Vec::with_capacity(objects.len());
        for object in objects {
            converted.push(self.convert(object, api_version).await?);
        }
        Ok(converted)
    }

    /// How objects of this version merge, or `None` if the kind has no such version.
    fn schema(&self, api_version: &str) -> Option<Schema>;

    /// Whether a write in one group keeps the owners of fields that were written in another. Upstream's Events do not.
    fn shares_owners_across_groups(&self) -> bool {
        false
    }

    /// The field table of this version, if it has a Rust type. Only such kinds have protobuf and strategic merge patch.
    fn struct_info(&self, _api_version: &str) -> Option<&'static StructInfo> {
        None
    }
}

/// The defaults of one version of a kind.
pub trait Defaults {
    /// Fills in the fields that are unset and have a default.
    fn set_defaults(&mut self) {}

    /// Fills in the `apiVersion` and `kind` of the objects embedded in this one, which protobuf does not carry.
    fn set_embedded_types(&mut self) {}
}

/// A version of a kind whose hub is `Hub`. Neither direction needs to set `apiVersion` and `kind`.
pub trait Convert<Hub>: Sized {
    /// Converts to the hub.
    fn into_hub(self) -> Hub;
    /// Converts from the hub.
    fn from_hub(hub: Hub) -> Self;
}

/// A kind whose versions are Rust types. Any version converts to any other through the hub.
pub struct TypedKind {
    name: &'static str,
    versions: Vec<Version>,
}

type Conversion = fn(Box<dyn Object>) -> Option<Box<dyn Object>>;

#[derive(Clone, Copy)]
struct Version {
    api_version: &'static str,
    info: Option<&'static StructInfo>,
    new: fn() -> Box<dyn Object>,
    set_defaults: fn(&mut dyn Object),
    set_embedded_types: fn(&mut dyn Object),
    into_hub: Conversion,
    from_hub: Conversion,
}

impl Version {
    fn of<T: TypedObject + Defaults>(into_hub: Conversion, from_hub: Conversion) -> Self {
        let set_defaults = |object: &mut dyn Object| object.downcast_mut().into_iter().for_each(T::set_defaults);
        let set_embedded_types =
            |object: &mut dyn Object| object.downcast_mut().into_iter().for_each(T::set_embedded_types);
        Self { set_defaults, set_embedded_types, into_hub, from_hub, ..Self::plain::<T>() }
    }

    fn plain<T: TypedObject>() -> Self {
        Self {
            api_version: T::API_VERSION,
            info: T::TYPE.struct_info(),
            new: || Box::new(T::named("")),
            set_defaults: |_| {},
            set_embedded_types: |_| {},
            into_hub: Some,
            from_hub: Some,
        }
    }
}

impl TypedKind {
    /// A kind with one version so far, its hub.
    pub fn new<Hub: TypedObject + Defaults>() -> Self {
        Self { name: Hub::KIND, versions: vec![Version::of::<Hub>(Some, Some)] }
    }

    /// A kind with one version, which has no defaults.
    pub fn without_defaults<T: TypedObject>() -> Self {
        Self { name: T::KIND, versions: vec![Version::plain::<T>()] }
    }

    /// Adds the version `T`.
    #[must_use]
    pub fn with_version<T: TypedObject + Defaults + Convert<Hub>, Hub: TypedObject>(mut self) -> Self {
        self.versions.push(Version::of::<T>(
            |object| Some(Box::new(object.downcast::<T>()?.into_hub())),
            |hub| Some(Box::new(T::from_hub(*hub.downcast()?))),
        ));
        self
    }

    /// Adds a version that differs from the hub in nothing but its name.
    #[must_use]
    pub fn with_alias(mut self, api_version: &'static str) -> Self {
        self.versions.extend(self.versions.first().map(|hub| Version { api_version, ..*hub }));
        self
    }

    fn version(&self, api_version: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.api_version == api_version)
    }

    fn through_hub(&self, object: Box<dyn Object>, api_version: &str) -> Option<Box<dyn Object>> {
        let (from, to) = (self.version(&object.types().api_version)?, self.version(api_version)?);
        let mut converted = (to.from_hub)((from.into_hub)(object)?)?;
        *converted.types_mut() = TypeMeta::new(api_version, self.name);
        Some(converted)
    }
}

#[async_trait]
impl Kind for TypedKind {
    fn name(&self) -> &str {
        self.name
    }

    fn new_object(&self, api_version: &str) -> Option<Box<dyn Object>> {
        let mut object = (self.version(api_version)?.new)();
        api_version.clone_into(&mut object.types_mut().api_version);
        Some(object)
    }

    fn normalize(&self, object: &mut dyn Object) -> Result<Vec<String>, ApiError> {
        if let Some(version) = self.version(&object.types().api_version) {
            (version.set_defaults)(object);
        }
        Ok(Vec::new())
    }

    fn set_embedded_types(&self, object: &mut dyn Object) {
        if let Some(version) = self.version(&object.types().api_version) {
            (version.set_embedded_types)(object);
        }
    }

    async fn convert(&self, object: Box<dyn Object>, api_version: &str) -> Result<Box<dyn Object>, ApiError> {
        if object.types().api_version == api_version {
            return Ok(object);
        }
        self.through_hub(object, api_version)
            .ok_or_else(|| ApiError::internal(format_args!("cannot convert a {} to {api_version}", self.name)))
    }

    fn schema(&self, api_version: &str) -> Option<Schema> {
        self.struct_info(api_version).map(Schema::of)
    }

    fn struct_info(&self, api_version: &str) -> Option<&'static StructInfo> {
        self.version(api_version)?.info
    }
}
