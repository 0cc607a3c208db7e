//! `configMapGenerator` and `secretGenerator`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::file::{Behavior, Generator, GeneratorOptions, Kustomization};
use super::folder::Folder;
use super::labels::extend;
use super::resource::{self, Id, Resource};
use crate::error::{Result, bail};
use crate::key_values::{KeyValues, file_source, name_suffix, pair};
use crate::object::ObjectExt;

const LINE_LENGTH: usize = 70;

pub(super) fn generate(folder: &Folder, kustomization: &Kustomization, resources: &mut Vec<Resource>) -> Result {
    let kinds = [("ConfigMap", &kustomization.config_map_generator), ("Secret", &kustomization.secret_generator)];
    for (kind, generators) in kinds {
        for generator in generators {
            let new = make(folder, kind, generator, &kustomization.generator_options)?;
            let id = Id::of(&new.object);
            match (resource::find(resources, &id)?, generator.behavior) {
                (None, Behavior::Create) => resources.push(new),
                (None, _) => bail!("{id} does not exist; cannot merge or replace"),
                (Some(_), Behavior::Create) => bail!("{id} exists; behavior must be merge or replace"),
                (Some(index), behavior) => succeed(&mut resources[index], new, behavior),
            }
        }
    }
    Ok(())
}

fn make(folder: &Folder, kind: &str, generator: &Generator, shared: &GeneratorOptions) -> Result<Resource> {
    if generator.name.is_empty() {
        bail!("a generated {kind} must have a name");
    }
    let entries = entries(folder, generator)?;
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": generator.name}});
    if kind == "Secret" {
        object.set(&["type"], generator.secret_type.as_deref().unwrap_or("Opaque"));
        object.set(&["data"], entries.encoded(base64_lines));
    } else if generator.secret_type.is_some() {
        bail!("configMapGenerator: unknown field `type`");
    } else {
        let parts = ["data", "binaryData"].into_iter().zip(entries.text_and_binary(base64_lines));
        parts.filter(|(_, part)| !part.is_empty()).for_each(|(field, part)| object.set(&[field], part));
    }
    if !generator.namespace.is_empty() {
        object.set(&["metadata", "namespace"], generator.namespace.as_str());
    }
    for options in [shared, &generator.options] {
        extend(&mut object, &["metadata", "labels"], &options.labels);
        extend(&mut object, &["metadata", "annotations"], &options.annotations);
        if options.immutable {
            object.set(&["immutable"], true);
        }
    }
    let needs_hash = !shared.disable_name_suffix_hash && !generator.options.disable_name_suffix_hash;
    Ok(Resource { object, needs_hash, ..Resource::default() })
}

fn entries(folder: &Folder, generator: &Generator) -> Result<KeyValues> {
    let mut entries = KeyValues::default();
    for path in generator.envs.iter().chain(&generator.env) {
        entries.insert_lines(&folder.read(path)?, path, |_| String::new())?;
    }
    for literal in &generator.literals {
        let (key, value) = pair(literal)?;
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        entries.insert(key, unquoted.unwrap_or(value))?;
    }
    for source in &generator.files {
        let (key, path) = file_source(source)?;
        entries.insert(key, folder.read(path)?)?;
    }
    Ok(entries)
}

/// The line breaks are part of what is hashed, so they have to be where kustomize puts them.
fn base64_lines(bytes: Vec<u8>) -> String {
    let text = BASE64_STANDARD.encode(bytes);
    if text.len() < LINE_LENGTH {
        return text;
    }
    text.as_bytes().chunks(LINE_LENGTH).map(|line| String::from_utf8_lossy(line) + "\n").collect()
}

/// Puts a generated object in the place, and under the name, of a base's.
fn succeed(old: &mut Resource, new: Resource, behavior: Behavior) {
    old.needs_hash &= new.needs_hash;
    let mut before = std::mem::replace(&mut old.object, new.object);
    for field in ["name", "namespace"] {
        before.unset(&["metadata", field]).into_iter().for_each(|value| old.object.set(&["metadata", field], value));
    }
    let data: &[&[&str]] = if behavior == Behavior::Merge { &[&["data"], &["binaryData"]] } else { &[] };
    for path in data.iter().copied().chain([&["metadata", "labels"][..], &["metadata", "annotations"]]) {
        for (key, value) in std::mem::take(before.map_mut(path)) {
            old.object.map_mut(path).entry(key).or_insert(value);
        }
    }
}

/// A name that changes with the content makes the pods that use it roll out.
pub(super) fn append_hashes(resources: &mut [Resource]) {
    for resource in resources.iter_mut().filter(|resource| resource.needs_hash) {
        let object = &resource.object;
        let or_blank = |field| object.get(field).cloned().unwrap_or(Value::from(""));
        let mut hashed = json!({"kind": object.kind(), "name": "", "data": or_blank("data")});
        let further: &[&str] = if object.kind() == "Secret" { &["type", "stringData"] } else { &["binaryData"] };
        for field in further.iter().filter(|field| !object[field].is_null()) {
            hashed.set(&[field], object[field].clone());
        }
        let name = format!("{}-{}", object.name(), name_suffix(&hashed));
        resource.remember_id();
        resource.object.set(&["metadata", "name"], name);
    }
}
