//! The checks that the kinds of dynamic resource allocation share.

use std::hash::Hash;

use keelson_api::resource::v1::{DeviceConfiguration, DeviceSelector};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::RawExtension;
use keelson_apimachinery::names;
use keelson_cel::{CompileError, Environment, Type};
use serde::Serialize;

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::volume_sources::csi_driver_name;

/// The length of most lists.
pub(super) const MAX_ITEMS: usize = 32;
const MAX_EXPRESSION_BYTES: usize = 10 * 1024;
const MAX_EXPRESSION_COST: u64 = 1_000_000;
const MAX_DATA_BYTES: usize = 10 * 1024;
const MAX_IDENTIFIER_BYTES: usize = 32;

/// Whether a part of an object was accepted before, possibly under other limits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    New,
    Stored,
}

impl Origin {
    pub(super) fn of<T: PartialEq>(new: &T, old: Option<&T>) -> Self {
        if old == Some(new) { Self::Stored } else { Self::New }
    }
}

/// Checks each item of a list, and its length.
pub(super) fn list<T>(
    path: FieldPath<'_>,
    items: &[T],
    max: usize,
    errors: &mut FieldErrors,
    check: impl Fn(FieldPath<'_>, &T, &mut FieldErrors),
) {
    each(path, items, |path, item| check(path, item, errors));
    if items.len() > max {
        errors.too_many(path, items.len(), max);
    }
}

/// Reports each repeated key: at the item's `field`, if the key is one.
pub(super) fn unique<K: Eq + Hash + Serialize + Copy>(
    path: FieldPath<'_>,
    field: Option<&str>,
    keys: impl IntoIterator<Item = K>,
    errors: &mut FieldErrors,
) {
    let mut seen = Seen::new();
    for (index, key) in keys.into_iter().enumerate().filter(|(_, key)| !seen.insert(*key)) {
        let item = path.index(index);
        errors.duplicate(field.map_or(item, |field| item.child(field)), key);
    }
}

pub(super) fn pool_name(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    if !errors.non_empty(path, name) {
        return;
    }
    if name.len() > names::MAX_SUBDOMAIN_LENGTH {
        errors.too_long(path, names::MAX_SUBDOMAIN_LENGTH);
    }
    name.split('/').for_each(|part| errors.format(path, part, names::dns1123_subdomain));
}

/// The name of an attribute or a capacity: an identifier, with or without a driver's name before it.
pub(super) fn attribute_name(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    let identifier = match name.split_once('/') {
        None if name.is_empty() => return errors.required(path, "name required"),
        None => name,
        // Upstream lets these pass, and stored objects may have them.
        Some((_, rest)) if rest.contains('/') => return,
        Some(("", identifier)) => {
            errors.required(path, "the domain must not be empty");
            identifier
        }
        Some((domain, identifier)) => {
            csi_driver_name(path, domain, errors);
            identifier
        }
    };
    if identifier.is_empty() {
        errors.required(path, "the name must not be empty");
    } else if identifier.len() > MAX_IDENTIFIER_BYTES {
        errors.too_long(path, MAX_IDENTIFIER_BYTES);
    }
    errors.optional_format(path, identifier, names::c_identifier);
}

pub(super) fn selectors(path: FieldPath<'_>, selectors: &[DeviceSelector], origin: Origin, errors: &mut FieldErrors) {
    list(path, selectors, MAX_ITEMS, errors, |path, selector, errors| match &selector.cel {
        Some(cel) => expression(path.child("cel.expression"), &cel.expression, origin, errors),
        None => errors.required(path.child("cel"), ""),
    });
}

fn expression(path: FieldPath<'_>, source: &str, origin: Origin, errors: &mut FieldErrors) {
    if source.len() > MAX_EXPRESSION_BYTES {
        return errors.too_long(path, MAX_EXPRESSION_BYTES);
    }
    let environment = match origin {
        Origin::New => Environment::device_selector(),
        Origin::Stored => Environment::device_selector().stored(),
    };
    match environment.compile(source, &[Type::bool(), Type::any()]) {
        Ok(program) if program.max_cost() > MAX_EXPRESSION_COST => {
            errors.forbidden(path, "too complex, exceeds cost limit");
        }
        Ok(_) => {}
        Err(CompileError::ResultType { found, .. }) => {
            errors.invalid(path, source, format_args!("must evaluate to bool or the unknown type, not {found}"));
        }
        Err(error) => errors.invalid(path, source, error),
    }
}

pub(super) fn configuration(
    path: FieldPath<'_>,
    config: &DeviceConfiguration,
    origin: Origin,
    errors: &mut FieldErrors,
) {
    let path = path.child("opaque");
    let Some(opaque) = &config.opaque else { return errors.required(path, "") };
    csi_driver_name(path.child("driver"), &opaque.driver, errors);
    driver_data(path.child("parameters"), &opaque.parameters, origin, errors);
}

/// Data that only a driver understands, which must be a JSON object.
pub(super) fn driver_data(path: FieldPath<'_>, data: &RawExtension, origin: Origin, errors: &mut FieldErrors) {
    if origin == Origin::New && data.text().len() > MAX_DATA_BYTES {
        errors.too_long(path, MAX_DATA_BYTES);
    } else if data.is_null() {
        errors.required(path, "");
    } else if !data.value().is_object() {
        errors.invalid(path, "<value omitted>", "must be a valid JSON object");
    }
}
