//! The plugin `Initializers`: it names the initializers of a new object, and guards the changes to them.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{Object, split_api_version};
use keelson_apimachinery::names;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::admission::{Admission, Attributes, Operation};
use keelson_apiserver::registry::Endpoint;
use keelson_apiserver::{Initializing, Result, authorization};
use keelson_removed_api::admissionregistration::v1alpha1::{InitializerConfiguration, Rule};

use super::state::{self, Edit, Initializer, Initializers};
use crate::admission::request::list;
use crate::checks::lists::each;
use crate::core::pod::annotations::MIRROR;

/// What a write is about to store, for the translator to act on if it succeeds.
#[derive(Clone)]
pub(super) struct Written {
    pub(super) name: String,
    pub(super) uid: String,
    pub(super) state: Option<Initializers>,
}

/// The admission plugin.
pub(crate) struct Initialization;

#[async_trait]
impl Admission for Initialization {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let is_stored = request.context.endpoint().stored_as().is_some();
        request.operation == Operation::Update || request.operation == Operation::Create && is_stored
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let (Some(object), context) = (object, request.context) else { return Ok(()) };
        let old = request.old.and_then(|old| Initializers::of(old.meta()));
        let is_main = context.endpoint().subresource.is_empty();
        // The server's own writes come without an edit. They leave the state alone, and wait for nobody.
        let Some(edit) = context.notes().attached::<Arc<Edit>>().filter(|_| is_main) else {
            state::store(old.as_ref(), object.meta_mut());
            return Ok(());
        };
        context.notes().attach(Initializing(old.is_some()));
        let asked = edit.apply(old.as_ref())?;
        let new = match asked {
            None if request.old.is_none() && !object.meta().annotations.contains_key(MIRROR) => {
                configured(request).await?
            }
            None if old.is_none() => Initializers::default(),
            asked => {
                let new = asked.unwrap_or_default();
                if old.is_some() || request.old.is_none() || !new.is_done() {
                    validate(&new, old.as_ref(), request)?;
                    authorize(request).await?;
                }
                new
            }
        };
        state::store(Some(&new).filter(|new| !new.is_done()), object.meta_mut());
        Ok(())
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        if let Some(metadata) = object.map(Object::meta).filter(|_| !request.context.is_dry_run()) {
            let (name, uid) = (metadata.name.clone(), metadata.uid.clone());
            request.context.notes().attach(Written { name, uid, state: Initializers::of(metadata) });
        }
        Ok(())
    }
}

/// In the order of the configurations' names, and then of their entries.
async fn configured(request: &Attributes<'_>) -> Result<Initializers> {
    let configurations = list::<InitializerConfiguration>(request, "").await?;
    let all = configurations.into_iter().flat_map(|configuration| configuration.initializers);
    let apt = all.filter(|it| it.rules.iter().any(|rule| matches(rule, request.context.endpoint())));
    Ok(Initializers { pending: apt.map(|it| Initializer { name: it.name }).collect(), result: None })
}

/// A rule for one version of a resource holds for its removed versions and their successors too.
fn matches(rule: &Rule, endpoint: &Endpoint) -> bool {
    let lists = |patterns: &[String], value: &str| patterns.iter().any(|pattern| pattern == "*" || pattern == value);
    let versions = endpoint.siblings.iter().map(|sibling| &sibling.api_version).chain([&endpoint.api_version]);
    let mut versions = versions.map(|api_version| split_api_version(api_version));
    lists(&rule.resources, &endpoint.resource.resource)
        && versions.any(|(group, version)| lists(&rule.api_groups, group) && lists(&rule.api_versions, version))
}

fn validate(new: &Initializers, old: Option<&Initializers>, request: &Attributes<'_>) -> Result<()> {
    let (path, mut errors) = (FieldPath::root("metadata.initializers"), FieldErrors::new());
    if request.old.is_some() && old.is_none() {
        errors.invalid(path, (), "field is immutable once initialization has completed");
    }
    each(path.child("pending"), &new.pending, |path, it| {
        names::fully_qualified_name(path.child("name"), &it.name, &mut errors);
    });
    if let Some(result) = new.result.as_ref().filter(|result| result.status != "Failure") {
        errors.invalid(path.child("result.status"), &result.status, "must be 'Failure'");
    }
    if let Some(failed) = old.filter(|old| old.result.is_some()) {
        errors.unchanged(path.child("result"), &new.result, &failed.result);
    }
    let endpoint = request.context.endpoint();
    errors
        .into_result()
        .map_err(|errors| ApiError::invalid(&endpoint.resource.group, &endpoint.body.kind, request.name, &errors))
}

async fn authorize(request: &Attributes<'_>) -> Result<()> {
    let (context, resource) = (request.context, request.context.endpoint().requested_resource());
    let attributes = authorization::Attributes::new(context.user(), "initialize", &resource.group, &resource.resource)
        .at_version(split_api_version(&context.endpoint().api_version).1)
        .for_object(context.namespace(), request.name);
    context.authorizer().require(&attributes).await
}
