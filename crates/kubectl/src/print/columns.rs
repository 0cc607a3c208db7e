//! `-o custom-columns`.

use keelson_apimachinery::jsonpath::{self, JsonPath};
use serde_json::Value;

use super::{PrintFlags, read_text};
use crate::error::{Result, bail};

pub(crate) struct CustomColumns {
    pub(crate) headers: Vec<String>,
    paths: Vec<JsonPath>,
}

impl CustomColumns {
    /// The columns of `--output`, if it asks for any.
    pub(crate) fn parse(flags: &PrintFlags) -> Result<Option<Self>> {
        let (format, template) = (flags.format(), flags.template.as_deref().unwrap_or_default());
        let columns = match format.split_once('=').unwrap_or((format, template)) {
            ("custom-columns" | "custom-columns-file", "") => {
                bail!("custom-columns format specified but no custom columns given")
            }
            ("custom-columns", columns) => Self::of(columns.split(',').map(|column| match column.split_once(':') {
                Some(pair) => Ok(pair),
                None => bail!("unexpected custom-columns spec: {column}, expected <header>:<json-path-expr>"),
            })),
            ("custom-columns-file", path) => {
                let text = read_text(path)?;
                let mut lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
                match (lines.next(), lines.next()) {
                    (Some(headers), Some(paths)) if headers.len() == paths.len() => {
                        Self::of(headers.into_iter().zip(paths).map(Ok))
                    }
                    _ => bail!("{path} must hold a line of headers, and then a line with a path for each"),
                }
            }
            _ => return Ok(None),
        };
        columns.map(Some)
    }

    fn of<'a>(columns: impl Iterator<Item = Result<(&'a str, &'a str)>>) -> Result<Self> {
        let (mut headers, mut paths) = (Vec::new(), Vec::new());
        for column in columns {
            let (header, path) = column?;
            headers.push(header.to_owned());
            paths.push(JsonPath::relaxed(path)?.allow_missing_keys(true));
        }
        Ok(Self { headers, paths })
    }

    pub(crate) fn cells(&self, object: &Value) -> Result<Vec<String>> {
        let cell = |path: &JsonPath| {
            let values: Vec<_> = path.find(object)?.into_iter().flatten().map(go_text).collect();
            Ok(if values.is_empty() { "<none>".to_owned() } else { values.join(",") })
        };
        self.paths.iter().map(cell).collect()
    }
}

/// A value as Go's `%v` prints it, such as `map[a:[1 2]]`.
pub(crate) fn go_text(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::Array(items) => format!("[{}]", items.iter().map(go_text).collect::<Vec<_>>().join(" ")),
        Value::Object(members) => {
            let members: Vec<_> = members.iter().map(|(key, value)| format!("{key}:{}", go_text(value))).collect();
            format!("map[{}]", members.join(" "))
        }
        scalar => jsonpath::value_text(scalar),
    }
}
