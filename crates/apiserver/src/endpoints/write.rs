//! Create, update and patch.

use std::pin::pin;

use http::HeaderMap;
use http::header::USER_AGENT;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{CreateOptions, PatchOptions, Status, TypeMeta, UpdateOptions};
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::{validation, yaml};
use serde_json::Value;

use super::decode::{self, FieldValidation, body_media, invalid_patch, offered_media};
use super::options::{check, dry_run, text};
use super::output::Output;
use crate::handler::{Request, Response, read_body};
use crate::registry::{Backend, Change, PatchType, Replacement};
use crate::{Context, Options, RequestInfo, Result};

/// A larger write takes milliseconds.
const LONG_BODY_BYTES: usize = 32 << 10;
const MAX_MANAGER_BYTES: usize = 128;
/// `None` is server-side apply.
const PATCH_TYPES: [(&str, Option<PatchType>); 4] = [
    ("application/json-patch+json", Some(PatchType::Json)),
    ("application/merge-patch+json", Some(PatchType::Merge)),
    ("application/strategic-merge-patch+json", Some(PatchType::Strategic)),
    ("application/apply-patch+yaml", None),
];

pub(super) async fn create(request: Request, info: &RequestInfo, mut context: Context) -> Result<Response> {
    let (request, body) = request.into_parts();
    let output = Output::negotiate(&request.headers, info, context.endpoint())?;
    let media = body_media(&request.headers, offered_media(context.endpoint()))?;
    let body = read_body(body).await?;
    let UpdateOptions { dry_run, field_manager, field_validation, .. } = update_options(info);
    let options = CreateOptions { types: options_type("CreateOptions"), dry_run, field_manager, field_validation };
    check("CreateOptions", |errors| validation::create_options(&options, errors))?;
    let field_validation = FieldValidation::named(&options.field_validation);
    (context.manager, context.options) = (manager(&options.field_manager, &request.headers), Options::Create(options));
    let create = async {
        let object = decode::object(media, &body, field_validation, &context).await?;
        context.endpoint().create(object, &context).await
    };
    match run(pin!(create), &body, &context).await? {
        Some(created) => output.object(201, context.endpoint(), created).await,
        None if let Backend::Action(action) = &context.endpoint().backend
            && let Some(message) = action.report(&context) =>
        {
            let (types, status) = (TypeMeta::new("v1", "Status"), "Success".into());
            Ok(output.format.respond(201, &Status { types, status, message, code: 200, ..Status::default() }))
        }
        None => Ok(output.success(201, None)),
    }
}

pub(super) async fn update(request: Request, info: &RequestInfo, mut context: Context) -> Result<Response> {
    let (request, body) = request.into_parts();
    let output = Output::negotiate(&request.headers, info, context.endpoint())?;
    let body = read_body(body).await?;
    let options = update_options(info);
    check("UpdateOptions", |errors| validation::update_options(&options, errors))?;
    let media = body_media(&request.headers, offered_media(context.endpoint()))?;
    let field_validation = FieldValidation::named(&options.field_validation);
    (context.manager, context.options) = (manager(&options.field_manager, &request.headers), Options::Update(options));
    let update = async {
        let decode = || decode::object(media, &body, field_validation, &context);
        store(Change::Replace(Replacement::new(&decode, &context).await?), output, &context).await
    };
    run(pin!(update), &body, &context).await
}

pub(super) async fn patch(request: Request, info: &RequestInfo, mut context: Context) -> Result<Response> {
    let (request, body) = request.into_parts();
    let patch_type = patch_type(&request.headers, !context.endpoint().is_custom())?;
    let output = Output::negotiate(&request.headers, info, context.endpoint())?;
    let body = read_body(body).await?;
    let (options, force) = (update_options(info), info.flag("force"));
    let UpdateOptions { types, dry_run, field_manager, field_validation } = options.clone();
    let patch_options = PatchOptions { types, dry_run, force, field_manager, field_validation };
    check("PatchOptions", |errors| validation::patch_options(&patch_options, patch_type.is_none(), errors))?;
    let field_validation = FieldValidation::named(&options.field_validation);
    (context.manager, context.options) = (manager(&options.field_manager, &request.headers), Options::Update(options));
    let patch =
        async { store(read_change(patch_type, &body, force, field_validation, &context)?, output, &context).await };
    run(pin!(patch), &body, &context).await
}

/// Runs a write, on another thread than the other requests if it looks long.
async fn run<F: Future + Unpin>(write: F, body: &[u8], context: &Context) -> F::Output {
    let pace = &context.endpoint().pace;
    if body.len() > LONG_BODY_BYTES {
        return context.aside(true, write).await;
    }
    context.aside(pace.next_is_long(), pace.timed(write)).await
}

fn read_change(
    patch_type: Option<PatchType>,
    body: &[u8],
    force: Option<bool>,
    validation: FieldValidation,
    context: &Context,
) -> Result<Change<'static>> {
    let change = match patch_type {
        Some(patch_type) => {
            let patch = read_patch(body, validation, context)?;
            if patch_type == PatchType::Merge && !patch.is_object() {
                return Err(ApiError::bad_request("error decoding patch: a merge patch must be an object"));
            }
            Change::Patch(patch_type, patch, validation)
        }
        None => {
            Change::Apply { configuration: read_configuration(body, validation, context)?, force: force == Some(true) }
        }
    };
    if let Change::Patch(_, body, _) | Change::Apply { configuration: body, .. } = &change {
        context.notes.set_body(body);
    }
    Ok(change)
}

async fn store(change: Change<'_>, output: Output, context: &Context) -> Result<Response> {
    let (object, created) = context.endpoint().update(change, context).await?;
    output.object(if created { 201 } else { 200 }, context.endpoint(), object).await
}

fn options_type(kind: &str) -> TypeMeta {
    TypeMeta::new("meta.k8s.io/v1", kind)
}

fn update_options(info: &RequestInfo) -> UpdateOptions {
    UpdateOptions {
        types: options_type("UpdateOptions"),
        dry_run: dry_run(info),
        field_manager: text(info, "fieldManager"),
        field_validation: text(info, "fieldValidation"),
    }
}

/// The manager that was named, or else the program in `User-Agent`.
fn manager(named: &str, headers: &HeaderMap) -> Option<String> {
    if !named.is_empty() {
        return Some(named.into());
    }
    let agent = headers.get(USER_AGENT).map(|agent| String::from_utf8_lossy(agent.as_bytes())).unwrap_or_default();
    let mut program: String =
        agent.chars().take_while(|&letter| letter != '/').filter(|letter| !letter.is_control()).collect();
    program.truncate(program.floor_char_boundary(MAX_MANAGER_BYTES));
    Some(if program.is_empty() { "unknown".into() } else { program })
}

fn patch_type(headers: &HeaderMap, is_built_in: bool) -> Result<Option<PatchType>> {
    let offered =
        PATCH_TYPES.into_iter().filter(|(_, patch_type)| is_built_in || *patch_type != Some(PatchType::Strategic));
    let given = decode::content_type(headers);
    let found = offered.clone().find(|(media_type, _)| *media_type == given).map(|(_, patch_type)| patch_type);
    found.ok_or_else(|| {
        let accepted = Vec::from_iter(offered.map(|(media_type, _)| media_type));
        let mut refusal = decode::unsupported_media_type(&accepted.join(", "));
        if is_built_in {
            // Upstream's router refuses these, and its errors have empty details.
            refusal.details_mut();
        }
        refusal
    })
}

fn read_patch(body: &[u8], validation: FieldValidation, context: &Context) -> Result<Value> {
    let mut patch = Value::Null;
    let duplicates = json::read(body, &mut patch)
        .map_err(|error| ApiError::bad_request(format!("error decoding patch: {error}")))?;
    let judged = validation.judge(duplicates.iter().map(ToString::to_string).collect(), context);
    judged.map_err(|error| invalid_patch(&patch, &error))?;
    Ok(patch)
}

fn read_configuration(body: &[u8], validation: FieldValidation, context: &Context) -> Result<Value> {
    // Most clients send JSON, which is YAML too, and far quicker to read as what it is.
    let mut configuration = Value::Null;
    if json::read(body, &mut configuration).is_ok_and(|duplicates| duplicates.is_empty())
        && configuration.is_object()
        && !has_whole_float(&configuration)
    {
        return Ok(configuration);
    }
    let document =
        yaml::first_document(body).map_err(|error| ApiError::bad_request(format!("error decoding YAML: {error}")))?;
    if !document.value.is_object() && !document.value.is_null() {
        return Err(ApiError::bad_request("error decoding YAML: the configuration is not a mapping"));
    }
    match document.strict_error() {
        Some(error) if validation == FieldValidation::Strict => {
            return Err(ApiError::bad_request(format!("error strict decoding YAML: {error}")));
        }
        _ => validation.judge(document.duplicates.iter().map(ToString::to_string).collect(), context)?,
    }
    Ok(document.value)
}

/// Whether there is a number such as `1.0`, which is an integer to YAML only.
fn has_whole_float(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(|float| float.fract() == 0.0),
        Value::Array(items) => items.iter().any(has_whole_float),
        Value::Object(fields) => fields.values().any(has_whole_float),
        _ => false,
    }
}
