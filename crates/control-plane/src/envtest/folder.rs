//! The folder: copies of our programs, so that it outlasts a rebuild, and links to them under upstream's names.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use keelson_apiserver::options::StartError;

use super::{API_SERVER, ETCD};

const SERVER: &str = "keelson";
const CLI: &str = "keelctl";

/// Returns the absolute path. A link's name that something else has taken stops it before any change.
pub(super) fn fill(dir: &Path, server: &Path) -> Result<PathBuf, StartError> {
    let failed = |error| StartError::new(format_args!("cannot fill the folder {}: {error}", dir.display()));
    let mut links = vec![(API_SERVER, SERVER), (ETCD, SERVER)];
    let mut programs = vec![(SERVER, server.to_owned())];
    // Few suites run kubectl, so the folder is of use without it, and with another's.
    let cli = server.with_file_name(CLI);
    if cli.is_file() && is_ours_to_make(&dir.join("kubectl"), CLI) {
        links.push(("kubectl", CLI));
        programs.push((CLI, cli));
    }
    if let Some((name, _)) = links.iter().find(|(name, target)| !is_ours_to_make(&dir.join(name), target)) {
        return Err(failed(io::Error::other(format!("it has another {name}; remove that, or choose a new folder"))));
    }

    fs::create_dir_all(dir).map_err(failed)?;
    for (name, source) in programs {
        install(&source, dir, name).map_err(failed)?;
    }
    for (name, target) in links {
        match symlink(target, dir.join(name)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(failed(error)),
            _ => {}
        }
    }
    fs::canonicalize(dir).map_err(failed)
}

fn is_ours_to_make(link: &Path, target: &str) -> bool {
    link.symlink_metadata().is_err() || link.read_link().is_ok_and(|found| found == Path::new(target))
}

/// Replaces by renaming, since a suite may be running the old copy.
fn install(source: &Path, dir: &Path, name: &str) -> io::Result<()> {
    let (mut source, mut copy) = (File::open(source)?, tempfile::NamedTempFile::new_in(dir)?);
    io::copy(&mut source, copy.as_file_mut())?;
    copy.as_file().set_permissions(source.metadata()?.permissions())?;
    // A file that is still open for writing cannot be run.
    Ok(copy.into_temp_path().persist(dir.join(name))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_programs_are_replaced_and_those_of_others_are_not() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        let read = |name: &str| fs::read_to_string(path(name)).ok();
        fs::write(path("keelson"), "old").unwrap();
        assert_eq!(fill(&path("a/b"), &path("keelson")).unwrap(), fs::canonicalize(path("a/b")).unwrap());
        assert_eq!((read("a/b/etcd"), read("a/b/kubectl")), (Some("old".into()), None));

        fs::write(path("keelson"), "new").unwrap();
        fs::write(path("keelctl"), "cli").unwrap();
        fill(&path("a/b"), &path("keelson")).unwrap();
        assert_eq!((read("a/b/kube-apiserver"), read("a/b/kubectl")), (Some("new".into()), Some("cli".into())));

        fs::write(path("a/etcd"), "theirs").unwrap();
        let refusal = fill(&path("a"), &path("keelson")).unwrap_err().to_string();
        assert!(refusal.contains("it has another etcd"), "{refusal}");
        assert_eq!((read("a/etcd"), read("a/keelson")), (Some("theirs".into()), None));
    }
}
