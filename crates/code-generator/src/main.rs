//! Turns the facts in `api/` into Rust types. Run it from the root of the repository, through `make generate`.

mod facts;
mod names;
mod removed;
mod render;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::facts::StructFacts;

fn main() -> Result<()> {
    for (path, text) in generate(Path::new("."))? {
        fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}

/// Each generated file of the repository at `root`, with its text.
fn generate(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    let mut packages = read_facts(&root.join("api"))?;
    let meta = packages.remove("meta.v1").context("api/ lacks meta.v1.json")?;
    let api = root.join("crates/api/src/generated");
    let mut files = vec![
        (root.join("crates/apimachinery/src/meta/generated/meta_v1.rs"), render::package("meta.v1", &meta)),
        (api.join("mod.rs"), render::index(&packages)),
    ];
    for (name, structs) in &packages {
        files.push((api.join(name.replace('.', "_") + ".rs"), render::package(name, structs)));
    }
    files.extend(removed::generate(root)?);
    Ok(files)
}

fn read_facts(folder: &Path) -> Result<BTreeMap<String, Vec<StructFacts>>> {
    let mut packages = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".json") {
            let structs = serde_json::from_slice(&fs::read(entry.path())?);
            packages.insert(name.to_owned(), structs.with_context(|| format!("reading {name}.json"))?);
        }
    }
    Ok(packages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_code_is_fresh() {
        for (path, text) in generate(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap() {
            assert!(fs::read_to_string(&path).unwrap() == text, "{} is stale: run `make generate`", path.display());
        }
    }
}
