//! `events`.

use clap::Args;
use jiff::Timestamp;
use keelson_api::core::v1::EventList;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::selector::FieldSelector;
use serde_json::{Value, json};

use crate::client::{Request, Resource};
use crate::error::{Result, bail};
use crate::flags::DryRun;
use crate::object::ObjectExt;
use crate::print::{PrintFlags, Table, age};
use crate::session::Session;
use crate::typed;

const EXAMPLES: &str = "Examples:
  # What has gone wrong anywhere lately
  keelctl events -A --types=Warning

  # Follow what happens to a pod
  keelctl events --for pod/web --watch";

/// List events, the latest last
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Events {
    /// Those of all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only those about this object
    #[arg(long = "for", value_name = "TYPE/NAME")]
    subject: Option<String>,
    /// Only those of these types
    #[arg(long, value_delimiter = ',', value_parser = ["Normal", "Warning"], ignore_case = true)]
    types: Vec<String>,
    /// Go on printing events as they come
    #[arg(short = 'w', long)]
    watch: bool,
    /// Leave out the line of headers
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    print: PrintFlags,
}

impl Events {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(DryRun::None)?;
        let namespace = if self.all_namespaces { String::new() } else { session.namespace()? };
        let (fields, is_table) = (self.field_selector(session).await?, self.print.format().is_empty());
        let mut table = Table::default();
        if !self.no_headers {
            self.row(&mut table, ["NAMESPACE", "LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"]);
        }
        if self.watch {
            let request = Request::get(resource().collection_path(&namespace)?).query("fieldSelector", fields);
            let mut watch = session.watch(request, "").await?;
            while let Some((change, event)) = watch.next().await? {
                if change == "DELETED" || !self.selects(&event) {
                    continue;
                }
                if is_table {
                    self.add(&mut table, &event);
                    session.print(table.flush())?;
                } else {
                    typed::print(session, &printer, event, "")?;
                }
            }
            return Ok(());
        }
        let mut events = session.list(&resource(), &namespace, "", &fields).await?;
        events.retain(|event| self.selects(event));
        events.sort_by_cached_key(last_seen);
        if events.is_empty() {
            let place = if self.all_namespaces { String::new() } else { format!(" in {namespace} namespace") };
            session.eprintln(format_args!("No events found{place}."));
            return Ok(());
        }
        if !is_table {
            let mut list = json!({"apiVersion": "v1", "kind": "EventList", "items": events});
            printer.trim(&mut list);
            return printer.print_typed(session, &json::from_value::<EventList>(&list)?, "");
        }
        events.iter().for_each(|event| self.add(&mut table, event));
        session.print(table.flush())
    }

    async fn field_selector(&self, session: &Session) -> Result<String> {
        let Some(subject) = &self.subject else { return Ok(String::new()) };
        let Some((kind, name)) = subject.split_once('/').filter(|(_, name)| !name.contains('/')) else {
            bail!("--for must be in resource/name form");
        };
        let resource = session.resource(kind).await?;
        Ok(about(&[("kind", &resource.kind), ("apiVersion", &resource.api_version()), ("name", name)]))
    }

    fn selects(&self, event: &Value) -> bool {
        self.types.is_empty() || self.types.iter().any(|wanted| wanted.eq_ignore_ascii_case(event.text("/type")))
    }

    fn add(&self, table: &mut Table, event: &Value) {
        let object = format!("{}/{}", event.text("/involvedObject/kind"), event.text("/involvedObject/name"));
        let (kind, reason, message) = (event.text("/type"), event.text("/reason"), event.text("/message").trim());
        self.row(table, [event.namespace(), &occurrences(event), kind, reason, &object, message]);
    }

    fn row(&self, table: &mut Table, cells: [&str; 6]) {
        table.row(cells.into_iter().skip(usize::from(!self.all_namespaces)));
    }
}

pub(super) fn resource() -> Resource {
    Resource::known("v1", "events", "Event", true)
}

/// The field selector for the events whose object has these fields.
pub(super) fn about(fields: &[(&str, &str)]) -> String {
    let term =
        |(field, value): &(&str, &str)| FieldSelector::equals(format!("involvedObject.{field}"), *value).to_string();
    fields.iter().map(term).collect::<Vec<_>>().join(",")
}

pub(super) fn last_seen(event: &Value) -> Option<Timestamp> {
    ["/series/lastObservedTime", "/lastTimestamp", "/eventTime"].iter().find_map(|at| event.text(at).parse().ok())
}

/// Such as `5s`, or `5s (x3 over 2m)`.
pub(super) fn occurrences(event: &Value) -> String {
    let first = age(event["eventTime"].as_str().unwrap_or(event.text("/firstTimestamp")));
    let (last, count) = match event.get("series") {
        Some(series) => (series.text("/lastObservedTime"), &series["count"]),
        None if event["count"].as_i64() > Some(1) => (event.text("/lastTimestamp"), &event["count"]),
        None => return first,
    };
    format!("{} (x{count} over {first})", age(last))
}
