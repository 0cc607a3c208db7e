//! Programs on `$PATH` that add commands: `kubectl-a-b` answers to `keelctl a b`.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::session::Session;

const PREFIXES: [&str; 2] = ["keelctl-", "kubectl-"];

/// Relative entries are left out, so that the current folder cannot supply a command.
fn folders(session: &Session) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in std::env::split_paths(session.variable("PATH").unwrap_or_default()) {
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

pub(crate) fn all(session: &Session) -> Vec<PathBuf> {
    let in_folder = |folder: PathBuf| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let named =
            entries.filter(|entry| PREFIXES.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start)));
        let mut programs: Vec<_> = named.map(|entry| entry.path()).filter(|path| is_program(path)).collect();
        programs.sort();
        programs
    };
    folders(session).into_iter().flat_map(in_folder).collect()
}

/// The plugin whose name takes up most of the first arguments, and the arguments that are left for it.
pub(crate) fn find<'a>(session: &Session, arguments: &'a [OsString]) -> Option<(PathBuf, &'a [OsString])> {
    let is_word = |word: &&str| !word.starts_with('-') && !word.contains(['/', '\\']);
    let words: Vec<_> =
        arguments.iter().map_while(|word| Some(word.to_str().filter(is_word)?.replace('-', "_"))).collect();
    let folders = folders(session);
    (1..=words.len()).rev().find_map(|count| {
        let names = PREFIXES.map(|prefix| format!("{prefix}{}", words[..count].join("-")));
        let mut paths = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        Some((paths.find(|path| is_program(path))?, &arguments[count..]))
    })
}

/// Runs it on the streams of this process, and ends with its exit code.
pub(crate) fn run(session: &Session, plugin: &Path, arguments: &[OsString]) -> Result {
    match session.process(plugin).args(arguments).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::Exit(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1), None)),
        Err(error) => Err(Error::new(format!("cannot run {}: {error}", plugin.display()))),
    }
}
