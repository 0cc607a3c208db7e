//! The objects that a control plane starts with.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::FutureExt;
use keelson_apimachinery::yaml;
use keelson_apiserver::handler::{BoxError, full, read_body};
use keelson_apiserver::options::{StartError, read_file};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tower::ServiceExt;

use crate::ControlPlane;

const ESTABLISH_TIMEOUT: Duration = Duration::from_secs(10);
const DEFINITION: &str = "CustomResourceDefinition";

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Text(String),
    Path(PathBuf),
}

/// An object, and where it is written.
pub(crate) struct Document {
    object: Value,
    place: String,
}

pub(crate) fn read(sources: &[Source]) -> Result<Vec<Document>, StartError> {
    let mut documents = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        match source {
            Source::Text(text) => parse(text.as_bytes(), &format!("manifest {}", index + 1), &mut documents)?,
            Source::Path(path) => {
                for file in files(path).map_err(|error| StartError::in_file("manifest", path, error))? {
                    parse(&read_file("manifest", &file)?, &file.display().to_string(), &mut documents)?;
                }
            }
        }
    }
    Ok(documents)
}

fn files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
    });
    files.sort();
    Ok(files)
}

fn parse(bytes: &[u8], origin: &str, documents: &mut Vec<Document>) -> Result<(), StartError> {
    for mut document in yaml::documents(bytes).map_err(|error| StartError::new(format_args!("{origin}: {error}")))? {
        let place = format!("{origin}, line {}", document.line);
        let is_list = text(&document.value["kind"]).ends_with("List");
        let objects = match document.value.get_mut("items") {
            Some(Value::Array(items)) if is_list => std::mem::take(items),
            _ => vec![document.value],
        };
        documents.extend(objects.into_iter().map(|object| Document { object, place: place.clone() }));
    }
    Ok(())
}

/// Applies the documents in their order, but namespaces and definitions first.
pub(crate) async fn apply(plane: &ControlPlane, mut documents: Vec<Document>) -> Result<(), StartError> {
    documents.sort_by_key(|document| !matches!(text(&document.object["kind"]), "Namespace" | DEFINITION));
    for Document { object, place } in &documents {
        let applied = async {
            send(plane, object).await?;
            if object["kind"] == DEFINITION { until_served(plane, &object["spec"]).await } else { Ok(()) }
        };
        applied.await.map_err(|error| StartError::new(format_args!("{place}: {error}")))?;
    }
    Ok(())
}

async fn send(plane: &ControlPlane, object: &Value) -> Result<(), BoxError> {
    let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    if api_version.is_empty() || kind.is_empty() {
        return Err("the object needs an apiVersion and a kind".into());
    }
    let endpoint = plane.service().environment().client().endpoint_of(api_version, kind);
    let endpoint = endpoint.map_err(|error| format!("{kind}: {error}"))?;
    let segment = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let root = if endpoint.resource.group.is_empty() { "api" } else { "apis" };
    let scope = match (endpoint.namespaced, text(&object["metadata"]["namespace"])) {
        (false, _) => String::new(),
        (true, "") => "namespaces/default/".into(),
        (true, namespace) => format!("namespaces/{}/", segment(namespace)),
    };
    let collection = format!("/{root}/{api_version}/{scope}{}", endpoint.resource.resource);
    let options = "fieldManager=keelson&fieldValidation=Strict";
    let request = match text(&object["metadata"]["name"]) {
        "" => http::Request::post(format!("{collection}?{options}")),
        name => http::Request::patch(format!("{collection}/{}?{options}&force=true", segment(name)))
            .header(http::header::CONTENT_TYPE, "application/apply-patch+yaml"),
    };
    // Boxed, since the compiler could not otherwise prove a start `Send`.
    let response = plane.clone().oneshot(request.body(full(object.to_string()))?).boxed();
    let response = response.await?;
    if response.status().is_success() {
        return Ok(());
    }
    let status: Value = serde_json::from_slice(&read_body(response.into_body()).await?)?;
    Err(text(&status["message"]).into())
}

async fn until_served(plane: &ControlPlane, definition: &Value) -> Result<(), BoxError> {
    let environment = plane.service().environment();
    let served = definition["versions"].as_array().into_iter().flatten().filter(|version| version["served"] == true);
    // At `v1beta1` a definition may name just one `version`.
    let only = definition.get("version").filter(|_| definition["versions"].is_null());
    let names = served.map(|version| &version["name"]).chain(only);
    let api_versions: Vec<_> = names.map(|name| format!("{}/{}", text(&definition["group"]), text(name))).collect();
    let is_served = |api_version: &String| {
        let endpoint = environment.client().endpoint_of(api_version, text(&definition["names"]["kind"]));
        endpoint.is_ok_and(|endpoint| endpoint.resource.resource == text(&definition["names"]["plural"]))
    };
    let mut changes = environment.catalog_changes();
    let established = async {
        // Not `wait_for`, which would keep the lock of the channel while the catalog is read.
        while !api_versions.iter().all(is_served) && changes.changed().await.is_ok() {}
    };
    let late = |_| "the definition was not established: does another in its group have one of its names?".into();
    tokio::time::timeout(ESTABLISH_TIMEOUT, established).await.map_err(late)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
