//! The files that a kustomization may read.

use std::path::{Path, PathBuf};

use keelson_apimachinery::yaml;
use serde_json::Value;

use crate::documents::documents;
use crate::error::{Error, Result, bail};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Reach {
    /// Those in its folder or below
    #[value(name = "LoadRestrictionsRootOnly")]
    OwnFolder,
    /// Any
    #[value(name = "LoadRestrictionsNone")]
    Anywhere,
}

pub(super) struct Folder {
    /// As the user would write it.
    path: PathBuf,
    /// Without links.
    pub(super) root: PathBuf,
    reach: Reach,
}

fn refuse_remote(entry: &str) -> Result {
    if entry.contains("://") || ["git@", "git::", "github.com/"].iter().any(|start| entry.starts_with(start)) {
        bail!("{entry}: remote resources are not supported: fetch a copy, and name its path");
    }
    Ok(())
}

impl Folder {
    pub(super) fn open(path: &Path, reach: Reach) -> Result<Self> {
        match path.canonicalize() {
            Ok(root) if root.is_dir() => Ok(Self { path: path.to_owned(), root, reach }),
            Ok(_) => bail!("{} is a file: name the folder that holds the kustomization", path.display()),
            Err(error) => refuse_remote(&path.to_string_lossy()).and_then(|()| bail!("{}: {error}", path.display())),
        }
    }

    pub(super) fn kustomization_name(&self) -> Result<&'static str> {
        match NAMES.into_iter().filter(|name| self.root.join(name).is_file()).collect::<Vec<_>>().as_slice() {
            [name] => Ok(name),
            [] => bail!("unable to find one of {} in directory {}", NAMES.join(", "), self.path.display()),
            names => bail!("found multiple kustomization files in {}: {}", self.path.display(), names.join(", ")),
        }
    }

    pub(super) fn locate(&self, entry: &str) -> Result<PathBuf> {
        let path = self.path.join(entry);
        if !path.exists() {
            refuse_remote(entry)?;
        }
        Ok(path)
    }

    /// A kustomization from someone else must not be able to send the user's own files to a cluster.
    pub(super) fn read(&self, entry: &str) -> Result<Vec<u8>> {
        let unreadable = |error| Error::new(format!("cannot read {entry}: {error}"));
        let path = self.locate(entry)?.canonicalize().map_err(unreadable)?;
        if self.reach == Reach::OwnFolder && !path.starts_with(&self.root) {
            bail!("security; file {entry:?} is not in or below {:?}", self.root);
        }
        std::fs::read(path).map_err(unreadable)
    }

    pub(super) fn documents(&self, entry: &str) -> Result<Vec<Value>> {
        parse(&self.read(entry)?, entry)
    }
}

/// To kustomize, unlike kubectl, `yes` and `on` are text.
pub(super) fn parse(content: &[u8], source: &str) -> Result<Vec<Value>> {
    match yaml::documents_with_strict_booleans(content) {
        Ok(documents) => Ok(documents.into_iter().map(|document| document.value).collect()),
        // The reader of manifests names the usual causes, and takes a stream of JSON.
        Err(_) => documents(content, source),
    }
}
