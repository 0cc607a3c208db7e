//! `set`: changing one aspect of objects.

mod containers;
mod env;
mod env_sources;
mod fields;

use clap::{Args, Subcommand};
use serde_json::Value;

use crate::client::Item;
use crate::error::{Errors, Result, bail};
use crate::flags::FileFlags;
use crate::input::Selection;
use crate::object::ObjectExt;
use crate::session::Session;
use crate::write_flags::ChangeFlags;
use crate::{typed, workload};

const EXAMPLES: &str = "Examples:
  keelctl set image deployment/web main=web:2
  keelctl set env deployment/web MODE=live";

/// Change the image, environment, resources or another aspect of objects
#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(crate) struct Set {
    #[command(subcommand)]
    aspect: Aspect,
}

#[derive(Subcommand)]
enum Aspect {
    Env(env::Env),
    Image(containers::Image),
    Resources(containers::Resources),
    Selector(fields::Selector),
    #[command(visible_alias = "sa")]
    Serviceaccount(fields::ServiceAccount),
    Subject(fields::Subject),
}

impl Set {
    pub(crate) async fn run(self, session: &Session) -> Result {
        match self.aspect {
            Aspect::Env(command) => command.run(session).await,
            Aspect::Image(command) => command.run(session).await,
            Aspect::Resources(command) => command.run(session).await,
            Aspect::Selector(command) => command.run(session).await,
            Aspect::Serviceaccount(command) => command.run(session).await,
            Aspect::Subject(command) => command.run(session).await,
        }
    }
}

#[derive(Args)]
struct SetFlags {
    #[command(flatten)]
    files: FileFlags,
    /// Only the objects with these labels, such as app=web,tier!=cache
    #[arg(short = 'l', long, conflicts_with = "all")]
    selector: Option<String>,
    /// All objects of the type in the namespace
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

/// What to do about an object that is already as it should be.
#[derive(PartialEq)]
enum IfUnchanged {
    Skip,
    Report,
}

impl SetFlags {
    /// All the objects, or an error.
    async fn fetch(&self, session: &Session, arguments: &[String]) -> Result<Vec<Item>> {
        self.change.check()?;
        let selection = Selection {
            arguments,
            files: Some(&self.files),
            selector: self.selector.as_deref().unwrap_or_default(),
            all: self.all,
            local: self.change.local,
            ..Selection::default()
        };
        let items = selection.fetch(session).await?.all()?;
        items.into_iter().map(|item| Ok(Item { object: typed::normalize(item.object)?, ..item })).collect()
    }

    /// Applies `change` to each object, and sends the difference. A failure that `change` returns leaves its object
    /// alone; one that it records does not.
    async fn update(
        &self,
        session: &Session,
        arguments: &[String],
        (outcome, if_unchanged): (&str, IfUnchanged),
        change: impl Fn(&mut Value, &mut Errors) -> Result,
    ) -> Result {
        let (printer, options) = (self.change.printer()?, self.change.options("kubectl-set"));
        let mut errors = Errors::default();
        for item in self.fetch(session, arguments).await? {
            let update = async {
                let mut object = item.object.clone();
                change(&mut object, &mut errors)?;
                self.change.record.annotate(session, &mut object);
                object = typed::normalize(object)?;
                if object == item.object && if_unchanged == IfUnchanged::Skip {
                    return Ok(());
                }
                if !self.change.local {
                    object = session.patch_to(&item, &object, &options).await?;
                }
                typed::print(session, &printer, object, outcome)
            };
            let result = update.await;
            errors.keep(result);
        }
        errors.finish()
    }
}

/// Splits the arguments that name objects from the changes that follow them.
fn split_changes(arguments: &[String]) -> (&[String], &[String]) {
    let is_change = |argument: &String| argument.contains('=') || argument.ends_with('-');
    arguments.split_at(arguments.iter().position(is_change).unwrap_or(arguments.len()))
}

fn pod_spec(object: &mut Value) -> Result<&mut Value> {
    let name = object.qualified_name();
    match workload::pod_spec_pointer(object).and_then(|pointer| object.pointer_mut(pointer)) {
        Some(spec) => Ok(spec),
        None => bail!("{name} is not a pod and has no pod template"),
    }
}

/// The containers, then the init containers, whose names match a pattern in which `*` stands for any text.
fn containers<'a>(object: &'a mut Value, pattern: &str) -> Result<Vec<&'a mut Value>> {
    let pattern = glob::Pattern::new(pattern)?;
    let fields = pod_spec(object)?.map_mut(&[]).iter_mut();
    let lists = fields.filter(|(field, _)| matches!(field.as_str(), "containers" | "initContainers"));
    let all = lists.filter_map(|(_, list)| list.as_array_mut()).flatten();
    Ok(all.filter(|container| pattern.matches(container.text("/name"))).collect())
}
