//! `metadata.initializers`: how it is stored, and how a request changes it.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{ObjectMeta, Status};
use keelson_apimachinery::patch;
use keelson_apimachinery::reflect::{Reflect, Struct};
use keelson_apimachinery::schema::Schema;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use serde_json::{Value, json};

pub(super) const FIELD: &str = "initializers";
/// The key of both the annotation that holds the field as JSON, and the label that marks the object.
pub(super) const KEY: &str = "admissionregistration.k8s.io/initializers";

#[derive(Clone, Default, PartialEq, Reflect)]
pub(super) struct Initializers {
    #[reflect(name = "pending", patch_strategy = "merge", patch_merge_key = "name")]
    pub(super) pending: Vec<Initializer>,
    /// Why initialization has failed, if it has.
    #[reflect(name = "result", omit_empty)]
    pub(super) result: Option<Box<Status>>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
pub(super) struct Initializer {
    #[reflect(name = "name")]
    pub(super) name: String,
}

impl Initializers {
    pub(super) fn of(metadata: &ObjectMeta) -> Option<Self> {
        json::from_slice(metadata.annotations.get(KEY)?.as_bytes()).ok()
    }

    pub(super) fn is_done(&self) -> bool {
        self.pending.is_empty() && self.result.is_none()
    }
}

pub(super) fn store(state: Option<&Initializers>, metadata: &mut ObjectMeta) {
    if let Some(state) = state {
        metadata.labels.insert(KEY.into(), "pending".into());
        metadata.annotations.insert(KEY.into(), json::to_string(state));
    } else {
        metadata.labels.remove(KEY);
        metadata.annotations.remove(KEY);
    }
}

/// Turns the stored form back into the field, in an object, a list, a table or a watch event.
pub(super) fn reveal(document: &mut Value) {
    for holder in ["items", "rows"] {
        document.get_mut(holder).and_then(Value::as_array_mut).into_iter().flatten().for_each(reveal);
    }
    if document.get("metadata").is_none() {
        return document.get_mut("object").into_iter().for_each(reveal);
    }
    let Some(metadata) = document["metadata"].as_object_mut() else { return };
    let [_, stored] = ["labels", "annotations"].map(|map| {
        let entries = metadata.get_mut(map)?.as_object_mut()?;
        let value = entries.remove(KEY)?;
        if entries.is_empty() {
            metadata.remove(map);
        }
        Some(value)
    });
    metadata.extend(stored.and_then(|text| Some((FIELD.into(), serde_json::from_str(text.as_str()?).ok()?))));
}

/// What a request over HTTP says about the field.
#[derive(Clone)]
pub(super) enum Edit {
    Keep,
    Replace(Value),
    Merge(Value),
    Strategic(Value),
    /// Operations whose paths begin at the metadata.
    Json(Value),
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct Metadata {
    #[reflect(name = "initializers", omit_empty)]
    initializers: Option<Box<Initializers>>,
}

impl Edit {
    pub(super) fn apply(&self, old: Option<&Initializers>) -> Result<Option<Initializers>> {
        let old = Metadata { initializers: old.cloned().map(Box::new) };
        let refusal = |why: &dyn std::fmt::Display| ApiError::bad_request(format_args!("metadata.{FIELD}: {why}"));
        let mut document = json::to_value(&old);
        match self {
            Self::Keep => {}
            Self::Replace(value) => document[FIELD] = value.clone(),
            Self::Merge(value) => patch::merge_patch(&mut document, &json!({FIELD: value})),
            Self::Strategic(value) => {
                patch::strategic_merge_patch(&mut document, &json!({FIELD: value}), &Schema::of(old.info()))
                    .map_err(|error| refusal(&error))?;
            }
            Self::Json(operations) => patch::json_patch(&mut document, operations).map_err(|error| refusal(&error))?,
        }
        let new: Metadata = json::from_value(&document).map_err(|error| refusal(&error))?;
        Ok(new.initializers.map(|state| *state))
    }
}
