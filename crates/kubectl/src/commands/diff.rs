//! `diff`.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use clap::Args;
use keelson_apimachinery::yaml;
use serde_json::Value;

use super::apply::prune::PruneFlags;
use super::apply::server_side::{self, ServerSideFlags};
use super::apply::{client_side, warn_if_going};
use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Error, Result, bail};
use crate::flags::{DryRun, FileFlags, SelectorFlag};
use crate::input::Selection;
use crate::last_applied;
use crate::object::ObjectExt;
use crate::session::Session;

const EXAMPLES: &str = "The exit code is 0 without differences, 1 with some, and 2 after an error.
$KUBECTL_EXTERNAL_DIFF names a program to compare two folders with, in place of diff -u -N.

Examples:
  # Show what applying a folder would change
  keelctl diff -R -f manifests/

  # The same for a server-side apply
  keelctl diff --server-side -f web.yaml";

/// Show what apply would change
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Diff {
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    labels: SelectorFlag,
    #[command(flatten)]
    server: ServerSideFlags,
    #[command(flatten)]
    prune: PruneFlags,
    /// The name under which the server would record who set the fields
    #[arg(long, value_name = "NAME")]
    field_manager: Option<String>,
    /// Also compare managedFields
    #[arg(long)]
    show_managed_fields: bool,
}

/// For each object's file name, its YAML before and after. That of an absent object is empty.
type Changes = BTreeMap<String, [String; 2]>;

impl Diff {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let result = async { compare(session, &self.changes(session).await?) };
        result.await.map_err(|error| error.exiting_with(2))
    }

    async fn changes(&self, session: &Session) -> Result<Changes> {
        self.server.check()?;
        self.files.require()?;
        let mut pruner = self.prune.pruner(session, self.labels.text()).await?;
        let selection = Selection { files: Some(&self.files), selector: self.labels.text(), ..Selection::default() };
        let mut changes = Changes::new();
        for mut item in selection.load(session).await?.all()? {
            session.progress(format_args!("comparing {}", item.qualified_name()));
            let live = session.get_if_exists(&item).await?;
            let merged = self.merged(session, &mut item, live.as_ref()).await?;
            warn_if_going(session, &merged);
            pruner.iter_mut().for_each(|pruner| pruner.keep(&merged));
            changes.insert(file_name(&item), self.texts(&item, [live.unwrap_or_default(), merged]));
        }
        if let Some(pruner) = pruner {
            for item in pruner.strays(session).await? {
                changes.insert(file_name(&item), self.texts(&item, [item.object.clone(), Value::Null]));
            }
        }
        Ok(changes)
    }

    /// The object as a dry run of applying it leaves it.
    async fn merged(&self, session: &Session, item: &mut Item, live: Option<&Value>) -> Result<Value> {
        let manager = if self.server.server_side { server_side::MANAGER } else { client_side::MANAGER };
        let field_manager = self.field_manager.as_deref().unwrap_or(manager).to_owned();
        let options = WriteOptions { dry_run: DryRun::Server, field_manager, ..WriteOptions::default() };
        if self.server.server_side {
            let how = PatchType::Apply { force: self.server.force_conflicts };
            return session.patch(item, how, &item.object, &options).await;
        }
        let Some(live) = live else { return session.create(item, &options).await };
        // The annotation stays as it is, since its changes would only repeat the others.
        item.object.map_mut(&["metadata", "annotations"]).remove(last_applied::ANNOTATION);
        Ok(client_side::merge(session, item, live, true, &options).await?.unwrap_or_else(|| live.clone()))
    }

    fn texts(&self, item: &Item, mut versions: [Value; 2]) -> [String; 2] {
        if item.resource.group.is_empty() && item.resource.kind == "Secret" {
            mask(&mut versions, "/data", |_| true);
            // The configuration that was applied holds them too.
            mask(&mut versions, "/metadata/annotations", |key| key == last_applied::ANNOTATION);
        }
        versions.map(|mut object| {
            if !self.show_managed_fields {
                object.unset(&["metadata", "managedFields"]);
            }
            if object.is_null() { String::new() } else { yaml::to_string(&object) }
        })
    }
}

/// Such as `apps.v1.Deployment.default.web`.
fn file_name(item: &Item) -> String {
    format!("{}.{}.{}.{}", item.resource.api_version(), item.resource.kind, item.namespace, item.name).replace('/', ".")
}

/// Hides the secret values in the map at `pointer`, but not which of them change.
fn mask(versions: &mut [Value; 2], pointer: &str, is_secret: fn(&str) -> bool) {
    let [before, after] = versions.each_ref().map(|object| object.pointer(pointer).cloned().unwrap_or_default());
    for (object, changed) in versions.iter_mut().zip(["*** (before)", "*** (after)"]) {
        let members = object.pointer_mut(pointer).and_then(Value::as_object_mut).into_iter().flatten();
        for (key, value) in members.filter(|(key, _)| is_secret(key)) {
            let differs = before.get(key).zip(after.get(key)).is_some_and(|(before, after)| before != after);
            *value = if differs { changed } else { "***" }.into();
        }
    }
}

/// Writes both versions to folders, and runs a program on those.
fn compare(session: &Session, changes: &Changes) -> Result {
    let temporary = |name| tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).prefix(name).tempdir();
    let folders = [temporary("LIVE-")?, temporary("MERGED-")?];
    let paths: [PathBuf; 2] = folders.each_ref().map(|folder| folder.path().into());
    for (name, texts) in changes {
        paths.iter().zip(texts).try_for_each(|(folder, text)| std::fs::write(folder.join(name), text))?;
    }
    let external = session.variable("KUBECTL_EXTERNAL_DIFF");
    let mut words = external.unwrap_or("diff -u -N").split_whitespace();
    let program = words.next().unwrap_or_default();
    let mut command = session.process(program);
    command.args(words).args(&paths);
    let failed = |error| Error::new(format!("failed to run {program:?}: {error}"));
    let status = if external.is_some() {
        // It may be interactive.
        command.status().map_err(failed)?
    } else {
        let output = command.output().map_err(failed)?;
        let (text, colours) = (String::from_utf8_lossy(&output.stdout), session.colours(session.terminals.stdout));
        session.print(if colours { text.lines().map(coloured).collect() } else { text.into_owned() })?;
        session.eprint(output.stderr);
        output.status
    };
    match status.code() {
        Some(0) => Ok(()),
        Some(1) => Err(Error::Exit(1, None)),
        _ => bail!("failed to run {program:?}: {status}"),
    }
}

fn coloured(line: &str) -> String {
    let style = match line.chars().next() {
        _ if ["diff ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) => "1",
        Some('-') => "31",
        Some('+') => "32",
        Some('@') => "36",
        _ => return format!("{line}\n"),
    };
    format!("\x1b[{style}m{line}\x1b[0m\n")
}

#[cfg(test)]
mod tests {
    use super::coloured;

    #[test]
    fn only_changes_and_headers_are_coloured() {
        let lines = ["--- LIVE/a", "-- a", "+b", " c"].map(coloured);
        assert_eq!(lines, ["\x1b[1m--- LIVE/a\x1b[0m\n", "\x1b[31m-- a\x1b[0m\n", "\x1b[32m+b\x1b[0m\n", " c\n"]);
    }
}
