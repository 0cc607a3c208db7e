//! Building the objects of a kustomization, with the results of kustomize 5.
//!
//! Each kustomization gathers its resources, adds what its generators make, and changes all of them. Only at the end
//! do generated objects get their hashes, and references follow the names that changed.

mod fields;
mod file;
mod folder;
mod generators;
mod images;
mod labels;
mod merge;
mod names;
mod order;
mod patches;
mod references;
mod resource;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::Value;

use self::file::{Kustomization, Replicas};
use self::folder::Folder;
pub(crate) use self::folder::Reach;
use self::resource::Resource;
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;
use crate::session::Session;

const MAX_NESTING: usize = 50;
/// Overlays that each name the same base twice would otherwise double the work at every level.
const MAX_KUSTOMIZATIONS: usize = 10_000;

/// The objects that the kustomization in `folder` makes, in the order in which to apply them.
pub(crate) fn build(session: &Session, folder: &str, reach: Reach) -> Result<Vec<Value>> {
    let (mut resources, mut builder) = (Vec::new(), Builder { session, reach, open: Vec::new(), visited: 0 });
    let top = builder.add(Path::new(folder), None, &mut resources)?;
    generators::append_hashes(&mut resources);
    references::follow_renames(&mut resources)?;
    resources.retain(|resource| !resource.is_local_config());
    order::sort(&mut resources, &top.sort_options);
    Ok(resources.into_iter().map(Resource::finish).collect())
}

struct Builder<'a> {
    session: &'a Session,
    reach: Reach,
    /// The folders that lead to the present one.
    open: Vec<PathBuf>,
    visited: usize,
}

impl Builder<'_> {
    /// Carries out a folder's kustomization on `resources`, which only a component finds filled.
    fn add(&mut self, path: &Path, kind: Option<file::Kind>, resources: &mut Vec<Resource>) -> Result<Kustomization> {
        let folder = Folder::open(path, self.reach)?;
        self.visited += 1;
        if self.open.contains(&folder.root) {
            bail!("cycle detected: {} includes itself", path.display());
        }
        if self.open.len() >= MAX_NESTING || self.visited > MAX_KUSTOMIZATIONS {
            bail!("kustomizations may nest {MAX_NESTING} deep, and number {MAX_KUSTOMIZATIONS}");
        }
        let name = folder.kustomization_name()?;
        self.open.push(folder.root.clone());
        let result = Kustomization::read(&folder, name).and_then(|kustomization| {
            if let Some(kind) = kind.filter(|kind| *kind != kustomization.kind) {
                bail!("expected kind {kind:?}, but it is a {:?}", kustomization.kind);
            }
            for (old, new) in kustomization.deprecated_fields() {
                self.session.warn(format_args!("{}: '{old}' is deprecated: use '{new}'", path.join(name).display()));
            }
            self.gather(&folder, &kustomization, resources)?;
            transform(&folder, &kustomization, resources)?;
            Ok(kustomization)
        });
        self.open.pop();
        result.map_err(|error| Error::new(format!("{}: {error}", path.join(name).display())))
    }

    fn gather(&mut self, folder: &Folder, kustomization: &Kustomization, resources: &mut Vec<Resource>) -> Result {
        for entry in kustomization.resources.iter().chain(&kustomization.bases) {
            let path = folder.locate(entry)?;
            if path.is_dir() {
                let mut base = Vec::new();
                self.add(&path, Some(file::Kind::Kustomization), &mut base)?;
                resources.append(&mut base);
            } else {
                resources.append(&mut Resource::from_documents(folder.documents(entry)?, entry)?);
            }
        }
        resource::check_distinct(resources)?;
        generators::generate(folder, kustomization, resources)?;
        for entry in &kustomization.components {
            self.add(&folder.locate(entry)?, Some(file::Kind::Component), resources)?;
        }
        Ok(())
    }
}

/// The order matters: `patches` see the objects before this kustomization renames and labels them.
fn transform(folder: &Folder, kustomization: &Kustomization, resources: &mut Vec<Resource>) -> Result {
    for text in &kustomization.patches_strategic_merge {
        patches::apply(folder, &file::Patch::from_path_or_text(text), resources)?;
    }
    kustomization.patches.iter().try_for_each(|patch| patches::apply(folder, patch, resources))?;
    for resource in resources.iter_mut() {
        names::move_to(resource, &kustomization.namespace);
        names::add_affixes(resource, &kustomization.name_prefix, &kustomization.name_suffix);
        labels::add(&mut resource.object, kustomization);
    }
    kustomization.patches_json6902.iter().try_for_each(|patch| patches::apply(folder, patch, resources))?;
    kustomization.replicas.iter().try_for_each(|replicas| set_replicas(replicas, resources))?;
    kustomization.images.iter().try_for_each(|image| images::replace(image, resources))?;
    resource::check_distinct(resources)
}

fn set_replicas(Replicas { name, count }: &Replicas, resources: &mut [Resource]) -> Result {
    const KINDS: [&str; 4] = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];
    let is_meant = |id: resource::Id| id.name == *name && KINDS.contains(&id.kind.as_str());
    let mut meant = resources.iter_mut().filter(|resource| resource.ids().any(is_meant)).peekable();
    if meant.peek().is_none() {
        bail!("replicas: {name:?} is the name of no {}", KINDS.join(", "));
    }
    meant.for_each(|resource| resource.object.set(&["spec", "replicas"], *count));
    Ok(())
}
