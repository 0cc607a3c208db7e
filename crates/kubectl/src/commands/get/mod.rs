//! `get`.

mod clean;
mod sort;
mod table;
mod watch;

use std::rc::Rc;

use clap::Args;
use http::Method;
use serde_json::Value;

use self::sort::SortKey;
use self::table::{ColumnPrinter, TableFlags, TablePrinter};
use crate::client::{Request, Resource};
use crate::error::{Errors, Result, bail};
use crate::flags::DryRun;
use crate::input::{SearchFlags, Target, Targets};
use crate::object::{ObjectExt, list_of, take_items};
use crate::print::{CustomColumns, PrintFlags, Printer};
use crate::raw::Raw;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # List the Pods and Services of the namespace, with more columns
  keelctl get pods,services -o wide

  # Follow the Pods that have a label, in every namespace
  keelctl get pods -A -l app=web --watch

  # Save a Deployment as a manifest that can be applied elsewhere
  keelctl get deployment web -o yaml --clean > web.yaml

  # Print one field, or columns of your own
  keelctl get pod web -o jsonpath='{.status.podIP}'
  keelctl get pods -o custom-columns=NAME:.metadata.name,NODE:.spec.nodeName";

const FORMATS: &str = "The format: wide, json, yaml, name, custom-columns=…, jsonpath=…, jsonpath-as-json=…, \
    go-template=…, or jsonpath-file=… and the like";

/// Show objects, as a table or in full
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |output| output.help(FORMATS)))]
pub(crate) struct Get {
    /// TYPE[,TYPE…] [NAME…] or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    search: SearchFlags,
    /// An object that does not exist is no error
    #[arg(long)]
    ignore_not_found: bool,
    /// Show this subresource of the named objects, such as status or scale
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    subresource: String,
    /// Then go on printing changes
    #[arg(short = 'w', long)]
    watch: bool,
    /// Print only changes
    #[arg(long)]
    watch_only: bool,
    /// While watching, also print the type of each change
    #[arg(long)]
    output_watch_events: bool,
    #[command(flatten)]
    print: PrintFlags,
    /// In JSON and YAML, leave out the status and the other fields that the server sets
    #[arg(long)]
    clean: bool,
    #[command(flatten)]
    table: TableFlags,
    /// Order lists by a field, such as .metadata.creationTimestamp
    #[arg(long, value_name = "JSONPATH", default_value = "", hide_default_value = true)]
    sort_by: String,
    /// Let the server choose the columns; if false, they are the name and the age
    #[arg(long, default_value_t = true)]
    server_print: bool,
    /// How many objects to ask for at a time; 0 is all
    #[arg(long, value_name = "COUNT", default_value_t = 500)]
    chunk_size: u64,
    /// Print the server's answer at this path
    #[arg(long, value_name = "PATH", conflicts_with_all = ["arguments", "filenames"])]
    raw: Option<String>,
}

/// A format other than the table.
enum Output {
    Columns(ColumnPrinter),
    Objects(Printer),
}

impl Get {
    pub(crate) async fn run(self, session: &Session) -> Result {
        self.validate()?;
        if let Some(path) = &self.raw {
            let raw = Raw { path, files: &self.search.files, output: self.print.format(), dry_run: DryRun::None };
            return raw.send(session, Method::GET).await;
        }
        let output = match CustomColumns::parse(&self.print)? {
            _ if self.is_table() => None,
            Some(columns) => Some(Output::Columns(ColumnPrinter::new(columns, &self.table))),
            None => Some(Output::Objects(self.print.printer(DryRun::None)?)),
        };
        let sort_key = (!self.sort_by.is_empty()).then(|| SortKey::parse(&self.sort_by)).transpose()?;
        let selection = self.search.selection(&self.arguments, true);
        let targets = selection.targets(session).await?;
        match output {
            output if self.is_watching() => self.follow(session, targets, output, sort_key.as_ref()).await,
            None => self.print_tables(session, targets, sort_key.as_ref()).await,
            Some(output) => self.print_objects(session, targets, output, sort_key.as_ref()).await,
        }
    }

    fn is_table(&self) -> bool {
        matches!(self.print.format(), "" | "wide")
    }

    fn is_watching(&self) -> bool {
        self.watch || self.watch_only
    }

    fn validate(&self) -> Result {
        if self.raw.is_some() && (self.is_watching() || !self.search.labels.text().is_empty()) {
            bail!("--raw may not be specified with other flags that filter the server request or alter the output");
        }
        if self.raw.is_none() && self.arguments.is_empty() && self.search.files.is_empty() {
            bail!("Required resource not specified.\n\"keelctl api-resources\" lists the types that the server has.");
        }
        if self.table.show_labels && !self.is_table() {
            bail!("--show-labels option cannot be used with {} printer", self.print.format());
        }
        if self.output_watch_events && !self.is_watching() {
            bail!("--output-watch-events option can only be used with --watch or --watch-only");
        }
        if self.clean && !matches!(self.print.format(), "json" | "yaml") {
            bail!("--clean needs -o yaml or -o json");
        }
        Ok(())
    }

    /// Asks for a table if one is to be printed.
    fn in_format(&self, request: Request) -> Request {
        if !self.is_table() || !self.server_print {
            return request;
        }
        // The rows' metadata is most of a table's bytes.
        let needs_metadata = self.search.all_namespaces || self.table.shows_labels();
        let included = match self.sort_by.as_str() {
            "" if needs_metadata => "Metadata",
            "" => "None",
            _ => "Object",
        };
        request.accept(table::ACCEPT).query("includeObject", included)
    }

    fn list_request(&self, target: &Target) -> Result<Request> {
        Ok(self.in_format(match target {
            Target::Object(item) => item.as_list()?,
            Target::Collection { resource, namespace } => Request::get(resource.collection_path(namespace)?)
                .query("labelSelector", self.search.labels.text())
                .query("fieldSelector", &self.search.field_selector),
        }))
    }

    /// What the server has for the target, and the resource version of that.
    async fn fetch(&self, session: &Session, target: &Target) -> Result<(Vec<Value>, String)> {
        let answers = match target {
            Target::Object(item) => {
                vec![session.send(self.in_format(Request::get(item.path(&self.subresource)?))).await?]
            }
            Target::Collection { .. } if !self.subresource.is_empty() => {
                bail!("subresource cannot be used when bulk resources are specified")
            }
            Target::Collection { .. } => {
                // A table is sorted as a whole.
                let is_chunked = self.chunk_size > 0 && self.sort_by.is_empty();
                let limit = if is_chunked { self.chunk_size.to_string() } else { String::new() };
                session.pages(self.list_request(target)?.query("limit", limit)).await?
            }
        };
        let version = answers.first().map(|first| first.text("/metadata/resourceVersion").to_owned());
        let contents = |mut answer: Value| match target {
            Target::Collection { .. } if !table::is_table(&answer) => take_items(&mut answer),
            _ => vec![answer],
        };
        Ok((answers.into_iter().flat_map(contents).collect(), version.unwrap_or_default()))
    }

    /// The tables or objects of all targets, with those of neighbouring targets of one type together.
    async fn fetch_all(
        &self,
        session: &Session,
        targets: &[Target],
        errors: &mut Errors,
    ) -> Vec<(Rc<Resource>, Vec<Value>)> {
        let mut groups: Vec<(Rc<Resource>, Vec<Value>)> = Vec::new();
        for target in targets {
            let Some((mut found, _)) = errors.keep(self.fetch(session, target).await) else { continue };
            match groups.last_mut() {
                _ if found.is_empty() => {}
                Some((resource, group)) if resource == resource_of(target) => group.append(&mut found),
                _ => groups.push((resource_of(target).clone(), found)),
            }
        }
        if self.ignore_not_found {
            errors.ignore_not_found();
        }
        groups
    }

    async fn print_tables(&self, session: &Session, targets: Targets, sort_key: Option<&SortKey>) -> Result {
        let Targets { targets, mut errors, .. } = targets;
        let groups = self.fetch_all(session, &targets, &mut errors).await;
        let is_mixed = groups.windows(2).any(|pair| pair[0].0 != pair[1].0);
        let mut texts = Vec::new();
        for (resource, found) in groups {
            let mut printer = self.table_printer(&resource, is_mixed);
            for table in table::tables(session, found, sort_key)? {
                printer.add(&table, None);
            }
            texts.extend(Some(printer.flush()).filter(|text| !text.is_empty()));
        }
        if texts.is_empty() && errors.is_empty() && !self.ignore_not_found {
            if !self.search.all_namespaces && targets.iter().all(|target| resource_of(target).namespaced) {
                session.eprintln(format_args!("No resources found in {} namespace.", session.namespace()?));
            } else {
                session.eprintln("No resources found");
            }
        }
        errors.keep(session.print(texts.join(if self.table.no_headers { "" } else { "\n" })));
        errors.finish()
    }

    fn table_printer(&self, resource: &Resource, is_mixed: bool) -> TablePrinter<'_> {
        let kind = (is_mixed || self.table.show_kind).then(|| resource.qualified_kind());
        TablePrinter::new(
            &self.table,
            self.print.format() == "wide",
            self.search.all_namespaces && resource.namespaced,
            kind,
        )
    }

    async fn print_objects(
        &self,
        session: &Session,
        targets: Targets,
        output: Output,
        sort_key: Option<&SortKey>,
    ) -> Result {
        let Targets { targets, mut errors, is_single } = targets;
        let groups = self.fetch_all(session, &targets, &mut errors).await;
        let mut objects: Vec<_> = groups.into_iter().flat_map(|(_, objects)| objects).collect();
        if (is_single && !errors.is_empty()) || (objects.is_empty() && self.ignore_not_found) {
            return errors.finish();
        }
        let is_list = !is_single || objects.len() != 1;
        if let Some(key) = sort_key.filter(|_| is_list) {
            objects = key.sorted(objects, |object| object)?.ok_or_else(|| key.unmatched())?;
        }
        if self.clean {
            objects.iter_mut().for_each(clean::clean);
        }
        errors.keep(match output {
            Output::Columns(mut printer) => printer.print(session, &objects),
            Output::Objects(printer) => {
                let mut whole = if is_list { list_of(objects) } else { objects.swap_remove(0) };
                if is_list && self.clean {
                    whole.unset(&["metadata"]);
                }
                printer.trim(&mut whole);
                printer.print(session, &whole, "")
            }
        });
        errors.finish()
    }
}

fn resource_of(target: &Target) -> &Rc<Resource> {
    match target {
        Target::Object(item) => &item.resource,
        Target::Collection { resource, .. } => resource,
    }
}
