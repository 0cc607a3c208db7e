//! From a request's body to the object that it proposes: patching, field ownership and admission.

use std::collections::HashSet;

use async_trait::async_trait;
use keelson_apimachinery::codec::json::{self, Finding};
use keelson_apimachinery::managed_fields;
use keelson_apimachinery::meta::{Object, ObjectMeta};
use keelson_apimachinery::patch::{self, PatchError, Remainder};
use keelson_apimachinery::status::ApiError;
use serde_json::Value;

use super::{Replacement, now};
use crate::admission::{Attributes, Operation};
use crate::authorization;
use crate::endpoints::{FieldValidation, finish_decoding, invalid_patch, note_cleared_owners};
use crate::handler::without_subject;
use crate::{Context, Result};

/// What an update wants, asked anew on each attempt to store it.
#[async_trait]
pub(super) trait Proposal: Sync {
    /// The `uid` that the stored object must have.
    fn required_uid(&self) -> Option<&str>;
    /// Whether it creates a missing object, given whether the resource lets updates do so.
    fn creates(&self, on_update: bool) -> bool;
    /// The new object, mutated by admission.
    async fn propose(&self, old: Option<&dyn Object>) -> Result<Box<dyn Object>>;
    /// Asks validating admission.
    async fn approve(&self, new: &dyn Object, old: Option<&dyn Object>) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PatchType {
    Json,
    Merge,
    Strategic,
}

type Modify<'a> = &'a (dyn Fn(Box<dyn Object>) -> Result<Box<dyn Object>> + Sync);

/// How a request describes the new object.
pub(crate) enum Change<'a> {
    /// The whole object, at the hub version.
    Replace(Replacement<'a>),
    Patch(PatchType, Value, FieldValidation),
    Apply {
        configuration: Value,
        force: bool,
    },
    /// A function of the object at the endpoint's version.
    Modify(Modify<'a>),
}

pub(super) struct Edit<'a> {
    change: Change<'a>,
    context: &'a Context,
}

impl<'a> Edit<'a> {
    pub(super) fn new(change: Change<'a>, context: &'a Context) -> Self {
        Self { change, context }
    }

    async fn changed(&self, old: Option<&dyn Object>) -> Result<Box<dyn Object>> {
        let endpoint = self.context.endpoint();
        let versioned = async || {
            let old = old.ok_or_else(|| ApiError::not_found(&endpoint.requested_resource(), self.context.name()))?;
            endpoint.kind.convert(old.clone_object(), &endpoint.body.api_version).await
        };
        if !matches!(self.change, Change::Replace(_)) {
            self.context.next_step().await;
        }
        match &self.change {
            Change::Replace(replacement) => replacement.take().await,
            Change::Modify(modify) => endpoint.take_in(modify(versioned().await?)?).await,
            Change::Patch(patch_type, patch, validation) => {
                if *patch_type != PatchType::Json
                    && let Some(mut patched) = self.patch_excerpt(versioned().await?, *patch_type, patch)
                    && finish_decoding(&mut *patched, Vec::new(), *validation, self.context).is_ok()
                {
                    return endpoint.kind.convert(patched, &endpoint.hub).await;
                }
                let mut document = json::to_value(&*versioned().await?);
                self.patch(&mut document, *patch_type, patch).map_err(patch_refusal)?;
                let patched = self.read_patched(&document, *validation)?;
                endpoint.kind.convert(patched, &endpoint.hub).await
            }
            Change::Apply { configuration, force } => {
                let manager = self.context.manager.as_deref().unwrap_or_default();
                let mut applied = endpoint.ownership.apply(old, configuration, manager, *force, now()).await?;
                if let (None, uid) = (old, &applied.meta().uid)
                    && !uid.is_empty()
                {
                    let why = format!(
                        "uid mismatch: the provided object specified uid {uid}, and no existing object was found"
                    );
                    return Err(ApiError::conflict(&endpoint.resource, self.context.name(), why));
                }
                self.context.notes.defaulting(&mut *applied, |applied| endpoint.kind.set_defaults(applied))?;
                endpoint.kind.convert(applied, &endpoint.hub).await
            }
        }
    }

    /// The quick way. It gives up at any fault, since the messages quote the whole document.
    fn patch_excerpt(&self, object: Box<dyn Object>, patch_type: PatchType, patch: &Value) -> Option<Box<dyn Object>> {
        let (mut excerpt, remainder) = Remainder::split(object, patch)?;
        self.patch(&mut excerpt, patch_type, patch).ok()?;
        remainder.join(&excerpt)
    }

    fn patch(&self, document: &mut Value, patch_type: PatchType, patch: &Value) -> Result<(), PatchError> {
        let endpoint = self.context.endpoint();
        match (patch_type, endpoint.is_typed().then(|| endpoint.kind.schema(&endpoint.body.api_version)).flatten()) {
            (PatchType::Json, _) => patch::json_patch(document, patch),
            (PatchType::Strategic, Some(schema)) => patch::strategic_merge_patch(document, patch, &schema),
            _ => {
                patch::merge_patch(document, patch);
                Ok(())
            }
        }
    }

    fn read_patched(&self, document: &Value, validation: FieldValidation) -> Result<Box<dyn Object>> {
        let read = || {
            let mut object = self.context.endpoint().new_object()?;
            let findings: Vec<Finding> = json::read_value(document, &mut *object).map_err(ApiError::bad_request)?;
            note_cleared_owners(&mut *object, document);
            finish_decoding(&mut *object, findings.iter().map(Finding::to_string).collect(), validation, self.context)?;
            Ok(object)
        };
        read().map_err(|error| invalid_patch(document, &error))
    }
}

#[async_trait]
impl Proposal for Edit<'_> {
    fn required_uid(&self) -> Option<&str> {
        match &self.change {
            Change::Replace(replacement) => Some(&*replacement.uid).filter(|uid| !uid.is_empty()),
            _ => None,
        }
    }

    fn creates(&self, on_update: bool) -> bool {
        self.context.endpoint().subresource.is_empty()
            && match self.change {
                Change::Replace(_) => on_update,
                Change::Apply { .. } => true,
                Change::Patch(..) | Change::Modify(_) => false,
            }
    }

    async fn propose(&self, old: Option<&dyn Object>) -> Result<Box<dyn Object>> {
        let mut new = self.changed(old).await?;
        match_url(new.meta_mut(), self.context)?;
        if old.is_none() {
            authorize_create(self.context).await?;
            clear_server_fields(new.meta_mut());
        }
        if !matches!(self.change, Change::Apply { .. }) {
            track_ownership(&mut *new, old, self.context).await;
        }
        mutate(&mut new, old, self.context).await?;
        Ok(new)
    }

    async fn approve(&self, new: &dyn Object, old: Option<&dyn Object>) -> Result<()> {
        validate(operation(old), Some(new), old, self.context).await
    }
}

fn patch_refusal(error: PatchError) -> ApiError {
    match error {
        PatchError::Malformed(_) => ApiError::bad_request(error),
        PatchError::TooManyOperations(_) => ApiError::too_large(error),
        PatchError::Inapplicable(_) => {
            without_subject(422, "Invalid", "the server rejected our request due to an error in our request")
        }
        _ => ApiError::unclassified(error),
    }
}

/// Takes a posted object as far as mutating admission.
pub(super) async fn admit_create(object: &mut Box<dyn Object>, context: &Context) -> Result<()> {
    match_namespace(object.meta_mut(), context)?;
    if context.endpoint().subresource.is_empty() {
        clear_server_fields(object.meta_mut());
    }
    track_ownership(&mut **object, None, context).await;
    mutate(object, None, context).await
}

/// Takes the options of a stream through both phases of admission.
pub(crate) async fn admit_connect(mut options: Box<dyn Object>, context: &Context) -> Result<Box<dyn Object>> {
    run_mutating(Operation::Connect, Some(&mut options), None, context).await?;
    validate(Operation::Connect, Some(&*options), None, context).await.map(|()| options)
}

fn operation(old: Option<&dyn Object>) -> Operation {
    if old.is_some() { Operation::Update } else { Operation::Create }
}

pub(super) fn match_namespace(metadata: &mut ObjectMeta, context: &Context) -> Result<()> {
    if !metadata.namespace.is_empty() && !context.namespace.is_empty() && metadata.namespace != context.namespace {
        let message = "the namespace of the provided object does not match the namespace sent on the request";
        return Err(ApiError::bad_request(message));
    }
    metadata.namespace.clone_from(&context.namespace);
    Ok(())
}

pub(super) fn match_url(metadata: &mut ObjectMeta, context: &Context) -> Result<()> {
    match_namespace(metadata, context)?;
    let (name, wanted) = (&metadata.name, &context.name);
    match name.as_str() {
        _ if name == wanted => Ok(()),
        "" => Err(format!("the name of the object ({wanted} based on URL) was undeterminable: name must be provided")),
        _ => Err(format!("the name of the object ({name}) does not match the name on the URL ({wanted})")),
    }
    .map_err(ApiError::bad_request)
}

fn clear_server_fields(metadata: &mut ObjectMeta) {
    (metadata.uid, metadata.self_link, metadata.creation_timestamp) = Default::default();
    (metadata.deletion_timestamp, metadata.deletion_grace_period_seconds) = (None, None);
}

/// An update that turns out to create needs the right to create as well.
async fn authorize_create(context: &Context) -> Result<()> {
    let resource = context.endpoint().requested_resource();
    let attributes = authorization::Attributes {
        version: keelson_apimachinery::meta::split_api_version(&context.endpoint().api_version).1,
        namespace: context.namespace(),
        name: context.name(),
        ..authorization::Attributes::new(context.user(), "create", &resource.group, &resource.resource)
    };
    context.authorizer().require(&attributes).await
}

async fn track_ownership(new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) {
    if let Some(manager) = &context.manager {
        context.next_step().await;
        drop_repeated_owners(new.meta_mut(), "", context);
        context.endpoint().ownership.update(old, new, manager, now()).await;
    }
}

async fn mutate(new: &mut Box<dyn Object>, old: Option<&dyn Object>, context: &Context) -> Result<()> {
    context.next_step().await;
    let ownership = new.meta().managed_fields.clone();
    run_mutating(operation(old), Some(new), old, context).await?;
    let metadata = new.meta_mut();
    if metadata.managed_fields != ownership && !managed_fields::is_decodable(&metadata.managed_fields) {
        context.warn(".metadata.managedFields was in an invalid state after admission, and was restored");
        metadata.managed_fields = ownership;
    }
    drop_repeated_owners(metadata, " after mutating admission happens", context);
    Ok(())
}

fn drop_repeated_owners(metadata: &mut ObjectMeta, when: &str, context: &Context) {
    if metadata.owner_references.len() < 2 {
        return;
    }
    let mut seen = HashSet::new();
    let repeated = metadata.owner_references.extract_if(.., |owner| !seen.insert(json::to_vec(owner)));
    let uids: Vec<_> = repeated.map(|owner| owner.uid).collect();
    if !uids.is_empty() {
        context.warn(format!(
            ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in 1.20+, and \
             may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            uids.join(", ")
        ));
    }
}

fn admission_name(object: Option<&dyn Object>, context: &Context) -> String {
    match (context.name(), object) {
        ("", Some(object)) => object.meta().name.clone(),
        (name, _) => name.to_owned(),
    }
}

pub(super) async fn run_mutating(
    operation: Operation,
    object: Option<&mut Box<dyn Object>>,
    old: Option<&dyn Object>,
    context: &Context,
) -> Result<()> {
    if context.manager.is_none() {
        return Ok(());
    }
    let name = admission_name(object.as_ref().map(|object| &***object), context);
    context
        .assembly
        .policies
        .admission
        .mutate(&Attributes { context, operation, name: &name, old, earlier: &[] }, object)
        .await
}

pub(super) async fn validate(
    operation: Operation,
    object: Option<&dyn Object>,
    old: Option<&dyn Object>,
    context: &Context,
) -> Result<()> {
    if context.manager.is_none() {
        return Ok(());
    }
    context.next_step().await;
    let name = admission_name(object, context);
    context
        .assembly
        .policies
        .admission
        .validate(&Attributes { context, operation, name: &name, old, earlier: &[] }, object)
        .await
}
