//! `cp`, by way of `tar` in the container. The archive passes through a temporary file.

use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use clap::Args;
use serde_json::Value;

use crate::client::Request;
use crate::error::{Error, Result, bail};
use crate::object::ObjectExt;
use crate::pods;
use crate::remote::Process;
use crate::session::Session;

const EXAMPLES: &str = "The container needs tar. Links are not copied out of a container.

Examples:
  keelctl cp settings/ web:/etc/shop
  keelctl cp shop/web:/var/log/shop.log shop.log -c main";

/// Copy files and folders to or from a container
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Cp {
    /// A local path, or [NAMESPACE/]POD:PATH
    source: String,
    /// The other of those two forms
    destination: String,
    /// The container, in place of the pod's default one
    #[arg(short = 'c', long, value_name = "NAME")]
    container: Option<String>,
    /// Do not give the copies in the container the owner and permissions of the originals
    #[arg(long)]
    no_preserve: bool,
}

struct Container<'a> {
    session: &'a Session,
    pod: &'a Value,
    name: &'a str,
}

/// The pod and the path in it. A local path with a colon can start with `./` or `/`.
fn remote(argument: &str) -> Option<(&str, &str)> {
    argument.split_once(':').filter(|_| !argument.starts_with(['.', '/']))
}

impl Cp {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let ((pod, path), is_upload) = match (remote(&self.source), remote(&self.destination)) {
            (None, Some(place)) if !self.source.is_empty() && !place.1.is_empty() => (place, true),
            (Some(place), None) if !self.destination.is_empty() && !place.1.is_empty() => (place, false),
            _ => bail!("give one local path and one POD:PATH"),
        };
        let default = session.namespace()?;
        let (namespace, pod) = pod.split_once('/').unwrap_or((&default, pod));
        let pod = session.send(Request::get(pods::resource().object_path(namespace, pod, "")?)).await?;
        let name = pods::container(session, &pod, self.container.as_deref(), false)?.text("/name");
        let container = Container { session, pod: &pod, name };
        if is_upload { self.upload(&container, path).await } else { self.download(&container, path).await }
    }

    async fn upload(&self, container: &Container<'_>, path: &str) -> Result {
        let source = Path::new(&self.source);
        let unreadable = |error| Error::new(format!("cannot read {}: {error}", self.source));
        let is_folder = source.metadata().map_err(unreadable)?.is_dir();
        let (folder, name) = match container.run(&["test", "-d", path], None, |_| Ok(())).await {
            Ok(()) => (path, source.file_name().map_or(Path::new("."), Path::new)),
            Err(_) => split(path),
        };
        let mut archive = tar::Builder::new(tempfile::tempfile()?);
        archive.follow_symlinks(false);
        archive.sparse(false);
        let packed =
            if is_folder { archive.append_dir_all(name, source) } else { archive.append_path_with_name(source, name) };
        packed.map_err(unreadable)?;
        let mut archive = archive.into_inner()?;
        archive.rewind()?;
        let ownership: &[&str] = if self.no_preserve { &["--no-same-permissions", "--no-same-owner"] } else { &[] };
        let command = [&["tar"], ownership, &["-xmf", "-", "-C", folder]].concat();
        container.run(&command, Some(Box::new(archive)), |bytes| container.session.print(bytes)).await
    }

    async fn download(&self, container: &Container<'_>, path: &str) -> Result {
        let ((folder, name), mut archive) = (split(path), tempfile::tempfile()?);
        // After `./`, a name cannot be taken for a flag.
        let member = format!("./{}", name.display());
        container.run(&["tar", "cf", "-", "-C", folder, &member], None, |bytes| Ok(archive.write_all(bytes)?)).await?;
        archive.rewind()?;
        for skipped in unpack(archive, name, Path::new(&self.destination))? {
            container.session.warn(format_args!("skipping {skipped:?}: it is not a plain file or folder of {path}"));
        }
        Ok(())
    }
}

impl Container<'_> {
    async fn run(
        &self,
        words: &[&str],
        input: Option<Box<dyn Read + Send>>,
        output: impl FnMut(&[u8]) -> Result,
    ) -> Result {
        let command: Vec<_> = words.iter().map(|word| (*word).to_owned()).collect();
        Process { pod: self.pod, container: self.name, command: &command, input, tty: false }
            .run(self.session, output)
            .await
    }
}

/// The folder of a path in the container, and its name there.
fn split(path: &str) -> (&str, &Path) {
    match (Path::new(path).parent().and_then(Path::to_str), Path::new(path).file_name()) {
        (Some(""), Some(name)) => (".", Path::new(name)),
        (Some(folder), Some(name)) => (folder, Path::new(name)),
        _ => (path, Path::new(".")),
    }
}

/// Writes the member `name` to `destination`, and returns what it left out.
///
/// The container decides what the archive holds, so no link is made and no path may lead elsewhere.
fn unpack(archive: impl Read, name: &Path, destination: &Path) -> Result<Vec<PathBuf>> {
    let steps = |path: &Path| path.components().filter(|step| *step != Component::CurDir).collect::<PathBuf>();
    let is_plain = |rest: &&Path| rest.components().all(|step| matches!(step, Component::Normal(_)));
    let mut skipped = Vec::new();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let (path, kind) = (steps(&entry.path()?), entry.header().entry_type());
        let Some(rest) =
            path.strip_prefix(steps(name)).ok().filter(is_plain).filter(|_| kind.is_dir() || kind.is_file())
        else {
            skipped.push(path);
            continue;
        };
        let mut target: PathBuf = destination.components().chain(rest.components()).collect();
        if kind.is_dir() {
            fs::create_dir_all(target)?;
            continue;
        }
        if rest.as_os_str().is_empty() && target.is_dir() {
            target.push(name);
        }
        let failed = |error| Error::new(format!("cannot write {}: {error}", target.display()));
        fs::create_dir_all(target.parent().unwrap_or(destination)).map_err(failed)?;
        fs::File::create(&target).and_then(|mut file| std::io::copy(&mut entry, &mut file)).map_err(failed)?;
    }
    Ok(skipped)
}

#[cfg(test)]
mod tests {
    use tar::EntryType::{Directory, Regular, Symlink};

    use super::*;

    #[test]
    fn an_archive_cannot_write_outside_the_destination() {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, kind) in [
            ("./logs/", Directory),
            ("./logs/a/b", Regular),
            ("./logs/../escaped", Regular),
            ("./other", Regular),
            ("./logs/link", Symlink),
        ] {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(kind);
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, std::io::empty()).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let skipped = unpack(archive.into_inner().unwrap().as_slice(), Path::new("logs"), &folder.path().join("copy"));
        assert_eq!(skipped.unwrap(), ["logs/../escaped", "other", "logs/link"].map(PathBuf::from));
        assert!(folder.path().join("copy/a/b").is_file());
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
