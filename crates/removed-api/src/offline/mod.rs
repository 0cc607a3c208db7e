//! Rewriting a manifest to today's version, with no server.

mod definitions;
#[cfg(test)]
mod tests;

use keelson_api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use keelson_api::certificates::v1::CertificateSigningRequest;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{Object, ObjectMeta, TypedObject};
use keelson_apimachinery::reflect::{StructInfo, Type};
use serde_json::Value;

use crate::defaults::LEGACY_SIGNER;
use crate::shapes::Converted;
use crate::{History, ThirdPartyResource, histories};

/// The kinds that are gone, each with a version that it had and with what does its job today.
const GONE: [(&str, &str, &str); 6] = [
    ("policy/v1beta1", "PodSecurityPolicy", "Pod Security admission"),
    ("extensions/v1beta1", "PodSecurityPolicy", "Pod Security admission"),
    ("settings.k8s.io/v1alpha1", "PodPreset", "a mutating webhook"),
    ("admissionregistration.k8s.io/v1alpha1", "InitializerConfiguration", "a mutating webhook"),
    ("apps/v1beta1", "DeploymentRollback", "`rollout undo`"),
    ("extensions/v1beta1", "DeploymentRollback", "`rollout undo`"),
];

/// Why a manifest cannot be rewritten. It displays as one line that names the object and, if one is at fault, the field.
#[derive(Debug, thiserror::Error)]
#[error("{object}: {cause}")]
pub struct ConvertError {
    object: String,
    cause: String,
}

/// The manifest at today's version of its kind, with the same meaning: the defaults that its version had of its own
/// are written out. A list is converted item by item, and what is of no removed version is returned as it is.
pub fn convert(manifest: Value) -> Result<Value, ConvertError> {
    convert_with(manifest, &histories())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn convert_with(mut manifest: Value, histories: &[History]) -> Result<Value, ConvertError> {
    let (api_version, kind) = (text(&manifest["apiVersion"]).to_owned(), text(&manifest["kind"]).to_owned());
    if let Some(item_kind) = kind.strip_suffix("List")
        && let Some(Value::Array(items)) = manifest.get_mut("items")
    {
        let is_removed = |history: &History| history.kind == item_kind && history.version(&api_version).is_some();
        let is_typed = histories.iter().any(is_removed) || api_version.starts_with("extensions/");
        for item in items {
            if let Some(fields) = item.as_object_mut().filter(|_| is_typed) {
                fields.entry("apiVersion").or_insert(api_version.as_str().into());
                fields.entry("kind").or_insert(item_kind.into());
            }
            *item = convert_with(item.take(), histories)?;
        }
        if is_typed {
            (manifest["apiVersion"], manifest["kind"]) = ("v1".into(), "List".into());
        }
        return Ok(manifest);
    }
    let object = format!("{api_version} {kind} {:?}", text(&manifest["metadata"]["name"]));
    let converted = convert_object(&manifest, &api_version, &kind, histories);
    let mut manifest = converted.map_err(|cause| ConvertError { object, cause })?.unwrap_or(manifest);
    retarget(&mut manifest, histories);
    Ok(manifest)
}

/// `None` if it is of no removed version.
fn convert_object(old: &Value, api_version: &str, kind: &str, histories: &[History]) -> Result<Option<Value>, String> {
    if let Some((.., instead)) = GONE.iter().find(|gone| (gone.0, gone.1) == (api_version, kind)) {
        return Err(format!("kind: Kubernetes has no successor of it; use {instead}"));
    }
    let version = histories.iter().filter(|history| history.kind == kind).find_map(|it| it.version(api_version));
    let hub = match (version, api_version, kind) {
        (Some(version), ..) => {
            let mut object = version.empty(kind);
            read(old, &mut *object)?;
            version.to_hub_as_meant(&mut *object).and_then(creatable)
        }
        (None, ThirdPartyResource::API_VERSION, ThirdPartyResource::KIND) => {
            let mut resource = ThirdPartyResource::default();
            read(old, &mut resource)?;
            definition_of(resource)
        }
        (None, "policy/v1beta1", "Eviction") => {
            let mut same = old.clone();
            same["apiVersion"] = "policy/v1".into();
            return Ok(Some(same));
        }
        _ if api_version.starts_with("extensions/") => return Err("kind: no release from 1.7 on has it".into()),
        _ => return Ok(None),
    };
    let hub = hub.map_err(|errors| errors.to_string())?;
    let mut new = json::to_value(&*hub);
    drop_blanks(&mut new, old, hub.info());
    if let Some(fields) = new.as_object_mut().filter(|_| old.get("status").is_none()) {
        fields.remove("status");
    }
    Ok(Some(new))
}

fn read(manifest: &Value, object: &mut dyn Object) -> Result<(), String> {
    let unknown = json::read_value(manifest, object).map_err(|error| error.to_string())?;
    let unknown: Vec<_> = unknown.iter().map(ToString::to_string).collect();
    if unknown.is_empty() { Ok(()) } else { Err(unknown.join(", ")) }
}

fn definition_of(resource: ThirdPartyResource) -> Converted<Box<dyn Object>> {
    let mut definition = resource.definition()?;
    let mut metadata = ObjectMeta { name: definition.metadata.name, ..resource.metadata };
    metadata.annotations.append(&mut definition.metadata.annotations);
    definition.metadata = metadata;
    Ok(Box::new(definition))
}

/// Today's versions can show some things that they do not let anyone create.
fn creatable(mut hub: Box<dyn Object>) -> Converted<Box<dyn Object>> {
    let mut errors = FieldErrors::new();
    if let Some(definition) = hub.downcast_mut() {
        definitions::modernize(definition, &mut errors);
    }
    if hub.downcast_ref::<CertificateSigningRequest>().is_some_and(|it| it.spec.signer_name == LEGACY_SIGNER) {
        errors.required(FieldPath::root("spec.signerName"), "today's version needs the name of a signer");
    }
    let mutating = hub.downcast_ref::<MutatingWebhookConfiguration>().into_iter().flat_map(|it| &it.webhooks);
    let validating = hub.downcast_ref::<ValidatingWebhookConfiguration>().into_iter().flat_map(|it| &it.webhooks);
    for (index, effects) in mutating.map(|it| &it.side_effects).chain(validating.map(|it| &it.side_effects)).enumerate()
    {
        let effects = effects.as_deref().unwrap_or_default();
        errors.one_of(
            FieldPath::root("webhooks").index(index).child("sideEffects"),
            effects,
            &["None", "NoneOnDryRun"],
        );
    }
    errors.into_result().map(|()| hub)
}

/// An autoscaler of any version would not find its target at a removed one.
fn retarget(manifest: &mut Value, histories: &[History]) {
    if manifest["kind"] == "HorizontalPodAutoscaler"
        && let Some(target) = manifest.pointer_mut("/spec/scaleTargetRef")
        && let Some(history) = histories.iter().find(|history| target["kind"] == history.kind)
        && history.version(text(&target["apiVersion"])).is_some()
    {
        target["apiVersion"] = history.hub.into();
    }
}

/// Removes the zero values that Go's types print although nobody wrote them, such as `resources: {}`.
fn drop_blanks(new: &mut Value, written: &Value, info: &StructInfo) {
    let Some(fields) = new.as_object_mut() else { return };
    fields.retain(|name, value| {
        let (Some(field), written) = (info.field(name), &written[name]) else { return true };
        match (field.ty, value.as_array_mut()) {
            (Type::List(item), Some(items)) if let Some(info) = item.struct_info() => {
                items.iter_mut().enumerate().for_each(|(index, item)| drop_blanks(item, &written[index], info));
            }
            (ty, _) => ty.struct_info().into_iter().for_each(|info| drop_blanks(value, written, info)),
        }
        let is_blank = match field.ty {
            Type::Struct(_) => value.as_object().is_some_and(serde_json::Map::is_empty),
            Type::String => *value == "",
            _ => value.is_null(),
        };
        !is_blank || !written.is_null()
    });
}
