//! What writing a custom resource, or its status, involves.

use std::collections::HashSet;
use std::sync::Arc;

use keelson_api::apiextensions::v1::CustomResourceDefinitionVersion;
use keelson_apimachinery::field::{ErrorType, FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Unstructured;
use keelson_apimachinery::reflect::Node;
use keelson_apiserver::Context;
use keelson_apiserver::registry::{ResetFields, Strategy};

use super::packed::PackedSchema;
use super::scale::ScalePaths;
use crate::schema::{Previous, RuleRun, Structural, Subject};

const STATUS: &str = "status";
const ROOT: FieldPath<'static> = FieldPath::empty();
const STANDARD_FINALIZERS: [&str; 3] = ["orphan", "foregroundDeletion", "kubernetes"];

/// What one version demands of its objects.
#[derive(Clone)]
pub(super) struct Rules {
    kind: String,
    schema: Arc<PackedSchema>,
    pub(super) has_status: bool,
    pub(super) scale: Option<ScalePaths>,
}

impl Rules {
    pub(super) fn new(kind: &str, version: &CustomResourceDefinitionVersion, schema: &Arc<PackedSchema>) -> Self {
        let has_status = version.subresources.as_ref().is_some_and(|all| all.status.is_some());
        Self { kind: kind.to_owned(), schema: Arc::clone(schema), has_status, scale: ScalePaths::of(version) }
    }
}

/// The checks that come last, whichever part is written: list types, then the CEL rules.
fn validate_whole(
    schema: &Structural,
    new: &Node<'_>,
    previous: Option<&Previous<'_>>,
    context: &Context,
    errors: &mut FieldErrors,
) {
    let repeats = |object| {
        let mut repeats = FieldErrors::new();
        schema.validate_lists(ROOT, object, &mut repeats);
        repeats
    };
    // An object that has repeated items anywhere may go on having them.
    let found = repeats(new);
    if !found.is_empty() && previous.is_none_or(|previous| repeats(previous.value()).is_empty()) {
        errors.extend(found);
    }
    if !schema.has_rules() {
        return;
    }
    // Rules count on the types and sizes that the schema promises, for their cost if nothing else.
    let breaks_promise = |error_type| {
        use ErrorType::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
        matches!(error_type, NotSupported | Required | TooLong | TooMany | TypeInvalid)
    };
    if errors.iter().any(|error| breaks_promise(error.error_type())) {
        let detail = "some validation rules were not checked because the object was invalid; \
                      correct the existing errors to complete validation";
        return errors.invalid(ROOT, (), detail);
    }
    let mut run = RuleRun::ratcheting();
    // A break has left an error behind.
    let _ = run.run(schema, ROOT, new, previous);
    run.ratcheted.iter().for_each(|failure| context.warn(failure.to_string()));
    errors.extend(run.errors);
}

/// Gives `to` the status of `from`, or none.
fn copy_status(from: &Unstructured, to: &mut Unstructured) {
    match from.content.get(STATUS) {
        Some(status) => to.content.insert(STATUS.to_owned(), status.clone()),
        None => to.content.remove(STATUS),
    };
}

pub(super) struct MainStrategy(pub(super) Rules);

impl Strategy for MainStrategy {
    type Object = Unstructured;

    fn reset_fields(&self) -> ResetFields {
        if self.0.has_status { ResetFields::Ignoring(&[STATUS]) } else { ResetFields::None }
    }

    fn prepare_create(&self, new: &mut Unstructured, _: &Context) {
        if self.0.has_status {
            new.content.remove(STATUS);
        }
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Unstructured, old: &Unstructured, _: &Context) {
        if self.0.has_status {
            copy_status(old, new);
        }
        if new.content != old.content {
            new.metadata.generation = old.metadata.generation.saturating_add(1);
        }
    }

    fn validate(&self, new: &Unstructured, old: Option<&Unstructured>, context: &Context, errors: &mut FieldErrors) {
        let (schema, object) = (self.0.schema.compiled(), Node::of(new));
        let previous = old.map(|old| Previous::new(schema, Node::of(old)));
        if new.types.kind == self.0.kind {
            schema.validate_value(ROOT, &object, previous.as_ref(), Subject::Resource, errors);
            if let Some(scale) = &self.0.scale {
                scale.validate_spec(new, errors);
                scale.validate_status(new, errors);
            }
        } else {
            errors.invalid(FieldPath::root("kind"), &new.types.kind, format_args!("must be {}", self.0.kind));
        }
        schema.validate_resources(ROOT, &new.content, errors);
        validate_whole(schema, &object, previous.as_ref(), context, errors);
    }

    fn warn(&self, new: &Unstructured, old: Option<&Unstructured>, context: &Context) {
        let is_unqualified = |name: &&String| !name.contains('/') && !STANDARD_FINALIZERS.contains(&name.as_str());
        let known: HashSet<_> = old.iter().flat_map(|old| &old.metadata.finalizers).collect();
        for name in new.metadata.finalizers.iter().filter(is_unqualified).filter(|name| !known.contains(name)) {
            let with_path = if name.contains('.') { " including a path (/)" } else { "" };
            context.warn(format!(
                "metadata.finalizers: {}: prefer a domain-qualified finalizer name{with_path} to avoid accidental \
                 conflicts with other finalizer writers",
                quote(name)
            ));
        }
    }
}

pub(super) struct StatusStrategy(pub(super) Rules);

impl Strategy for StatusStrategy {
    type Object = Unstructured;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Unstructured, old: &Unstructured, _: &Context) {
        let mut kept = old.clone();
        copy_status(new, &mut kept);
        kept.metadata.managed_fields = std::mem::take(&mut new.metadata.managed_fields);
        *new = kept;
    }

    fn validate(&self, new: &Unstructured, old: Option<&Unstructured>, context: &Context, errors: &mut FieldErrors) {
        let (schema, object) = (self.0.schema.compiled(), Node::of(new));
        let previous = old.map(|old| Previous::new(schema, Node::of(old)));
        if let Some((schema, status)) = schema.property(STATUS).zip(object.get(STATUS)) {
            let previous = previous.as_ref().and_then(|previous| previous.child(STATUS));
            schema.validate_value(FieldPath::root(STATUS), &status, previous.as_ref(), Subject::Resource, errors);
        }
        if let Some(scale) = &self.0.scale {
            scale.validate_status(new, errors);
        }
        validate_whole(schema, &object, previous.as_ref(), context, errors);
    }
}
