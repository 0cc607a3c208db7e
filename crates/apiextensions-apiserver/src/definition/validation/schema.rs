//! One version's `openAPIV3Schema`, in stages. Each stage needs the one before it to pass: the structure, the
//! defaults, and last the rules.

use keelson_api::apiextensions::v1::JSONSchemaProps;
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::rules::RuleCheck;
use super::{Leniency, defaults, keywords, structural};
use crate::schema::{Structural, source};

/// A write to `/status` is validated without the root, so the root may hold nothing that ties its fields together.
const KEYWORDS_AT_ROOT_WITH_STATUS: [&str; 22] = [
    "description",
    "type",
    "format",
    "title",
    "maximum",
    "exclusiveMaximum",
    "minimum",
    "exclusiveMinimum",
    "maxLength",
    "minLength",
    "pattern",
    "maxItems",
    "minItems",
    "uniqueItems",
    "multipleOf",
    "required",
    "items",
    "properties",
    "externalDocs",
    "example",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];

#[derive(Clone, Copy)]
pub(super) struct Options<'a> {
    /// Whether the schema serves a version that has `/status`.
    pub(super) has_status: bool,
    /// Whether the update leaves this schema as it is.
    pub(super) is_stored: bool,
    pub(super) leniency: &'a Leniency<'a>,
}

pub(super) fn validate(path: FieldPath<'_>, root: &JSONSchemaProps, options: Options<'_>, errors: &mut FieldErrors) {
    let before = errors.len();
    if options.has_status {
        validate_root_with_status(path, root, errors);
    }
    if root.nullable {
        errors.forbidden(path.child("nullable"), "nullable cannot be true at the root");
    }
    let needs_structure = !options.leniency.non_structural;
    let unsupported = structural::unsupported(root).filter(|_| needs_structure);
    let compiled = (needs_structure && unsupported.is_none()).then(|| compile(path, root, errors)).flatten();

    let mut rules = RuleCheck::new(options);
    keywords::validate(path, root, compiled.as_deref(), options.leniency, &mut rules, errors);
    rules.finish(path, errors);
    // Most unsupported keywords have just got an error of their own, which says where they are.
    if let Some(why) = unsupported.filter(|_| errors.len() == before) {
        errors.invalid(path, "", why);
    }
}

/// The compiled schema, if it is structural and its defaults are valid.
fn compile(path: FieldPath<'_>, root: &JSONSchemaProps, errors: &mut FieldErrors) -> Option<Box<Structural>> {
    let before = errors.len();
    structural::validate(path, root, errors);
    let compiled = (errors.len() == before).then(|| Structural::of_resource(root))?;
    defaults::validate(path, root, &compiled, errors);
    (errors.len() == before).then_some(compiled)
}

fn validate_root_with_status(path: FieldPath<'_>, root: &JSONSchemaProps, errors: &mut FieldErrors) {
    const WHEN: &str = "at the root of the schema if the status subresource is enabled";
    if !matches!(root.type_.as_str(), "" | "object") {
        errors.invalid(path.child("type"), &root.type_, format_args!("only \"object\" is allowed as the type {WHEN}"));
    } else if let Some(keyword) = source::keywords(root).iter().find(|set| !KEYWORDS_AT_ROOT_WITH_STATUS.contains(set))
    {
        errors.invalid(
            path,
            keyword,
            format_args!("only [{}] fields are allowed {WHEN}", KEYWORDS_AT_ROOT_WITH_STATUS.join(" ")),
        );
    }
}
