//! The refusal of an apply that would change fields of other managers.

use super::owners::Identity;
use super::set::FieldSet;
use crate::go_format::quote;
use crate::status::ApiError;

/// `Ok` if none of the sets has a member.
pub(super) fn refuse(conflicts: &[(&Identity, FieldSet)]) -> Result<(), ApiError> {
    let conflicts: Vec<_> = conflicts
        .iter()
        .filter(|(_, fields)| !fields.is_empty())
        .map(|(owner, fields)| (describe(owner), fields.paths()))
        .collect();
    let message = match conflicts.as_slice() {
        [] => return Ok(()),
        [(owner, paths)] if let [path] = paths.as_slice() => {
            format!("Apply failed with 1 conflict: conflict with {owner}: {path}")
        }
        _ => {
            let count: usize = conflicts.iter().map(|(_, paths)| paths.len()).sum();
            let list =
                |(owner, paths): &(String, Vec<String>)| format!("conflicts with {owner}:\n- {}", paths.join("\n- "));
            format!("Apply failed with {count} conflicts: {}", Vec::from_iter(conflicts.iter().map(list)).join("\n"))
        }
    };
    let mut error = ApiError::new(409, "Conflict", message);
    for (owner, paths) in &conflicts {
        for path in paths {
            error = error.with_cause("FieldManagerConflict", path, format_args!("conflict with {owner}"));
        }
    }
    Err(error)
}

fn describe(owner: &Identity) -> String {
    let mut text = quote(&owner.manager);
    if !owner.subresource.is_empty() {
        text.extend([" with subresource ", &quote(&owner.subresource)]);
    }
    if let Some(api_version) = &owner.updated_at {
        text.extend([" using ", api_version]);
    }
    text
}
