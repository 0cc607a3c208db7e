//! `get --watch`.

use serde_json::{Value, json};

use super::sort::SortKey;
use super::table::{self, TablePrinter};
use super::{Get, Output, clean, resource_of};
use crate::error::{Result, bail};
use crate::input::{Target, Targets};
use crate::object::ObjectExt;
use crate::session::Session;

/// Prints a watch's first state and its changes alike.
struct Screen<'a> {
    flags: &'a Get,
    session: &'a Session,
    output: Option<Output>,
    table: TablePrinter<'a>,
}

impl Get {
    pub(super) async fn follow(
        &self,
        session: &Session,
        targets: Targets,
        output: Option<Output>,
        sort_key: Option<&SortKey>,
    ) -> Result {
        targets.errors.finish()?;
        let [target] = targets.targets.as_slice() else {
            bail!("watch is only supported on individual resources and resource collections")
        };
        if !self.subresource.is_empty() {
            bail!("--subresource cannot be watched");
        }
        if sort_key.is_some() {
            session.warn("--sort-by does not order the changes of a watch");
        }
        let (found, version) = match self.fetch(session, target).await {
            Err(error) if error.is_not_found() && self.ignore_not_found => return Ok(()),
            result => result?,
        };
        let mut screen = Screen { flags: self, session, output, table: self.table_printer(resource_of(target), false) };
        if !self.watch_only {
            screen.show("ADDED", found, sort_key)?;
        }
        // One object's version can be older than the server's history, so its watch starts with its present state.
        let is_named = matches!(target, Target::Object(_));
        let mut watch = session.watch(self.list_request(target)?, if is_named { "" } else { &version }).await?;
        while let Some((change, object)) = watch.next().await? {
            if is_named && change == "ADDED" && object.text("/metadata/resourceVersion") == version {
                screen.table.note_columns(&object);
            } else {
                screen.show(&change, vec![object], None)?;
            }
        }
        Ok(())
    }
}

impl Screen<'_> {
    fn show(&mut self, change: &str, mut found: Vec<Value>, sort_key: Option<&SortKey>) -> Result {
        let (session, change) = (self.session, self.flags.output_watch_events.then_some(change));
        if self.flags.clean {
            found.iter_mut().for_each(clean::clean);
        }
        match (&mut self.output, change) {
            (None, _) => {
                for table in table::tables(session, found, sort_key)? {
                    self.table.add(&table, change);
                }
                session.print(self.table.flush())
            }
            (Some(_), _) if found.is_empty() => Ok(()),
            (Some(Output::Columns(printer)), None) => printer.print(session, &found),
            (Some(Output::Columns(printer)), Some(change)) => {
                let events: Vec<_> = found.iter().map(|object| json!({"type": change, "object": object})).collect();
                printer.print(session, &events)
            }
            (Some(Output::Objects(printer)), None) => found.iter().try_for_each(|one| printer.print(session, one, "")),
            (Some(Output::Objects(printer)), Some(change)) => {
                found.iter().try_for_each(|object| printer.print_event(session, change, object))
            }
        }
    }
}
