//! Printing objects in the format of `--output`.

mod columns;
pub(crate) mod rules;
mod table;
mod template;

use std::borrow::Cow;
use std::cell::Cell;

use clap::Args;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::jsonpath::JsonPath;
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::yaml;
use serde_json::Value;

pub(crate) use columns::{CustomColumns, go_text};
pub(crate) use table::{Table, age};

use self::template::GoTemplate;
use crate::documents::decode;
use crate::error::{Error, Result, bail};
use crate::flags::DryRun;
use crate::object::{ObjectExt, list_of};
use crate::session::{Session, inert};

#[derive(Args, Clone)]
pub(crate) struct PrintFlags {
    /// The format: json, yaml, name, jsonpath=…, jsonpath-as-json=…, go-template=…, or jsonpath-file=… and the like
    #[arg(short = 'o', long, value_name = "FORMAT")]
    pub(crate) output: Option<String>,
    /// The template, or its file, for a format that needs one
    #[arg(long, value_name = "TEXT")]
    pub(crate) template: Option<String>,
    /// Let a template name fields that are absent
    #[arg(long, default_value_t = true)]
    pub(crate) allow_missing_template_keys: bool,
    /// Keep managedFields in JSON and YAML
    #[arg(long)]
    pub(crate) show_managed_fields: bool,
}

impl Default for PrintFlags {
    fn default() -> Self {
        Self { output: None, template: None, allow_missing_template_keys: true, show_managed_fields: false }
    }
}

enum Format {
    /// Such as `pod/a created`.
    Outcome(DryRun),
    Name,
    Json,
    Yaml,
    JsonPath(JsonPath),
    JsonPathAsJson(JsonPath),
    GoTemplate(Box<GoTemplate>),
}

pub(crate) struct Printer {
    format: Format,
    show_managed_fields: bool,
    has_printed: Cell<bool>,
}

impl PrintFlags {
    /// The format that was asked for, with its argument, or nothing.
    pub(crate) fn format(&self) -> &str {
        match self.output.as_deref().unwrap_or_default() {
            "" if self.template.is_some() => "go-template",
            format => format,
        }
    }

    pub(crate) fn printer(&self, dry_run: DryRun) -> Result<Printer> {
        let (name, argument) = self.format().split_once('=').unwrap_or((self.format(), ""));
        let template = || match self.template.as_deref().unwrap_or(argument) {
            "" => bail!("template format specified but no template given"),
            path if name.ends_with("file") => read_text(path),
            text => Ok(text.to_owned()),
        };
        let path = || -> Result<JsonPath> {
            let text = template()?;
            match text.parse::<JsonPath>() {
                Ok(path) => Ok(path.allow_missing_keys(self.allow_missing_template_keys)),
                Err(error) => bail!("error parsing jsonpath {text}, {error}"),
            }
        };
        let format = match (name, self.format().to_lowercase().as_str()) {
            (_, "") => Format::Outcome(dry_run),
            (_, "name") => Format::Name,
            (_, "json") => Format::Json,
            (_, "yaml") => Format::Yaml,
            ("jsonpath" | "jsonpath-file", _) => Format::JsonPath(path()?),
            ("jsonpath-as-json", _) => Format::JsonPathAsJson(path()?),
            ("go-template" | "go-template-file" | "template" | "templatefile", _) => {
                Format::GoTemplate(Box::new(GoTemplate::parse(&template()?, self.allow_missing_template_keys)?))
            }
            _ => bail!(
                "unable to match a printer suitable for the output format {:?}, allowed formats are: go-template,\
                 go-template-file,json,jsonpath,jsonpath-as-json,jsonpath-file,name,template,templatefile,yaml",
                self.format()
            ),
        };
        Ok(Printer { format, show_managed_fields: self.show_managed_fields, has_printed: Cell::new(false) })
    }
}

impl Printer {
    /// Whether it prints the objects' content, and not just their names.
    pub(crate) fn shows_content(&self) -> bool {
        !matches!(self.format, Format::Outcome(_) | Format::Name)
    }

    /// Prints an object or a list. Without `--output`, that is its name and `outcome`, such as `created`.
    pub(crate) fn print(&self, session: &Session, object: &Value, outcome: &str) -> Result {
        session.print(self.render(object, outcome)?)
    }

    /// As [`print`](Self::print), but JSON keeps the order of the type's fields, as it does where kubectl has a type.
    pub(crate) fn print_typed(&self, session: &Session, object: &dyn Reflect, outcome: &str) -> Result {
        let value = json::to_value(object);
        match self.format {
            Format::Json if matches!(self.visible(&value), Cow::Borrowed(_)) => session.print(indented_json(object)),
            _ => self.print(session, &value, outcome),
        }
    }

    /// Prints one object as itself, and several as the typed `List` that `apply` prints.
    pub(crate) fn print_together(&self, session: &Session, mut objects: Vec<Value>) -> Result {
        objects.iter_mut().for_each(|object| self.trim(object));
        match (objects.as_slice(), &self.format) {
            ([], _) => Ok(()),
            ([object], _) => self.print(session, object, ""),
            (_, Format::Json) => {
                let items = json::to_string(&Value::Array(objects));
                let list = format!(r#"{{"kind":"List","apiVersion":"v1","metadata":{{}},"items":{items}}}"#);
                session.print(indented(list.as_bytes()))
            }
            _ => {
                let mut list = list_of(objects);
                list.map_mut(&["metadata"]).clear();
                self.print(session, &list, "")
            }
        }
    }

    /// Prints an event of a watch. In JSON it takes one line.
    pub(crate) fn print_event(&self, session: &Session, change: &str, object: &Value) -> Result {
        match self.format {
            Format::Name => self.print(session, object, ""),
            Format::Json => {
                let (change, object) = (Value::from(change), json::to_string(object));
                session.println(format_args!(r#"{{"type":{change},"object":{object}}}"#))
            }
            _ => self.print(session, &serde_json::json!({"type": change, "object": object}), ""),
        }
    }

    fn render(&self, object: &Value, outcome: &str) -> Result<String> {
        let names = |suffix: &str| {
            let objects =
                object.get("items").and_then(Value::as_array).map_or(std::slice::from_ref(object), Vec::as_slice);
            objects.iter().map(|object| inert(format!("{}{suffix}\n", object.qualified_name()))).collect()
        };
        let failed = |error| Error::new(format!("error executing jsonpath: {error}"));
        Ok(match &self.format {
            Format::Outcome(dry_run) if !outcome.is_empty() => names(&format!(" {outcome}{}", dry_run.suffix())),
            Format::Outcome(_) | Format::Name => names(""),
            Format::Json => indented_json(&*self.visible(object)),
            Format::Yaml if self.has_printed.replace(true) => {
                format!("---\n{}", yaml::to_string(&self.visible(object)))
            }
            Format::Yaml => yaml::to_string(&self.visible(object)),
            Format::JsonPath(path) => path.render(object).map_err(failed)?,
            Format::GoTemplate(template) => template.render(object)?,
            Format::JsonPathAsJson(path) => {
                let groups = path.find(object).map_err(failed)?.into_iter();
                groups.map(|group| indented_json(&group.into_iter().cloned().collect::<Value>())).collect()
            }
        })
    }

    /// Removes what this printer would leave out, which spares it a copy.
    pub(crate) fn trim(&self, object: &mut Value) {
        if !self.show_managed_fields && matches!(self.format, Format::Json | Format::Yaml) {
            object.unset(&["metadata", "managedFields"]);
            object
                .get_mut("items")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .for_each(|item| self.trim(item));
        }
    }

    fn visible<'a>(&self, object: &'a Value) -> Cow<'a, Value> {
        let mut visible = Cow::Borrowed(object);
        let is_managed = |object: &Value| object["metadata"].get("managedFields").is_some();
        if !self.show_managed_fields && (is_managed(object) || object.list("/items").iter().any(is_managed)) {
            self.trim(visible.to_mut());
        }
        visible
    }
}

/// JSON indented by four spaces, with a final line break.
pub(crate) fn indented_json(value: &dyn Reflect) -> String {
    indented(&json::to_vec(value))
}

fn indented(compact: &[u8]) -> String {
    let by_two = json::indent(compact);
    let mut text = String::with_capacity(by_two.len() * 3 / 2);
    for line in String::from_utf8_lossy(&by_two).lines() {
        text.extend([&line[..line.len() - line.trim_start_matches(' ').len()], line, "\n"]);
    }
    text
}

fn read_text(path: &str) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| Error::new(format!("error reading {path}: {error}")))?;
    decode(&bytes, path)
}
