//! The columns that `kubectl get` shows for a kind.

use std::marker::PhantomData;
use std::sync::Arc;

use jiff::Timestamp;
use keelson_apimachinery::duration;
use keelson_apimachinery::meta::{Object, Time};
use serde::Serialize;
use serde_json::Value;

/// The heading of a column.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Column {
    /// Its title.
    pub name: String,
    /// The OpenAPI type of its cells, or `date`.
    #[serde(rename = "type")]
    pub type_: String,
    /// A refinement of the type. `name` marks the column that identifies a row.
    pub format: String,
    /// What it shows.
    pub description: String,
    /// 0 if it is always shown, and more if only in wide output.
    pub priority: i32,
}

type Cell = Arc<dyn Fn(&dyn Object) -> Value + Send + Sync>;

/// The columns of a kind whose hub is `T`, each with the function that fills it.
pub struct Table<T> {
    pub(super) printer: Printer,
    priority: i32,
    object: PhantomData<fn(&T)>,
}

/// A [`Table`] without its type.
#[derive(Clone, Default)]
pub(crate) struct Printer {
    pub(crate) columns: Vec<(Column, Cell)>,
    /// A last cell that no column describes.
    pub(crate) untitled: Option<Cell>,
    pub(crate) conditions: Option<Cell>,
    /// Gives the integer by which rows are sorted.
    pub(crate) rank: Option<Cell>,
}

impl Printer {
    fn push(&mut self, name: &str, type_: &str, description: &str, priority: i32, cell: Cell) {
        let format = if name == "Name" { "name" } else { "" }.into();
        let column =
            Column { name: name.into(), type_: type_.into(), format, description: description.into(), priority };
        self.columns.push((column, cell));
    }

    fn push_name(&mut self, priority: i32) {
        self.push(
            "Name",
            "string",
            "The object's name.",
            priority,
            Arc::new(|object| object.meta().name.as_str().into()),
        );
    }

    fn push_age(&mut self, priority: i32) {
        let cell: Cell = Arc::new(|object| age(object.meta().creation_timestamp).into());
        self.push("Age", "string", "How long ago the object was created.", priority, cell);
    }

    /// The columns of a kind that has none of its own.
    pub(super) fn plain() -> Self {
        let mut printer = Self::default();
        printer.push_name(0);
        let created: Cell = Arc::new(|object| object.meta().creation_timestamp.to_string().into());
        printer.push("Created At", "date", "When the object was created.", 0, created);
        printer
    }
}

impl<T: Object> Default for Table<T> {
    /// No columns yet.
    fn default() -> Self {
        Self { printer: Printer::default(), priority: 0, object: PhantomData }
    }
}

impl<T: Object> Table<T> {
    /// Begins with the usual first column, `Name`.
    pub fn named() -> Self {
        Self::default().name()
    }

    /// Adds `Name`.
    #[must_use]
    pub fn name(mut self) -> Self {
        self.printer.push_name(self.priority);
        self
    }

    /// Adds `Age`.
    #[must_use]
    pub fn age(mut self) -> Self {
        self.printer.push_age(self.priority);
        self
    }

    /// Ends each row with the age, but declares no column for it, as upstream does for one kind.
    #[must_use]
    pub fn untitled_age(mut self) -> Self {
        self.printer.push_age(self.priority);
        self.printer.untitled = self.printer.columns.pop().map(|(_, cell)| cell);
        self
    }

    /// Adds a column of text.
    #[must_use]
    pub fn text(self, name: &str, description: &str, cell: fn(&T) -> String) -> Self {
        self.add(name, "string", description, move |object| cell(object).into())
    }

    /// Adds a column of integers.
    #[must_use]
    pub fn integer(self, name: &str, description: &str, cell: fn(&T) -> i64) -> Self {
        self.add(name, "integer", description, move |object| cell(object).into())
    }

    /// Adds a column that declares `type_`, whatever its cells hold.
    #[must_use]
    pub fn typed(self, name: &str, type_: &str, description: &str, cell: fn(&T) -> Value) -> Self {
        self.add(name, type_, description, cell)
    }

    /// Adds a column with exactly this heading.
    #[must_use]
    pub fn column(mut self, column: Column, cell: impl Fn(&T) -> Value + Send + Sync + 'static) -> Self {
        self.printer.columns.push((column, erase(cell)));
        self
    }

    /// Makes the columns that follow appear only in wide output, or again always.
    #[must_use]
    pub fn wide(self, wide: bool) -> Self {
        Self { priority: wide.into(), ..self }
    }

    /// Gives each row the `conditions` that this returns, unless that is null.
    #[must_use]
    pub fn conditions(mut self, conditions: fn(&T) -> Value) -> Self {
        self.printer.conditions = Some(erase(conditions));
        self
    }

    /// Sorts the rows by this number, and only then by name.
    #[must_use]
    pub fn sorted_by(mut self, rank: fn(&T) -> i64) -> Self {
        self.printer.rank = Some(erase(move |object| rank(object).into()));
        self
    }

    fn add(
        mut self,
        name: &str,
        type_: &str,
        description: &str,
        cell: impl Fn(&T) -> Value + Send + Sync + 'static,
    ) -> Self {
        self.printer.push(name, type_, description, self.priority, erase(cell));
        self
    }
}

fn erase<T: Object>(cell: impl Fn(&T) -> Value + Send + Sync + 'static) -> Cell {
    Arc::new(move |object| object.downcast_ref().map_or(Value::Null, &cell))
}

/// How long ago something happened, as tables show it.
pub fn age(time: Time) -> String {
    match time.is_zero() {
        true => "<unknown>".into(),
        false => duration::human(Timestamp::now().duration_since(time.timestamp())),
    }
}

/// `text`, or `<none>` if it is empty.
pub fn or_none(text: impl Into<String>) -> String {
    Some(text.into()).filter(|text| !text.is_empty()).unwrap_or_else(|| "<none>".into())
}
