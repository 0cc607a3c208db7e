//! The options of requests.

use crate::field::{FieldErrors, FieldPath};
use crate::go_format;
use crate::meta::{CreateOptions, DeleteOptions, PatchOptions, UpdateOptions};

const MAX_MANAGER_BYTES: usize = 128;

/// Checks the options of a create.
pub fn create_options(options: &CreateOptions, errors: &mut FieldErrors) {
    write_options(&options.field_manager, &options.dry_run, &options.field_validation, errors);
}

/// Checks the options of an update.
pub fn update_options(options: &UpdateOptions, errors: &mut FieldErrors) {
    write_options(&options.field_manager, &options.dry_run, &options.field_validation, errors);
}

/// Checks the options of a patch, which is a server-side apply if `is_apply`.
pub fn patch_options(options: &PatchOptions, is_apply: bool, errors: &mut FieldErrors) {
    if is_apply && options.field_manager.is_empty() {
        errors.required(FieldPath::root("fieldManager"), "is required for apply patch");
    }
    if !is_apply && options.force.is_some() {
        errors.forbidden(FieldPath::root("force"), "may not be specified for non-apply patch");
    }
    write_options(&options.field_manager, &options.dry_run, &options.field_validation, errors);
}

/// Checks the options of a delete.
pub fn delete_options(options: &DeleteOptions, errors: &mut FieldErrors) {
    if let Some(policy) = &options.propagation_policy {
        let path = FieldPath::root("propagationPolicy");
        if options.orphan_dependents.is_some() {
            errors.invalid(path, policy, "orphanDependents and deletionPropagation cannot be both set");
        }
        if !matches!(policy.as_str(), "Foreground" | "Background" | "Orphan") {
            errors.not_supported(path, policy, &["Foreground", "Background", "Orphan", "nil"]);
        }
    }
    dry_run(&options.dry_run, errors);
}

/// The options of a list or a watch that constrain one another.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListOptions<'a> {
    /// The `watch` parameter.
    pub watch: bool,
    /// The `resourceVersion` parameter.
    pub resource_version: &'a str,
    /// The `resourceVersionMatch` parameter.
    pub resource_version_match: &'a str,
    /// The `continue` parameter.
    pub continue_: &'a str,
    /// The `sendInitialEvents` parameter.
    pub send_initial_events: Option<bool>,
}

/// Checks the options of a list or a watch.
pub fn list_options(options: &ListOptions<'_>, errors: &mut FieldErrors) {
    if options.watch {
        return watch_options(options, errors);
    }
    let (path, matching) = (FieldPath::root("resourceVersionMatch"), options.resource_version_match);
    if !matching.is_empty() {
        if options.resource_version.is_empty() {
            errors.forbidden(path, "resourceVersionMatch is forbidden unless resourceVersion is provided");
        }
        if !options.continue_.is_empty() {
            errors.forbidden(path, MATCH_WITH_CONTINUE);
        }
        errors.one_of(path, matching, &["Exact", "NotOlderThan", ""]);
        if matching == "Exact" && options.resource_version == "0" {
            errors.forbidden(path, r#"resourceVersionMatch "exact" is forbidden for resourceVersion "0""#);
        }
    }
    if options.send_initial_events.is_some() {
        errors.forbidden(FieldPath::root("sendInitialEvents"), "sendInitialEvents is forbidden for list");
    }
}

const MATCH_WITH_CONTINUE: &str = "resourceVersionMatch is forbidden when continue is provided";

fn watch_options(options: &ListOptions<'_>, errors: &mut FieldErrors) {
    let (path, matching) = (FieldPath::root("resourceVersionMatch"), options.resource_version_match);
    if options.send_initial_events.is_some() && matching != "NotOlderThan" {
        errors.forbidden(path, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
    }
    if matching.is_empty() {
        return;
    }
    if options.send_initial_events.is_none() {
        errors.forbidden(path, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
    }
    errors.one_of(path, matching, &["NotOlderThan"]);
    if !options.continue_.is_empty() {
        errors.forbidden(path, MATCH_WITH_CONTINUE);
    }
}

fn write_options(manager: &str, dry_runs: &[String], field_validation: &str, errors: &mut FieldErrors) {
    field_manager(FieldPath::root("fieldManager"), manager, errors);
    dry_run(dry_runs, errors);
    errors.one_of(FieldPath::root("fieldValidation"), field_validation, &["", "Ignore", "Strict", "Warn"]);
}

fn dry_run(stages: &[String], errors: &mut FieldErrors) {
    if stages.iter().any(|stage| stage != "All") {
        errors.not_supported(FieldPath::root("dryRun"), stages, &["All"]);
    }
}

pub(super) fn field_manager(path: FieldPath<'_>, manager: &str, errors: &mut FieldErrors) {
    // Each bad character's fault prints the whole name, so an overlong name is not searched for them.
    if manager.len() > MAX_MANAGER_BYTES {
        return errors.too_long(path, MAX_MANAGER_BYTES);
    }
    for (position, c) in manager.char_indices().filter(|(_, c)| !go_format::is_printable(*c)) {
        errors.invalid(
            path,
            manager,
            format!("invalid character {} (at position {position})", go_format::character(c)),
        );
    }
}
