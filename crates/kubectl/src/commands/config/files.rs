//! The files of a kubeconfig as one. The first file to have a setting decides it, and takes changes to it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use keelson_apimachinery::codec::json;
use keelson_apimachinery::yaml;
use serde_json::{Value, json};

use super::format::Config;
use crate::documents::documents;
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;
use crate::session::Session;

pub(super) const CURRENT: &str = "current-context";

/// One of the lists of named entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Section {
    pub(super) plural: &'static str,
    pub(super) singular: &'static str,
}

pub(super) const CLUSTERS: Section = Section { plural: "clusters", singular: "cluster" };
pub(super) const CONTEXTS: Section = Section { plural: "contexts", singular: "context" };
pub(super) const USERS: Section = Section { plural: "users", singular: "user" };
pub(super) const SECTIONS: [Section; 3] = [CLUSTERS, CONTEXTS, USERS];

pub(super) struct File {
    pub(super) path: PathBuf,
    /// As in the file, except that each section is a map from names to settings.
    pub(super) content: Value,
    original: Value,
}

impl File {
    fn read(path: PathBuf) -> Result<Self> {
        let failed = |cause: &dyn std::fmt::Display| Error::new(format!("error loading config file {path:?}: {cause}"));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            result => result.map_err(|error| failed(&error))?,
        };
        let mut found = documents(&bytes, &path.to_string_lossy())?.into_iter().filter(|found| !found.is_null());
        let document = found.next().unwrap_or_else(|| json!({}));
        if !matches!(document.kind(), "" | "Config") || found.next().is_some() {
            return Err(failed(&"it must hold one document, of the kind Config"));
        }
        let mut content = json::to_value(&json::from_value::<Config>(&document).map_err(|error| failed(&error))?);
        for section in SECTIONS {
            let mut entries = serde_json::Map::new();
            for entry in content[section.plural].as_array().into_iter().flatten() {
                if entries.insert(entry.text("/name").into(), entry[section.singular].clone()).is_some() {
                    return Err(failed(&format_args!("duplicate name {} in {}", entry["name"], section.plural)));
                }
            }
            content.set(&[section.plural], entries);
        }
        for user in content.map_mut(&[USERS.plural]).values_mut() {
            let is_early = ["v1alpha1", "v1beta1"].iter().any(|early| user.text("/exec/apiVersion").ends_with(early));
            if is_early && user.text("/exec/interactiveMode").is_empty() {
                user.set(&["exec", "interactiveMode"], "IfAvailable");
            }
        }
        Ok(Self { path, original: content.clone(), content })
    }

    /// The folder to which the file's paths are relative.
    pub(super) fn folder(&self) -> Result<PathBuf> {
        Ok(std::path::absolute(&self.path)?.parent().map(Path::to_owned).unwrap_or_default())
    }

    pub(super) fn entry_mut(&mut self, section: Section, name: &str) -> &mut Value {
        self.content.map_mut(&[section.plural]).entry(name).or_insert_with(|| json!({}))
    }

    fn write(&self) -> Result {
        let text = yaml::to_string(&json::to_value(&typed(&self.content)?));
        fs::create_dir_all(self.folder()?)?;
        // kubectl and client-go respect this lock.
        let lock = self.path.with_added_extension("lock");
        fs::File::create_new(&lock).map_err(|error| Error::new(format!("open {}: {error}", lock.display())))?;
        let written = replace(&self.path, &text);
        fs::remove_file(&lock)?;
        written.map_err(|error| Error::new(format!("write {}: {error}", self.path.display())))
    }
}

/// Replaces a file in one step. A link stays a link, and a new file is its owner's alone.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let mut options = fs::File::options();
    let old = std::os::unix::fs::OpenOptionsExt::mode(options.append(true).create(true), 0o600).open(path)?;
    let path = path.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(old.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    match new.persist(&path) {
        // A file that is mounted into a container can only be overwritten.
        Err(failure) if failure.error.kind() == ErrorKind::ResourceBusy => fs::write(&path, text),
        result => Ok(result.map(drop)?),
    }
}

/// The file's form of a [`File::content`].
pub(super) fn typed(content: &Value) -> Result<Config> {
    let (mut document, mut config) = (content.clone(), Config::default());
    for section in SECTIONS {
        let entries = std::mem::take(document.map_mut(&[section.plural])).into_iter();
        let entries = entries.map(|(name, settings)| json!({"name": name, section.singular: settings}));
        document.set(&[section.plural], entries.collect::<Value>());
    }
    document.set(&["apiVersion"], "v1");
    document.set(&["kind"], "Config");
    match json::read_value(&document, &mut config)?.first() {
        Some(finding) => bail!("{finding}"),
        None => Ok(config),
    }
}

pub(super) struct Files {
    files: Vec<File>,
    /// The index of the file that takes new entries.
    default: usize,
}

impl Files {
    pub(super) fn load(session: &Session) -> Result<Self> {
        let mut files: Vec<File> = Vec::new();
        for path in session.kubeconfig_paths() {
            if files.iter().all(|file| file.path != path) {
                files.push(File::read(path)?);
            }
        }
        let Some(last) = files.len().checked_sub(1) else {
            bail!("no kubeconfig is known: set HOME or KUBECONFIG, or pass --kubeconfig");
        };
        Ok(Self { default: files.iter().position(|file| file.path.exists()).unwrap_or(last), files })
    }

    /// Every entry of a section, with its file.
    pub(super) fn entries(&self, section: Section) -> BTreeMap<&str, (&Value, &File)> {
        let mut entries = BTreeMap::new();
        for file in &self.files {
            for (name, settings) in file.content[section.plural].as_object().into_iter().flatten() {
                entries.entry(name.as_str()).or_insert((settings, file));
            }
        }
        entries
    }

    pub(super) fn has(&self, section: Section, name: &str) -> bool {
        self.entries(section).contains_key(name)
    }

    /// A setting outside the sections, or null.
    pub(super) fn setting(&self, name: &str) -> &Value {
        let mut values = self.files.iter().map(|file| &file.content[name]);
        values.find(|value| !value.is_null() && *value != "").unwrap_or(&Value::Null)
    }

    pub(super) fn current_context(&self) -> &str {
        self.setting(CURRENT).text("")
    }

    /// The file that has an entry, or else the one that would take it.
    pub(super) fn home_of(&mut self, section: Section, name: &str) -> &mut File {
        let index = self.files.iter().position(|file| file.content[section.plural].get(name).is_some());
        &mut self.files[index.unwrap_or(self.default)]
    }

    pub(super) fn default_file(&mut self) -> &mut File {
        &mut self.files[self.default]
    }

    pub(super) fn all(&mut self) -> &mut [File] {
        &mut self.files
    }

    /// Writes the files that were changed.
    pub(super) fn save(&self) -> Result {
        self.files.iter().filter(|file| file.content != file.original).try_for_each(File::write)
    }
}
