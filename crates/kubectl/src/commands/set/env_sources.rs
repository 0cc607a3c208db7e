//! Environment variables whose value comes from elsewhere: their `valueFrom`.

use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::client::{Item, Resource};
use crate::error::{Result, bail};
use crate::object::ObjectExt;
use crate::session::Session;
use crate::workload::referred_amount;

/// Each kind whose keys can be referred to, with the field that does so and its plural.
const HOLDERS: [(&str, &str, &str); 2] =
    [("ConfigMap", "configMapKeyRef", "configmaps"), ("Secret", "secretKeyRef", "secrets")];

/// A variable for each of `keys` in a ConfigMap or a Secret, or for all of its keys if none is given.
pub(super) fn references(session: &Session, holder: &Value, keys: &[String]) -> Result<Vec<Value>> {
    let Some((_, field, _)) = HOLDERS.into_iter().find(|(kind, ..)| *kind == holder.kind()) else {
        bail!("unsupported resource specified in --from");
    };
    let reference = |key: &String| {
        let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
        if name != *key {
            session.warn(format_args!("key {key} transferred to {name}"));
        }
        json!({"name": name, "valueFrom": {field: {"name": holder.name(), "key": key}}})
    };
    let held = holder["data"].as_object().into_iter().flat_map(|data| data.keys());
    Ok(held.filter(|key| keys.is_empty() || keys.contains(key)).map(reference).collect())
}

pub(super) fn describe(source: &Value) -> String {
    for (kind, field, _) in HOLDERS {
        if let Some(reference) = source.get(field) {
            return format!("{} {}, key {}", kind.to_lowercase(), reference.text("/name"), reference.text("/key"));
        }
    }
    let resource = source.text("/resourceFieldRef/resource");
    match (source.text("/fieldRef/fieldPath"), source.text("/resourceFieldRef/containerName")) {
        ("", _) if resource.is_empty() => "invalid valueFrom".into(),
        ("", "") => format!("resource field {resource}"),
        ("", container) => format!("resource field {container}/{resource}"),
        (path, _) => format!("field path {path}"),
    }
}

/// The value, as far as it can be told from the object that holds the container.
pub(super) async fn resolve(session: &Session, source: &Value, owner: &Item, container: &Value) -> Result<String> {
    for (kind, field, plural) in HOLDERS {
        let Some(reference) = source.get(field) else { continue };
        let (name, key) = (reference.text("/name"), reference.text("/key"));
        let namespace = if owner.namespace.is_empty() { session.namespace()? } else { owner.namespace.clone() };
        let holder = Item::named(Rc::new(Resource::known("v1", plural, kind, true)), &namespace, name);
        return match session.get(&holder, "").await?["data"][key].as_str() {
            Some(value) if kind == "Secret" => Ok(String::from_utf8_lossy(&BASE64_STANDARD.decode(value)?).into()),
            Some(value) => Ok(value.to_owned()),
            None => bail!("key {key} not found in {kind} {name}"),
        };
    }
    match source.get("resourceFieldRef") {
        Some(reference) => Ok(referred_amount(container, reference)?.to_string()),
        None => metadata_field(source.text("/fieldRef/fieldPath"), &owner.object["metadata"]),
    }
}

fn metadata_field(path: &str, metadata: &Value) -> Result<String> {
    let field = path.strip_prefix("metadata.").unwrap_or_default();
    let value = match field.strip_suffix("']").and_then(|field| field.split_once("['")) {
        Some((map @ ("labels" | "annotations"), key)) => &metadata[map][key],
        None if matches!(field, "name" | "namespace" | "uid") => &metadata[field],
        _ => bail!("unsupported fieldPath: {path}"),
    };
    Ok(value.text("").to_owned())
}
