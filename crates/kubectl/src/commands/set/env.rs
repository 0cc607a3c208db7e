//! `set env`.

use clap::Args;
use keelson_apimachinery::names;
use serde_json::{Value, json};

use super::{IfUnchanged, SetFlags, containers, env_sources, split_changes};
use crate::documents::decode;
use crate::error::{Result, bail};
use crate::input::{Selection, read_file};
use crate::key_values::{check_key, pair};
use crate::object::ObjectExt;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Set one variable and remove another, in one container
  keelctl set env deployment/web -c main MODE=live DEBUG-

  # Refer to each key of a Secret
  keelctl set env deployment/web --from=secret/login --prefix=DB_

  # Show the variables, with the values that they refer to
  keelctl set env deployment/web --list --resolve";

/// Change or list the environment variables of containers
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Env {
    /// TYPE NAME or TYPE/NAME, then KEY=VALUE to set, KEY- to remove, or - to read lines from the standard input
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// A change, as in the arguments; may be repeated
    #[arg(short = 'e', long, value_name = "CHANGE")]
    env: Vec<String>,
    /// The containers to change, where * stands for any text
    #[arg(short = 'c', long, value_name = "PATTERN", default_value = "*")]
    containers: String,
    /// Refer to the keys of configmap/NAME or secret/NAME
    #[arg(long, value_name = "OBJECT")]
    from: Option<String>,
    /// Only to these keys
    #[arg(long, value_delimiter = ',', requires = "from")]
    keys: Vec<String>,
    /// Start the name of each variable that is set with this
    #[arg(long)]
    prefix: Option<String>,
    /// Allow changing the value of a variable
    #[arg(long, default_value_t = true)]
    overwrite: bool,
    /// Print the variables as they would be, and change nothing
    #[arg(long, conflicts_with = "output")]
    list: bool,
    /// In the list, show the values that variables refer to
    #[arg(long)]
    resolve: bool,
    #[command(flatten)]
    flags: SetFlags,
}

#[derive(Default)]
struct Changes {
    set: Vec<Value>,
    remove: Vec<String>,
}

impl Env {
    pub(super) async fn run(self, session: &Session) -> Result {
        let (objects, changes) = split_changes(&self.arguments);
        let changes = self.changes(session, changes).await?;
        if self.list {
            return self.print_list(session, objects, &changes).await;
        }
        let change = |object: &mut Value, _: &mut _| self.apply(session, object, &changes).map(drop);
        self.flags.update(session, objects, ("env updated", IfUnchanged::Skip), change).await
    }

    async fn changes(&self, session: &Session, arguments: &[String]) -> Result<Changes> {
        let mut changes = Changes::default();
        let variable = |(name, value): (&str, &str)| json!({"name": name, "value": value});
        for change in self.env.iter().chain(arguments) {
            match change.strip_suffix('-').filter(|name| !name.contains('=')) {
                Some("") => {
                    let text = decode(&read_file(session, "-").await?, "the standard input")?;
                    let lines = text.lines().filter_map(|line| line.split('#').next()?.split_once('='));
                    changes.set.extend(lines.map(variable));
                }
                Some(name) => changes.remove.push(name.to_owned()),
                None => {
                    let (name, value) = pair(change)?;
                    check_key(name, names::env_var_name)?;
                    changes.set.push(variable((name, value)));
                }
            }
        }
        if changes.remove.iter().any(|name| changes.set.iter().any(|variable| variable["name"] == **name)) {
            bail!("can not both modify and remove the same environment variable in the same command");
        }
        if self.from.is_some() {
            let selection = Selection { arguments: self.from.as_slice(), ..Selection::default() };
            for source in selection.fetch(session).await?.all()? {
                changes.set.extend(env_sources::references(session, &source.object, &self.keys)?);
            }
        }
        for variable in &mut changes.set {
            variable.set(&["name"], [self.prefix.as_deref().unwrap_or_default(), variable.text("/name")].concat());
        }
        Ok(changes)
    }

    /// Returns the containers that it changed.
    fn apply(&self, session: &Session, object: &mut Value, changes: &Changes) -> Result<Vec<Value>> {
        let name = format!("{}/{}", object.kind(), object.name());
        let mut changed = Vec::new();
        for container in containers(object, &self.containers)? {
            let mut variables = container.list("/env").to_vec();
            // Of two changes to one variable, the first counts.
            let mut seen = std::collections::HashSet::new();
            for new in changes.set.iter().filter(|new| seen.insert(new.text("/name"))) {
                match variables.iter_mut().find(|old| old["name"] == new["name"]) {
                    Some(old) if !self.overwrite && old.text("/value") != new.text("/value") => {
                        let (name, value) = (old.text("/name"), old.text("/value"));
                        bail!("'{name}' already has a value ({value}), and --overwrite is false");
                    }
                    Some(old) => old.clone_from(new),
                    None => variables.push(new.clone()),
                }
            }
            variables.retain(|variable| !changes.remove.iter().any(|name| variable["name"] == **name));
            container.set(&["env"], variables);
            changed.push(container.clone());
        }
        if changed.is_empty() {
            session.warn(format_args!("{name} does not have any containers matching {:?}", self.containers));
        }
        Ok(changed)
    }

    async fn print_list(&self, session: &Session, objects: &[String], changes: &Changes) -> Result {
        for mut item in self.flags.fetch(session, objects).await? {
            for container in self.apply(session, &mut item.object, changes)? {
                let (kind, container_name) = (item.object.kind(), container.text("/name"));
                session.println(format_args!("# {kind} {}, container {container_name}", item.name))?;
                for variable in container.list("/env") {
                    let (name, source) = (variable.text("/name"), &variable["valueFrom"]);
                    let value = match source {
                        Value::Null => Some(variable.text("/value").to_owned()),
                        _ if self.resolve => env_sources::resolve(session, source, &item, &container)
                            .await
                            .map_err(|error| {
                                session.eprintln(format!("error retrieving reference for {name}: {error}"))
                            })
                            .ok(),
                        _ => None,
                    };
                    session.print(match value {
                        Some(value) => format!("{name}={value}\n"),
                        None => format!("# {name} from {}\n", env_sources::describe(source)),
                    })?;
                }
            }
        }
        Ok(())
    }
}
