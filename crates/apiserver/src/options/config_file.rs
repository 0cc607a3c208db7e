//! Configuration files, and reading them again when they change.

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

const CHECK_INTERVAL: Duration = Duration::from_secs(5);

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
    parse(&text).map_err(|error| StartError::in_file(flag, path, error.to_string().replace('\n', " ")))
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
    let mut document = only_document(text)?;
    let mut take = |name| document.as_object_mut().and_then(|fields| fields.remove(name)).unwrap_or_default();
    let (found, api_version) = (take("kind"), take("apiVersion"));
    let version = api_version.as_str().and_then(|text| text.strip_prefix("apiserver.config.k8s.io/"));
    if found != kind || !matches!(version, Some("v1" | "v1beta1" | "v1alpha1")) {
        return Err(format!("it must have the kind {kind} and the apiVersion apiserver.config.k8s.io/v1"));
    }
    serde_json::from_value(document).map_err(|error| error.to_string())
}

type Parse<T> = Box<dyn Fn(&str, Option<&T>) -> Result<T, String> + Send + Sync>;

/// What a file says. It is looked at again when it is needed, every five seconds at most. A change that is not valid
/// is logged, and the last good content stays in force.
pub(crate) struct Reloading<T> {
    source: Option<Source<T>>,
    state: Mutex<State<T>>,
}

struct Source<T> {
    flag: &'static str,
    path: PathBuf,
    parse: Parse<T>,
}

struct State<T> {
    text: String,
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
        let (value, text) = parse_file(flag, path, |text| parse(text, None).map(|value| (value, text.to_owned())))?;
        let state = State { text, value: Arc::new(value), next_check: Instant::now() + CHECK_INTERVAL };
        Ok(Self { source: Some(Source { flag, path: path.into(), parse: Box::new(parse) }), state: Mutex::new(state) })
    }

    /// Content that comes from no file, and never changes.
    pub(crate) fn fixed(value: T) -> Self {
        let state = State { text: String::new(), value: Arc::new(value), next_check: Instant::now() };
        Self { source: None, state: Mutex::new(state) }
    }

    pub(crate) fn current(&self) -> Arc<T> {
        let (now, mut state) = (Instant::now(), self.state.lock());
        if let Some(source) = self.source.as_ref().filter(|_| now >= state.next_check) {
            state.next_check = now + CHECK_INTERVAL;
            if let Err(error) = parse_file(source.flag, &source.path, |text| source.reload(&mut state, text)) {
                tracing::warn!(error = ?error.to_string(), "Keeping the last good configuration");
            }
        }
        Arc::clone(&state.value)
    }
}

impl<T> Source<T> {
    fn reload(&self, state: &mut State<T>, text: &str) -> Result<(), String> {
        if text != state.text {
            text.clone_into(&mut state.text);
            state.value = Arc::new((self.parse)(text, Some(&state.value))?);
            tracing::info!("Reloaded {}", self.flag);
        }
        Ok(())
    }
}
