//! From the files that hold CustomResourceDefinitions to their code.

mod model;
mod render;
mod schema;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use keelson_apimachinery::yaml;
use serde_json::Value;

use self::model::{Module, Resource};
use self::schema::{Fault, Reader};
use crate::names::field_name;

/// Why no code was generated, in one line that names the file and the field.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The same as `Display`, since this is what a `main` that returns it prints.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn at(place: impl Display, cause: impl Display) -> Error {
    Error(format!("{place}: {cause}"))
}

/// For a `build.rs`: writes the code for these files or folders to `$OUT_DIR/{output}`, and again whenever they change.
/// Use it with `include!(concat!(env!("OUT_DIR"), "/{output}"))`.
pub fn build_script(paths: &[impl AsRef<Path>], output: &str) -> Result<(), Error> {
    let folder =
        std::env::var_os("OUT_DIR").ok_or_else(|| at("OUT_DIR", "it is not set: call this from a build.rs"))?;
    let mut definitions = Definitions::new();
    for path in paths {
        println!("cargo::rerun-if-changed={}", path.as_ref().display());
        definitions = definitions.path(path)?;
    }
    let output = Path::new(&folder).join(output);
    std::fs::write(&output, definitions.to_rust()?).map_err(|error| at(output.display(), error))
}

/// The CustomResourceDefinitions for which code is generated. Documents of other kinds are passed over.
#[derive(Debug, Default)]
#[must_use]
pub struct Definitions {
    /// Each with the place where it is written.
    found: Vec<(String, Value)>,
}

impl Definitions {
    /// None so far.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds those in a file, or in the `.yaml`, `.yml` and `.json` files of a folder.
    pub fn path(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        for file in files(path).map_err(|error| at(path.display(), error))? {
            let bytes = std::fs::read(&file).map_err(|error| at(file.display(), error))?;
            self = self.yaml(&file.display().to_string(), bytes)?;
        }
        Ok(self)
    }

    /// Adds those in these YAML or JSON documents. `origin` stands for them in errors.
    pub fn yaml(mut self, origin: &str, documents: impl AsRef<[u8]>) -> Result<Self, Error> {
        for mut document in yaml::documents(documents.as_ref()).map_err(|error| at(origin, error))? {
            let objects = match document.value.get_mut("items") {
                Some(Value::Array(items)) => std::mem::take(items),
                _ => vec![document.value],
            };
            for object in objects.into_iter().filter(|object| object["kind"] == "CustomResourceDefinition") {
                if let Some(duplicate) = document.duplicates.first() {
                    return Err(at(origin, duplicate));
                }
                self.found.push((format!("{origin}, line {}", document.line), object));
            }
        }
        Ok(self)
    }

    /// The code, as one file for `mod` or `include!`. It has a module for each version of each group, such as
    /// `example_com::v1`.
    pub fn to_rust(&self) -> Result<String, Error> {
        if self.found.is_empty() {
            return Err(Error("found no CustomResourceDefinition".into()));
        }
        let mut modules = BTreeMap::new();
        // All kinds take their names before any nested type does, and the order of the files does not count.
        let mut versions = Vec::new();
        for (place, definition) in &self.found {
            for (resource, index) in resources(definition).map_err(|fault| at(place, fault))? {
                let key = (field_name(&resource.group), field_name(&resource.version));
                let module: &mut Module = modules.entry(key.clone()).or_default();
                let name =
                    module.claim_kind(&resource).map_err(|cause| at(place, format!("spec.names.kind: {cause}")))?;
                versions.push(((key, name), place, resource, index, definition));
            }
        }
        versions.sort_by(|a, b| a.0.cmp(&b.0));
        for ((key, name), place, resource, index, definition) in versions {
            let schema = &definition["spec"]["versions"][index]["schema"]["openAPIV3Schema"];
            let path = format!("spec.versions[{index}].schema.openAPIV3Schema");
            Reader(modules.entry(key).or_default())
                .kind(name, resource, schema, &path)
                .map_err(|fault| at(place, fault))?;
        }
        Ok(render::file(&modules))
    }
}

fn files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json"));
    files.sort();
    Ok(files)
}

/// The definition's resource at each of its versions, with the index of that.
fn resources(definition: &Value) -> Result<Vec<(Resource, usize)>, Fault> {
    let name = |value: &Value, path: &str| {
        let is_name = |text: &&str| {
            text.starts_with(|first: char| first.is_ascii_alphanumeric())
                && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter))
        };
        let fault = || Fault::new(path, "it must be a name of letters, digits, dashes and dots");
        value.as_str().filter(is_name).map(str::to_owned).ok_or_else(fault)
    };
    if definition["apiVersion"] != "apiextensions.k8s.io/v1" {
        return Err(Fault::new("apiVersion", "it must be apiextensions.k8s.io/v1"));
    }
    let spec = &definition["spec"];
    let is_namespaced = match spec["scope"].as_str() {
        Some("Namespaced") => true,
        Some("Cluster") => false,
        _ => return Err(Fault::new("spec.scope", "it must be Namespaced or Cluster")),
    };
    let versions = spec["versions"].as_array().filter(|versions| !versions.is_empty());
    let versions = versions.ok_or_else(|| Fault::new("spec.versions", "it must list at least one version"))?;
    let resource = |(index, version): (usize, &Value)| {
        let resource = Resource {
            group: name(&spec["group"], "spec.group")?,
            version: name(&version["name"], &format!("spec.versions[{index}].name"))?,
            kind: name(&spec["names"]["kind"], "spec.names.kind")?,
            plural: name(&spec["names"]["plural"], "spec.names.plural")?,
            is_namespaced,
        };
        Ok((resource, index))
    };
    versions.iter().enumerate().map(resource).collect()
}
