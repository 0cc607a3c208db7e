//! Kinds that are looked up by name while a program runs.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::generated::BUILT_IN;
use crate::support::{KindInfo, set};
use crate::{Error, Fields, Kind};

type Decoder = fn(&Value) -> serde_json::Result<Box<dyn Any + Send + Sync>>;

/// An empty configuration of a built-in kind, unless there is none or the feature of its group is off. The core group
/// is `""`.
pub fn for_kind(group: &str, version: &str, kind: &str) -> Option<DynamicConfiguration> {
    let api_version = api_version(group, version);
    BUILT_IN.iter().find(|info| info.kind == kind && info.api_version == api_version).map(DynamicConfiguration::blank)
}

fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

/// A set of kinds, each with its configuration and perhaps its Rust type. By default it is empty. The code that
/// `keelson generate` writes has a function `add_to_scheme`.
#[derive(Clone, Default)]
pub struct Scheme {
    /// By `apiVersion` and `kind`.
    kinds: BTreeMap<(&'static str, &'static str), (KindInfo, Option<Decoder>)>,
}

impl Scheme {
    /// The configurations of the built-in kinds whose features are on.
    pub fn built_in() -> Self {
        Self { kinds: BUILT_IN.iter().map(|info| ((info.api_version, info.kind), (*info, None))).collect() }
    }

    /// Adds the kind of the configuration `K`, whose objects have the Rust type `T`.
    pub fn register<K: Kind, T: DeserializeOwned + Any + Send + Sync>(&mut self) {
        let decode: Decoder = |object| Ok(Box::new(T::deserialize(object)?));
        self.kinds.insert((K::API_VERSION, K::KIND), (KindInfo::of::<K>(), Some(decode)));
    }

    /// The `apiVersion` and `kind` of each.
    pub fn kinds(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.kinds.keys().copied()
    }

    /// An empty configuration of this kind. The core group is `""`.
    pub fn for_kind(&self, group: &str, version: &str, kind: &str) -> Option<DynamicConfiguration> {
        let api_version = api_version(group, version);
        self.kinds.get(&(api_version.as_str(), kind)).map(|(info, _)| DynamicConfiguration::blank(info))
    }

    /// Reads an object as the Rust type that is registered for its `apiVersion` and `kind`.
    pub fn decode(&self, object: &Value) -> Result<Box<dyn Any + Send + Sync>, Error> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|name| object[name].as_str().unwrap_or_default());
        match self.kinds.get(&(api_version, kind)) {
            Some((_, Some(decode))) => Ok(decode(object)?),
            _ => Err(Error::NotRegistered { api_version: api_version.into(), kind: kind.into() }),
        }
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.kinds()).finish()
    }
}

/// The configuration of a kind that is not known when compiling.
#[derive(Clone)]
#[must_use]
pub struct DynamicConfiguration {
    info: KindInfo,
    fields: Fields,
}

impl DynamicConfiguration {
    fn blank(info: &KindInfo) -> Self {
        Self { info: *info, fields: info.blank() }
    }

    /// Sets the field at a path such as `["metadata", "name"]`.
    pub fn with(mut self, path: &[&str], value: impl Into<Value>) -> Self {
        set(&mut self.fields, path, value.into());
        self
    }

    /// What it has set.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// What `manager` has applied to this live object of the same kind, and still owns.
    pub fn extract(&self, live: &impl Serialize, manager: &str) -> Result<Self, Error> {
        self.extract_subresource(live, manager, "")
    }

    /// Like [`extract`](Self::extract), for what was applied to a subresource such as `status`.
    pub fn extract_subresource(&self, live: &impl Serialize, manager: &str, subresource: &str) -> Result<Self, Error> {
        Ok(Self { info: self.info, fields: self.info.extract(live, manager, subresource)? })
    }

    /// The typed configuration, if it is of the kind `K`.
    pub fn downcast<K: Kind>(self) -> Option<K> {
        (self.info.api_version == K::API_VERSION && self.info.kind == K::KIND).then(|| K::from_fields(self.fields))
    }
}

impl Serialize for DynamicConfiguration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.fields.serialize(serializer)
    }
}

impl fmt::Debug for DynamicConfiguration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple(self.info.kind).field(&self.fields).finish()
    }
}
