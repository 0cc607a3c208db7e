//! The server's tables, and custom columns, as text.

use clap::Args;
use serde_json::{Value, json};

use super::sort::SortKey;
use crate::error::Result;
use crate::object::ObjectExt;
use crate::print::{CustomColumns, Table, age, go_text};
use crate::session::Session;

pub(super) const ACCEPT: &str =
    "application/json;as=Table;v=v1;g=meta.k8s.io,application/json;as=Table;v=v1beta1;g=meta.k8s.io,application/json";

#[derive(Args)]
pub(super) struct TableFlags {
    /// Leave out the line of headers
    #[arg(long)]
    pub(super) no_headers: bool,
    /// Put the type before each name
    #[arg(long)]
    pub(super) show_kind: bool,
    /// Add a column with all labels
    #[arg(long)]
    pub(super) show_labels: bool,
    /// Add a column for each of these labels
    #[arg(short = 'L', long, value_name = "KEYS", value_delimiter = ',')]
    label_columns: Vec<String>,
}

impl TableFlags {
    pub(super) fn shows_labels(&self) -> bool {
        self.show_labels || !self.label_columns.is_empty()
    }
}

pub(super) fn is_table(answer: &Value) -> bool {
    answer.kind() == "Table" && answer.group() == "meta.k8s.io"
}

/// The server's tables, and one of names and ages for objects that it sent as they are.
pub(super) fn tables(session: &Session, found: Vec<Value>, sort_key: Option<&SortKey>) -> Result<Vec<Value>> {
    let (mut tables, objects): (Vec<_>, Vec<_>) = found.into_iter().partition(is_table);
    if !objects.is_empty() {
        let row = |object: Value| json!({"cells": [object.name(), age(object.text("/metadata/creationTimestamp"))], "object": object});
        let mut table = json!({"columnDefinitions": [{"name": "Name", "format": "name"}, {"name": "Age"}]});
        table.set(&["rows"], objects.into_iter().map(row).collect::<Value>());
        tables.push(table);
    }
    for table in &mut tables {
        if let (Some(key), Some(Value::Array(rows))) = (sort_key, table.get_mut("rows")) {
            match key.sorted(std::mem::take(rows), |row| &row["object"])? {
                Some(sorted) => *rows = sorted,
                // kubectl too prints no rows then, and succeeds.
                None => session.warn(key.unmatched()),
            }
        }
    }
    Ok(tables)
}

/// Joins the tables of one type under one line of headers.
pub(super) struct TablePrinter<'a> {
    flags: &'a TableFlags,
    wide: bool,
    with_namespace: bool,
    /// What precedes each name.
    kind: Option<String>,
    columns: Vec<Value>,
    has_headers: bool,
    text: Table,
}

impl<'a> TablePrinter<'a> {
    pub(super) fn new(flags: &'a TableFlags, wide: bool, with_namespace: bool, kind: Option<String>) -> Self {
        Self { flags, wide, with_namespace, kind, columns: Vec::new(), has_headers: false, text: Table::default() }
    }

    /// A watch describes its columns only in its first event.
    pub(super) fn note_columns(&mut self, table: &Value) {
        let columns = table.list("/columnDefinitions");
        if !columns.is_empty() && columns != self.columns {
            (self.columns, self.has_headers) = (columns.to_vec(), false);
        }
    }

    /// Adds the rows, each after the type of its `change` if there is one.
    pub(super) fn add(&mut self, table: &Value, change: Option<&str>) {
        self.note_columns(table);
        for row in table.list("/rows") {
            if !self.flags.no_headers && !std::mem::replace(&mut self.has_headers, true) {
                self.text.row(self.headers(change.is_some()));
            }
            self.text.row(self.cells(row, change));
        }
    }

    pub(super) fn flush(&mut self) -> String {
        self.text.flush()
    }

    fn shows(&self, column: &Value) -> bool {
        self.wide || column["priority"].as_i64().unwrap_or_default() == 0
    }

    fn headers(&self, with_change: bool) -> Vec<String> {
        let before = [with_change.then_some("Event"), self.with_namespace.then_some("Namespace")].into_iter().flatten();
        let own = self.columns.iter().filter(|column| self.shows(column)).map(|column| column.text("/name"));
        let labels = self.flags.label_columns.iter().filter_map(|key| key.rsplit('/').next());
        before
            .chain(own)
            .chain(labels)
            .chain(self.flags.show_labels.then_some("Labels"))
            .map(str::to_uppercase)
            .collect()
    }

    fn cells(&self, row: &Value, change: Option<&str>) -> Vec<String> {
        // As wide as MODIFIED from the start, so that the columns stay where they are.
        let mut cells: Vec<_> = change.map(|change| format!("{change:8}")).into_iter().collect();
        cells.extend(self.with_namespace.then(|| row["object"].namespace().to_owned()));
        let mut kind = self.kind.as_ref();
        for (column, cell) in self.columns.iter().zip(row.list("/cells")).filter(|(column, _)| self.shows(column)) {
            cells.push(match kind.take_if(|_| column["format"] == "name") {
                Some(kind) => format!("{kind}/{}", cell_text(cell)),
                None => cell_text(cell),
            });
        }
        let labels = &row["object"]["metadata"]["labels"];
        cells.extend(self.flags.label_columns.iter().map(|key| cell_text(&labels[key])));
        if self.flags.show_labels {
            let pairs = labels.as_object().into_iter().flatten();
            let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}={}", cell_text(value))).collect();
            cells.push(if pairs.is_empty() { "<none>".to_owned() } else { pairs.join(",") });
        }
        cells
    }
}

/// A cell keeps to one line.
fn cell_text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => match text.split_once(['\n', '\r', '\x0c']) {
            Some((first, _)) => format!("{first}..."),
            None => text.clone(),
        },
        other => go_text(other),
    }
}

pub(super) struct ColumnPrinter {
    columns: CustomColumns,
    text: Table,
}

impl ColumnPrinter {
    pub(super) fn new(columns: CustomColumns, flags: &TableFlags) -> Self {
        let mut text = Table::default();
        if !flags.no_headers {
            text.row(&columns.headers);
        }
        Self { columns, text }
    }

    pub(super) fn print(&mut self, session: &Session, objects: &[Value]) -> Result {
        for object in objects {
            self.text.row(self.columns.cells(object)?);
        }
        session.print(self.text.flush())
    }
}
