//! A kind in two versions, and an object of it that managers write in turn.

mod properties;
mod scenarios;
mod shortcuts;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::executor::block_on;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{FieldManager, ResetFields};
use crate::codec::json;
use crate::meta::{Object, ObjectMeta, Time, TypeMeta};
use crate::reflect::Reflect;
use crate::scheme::{Convert, Defaults, TypedKind};
use crate::status::ApiError;

const V1: &str = "test/v1";
const V2: &str = "test/v2";

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, api_version = "test/v2", kind = "Widget")]
struct Widget {
    #[reflect(inline)]
    types: TypeMeta,
    #[reflect(name = "metadata")]
    metadata: ObjectMeta,
    #[reflect(name = "spec")]
    spec: Spec,
    #[reflect(name = "status", omit_empty)]
    status: BTreeMap<String, String>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, api_version = "test/v1", kind = "Widget")]
struct OldWidget {
    #[reflect(inline)]
    types: TypeMeta,
    #[reflect(name = "metadata")]
    metadata: ObjectMeta,
    #[reflect(name = "settings")]
    settings: Spec,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct Spec {
    #[reflect(name = "replicas", omit_empty)]
    replicas: Option<i32>,
    #[reflect(name = "args", omit_empty)]
    args: Vec<String>,
    #[reflect(name = "tags", omit_empty, list_type = "set")]
    tags: Vec<String>,
    #[reflect(name = "selector", omit_empty, map_type = "atomic")]
    selector: BTreeMap<String, String>,
    #[reflect(name = "ports", omit_empty, list_type = "map", list_map_keys("protocol", "port"))]
    ports: Vec<Port>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct Port {
    #[reflect(name = "port")]
    port: i32,
    #[reflect(name = "protocol", omit_empty, default = "\"TCP\"")]
    protocol: String,
    #[reflect(name = "name", omit_empty)]
    name: String,
}

impl Defaults for Widget {}
impl Defaults for OldWidget {}

impl Convert<Widget> for OldWidget {
    fn into_hub(self) -> Widget {
        Widget { metadata: self.metadata, spec: self.settings, ..Widget::default() }
    }

    fn from_hub(hub: Widget) -> Self {
        Self { metadata: hub.metadata, settings: hub.spec, ..Self::default() }
    }
}

fn endpoint(api_version: &str, subresource: &str, reset: ResetFields) -> FieldManager {
    let kind = TypedKind::new::<Widget>().with_version::<OldWidget, Widget>();
    FieldManager::new(Arc::new(kind), api_version, subresource, reset)
}

/// A stored object. Each write happens one second after the last.
struct Subject {
    endpoint: FieldManager,
    live: Option<Box<dyn Object>>,
    seconds: i64,
}

impl Subject {
    fn new() -> Self {
        Self { endpoint: endpoint(V2, "", ResetFields::None), live: None, seconds: 0 }
    }

    fn tick(&mut self) -> Time {
        self.seconds += 1;
        Timestamp::from_second(self.seconds).unwrap().into()
    }

    fn store(&mut self, mut object: Box<dyn Object>) {
        object.meta_mut().uid = "1".into();
        self.live = Some(block_on(self.endpoint.kind.convert(object, V2)).unwrap());
    }

    fn complete(&self, mut body: Value) -> Value {
        body["apiVersion"] = self.endpoint.api_version.as_str().into();
        body["kind"] = "Widget".into();
        body["metadata"]["name"] = "w".into();
        body
    }

    fn try_apply(&mut self, manager: &str, body: Value, force: bool) -> Result<(), ApiError> {
        let (now, config) = (self.tick(), self.complete(body));
        let applied = block_on(self.endpoint.apply(self.live.as_deref(), &config, manager, force, now))?;
        self.store(applied);
        Ok(())
    }

    fn apply(&mut self, manager: &str, body: Value) {
        self.try_apply(manager, body, false).unwrap();
    }

    /// Writes the live object with a merge patch laid over it.
    fn update(&mut self, manager: &str, patch: Value) {
        let mut body = self.live.as_deref().map_or_else(|| self.complete(json!({})), |live| json::to_value(live));
        json_patch::merge(&mut body, &patch);
        let (now, mut new) = (self.tick(), json::from_value::<Widget>(&body).unwrap());
        block_on(self.endpoint.update(self.live.as_deref(), &mut new, manager, now));
        self.store(Box::new(new));
    }

    fn object(&self) -> &Widget {
        self.live.as_deref().unwrap().downcast_ref().unwrap()
    }

    fn spec(&self) -> Value {
        json::to_value(&self.object().spec)
    }

    fn managers(&self) -> Vec<&str> {
        self.object().metadata.managed_fields.iter().map(|entry| entry.manager.as_str()).collect()
    }

    fn owned_by(&self, manager: &str) -> Value {
        let entry = self.object().metadata.managed_fields.iter().find(|entry| entry.manager == manager);
        entry.map_or(Value::Null, |entry| json::to_value(&entry.fields_v1))
    }
}
