//! Letting the user change objects in an editor, without ever losing what they typed.

use std::path::Path;

use clap::Args;
use keelson_apimachinery::yaml;
use serde_json::Value;

use crate::client::Item;
use crate::documents::documents;
use crate::error::{Error, Errors, Result, bail};
use crate::object::{ObjectExt, list_of, take_items};
use crate::print::{PrintFlags, indented_json};
use crate::session::Session;

const DEFAULT_EDITOR: &str = "vi";
const ADVICE: &str = "Save and close the editor to send your changes. To cancel, change nothing or empty the file.";

#[derive(Args)]
pub(crate) struct EditorFlags {
    /// End the lines of the file to edit with CR LF
    #[arg(long)]
    windows_line_endings: bool,
}

impl EditorFlags {
    /// Opens the objects, and passes each edited one to `save`. While some are invalid, opens the file again.
    pub(crate) async fn edit(
        &self,
        session: &Session,
        items: &[Item],
        print: &PrintFlags,
        save: impl AsyncFn(Value) -> Result,
    ) -> Result {
        let shown: Vec<_> = items.iter().map(|item| without_managed_fields(&item.object)).collect();
        let whole = if let [one] = shown.as_slice() { one.clone() } else { list_of(shown.clone()) };
        let is_json = print.format() == "json";
        let mut text = if is_json { indented_json(&whole) } else { yaml::to_string(&whole) };
        let suffix = if is_json { ".json" } else { ".yaml" };
        let mut path = tempfile::Builder::new().prefix("keelctl-edit-").suffix(suffix).tempfile()?.into_temp_path();
        let mut fault: Option<Error> = None;
        let error = loop {
            let header = if is_json { String::new() } else { header(fault.as_ref()) };
            let content = header + &text;
            std::fs::write(&path, if self.windows_line_endings { content.replace('\n', "\r\n") } else { content })?;
            let outcome = launch(session, &path);
            let bytes = std::fs::read(&path)?;
            let edited = without_header(&encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"));
            match outcome {
                Err(error) if edited == text && fault.is_none() => return Err(error),
                Err(error) => break error,
                Ok(()) if edited == text && fault.is_some() => {
                    break Error::new("Edit cancelled, no valid changes were saved.");
                }
                Ok(()) => text = edited,
            }
            let error = match objects(&bytes) {
                Ok(objects) if objects.is_empty() => bail!("Edit cancelled, saved file was empty."),
                Ok(objects) if objects == shown => {
                    session.eprintln("Edit cancelled, no changes made.");
                    return Ok(());
                }
                Ok(objects) => match save_all(objects, &save).await {
                    Ok(()) => return Ok(()),
                    Err(error) if is_invalid(&error) => error,
                    Err(error) => break error,
                },
                Err(error) => error,
            };
            session.eprintln(error.report());
            fault = Some(error);
        };
        path.disable_cleanup(true);
        session.eprintln(format_args!("A copy of your changes has been stored to {:?}", path.display()));
        Err(error)
    }
}

/// The item that an edited object stands for.
pub(crate) fn original_of<'a>(edited: &Value, items: &'a [Item]) -> Result<&'a Item> {
    let fields = ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"];
    match items.iter().find(|item| fields.iter().all(|field| item.object.text(field) == edited.text(field))) {
        Some(item) => Ok(item),
        None => bail!("At least one of apiVersion, kind, namespace and name was changed"),
    }
}

fn without_managed_fields(object: &Value) -> Value {
    let mut object = object.clone();
    object.unset(&["metadata", "managedFields"]);
    object
}

async fn save_all(objects: Vec<Value>, save: &impl AsyncFn(Value) -> Result) -> Result {
    let mut errors = Errors::default();
    for object in objects {
        errors.keep(save(object).await);
    }
    errors.finish()
}

/// Whether more editing can mend it.
fn is_invalid(error: &Error) -> bool {
    match error {
        Error::Many(errors) => errors.iter().all(is_invalid),
        error => error.reason() == "Invalid",
    }
}

fn header(fault: Option<&Error>) -> String {
    let report = fault.map(Error::report).unwrap_or_default();
    [ADVICE].into_iter().chain(report.lines()).map(|line| format!("# {line}\n")).collect()
}

fn without_header(text: &str) -> String {
    text.split_inclusive('\n').skip_while(|line| line.starts_with('#')).collect()
}

fn objects(content: &[u8]) -> Result<Vec<Value>> {
    let flatten =
        |mut document: Value| if document.kind() == "List" { take_items(&mut document) } else { vec![document] };
    Ok(documents(content, "the edited file")?.into_iter().flat_map(flatten).collect())
}

fn launch(session: &Session, path: &Path) -> Result {
    let editor = session.variable("KUBE_EDITOR").or(session.variable("EDITOR")).unwrap_or(DEFAULT_EDITOR);
    let mut command = if editor.contains(' ') && editor.contains(['"', '\'', '\\']) {
        let mut shell = session.process("/bin/sh");
        shell.args(["-c", &format!("{editor} \"$1\""), "sh"]);
        shell
    } else {
        let mut words = editor.split_whitespace();
        let mut program = session.process(words.next().unwrap_or(DEFAULT_EDITOR));
        program.args(words);
        program
    };
    match command.arg(path).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => bail!("there was a problem with the editor {editor:?}: {status}"),
        Err(error) => bail!("unable to launch the editor {editor:?}: {error}"),
    }
}
