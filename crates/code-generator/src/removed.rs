//! The types of the removed versions, from `api/removed/`. They refer to today's types in another crate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::render;
use crate::repository::read_facts;

/// Each generated file of the repository at `root`, with its text.
pub(crate) fn generate(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    let folder = root.join("crates/removed-api/src/generated");
    let mut groups = BTreeMap::<String, String>::new();
    let mut files = Vec::new();
    for (package, structs) in read_facts(&root.join("api/removed"))? {
        let (group, version) = package.split_once('.').unwrap_or_default();
        let file = format!("{group}_{version}.rs");
        *groups.entry(group.into()).or_default() +=
            &format!("    /// Its version `{version}`.\n    #[path = \"{file}\"]\n    pub mod {version};\n");
        files.push((folder.join(file), render::package(&package, &structs).replace("crate::", "keelson_api::")));
    }
    let modules = groups.iter().map(|(group, versions)| {
        format!("\n/// The `{group}` group.\n#[path = \".\"]\npub mod {group} {{\n{versions}}}\n")
    });
    files.push((folder.join("mod.rs"), modules.fold(render::NOTICE.to_owned(), |text, module| text + &module)));
    Ok(files)
}
