//! Deleting objects and waiting for them to go, for every command that does.

use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use crate::client::Item;
use crate::error::{Error, Result};
use crate::flags::{self, DryRun};
use crate::object::ObjectExt;
use crate::session::Session;

#[derive(Args, Clone)]
pub(crate) struct DeletionFlags {
    /// When a deleted object's dependents go: after it (background), before it (foreground) or never (orphan)
    #[arg(long, value_name = "WHEN", value_parser = Cascade::parse, default_value = "background")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "background")]
    cascade: Cascade,
    /// The seconds that a deleted object has to shut down; negative for its own setting
    #[arg(long, value_name = "SECONDS", default_value_t = -1)]
    pub(crate) grace_period: i64,
    /// How long to wait for deleted objects to go, such as 30s; 0 is without limit
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, default_value = "0s")]
    pub(crate) timeout: Duration,
}

#[derive(Clone, Copy)]
struct Cascade {
    policy: &'static str,
    was_boolean: bool,
}

impl Cascade {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let boolean = flags::boolean(text);
        let policy = match (text, boolean) {
            ("background", _) | (_, Ok(true)) => "Background",
            ("orphan", _) | (_, Ok(false)) => "Orphan",
            ("foreground", _) => "Foreground",
            _ => return Err(r#"must be "background", "foreground", or "orphan""#),
        };
        Ok(Self { policy, was_boolean: boolean.is_ok() })
    }
}

/// An object that was deleted, and may linger. Another of its name but with another UID does not count.
pub(crate) struct Lingering<'a> {
    item: &'a Item,
    uid: String,
}

impl DeletionFlags {
    pub(crate) fn warn_if_deprecated(&self, session: &Session) {
        if self.cascade.was_boolean {
            let policy = self.cascade.policy.to_lowercase();
            session.warn(format_args!("true and false are deprecated for --cascade: use --cascade={policy}"));
        }
    }

    /// Deletes the object, and returns it if it may still be there.
    pub(crate) async fn delete<'a>(
        &self,
        session: &Session,
        item: &'a Item,
        dry_run: DryRun,
    ) -> Result<Option<Lingering<'a>>> {
        let mut options = json!({"propagationPolicy": self.cascade.policy});
        if self.grace_period >= 0 {
            options.set(&["gracePeriodSeconds"], self.grace_period);
        }
        match dry_run {
            DryRun::Client => return Ok(None),
            DryRun::Server => options.set(&["dryRun"], vec!["All"]),
            DryRun::None => {}
        }
        let answer = session.delete(item, &options).await.map_err(|error| error.when("deleting", &item.source))?;
        let uid = answer.text(if answer.kind() == "Status" { "/details/uid" } else { "/metadata/uid" }).to_owned();
        Ok((dry_run == DryRun::None).then_some(Lingering { item, uid }))
    }

    /// Waits until all are gone. Someone who may delete but not watch does not wait.
    pub(crate) async fn wait(&self, session: &Session, lingering: impl IntoIterator<Item = Lingering<'_>>) -> Result {
        let limit = flags::or_forever(self.timeout);
        let started = std::time::Instant::now();
        for Lingering { item, uid } in lingering {
            let is_other = |object: &Value| !uid.is_empty() && object.text("/metadata/uid") != uid;
            let gone = session.watch_until(item, |object| Ok(object.is_none_or(is_other)));
            let gone = session.with_progress(format!("waiting for {} to go", item.qualified_name()), gone);
            match tokio::time::timeout(limit.saturating_sub(started.elapsed()), gone).await {
                // With its namespace or its definition, the whole collection can go.
                Ok(Err(error)) if matches!(error.status(), Some(403..=405)) => {}
                Ok(result) => result?,
                Err(_) => {
                    let Item { resource, name, .. } = item;
                    return Err(Error::new(format!(
                        "timed out waiting for the condition on {}/{name}",
                        resource.plural
                    )));
                }
            }
        }
        Ok(())
    }

    /// Such as `pod "a" deleted from default namespace`.
    pub(crate) fn outcome(&self, item: &Item) -> String {
        let forced = if self.grace_period == 0 { "force " } else { "" };
        let place =
            if item.namespace.is_empty() { String::new() } else { format!(" from {} namespace", item.namespace) };
        format!("{} \"{}\" {forced}deleted{place}", item.resource.qualified_kind(), item.name)
    }
}
