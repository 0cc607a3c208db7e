//! `label` and `annotate`.

use std::collections::BTreeMap;

use clap::Args;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::{names, patch};
use serde_json::Value;

use crate::change_cause;
use crate::client::{Item, PatchType};
use crate::error::{Result, bail};
use crate::input::{Found, SearchFlags, Selection};
use crate::object::ObjectExt;
use crate::print::Printer;
use crate::session::Session;
use crate::write_flags::ChangeFlags;

const LABEL_EXAMPLES: &str = "Examples:
  # Add one label to a Pod, and remove another
  keelctl label pod web stage=live tier-

  # Change a label on every Pod of the namespace
  keelctl label pods --all stage=test --overwrite";

const ANNOTATE_EXAMPLES: &str = "Examples:
  # Add an annotation to a Deployment
  keelctl annotate deployment web note='ask before scaling'

  # Remove it from the objects of a manifest
  keelctl annotate -f web.yaml note-";

/// Add, change or remove labels
#[derive(Args)]
#[command(after_help = LABEL_EXAMPLES)]
pub(crate) struct Label {
    #[command(flatten)]
    flags: MetadataFlags,
}

impl Label {
    pub(crate) async fn run(self, session: &Session) -> Result {
        self.flags.run(session, Field::Labels).await
    }
}

/// Add, change or remove annotations
#[derive(Args)]
#[command(after_help = ANNOTATE_EXAMPLES)]
pub(crate) struct Annotate {
    #[command(flatten)]
    flags: MetadataFlags,
}

impl Annotate {
    pub(crate) async fn run(self, session: &Session) -> Result {
        self.flags.run(session, Field::Annotations).await
    }
}

#[derive(Args)]
struct MetadataFlags {
    /// TYPE [NAME…] or TYPE/NAME…, and then KEY=VALUE to set or KEY- to remove
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    #[command(flatten)]
    search: SearchFlags,
    /// Every object of the types, in the namespace
    #[arg(long)]
    all: bool,
    /// Allow giving a key another value
    #[arg(long)]
    overwrite: bool,
    /// Print the keys and values, and change nothing
    #[arg(long)]
    list: bool,
    /// Fail unless the one object is at this version
    #[arg(long, value_name = "VERSION")]
    resource_version: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Labels,
    Annotations,
}

impl Field {
    fn name(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Annotations => "annotations",
        }
    }
}

struct Changes<'a> {
    field: Field,
    set: BTreeMap<&'a str, &'a str>,
    remove: Vec<&'a str>,
}

impl<'a> Changes<'a> {
    /// Splits the arguments into those that name objects, and the changes after them.
    fn parse(arguments: &'a [String], field: Field) -> Result<(&'a [String], Self)> {
        let is_change = |word: &String| word.find('=').is_some_and(|at| at > 0) || (word.ends_with('-') && word != "-");
        let (objects, words) = arguments.split_at(arguments.iter().position(is_change).unwrap_or(arguments.len()));
        let mut changes = Self { field, set: BTreeMap::new(), remove: Vec::new() };
        for word in words {
            match word.split_once('=') {
                _ if !is_change(word) => bail!("all resources must be specified before the changes: {word}"),
                Some((_, value)) if field == Field::Labels && !names::label_value(value).is_empty() => {
                    bail!("invalid label value: {word:?}: {}", names::label_value(value).join(";"))
                }
                Some((key, value)) => drop(changes.set.insert(key, value)),
                None => changes.remove.extend(word.strip_suffix('-')),
            }
        }
        if let Some(key) = changes.remove.iter().find(|key| changes.set.contains_key(*key)) {
            bail!("can not both modify and remove {key:?} in the same command");
        }
        Ok((objects, changes))
    }

    fn apply(&self, object: &mut Value, overwrite: bool) -> Result {
        let entries = object.map_mut(&["metadata", self.field.name()]);
        for (key, value) in &self.set {
            // The cause is meant to change with every release.
            let may_change = overwrite || (self.field == Field::Annotations && *key == change_cause::ANNOTATION);
            match entries.insert((*key).to_owned(), (*value).into()) {
                Some(Value::String(old)) if old != *value && !may_change => {
                    bail!("'{key}' already has a value ({old}), and --overwrite is false")
                }
                _ => {}
            }
        }
        entries.retain(|key, _| !self.remove.contains(&key.as_str()));
        Ok(())
    }
}

impl MetadataFlags {
    async fn run(self, session: &Session, field: Field) -> Result {
        let (arguments, changes) = Changes::parse(&self.arguments, field)?;
        self.check(&changes)?;
        let printer = self.change.printer()?;
        let selection = Selection { local: self.change.local, ..self.search.selection(arguments, self.all) };
        let Found { items, mut errors, is_single } = selection.fetch(session).await?;
        if !is_single && self.resource_version.is_some() {
            bail!("--resource-version may only be used with a single resource");
        }
        for item in items {
            errors.keep(match self.list {
                true => self.list(session, item, &changes, is_single),
                false => self.change(session, item, &changes, &printer).await,
            });
        }
        errors.finish()
    }

    fn check(&self, changes: &Changes) -> Result {
        if self.list && !self.change.print.format().is_empty() {
            bail!("--list and --output may not be specified together");
        }
        self.search.check_against_all(self.all)?;
        self.change.check()?;
        if changes.set.is_empty() && changes.remove.is_empty() && !self.list {
            bail!("at least one update of the {} is required", changes.field.name());
        }
        Ok(())
    }

    fn list(&self, session: &Session, mut item: Item, changes: &Changes, is_single: bool) -> Result {
        changes.apply(&mut item.object, self.overwrite)?;
        let (field, indent) = (changes.field.name(), if is_single { "" } else { " " });
        if !is_single {
            let Item { resource, name, .. } = &item;
            session.println(format_args!("Listing {field} for {}.{}/{name}:", resource.kind, resource.group))?;
        }
        let mut entries = item.object.map_mut(&["metadata", field]).iter();
        entries.try_for_each(|(key, value)| session.print(format!("{indent}{key}={}\n", value.text(""))))
    }

    async fn change(&self, session: &Session, mut item: Item, changes: &Changes<'_>, printer: &Printer) -> Result {
        let (is_label, is_sent) = (changes.field == Field::Labels, self.change.is_sent());
        if is_label && is_sent {
            let mut absent = changes.remove.iter().filter(|key| item.object["metadata"]["labels"].get(key).is_none());
            absent.try_for_each(|key| session.println(format_args!("label {key:?} not found.")))?;
        }
        let mut changed = item.object.clone();
        changes.apply(&mut changed, self.overwrite)?;
        self.change.record.annotate(session, &mut changed);
        if let Some(version) = &self.resource_version {
            // So that it is in the patch, where the server checks it.
            item.object.unset(&["metadata", "resourceVersion"]);
            changed.set(&["metadata", "resourceVersion"], version.as_str());
        }
        let outcome = if is_label { self.label_outcome(&item.object, &changed) } else { "annotated" };
        if is_sent {
            let options = self.change.options(if is_label { "kubectl-label" } else { "kubectl-annotate" });
            let patch = patch::create_merge_patch(&item.object, &changed)?;
            let stored = session.patch(&item, PatchType::Merge, &patch, &options).await?;
            // kubectl label prints its own copy.
            changed = if is_label { changed } else { stored };
        }
        printer.print(session, &changed, outcome)
    }

    fn label_outcome(&self, old: &Value, new: &Value) -> &'static str {
        match json::to_vec(new).len() < json::to_vec(old).len() {
            _ if old == new => "not labeled",
            true if !self.overwrite => "unlabeled",
            _ => "labeled",
        }
    }
}
