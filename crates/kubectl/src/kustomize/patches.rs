//! `patches`: partial objects to merge, and lists of JSON patch operations.

use keelson_apimachinery::meta::split_api_version;
use keelson_apimachinery::patch::json_patch;
use keelson_apimachinery::selector::Selector;
use regex::Regex;
use serde_json::Value;

use super::file::{Patch, PatchOptions, Target};
use super::folder::{self, Folder};
use super::merge;
use super::resource::{self, Id, Resource};
use crate::builtin;
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;

pub(super) fn apply(folder: &Folder, patch: &Patch, resources: &mut Vec<Resource>) -> Result {
    let (source, documents) = match (&patch.path, &patch.patch) {
        (Some(path), None) => (path.as_str(), folder.documents(path)?),
        (None, Some(text)) => ("an inline patch", folder::parse(text.as_bytes(), "an inline patch")?),
        _ => bail!("a patch needs exactly one of `path` and `patch`"),
    };
    let result = match (&patch.target, documents.as_slice()) {
        (Some(target), [document]) => select(target, resources).and_then(|selected| {
            selected.into_iter().try_for_each(|index| change(&mut resources[index], document, &patch.options))
        }),
        (Some(_), _) => Err(Error::new("a patch with a target must be one document")),
        (None, _) => documents.iter().try_for_each(|document| {
            let index = named_by(document, resources)?;
            change(&mut resources[index], document, &patch.options)
        }),
    };
    resources.retain(|resource| !resource.object.is_null());
    result.map_err(|error| Error::new(format!("{source}: {error}")))
}

fn named_by(document: &Value, resources: &[Resource]) -> Result<usize> {
    if !document.is_object() {
        bail!("must specify a target for a JSON patch");
    }
    let id = Id::of(document);
    resource::find(resources, &id)?.ok_or_else(|| Error::new(format!("no resource matches {id}")))
}

fn select(target: &Target, resources: &[Resource]) -> Result<Vec<usize>> {
    let whole =
        |pattern: &str| Regex::new(&if pattern.is_empty() { String::new() } else { format!("^(?:{pattern})$") });
    let (group, version, kind) = (whole(&target.group)?, whole(&target.version)?, whole(&target.kind)?);
    let (name, namespace) = (whole(&target.name)?, whole(&target.namespace)?);
    let selectors: [(&str, Selector); 2] =
        [("labels", target.label_selector.parse()?), ("annotations", target.annotation_selector.parse()?)];
    let is_selected = |resource: &Resource| {
        let (object, ids) = (&resource.object, [resource.original_id(), resource.id()]);
        let (own_group, own_version) = split_api_version(object.api_version());
        (group.is_match(own_group) && version.is_match(own_version) && kind.is_match(object.kind()))
            && ids.iter().any(|id| name.is_match(&id.name))
            && ids.iter().any(|id| namespace.is_match(&id.namespace))
            && selectors.iter().all(|(field, selector)| selector.matches(|key| object["metadata"][field][key].as_str()))
    };
    Ok((0..resources.len()).filter(|index| is_selected(&resources[*index])).collect())
}

/// A resource that the patch deletes is left null.
fn change(resource: &mut Resource, document: &Value, options: &PatchOptions) -> Result {
    if document.is_array() {
        resource.remember_id();
        return Ok(json_patch(&mut resource.object, document)?);
    }
    if !document.is_object() {
        bail!("it is neither a partial object nor a list of operations");
    }
    if options.allow_name_change || options.allow_kind_change {
        resource.remember_id();
    }
    let identity: [(&[&str], bool); 4] = [
        (&["apiVersion"], false),
        (&["kind"], options.allow_kind_change),
        (&["metadata", "name"], options.allow_name_change),
        (&["metadata", "namespace"], false),
    ];
    let fields = builtin::empty(&resource.object).map(|typed| typed.info());
    let mut merged = merge::merged(resource.object.clone(), document, fields)?;
    if let Some(merged) = &mut merged {
        for (path, _) in identity.into_iter().filter(|(_, may_change)| !may_change) {
            merged.unset(path);
            resource.object.unset(path).into_iter().for_each(|own| merged.set(path, own));
        }
    }
    resource.object = merged.unwrap_or_default();
    Ok(())
}
