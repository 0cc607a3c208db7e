//! The types of the removed versions, from `api/removed/`. They refer to today's types in another crate.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::facts::read_facts;
use crate::render;

/// Each generated file of the repository at `root`, with its text.
pub(crate) fn generate(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    let folder = root.join("crates/removed-api/src/generated");
    let (packages, mut files) = (read_facts(&root.join("api/removed"))?, Vec::new());
    for (package, structs) in &packages {
        let text = render::package(package, structs).replace("crate::", "keelson_api::");
        files.push((folder.join(render::file_name(package)), text));
    }
    let modules = render::group_modules(packages.keys().map(String::as_str), |_| String::new());
    files.push((folder.join("mod.rs"), render::NOTICE.to_owned() + &modules));
    Ok(files)
}
