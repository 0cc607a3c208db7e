//! The conditions in a definition's status.

pub(crate) use keelson_api::apiextensions::v1::CustomResourceDefinitionCondition as Condition;
use keelson_api::apiextensions::v1::CustomResourceDefinitionStatus as Status;
use keelson_apimachinery::meta::Time;

pub(crate) const NAMES_ACCEPTED: &str = "NamesAccepted";
pub(crate) const ESTABLISHED: &str = "Established";
pub(crate) const TERMINATING: &str = "Terminating";
pub(crate) const NON_STRUCTURAL: &str = "NonStructuralSchema";

/// A condition, as yet without its time.
pub(crate) fn new(type_: &str, holds: bool, reason: &str, message: impl Into<String>) -> Condition {
    let status = if holds { "True" } else { "False" };
    Condition {
        type_: type_.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message: message.into(),
        ..Condition::default()
    }
}

/// The condition of this type.
pub(crate) fn find<'a>(status: &'a Status, type_: &str) -> Option<&'a Condition> {
    status.conditions.iter().find(|condition| condition.type_ == type_)
}

/// Whether the condition of this type is there and `True`.
pub(crate) fn holds(status: &Status, type_: &str) -> bool {
    find(status, type_).is_some_and(|condition| condition.status == "True")
}

/// Adds or replaces a condition. Its time moves only if its status does.
pub(crate) fn set(status: &mut Status, mut condition: Condition, now: Time) {
    condition.last_transition_time = now;
    match status.conditions.iter_mut().find(|existing| existing.type_ == condition.type_) {
        None => status.conditions.push(condition),
        Some(existing) => {
            if existing.status == condition.status && !existing.last_transition_time.is_zero() {
                condition.last_transition_time = existing.last_transition_time;
            }
            *existing = condition;
        }
    }
}
