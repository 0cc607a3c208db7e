//! Configuration files, and reading them again when they change.

use std::convert::Infallible;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use keelson_apimachinery::yaml;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::{StartError, read_file};

pub(crate) const CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// Reads the text in the file that a flag names, without its byte order mark, and hands it to `parse`.
pub fn parse_file<T, E: Display>(
    flag: &str,
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, StartError> {
    let bytes = read_file(flag, path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(StartError::in_file(flag, path, "it is not UTF-8 text"));
    }
    parse(&text).map_err(|error| StartError::in_file(flag, path, error))
}

/// The only document of a YAML text. As in Go, a field that is null counts as absent.
pub(crate) fn only_document(text: &str) -> Result<Value, String> {
    let documents = yaml::documents(text.as_bytes()).map_err(|error| error.to_string())?;
    let [document] = <[_; 1]>::try_from(documents).map_err(|all| format!("it has {} documents, not one", all.len()))?;
    if let Some(duplicate) = document.duplicates.first() {
        return Err(duplicate.to_string());
    }
    let mut value = document.value;
    drop_nulls(&mut value);
    Ok(value)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Reads a document of this kind of `apiserver.config.k8s.io`. `T` has its fields but for `apiVersion` and `kind`.
pub(crate) fn versioned<T: DeserializeOwned>(text: &str, kind: &str) -> Result<T, String> {
    of_kind(only_document(text)?, kind)
}

/// Like [`versioned`], for a document that has been read.
pub(crate) fn of_kind<T: DeserializeOwned>(mut document: Value, kind: &str) -> Result<T, String> {
    let mut take = |name| document.as_object_mut().and_then(|fields| fields.remove(name)).unwrap_or_default();
    let (found, api_version) = (take("kind"), take("apiVersion"));
    let version = api_version.as_str().and_then(|text| text.strip_prefix("apiserver.config.k8s.io/"));
    if found != kind || !matches!(version, Some("v1" | "v1beta1" | "v1alpha1")) {
        return Err(format!("it must have the kind {kind} and the apiVersion apiserver.config.k8s.io/v1"));
    }
    serde_path_to_error::deserialize(document).map_err(|error| error.to_string())
}

type Parse<T> = Box<dyn Fn(&[String], Option<&T>) -> Result<T, String> + Send + Sync>;

/// What some files say. They are looked at again when that is needed, every five seconds at most. A change that is not
/// valid is logged, and the last good content stays in force.
pub(crate) struct Reloading<T> {
    /// Each with its flag. A fault in their content is reported as one of the first.
    files: Vec<(&'static str, PathBuf)>,
    parse: Parse<T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    texts: Vec<String>,
    value: Arc<T>,
    next_check: Instant,
}

impl<T> Reloading<T> {
    /// `parse` gets the text and, from the second time on, the content in force.
    pub(crate) fn new(
        flag: &'static str,
        path: &Path,
        parse: impl Fn(&str, Option<&T>) -> Result<T, String> + Send + Sync + 'static,
    ) -> Result<Self, StartError> {
        Self::of_several((flag, path), None, move |texts, old| parse(&texts[0], old))
    }

    /// For a file that goes with another, as a certificate does with its key.
    pub(crate) fn of_several(
        first: (&'static str, &Path),
        second: Option<(&'static str, &Path)>,
        parse: impl Fn(&[String], Option<&T>) -> Result<T, String> + Send + Sync + 'static,
    ) -> Result<Self, StartError> {
        let files: Vec<_> = [first].into_iter().chain(second).map(|(flag, path)| (flag, path.to_owned())).collect();
        let texts = read_texts(&files)?;
        let value = Arc::new(parse(&texts, None).map_err(|fault| StartError::in_file(first.0, first.1, fault))?);
        let state = State { texts, value, next_check: Instant::now() + CHECK_INTERVAL };
        Ok(Self { files, parse: Box::new(parse), state: Mutex::new(state) })
    }

    /// Content that comes from no file, and never changes.
    pub(crate) fn fixed(value: T) -> Self {
        let state = State { texts: Vec::new(), value: Arc::new(value), next_check: Instant::now() };
        Self { files: Vec::new(), parse: Box::new(|_, _| Err("there is no file".into())), state: Mutex::new(state) }
    }

    pub(crate) fn current(&self) -> Arc<T> {
        let (now, mut state) = (Instant::now(), self.state.lock());
        if now >= state.next_check && !self.files.is_empty() {
            state.next_check = now + CHECK_INTERVAL;
            if let Err(error) = self.reload(&mut state) {
                tracing::warn!(error = ?error.to_string(), "Keeping the last good configuration");
            }
        }
        Arc::clone(&state.value)
    }

    fn reload(&self, state: &mut State<T>) -> Result<(), StartError> {
        let (texts, (flag, path)) = (read_texts(&self.files)?, &self.files[0]);
        if texts != state.texts {
            state.texts = texts;
            let parsed = (self.parse)(&state.texts, Some(&state.value));
            state.value = Arc::new(parsed.map_err(|fault| StartError::in_file(flag, path, fault))?);
            tracing::info!("Reloaded {flag}");
        }
        Ok(())
    }
}

fn read_texts(files: &[(&str, PathBuf)]) -> Result<Vec<String>, StartError> {
    files.iter().map(|(flag, path)| parse_file(flag, path, |text| Ok::<_, Infallible>(text.to_owned()))).collect()
}
