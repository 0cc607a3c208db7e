//! The generated files of Keelson's own repository. This is no public interface.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::facts::read_facts;
use crate::{Definitions, built_in, removed, render};

/// Definitions, each with the file that holds its code.
const DEFINITIONS: [(&str, &str); 2] = [
    ("examples/network-controller/crd.yaml", "examples/network-controller/src/generated/mod.rs"),
    ("crates/control-plane/tests/kube_rs/testdata/crds.yaml", "crates/control-plane/tests/kube_rs/generated/mod.rs"),
];

/// Writes the generated files of the repository at `root`.
pub fn rewrite(root: &Path) -> Result<()> {
    for (path, text) in generate(root)? {
        fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}

/// Each generated file of the repository at `root`, with its text.
fn generate(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    let mut packages = read_facts(&root.join("api"))?;
    let configurations = built_in::files(&packages);
    let meta = packages.remove("meta.v1").context("api/ lacks meta.v1.json")?;
    let api = root.join("crates/api/src/generated");
    let mut files = vec![
        (root.join("crates/apimachinery/src/meta/generated/meta_v1.rs"), render::package("meta.v1", &meta)),
        (api.join("mod.rs"), render::index(&packages)),
    ];
    for (name, structs) in &packages {
        files.push((api.join(render::file_name(name)), render::package(name, structs)));
    }
    files.extend(removed::generate(root)?);
    let folder = root.join("crates/applyconfigurations/src/generated");
    files.extend(configurations.into_iter().map(|(name, text)| (folder.join(name), text)));
    for (definitions, code) in DEFINITIONS {
        files.push((root.join(code), Definitions::new().path(root.join(definitions))?.to_rust()?));
    }
    Ok(files)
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

    #[test]
    fn each_group_of_configurations_is_a_feature_that_turns_on_what_it_uses() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let manifest = fs::read_to_string(root.join("crates/applyconfigurations/Cargo.toml")).unwrap();
        for (name, text) in built_in::files(&read_facts(&root.join("api")).unwrap()) {
            let Some((group, _)) = name.split_once('_').filter(|(group, _)| *group != "meta") else { continue };
            let others = text.split("crate::").skip(1).filter_map(|path| Some(path.split_once("::v")?.0));
            let others = others.filter(|other| *other != "meta" && other.chars().all(char::is_lowercase));
            let feature = format!("\n{group} = {:?}\n", Vec::from_iter(std::collections::BTreeSet::from_iter(others)));
            assert!(manifest.contains(&feature) && manifest.contains(&format!("{group:?},")), "{feature}");
        }
    }
}
