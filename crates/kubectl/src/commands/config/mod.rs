//! `config`: reading and changing the kubeconfig.

mod entries;
mod files;
mod format;
mod property;
mod view;

use clap::{Args, Subcommand};
use keelson_apimachinery::go_format::quote;
use serde_json::Value;

use self::files::{CLUSTERS, CONTEXTS, CURRENT, Files, Section, USERS};
use crate::error::{Error, Errors, Result, bail};
use crate::object::ObjectExt;
use crate::print::Table;
use crate::session::Session;

const EXAMPLES: &str =
    "The kubeconfig is the file of --kubeconfig, or else those in $KUBECONFIG, or else ~/.kube/config.

Examples:
  # See the contexts, and switch to one
  keelctl config get-contexts
  keelctl config use-context staging";

/// Show or change the kubeconfig
#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(crate) struct Config {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print the name of the context in use
    #[command(after_help = "Examples:\n  keelctl config current-context")]
    CurrentContext,
    /// Remove a cluster
    #[command(after_help = "Examples:\n  keelctl config delete-cluster staging")]
    DeleteCluster {
        name: String,
    },
    /// Remove a context
    #[command(after_help = "Examples:\n  keelctl config delete-context staging")]
    DeleteContext {
        name: String,
    },
    /// Remove a user
    #[command(after_help = "Examples:\n  keelctl config delete-user carol")]
    DeleteUser {
        name: String,
    },
    /// List the clusters
    #[command(after_help = "Examples:\n  keelctl config get-clusters")]
    GetClusters,
    GetContexts(GetContexts),
    /// List the users
    #[command(after_help = "Examples:\n  keelctl config get-users")]
    GetUsers,
    /// Give a context another name
    #[command(after_help = "Examples:\n  keelctl config rename-context staging test")]
    RenameContext {
        name: String,
        new_name: String,
    },
    Set(property::Set),
    SetCluster(entries::SetCluster),
    SetContext(entries::SetContext),
    SetCredentials(Box<entries::SetCredentials>),
    /// Remove an entry or one of its settings
    #[command(after_help = "Examples:\n  keelctl config unset contexts.staging.namespace")]
    Unset {
        property: String,
    },
    /// Make a context the one in use
    #[command(visible_alias = "use", after_help = "Examples:\n  keelctl config use-context staging")]
    UseContext {
        name: String,
    },
    View(view::View),
}

impl Config {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let mut files = Files::load(session)?;
        let outcome = match self.action {
            Action::CurrentContext => match files.current_context() {
                "" => bail!("current-context is not set"),
                name => Ok(name.to_owned()),
            },
            Action::DeleteCluster { name } => delete(&mut files, CLUSTERS, &name),
            Action::DeleteContext { name } => delete(&mut files, CONTEXTS, &name).inspect(|_| {
                if files.current_context() == name {
                    session.warn("that was the context in use: pick another with \"keelctl config use-context\"");
                }
            }),
            Action::DeleteUser { name } => delete(&mut files, USERS, &name),
            Action::GetClusters => Ok(names(&files, CLUSTERS)),
            Action::GetContexts(command) => return command.run(&files, session),
            Action::GetUsers => Ok(names(&files, USERS)),
            Action::RenameContext { name, new_name } => rename_context(&mut files, &name, &new_name),
            Action::Set(command) => command.run(&mut files),
            Action::SetCluster(command) => command.run(&mut files),
            Action::SetContext(command) => command.run(&mut files),
            Action::SetCredentials(command) => command.run(&mut files),
            Action::Unset { property } => property::unset(&mut files, &property),
            Action::UseContext { name } => use_context(&mut files, &name),
            Action::View(command) => return command.run(&files, session),
        }?;
        files.save()?;
        session.println(outcome)
    }
}

fn names(files: &Files, section: Section) -> String {
    ["NAME"].into_iter().chain(files.entries(section).into_keys()).collect::<Vec<_>>().join("\n")
}

fn delete(files: &mut Files, section: Section, name: &str) -> Result<String> {
    let (file, what) = (files.home_of(section, name), section.singular);
    match file.content.unset(&[section.plural, name]) {
        Some(_) => Ok(format!("deleted {what} {name} from {}", file.path.display())),
        None => bail!("cannot delete {what} {name}, not in {}", file.path.display()),
    }
}

fn use_context(files: &mut Files, name: &str) -> Result<String> {
    if !files.has(CONTEXTS, name) {
        bail!("no context exists with the name: {}", quote(name));
    }
    if files.current_context() != name {
        files.default_file().content.set(&[CURRENT], name);
    }
    Ok(format!("Switched to context {}.", quote(name)))
}

fn rename_context(files: &mut Files, name: &str, new_name: &str) -> Result<String> {
    if new_name.is_empty() || files.has(CONTEXTS, new_name) {
        bail!("cannot rename the context {name:?}: the name {new_name:?} is empty or taken");
    }
    let file = files.home_of(CONTEXTS, name);
    let Some(context) = file.content.unset(&[CONTEXTS.plural, name]) else {
        bail!("cannot rename the context {name:?}, it's not in {}", file.path.display());
    };
    *file.entry_mut(CONTEXTS, new_name) = context;
    if files.current_context() == name {
        use_context(files, new_name)?;
    }
    Ok(format!("Context {} renamed to {}.", quote(name), quote(new_name)))
}

/// List the contexts, or those named
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl config get-contexts\n  keelctl config get-contexts -o name")]
struct GetContexts {
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// "name" prints only the names
    #[arg(short = 'o', long, value_name = "FORMAT", value_parser = ["", "name"], hide_possible_values = true)]
    output: Option<String>,
    /// Leave out the line of headers
    #[arg(long)]
    no_headers: bool,
}

impl GetContexts {
    fn run(self, files: &Files, session: &Session) -> Result {
        let (mut contexts, mut table, mut errors) = (files.entries(CONTEXTS), Table::default(), Errors::default());
        for name in self.names.iter().filter(|name| !contexts.contains_key(name.as_str())) {
            errors.push(Error::new(format!("context {name} not found")));
        }
        contexts.retain(|name, _| self.names.is_empty() || self.names.iter().any(|wanted| wanted == name));
        let only_names = self.output.as_deref() == Some("name");
        if !self.no_headers && !only_names {
            table.row(["CURRENT", "NAME", "CLUSTER", "AUTHINFO", "NAMESPACE"]);
        }
        for (name, (context, _)) in contexts {
            let (mark, field) =
                (if name == files.current_context() { "*" } else { " " }, |at| Value::text(context, at));
            if only_names {
                table.row([name]);
            } else {
                table.row([mark, name, field("/cluster"), field("/user"), field("/namespace")]);
            }
        }
        session.print(table.flush())?;
        errors.finish()
    }
}
