//! `additionalPrinterColumns`: the table that `kubectl get` shows for a custom resource.

use keelson_api::apiextensions::v1::CustomResourceColumnDefinition;
use keelson_apimachinery::jsonpath::{self, JsonPath};
use keelson_apimachinery::meta::{Time, Unstructured};
use keelson_apimachinery::reflect::Node;
use keelson_apiserver::registry::table::{self, Column, Table};
use serde_json::Value;

/// The name, then the given columns or else the age. As upstream, the table ends before a path that cannot be read.
pub(super) fn table(columns: &[CustomResourceColumnDefinition]) -> Table<Unstructured> {
    let age = [CustomResourceColumnDefinition {
        name: "Age".to_owned(),
        type_: "date".to_owned(),
        description: "How long ago the object was created.".to_owned(),
        json_path: ".metadata.creationTimestamp".to_owned(),
        ..CustomResourceColumnDefinition::default()
    }];
    let columns = if columns.is_empty() { &age } else { columns };
    let readable = columns.iter().map_while(|column| Some((column, CellPath::parse(&column.json_path)?)));
    readable.fold(Table::named(), |table, (column, path)| {
        let type_name = column.type_.clone();
        table.column(heading(column), move |object| {
            path.first(object).map_or(Value::Null, |value| cell(&type_name, value))
        })
    })
}

fn heading(column: &CustomResourceColumnDefinition) -> Column {
    let description = match column.description.as_str() {
        "" => format!("Custom resource definition column (in JSONPath format): {}", column.json_path),
        given => given.to_owned(),
    };
    let (name, type_, format) = (column.name.clone(), column.type_.clone(), column.format.clone());
    Column { name, type_, format, description, priority: column.priority }
}

/// A JSON path whose leading plain names are followed in place, so that only what the rest needs is copied.
struct CellPath {
    names: Vec<String>,
    rest: Option<JsonPath>,
}

impl CellPath {
    fn parse(mut text: &str) -> Option<Self> {
        let mut names = Vec::new();
        while let Some(after_dot) = text.strip_prefix('.') {
            let (name, rest) = after_dot.split_at(after_dot.find(['.', '[']).unwrap_or(after_dot.len()));
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                break;
            }
            names.push(name.to_owned());
            text = rest;
        }
        let rest = (!text.is_empty()).then(|| format!("{{{text}}}").parse::<JsonPath>()).transpose().ok()?;
        Some(Self { names, rest: rest.map(|rest| rest.allow_missing_keys(true)) })
    }

    /// The first value that the path finds.
    fn first(&self, object: &Unstructured) -> Option<Value> {
        let start = self.names.iter().try_fold(Node::of(object), |parent, name| parent.get(name))?.to_value();
        match &self.rest {
            Some(rest) => rest.find(&start).ok()?.first()?.first().copied().cloned(),
            None => Some(start),
        }
    }
}

/// A value as a column of this type shows it: as nothing, if it has another type.
fn cell(type_name: &str, value: Value) -> Value {
    match (type_name, value) {
        ("string", Value::Null) => "<no value>".into(),
        ("string", value) => jsonpath::value_text(&value).into(),
        ("integer", Value::Number(number)) => number.as_i64().or(number.as_f64().map(|float| float as i64)).into(),
        ("number", value @ Value::Number(_)) | ("boolean", value @ Value::Bool(_)) => value,
        ("date", Value::String(text)) if text.is_empty() || text == "null" => table::age(Time::default()).into(),
        ("date", Value::String(text)) => text.parse().map_or_else(|_| "<invalid>".to_owned(), table::age).into(),
        _ => Value::Null,
    }
}
