//! The versions of a definition, with their subresources, columns and selectable fields.

use std::collections::HashSet;

use keelson_api::apiextensions::v1::{
    CustomResourceColumnDefinition as Column, CustomResourceDefinitionSpec as Spec,
    CustomResourceDefinitionVersion as Version, CustomResourceSubresourceScale as Scale,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::is_printable;
use keelson_apimachinery::names::dns1035_label;

use super::{Leniency, names, schema, structural};
use crate::schema::field_path::{self, Brackets};
use crate::schema::source;

const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
const MAX_WARNING_BYTES: usize = 256;
const MAX_SELECTABLE_FIELDS: usize = 8;

pub(super) fn validate(path: FieldPath<'_>, spec: &Spec, leniency: &Leniency<'_>, errors: &mut FieldErrors) {
    let (list, versions) = (path.child("versions"), spec.versions.as_slice());
    for (index, version) in versions.iter().enumerate() {
        let path = list.index(index);
        match source::of_version(version) {
            None if !leniency.missing_schemas => errors.required(path.child("schema.openAPIV3Schema"), ""),
            None if version.served && !spec.preserve_unknown_fields => {
                errors.required(path.child("schema.openAPIV3Schema"), "because otherwise all fields are pruned");
            }
            _ => {}
        }
        names::check(path.child("name"), &version.name, dns1035_label, errors);
        validate_deprecation(path.child("deprecationWarning"), version, errors);
    }
    if versions.iter().map(|version| &version.name).collect::<HashSet<_>>().len() < versions.len() {
        errors.invalid(list, versions, "must contain unique version names");
    }
    if versions.iter().filter(|version| version.storage).count() != 1 {
        errors.invalid(list, versions, "must have exactly one version marked as storage version");
    }
    if let Some(first) = versions.first().filter(|first| !first.name.is_empty()) {
        names::check(path.child("version"), &first.name, dns1035_label, errors);
    }
    validate_parts(path, versions, leniency, errors);
}

/// Validates each part once at the top of the spec if the versions share it, and otherwise in each version.
fn validate_parts(path: FieldPath<'_>, versions: &[Version], leniency: &Leniency<'_>, errors: &mut FieldErrors) {
    let is_shared = |same: fn(&Version, &Version) -> bool| versions.windows(2).all(|pair| same(&pair[0], &pair[1]));
    let shares_schema = is_shared(|a, b| a.schema == b.schema);
    let shares_subresources = is_shared(|a, b| a.subresources == b.subresources);
    let shares_columns = is_shared(|a, b| a.additional_printer_columns == b.additional_printer_columns);
    let shares_fields = is_shared(|a, b| a.selectable_fields == b.selectable_fields);
    let has_status = |version: &Version| version.subresources.as_ref().is_some_and(|all| all.status.is_some());

    let list = path.child("versions");
    for (index, version) in versions.iter().enumerate() {
        let holder = |is_shared: bool| if is_shared { (index == 0).then_some(path) } else { Some(list.index(index)) };
        if let Some(holder) = holder(shares_schema)
            && let Some(root) = source::of_version(version)
        {
            let (field, has_status) = if shares_schema {
                ("validation", versions.iter().any(has_status))
            } else {
                ("schema", has_status(version))
            };
            let is_stored = leniency.is_stored(&version.name, root);
            let options = schema::Options { has_status, is_stored, leniency };
            schema::validate(holder.child(field).child("openAPIV3Schema"), root, options, errors);
        }
        if let Some(holder) = holder(shares_subresources)
            && let Some(scale) = version.subresources.as_ref().and_then(|all| all.scale.as_ref())
        {
            validate_scale(holder.child("subresources.scale"), scale, errors);
        }
        if let Some(holder) = holder(shares_columns) {
            for (index, column) in version.additional_printer_columns.iter().enumerate() {
                validate_column(holder.child("additionalPrinterColumns").index(index), column, errors);
            }
        }
        if let Some(holder) = holder(shares_fields).filter(|_| !version.selectable_fields.is_empty()) {
            validate_selectable_fields(holder, version, shares_fields, shares_schema, errors);
        }
    }
}

fn validate_deprecation(path: FieldPath<'_>, version: &Version, errors: &mut FieldErrors) {
    let Some(warning) = &version.deprecation_warning else { return };
    if !version.deprecated {
        return errors.invalid(path, warning, "can only be set for deprecated versions");
    }
    if warning.len() > MAX_WARNING_BYTES {
        errors.invalid(path, warning, format_args!("must be <= {MAX_WARNING_BYTES} characters long"));
    }
    if warning.is_empty() {
        errors.invalid(path, warning, "must not be an empty string");
    }
    if let Some(index) = warning.find(|c| !is_printable(c)) {
        let rule = "must only contain printable UTF-8 characters";
        errors.invalid(path, warning, format_args!("{rule}; non-printable character found at index {index}"));
    }
}

/// Tells whether there is a path that starts as it should.
fn validate_json_path(path: FieldPath<'_>, json_path: &str, errors: &mut FieldErrors) -> bool {
    if errors.non_empty(path, json_path) && !json_path.starts_with('.') {
        errors.invalid(path, json_path, "must be a simple json path starting with .");
    }
    json_path.starts_with('.')
}

fn validate_scale(path: FieldPath<'_>, scale: &Scale, errors: &mut FieldErrors) {
    let mut validate = |field, json_path: &str, prefixes: &[&str], place| {
        if validate_json_path(path.child(field), json_path, errors)
            && !prefixes.iter().any(|prefix| json_path.starts_with(prefix))
        {
            errors.invalid(path.child(field), json_path, format_args!("should be a json path under {place}"));
        }
    };
    validate("specReplicasPath", &scale.spec_replicas_path, &[".spec."], ".spec");
    validate("statusReplicasPath", &scale.status_replicas_path, &[".status."], ".status");
    if let Some(selector) = scale.label_selector_path.as_ref().filter(|selector| !selector.is_empty()) {
        validate("labelSelectorPath", selector, &[".spec.", ".status."], "either .spec or .status");
    }
}

fn validate_column(path: FieldPath<'_>, column: &Column, errors: &mut FieldErrors) {
    let one_of = |values: &[&str]| format!("must be one of {}", values.join(","));
    errors.non_empty(path.child("name"), &column.name);
    if column.type_.is_empty() {
        errors.required(path.child("type"), one_of(&COLUMN_TYPES));
    } else if !COLUMN_TYPES.contains(&column.type_.as_str()) {
        errors.invalid(path.child("type"), &column.type_, one_of(&COLUMN_TYPES));
    }
    if !column.format.is_empty() && !COLUMN_FORMATS.contains(&column.format.as_str()) {
        errors.invalid(path.child("format"), &column.format, one_of(&COLUMN_FORMATS));
    }
    validate_json_path(path.child("JSONPath"), &column.json_path, errors);
}

/// As upstream, selectable fields need their schema beside them: both shared by all versions, or neither.
fn validate_selectable_fields(
    holder: FieldPath<'_>,
    version: &Version,
    are_shared: bool,
    shares_schema: bool,
    errors: &mut FieldErrors,
) {
    let list = holder.child("selectableFields");
    let root = match source::of_version(version) {
        Some(root) if are_shared == shares_schema => root,
        _ if are_shared => return errors.invalid(list, "", "may only be set when validations.schema is included"),
        _ => return errors.invalid(list, "", "may only be set when `version.schema.openAPIV3Schema` is not included"),
    };
    if let Some(why) = structural::unsupported(root) {
        return errors.invalid(holder.child("schema.openAPIV3Schema"), "", why);
    }
    let mut targets = HashSet::new();
    for (index, field) in version.selectable_fields.iter().enumerate() {
        let item = list.index(index);
        let (path, text) = (item.child("jsonPath"), &field.json_path);
        if !errors.non_empty(path, text) {
            continue;
        }
        let target = match field_path::resolve(text, root, Brackets::Refused) {
            Ok(target) => target,
            Err(why) => {
                errors.invalid(path, text, format_args!("is an invalid path: {why}"));
                continue;
            }
        };
        if target.path.split(['.', '[']).next() == Some("metadata") {
            errors.invalid(path, text, "must not point to fields in metadata");
        }
        if !target.schema.is_some_and(|schema| matches!(schema.type_.as_str(), "string" | "boolean" | "integer")) {
            let detail = "must point to a field of type string, boolean or integer. \
                          Enum string fields and strings with formats are allowed.";
            errors.invalid(path, text, detail);
        }
        if !targets.insert(target.path) {
            errors.duplicate(path, text);
        }
    }
    if targets.len() > MAX_SELECTABLE_FIELDS {
        errors.too_many(list, targets.len(), MAX_SELECTABLE_FIELDS);
    }
}
