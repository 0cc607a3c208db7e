//! The sources that `-f` and `-k` name.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::manifest::{self, Manifest};
use crate::error::{Error, Errors, Result, bail};
use crate::flags::FileFlags;
use crate::kustomize::{self, Reach};
use crate::session::Session;

const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

fn is_url(name: &str) -> bool {
    name.starts_with("http://") || name.starts_with("https://")
}

/// The content of a file, of a URL, or for `-` of the standard input.
pub(crate) async fn read_file(session: &Session, name: &str) -> Result<Vec<u8>> {
    if name == "-" {
        let mut content = Vec::new();
        session.take_stdin().read_to_end(&mut content)?;
        Ok(content)
    } else if is_url(name) {
        Ok(session.download(name).await?.into())
    } else {
        std::fs::read(name).map_err(|error| Error::new(format!("open {name}: {error}")))
    }
}

/// The objects in all sources, and whether the flags name just one file.
pub(super) async fn read(
    session: &Session,
    flags: &FileFlags,
    validate: bool,
    errors: &mut Errors,
) -> Result<(Vec<Manifest>, bool)> {
    let mut manifests = Vec::new();
    if let Some(folder) = &flags.kustomize {
        if !flags.filenames.is_empty() {
            bail!("only one of -f or -k can be specified");
        }
        if flags.recursive {
            bail!("the -k flag can't be used with -f or -R");
        }
        for object in kustomize::build(session, folder, Reach::OwnFolder)? {
            let manifest = Manifest { object, source: folder.clone(), line: 1 };
            manifests.extend(errors.keep(manifest.check().map(|()| manifest)));
        }
        return Ok((manifests, true));
    }
    if flags.filenames.iter().filter(|name| *name == "-").count() > 1 {
        bail!("standard input cannot be used for multiple arguments");
    }
    let (mut names, mut missing) = (Vec::new(), Errors::default());
    for name in &flags.filenames {
        missing.keep(expand(name, flags.recursive, &mut names));
    }
    missing.finish()?;
    if names.is_empty() {
        bail!("error reading [{}]: recognized file extensions are [.json .yaml .yml]", flags.filenames.join(" "));
    }
    for name in &names {
        if let Some(content) = errors.keep(read_file(session, name).await) {
            let source = if name == "-" { "STDIN" } else { name };
            manifest::read(&content, source, validate, &mut manifests, errors);
        }
    }
    Ok((manifests, names.len() == 1 && names[0] != "-"))
}

fn expand(name: &str, recursive: bool, names: &mut Vec<String>) -> Result {
    if name == "-" || is_url(name) {
        names.push(name.to_owned());
        return Ok(());
    }
    let paths: Vec<PathBuf> = if Path::new(name).exists() {
        vec![name.into()]
    } else {
        glob::glob(name).into_iter().flatten().flatten().collect()
    };
    if paths.is_empty() {
        bail!("the path {name:?} does not exist");
    }
    for path in paths {
        if path.is_dir() {
            walk(&path, recursive, names)?;
        } else {
            names.push(path.to_string_lossy().into_owned());
        }
    }
    Ok(())
}

/// Links to folders are not followed, so the recursion ends.
fn walk(folder: &Path, recursive: bool, names: &mut Vec<String>) -> Result {
    let unreadable = |error| Error::new(format!("error reading {folder:?}: {error}"));
    let mut entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            if recursive {
                walk(&path, recursive, names)?;
            }
        } else if path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known)) {
            names.push(path.to_string_lossy().into_owned());
        }
    }
    Ok(())
}
