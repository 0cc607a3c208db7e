//! `wait`.

use std::time::Duration;

use clap::Args;
use keelson_apimachinery::jsonpath::{JsonPath, value_text};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::client::Item;
use crate::error::{Error, Result, bail};
use crate::flags::{self, DryRun};
use crate::input::{Found, SearchFlags};
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;

const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const CREATION_POLL_INTERVAL: Duration = Duration::from_millis(250);
const TIMED_OUT: &str = "timed out waiting for the condition";

const EXAMPLES: &str = "Examples:
  # Until the pods with a label are ready
  keelctl wait pods -l app=web --for=condition=Ready --timeout=2m

  # Until a field has a value, or any value
  keelctl wait pod/web --for=jsonpath='{.status.phase}'=Running
  keelctl wait service/web --for=jsonpath='{.status.loadBalancer.ingress}'

  # Until an object exists, or is gone
  keelctl wait secret/login --for=create
  keelctl wait pod/web --for=delete";

/// Wait until objects meet a condition
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("recursive", |flag| flag.default_value("true")))]
pub(crate) struct Wait {
    /// TYPE NAME…, or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    /// create, delete, condition=TYPE[=STATUS], or jsonpath={PATH}[=VALUE]
    #[arg(long = "for", value_name = "CONDITION")]
    condition: String,
    /// How long to wait for all of them; 0 checks once, and a negative time waits a week
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = patience)]
    timeout: Duration,
    #[command(flatten)]
    search: SearchFlags,
    /// All objects of the type in the namespace
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    print: PrintFlags,
}

fn patience(text: &str) -> Result<Duration, String> {
    flags::duration(text).map(|limit| if text.starts_with('-') { WEEK } else { limit })
}

impl Wait {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        self.search.files.recursive &= self.search.files.kustomize.is_none();
        let (goal, printer) = (Goal::parse(&self.condition)?, self.print.printer(DryRun::None)?);
        let deadline = Instant::now() + self.timeout;
        let Found { items, mut errors, .. } = self.find(session, &goal, deadline).await?;
        if matches!(goal, Goal::Deleted) {
            errors.ignore_not_found();
        } else if items.is_empty() && errors.is_empty() {
            bail!("no matching resources found");
        }
        for item in items {
            let met = match goal {
                Goal::Created => Ok(item.object),
                _ if !self.timeout.is_zero() => goal.watch(session, &item, deadline).await,
                _ if goal.is_met(&item.object)? => Ok(item.object),
                _ => Err(Error::new(format!("condition not met for {}/{}", item.resource.plural, item.name))),
            };
            errors.keep(met.and_then(|object| printer.print(session, &object, "condition met")));
        }
        errors.finish()
    }

    /// The objects, once there are some if that is the goal.
    async fn find(&self, session: &Session, goal: &Goal, deadline: Instant) -> Result<Found> {
        let selection = self.search.selection(&self.arguments, self.all);
        if !matches!(goal, Goal::Created) {
            return selection.fetch(session).await;
        }
        loop {
            // Files are read only once, since one of them may be the standard input.
            let mut found = selection.identify(session).await?;
            if !found.items.is_empty() || !found.errors.is_empty() {
                for item in &mut found.items {
                    item.object = match session.get_if_exists(item).await? {
                        Some(object) => object,
                        None => goal.watch(session, item, deadline).await?,
                    };
                }
                return Ok(found);
            }
            if Instant::now() >= deadline {
                bail!("{TIMED_OUT}");
            }
            tokio::time::sleep(CREATION_POLL_INTERVAL).await;
        }
    }
}

enum Goal {
    Created,
    Deleted,
    Condition { name: String, status: String },
    Field { path: JsonPath, value: Option<String> },
}

impl Goal {
    fn parse(text: &str) -> Result<Self> {
        Ok(match text.split_once('=') {
            None if text.eq_ignore_ascii_case("create") => Self::Created,
            None if text.eq_ignore_ascii_case("delete") => Self::Deleted,
            Some(("condition", rest)) => {
                let (name, status) = rest.split_once('=').unwrap_or((rest, "true"));
                Self::Condition { name: name.into(), status: status.into() }
            }
            Some(("jsonpath", rest)) => {
                let (path, value) = split_after_path(rest);
                let value = value.map(|value| value.trim_matches(['\'', '"']).trim().to_owned());
                if path.is_empty() || value.as_deref() == Some("") {
                    bail!("jsonpath needs a path, and a value if = follows: --for=jsonpath='{{.status.replicas}}'=3");
                }
                Self::Field { path: JsonPath::relaxed(path)?.allow_missing_keys(true), value }
            }
            _ => bail!("unrecognized condition: {text:?}"),
        })
    }

    /// Whether an object that exists meets it.
    fn is_met(&self, object: &Value) -> Result<bool> {
        Ok(match self {
            Self::Created => true,
            Self::Deleted => false,
            Self::Condition { name, status } => {
                let mut conditions = object.list("/status/conditions").iter();
                conditions.find(|found| found.text("/type").eq_ignore_ascii_case(name)).is_some_and(|condition| {
                    let observed = [condition, &object["status"]].map(|part| part["observedGeneration"].as_i64());
                    let generations = observed[0].or(observed[1]).zip(object["metadata"]["generation"].as_i64());
                    generations.is_none_or(|(observed, current)| observed >= current)
                        && condition.text("/status").eq_ignore_ascii_case(status)
                })
            }
            Self::Field { path, value } => match (path.find(object)?.concat().as_slice(), value) {
                ([], _) => false,
                ([_], None) => true,
                ([Value::Object(_) | Value::Array(_)], _) => {
                    bail!("jsonpath leads to a nested object or list which is not supported")
                }
                ([found], Some(value)) => value_text(found).trim() == value,
                _ => bail!("given jsonpath expression matches more than one value"),
            },
        })
    }

    /// The object in the state that met the goal, or in its last state.
    async fn watch(&self, session: &Session, item: &Item, deadline: Instant) -> Result<Value> {
        let mut last = item.object.clone();
        let watch = session.watch_until(item, |object| match (self, object) {
            (Self::Deleted, _) => Ok(object.is_none_or(|now| now["metadata"]["uid"] != last["metadata"]["uid"])),
            (_, None) => Ok(false),
            (_, Some(object)) => {
                last.clone_from(object);
                self.is_met(object)
            }
        });
        let what = format!("waiting for {}", item.qualified_name());
        match session.with_progress(what, timeout_at(deadline, watch)).await {
            Ok(result) => result.map(|()| last),
            Err(_) => bail!("{TIMED_OUT} on {}/{}", item.resource.plural, item.name),
        }
    }
}

/// Splits `PATH=VALUE` at the first `=` outside the path's brackets.
fn split_after_path(text: &str) -> (&str, Option<&str>) {
    let mut depth = 0_usize;
    for (index, character) in text.char_indices() {
        match character {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            '=' if depth == 0 => return (&text[..index], Some(&text[index + 1..])),
            _ => {}
        }
    }
    (text, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn goals_are_met_by_current_conditions_and_single_values() {
        let object = serde_json::json!({"metadata": {"generation": 2}, "status": {"replicas": 3, "conditions": [
            {"type": "Ready", "status": "True", "reason": "a=b"},
            {"type": "Stale", "status": "True", "observedGeneration": 1},
        ]}});
        for (text, expected) in [
            ("condition=ready", Some(true)),
            ("condition=Ready=false", Some(false)),
            ("condition=Stale", Some(false)),
            ("jsonpath={.status.replicas}=3", Some(true)),
            ("jsonpath=status.replicas='4'", Some(false)),
            ("jsonpath={.status.absent}", Some(false)),
            (r#"jsonpath={.status.conditions[?(@.type=="Ready")].reason}=a=b"#, Some(true)),
            ("jsonpath={.status.conditions[*].type}=Ready", None),
            ("jsonpath={.status}=x", None),
            ("jsonpath={.status.replicas}=", None),
            ("ready", None),
        ] {
            assert_eq!(Goal::parse(text).and_then(|goal| goal.is_met(&object)).ok(), expected, "{text}");
        }
    }
}
