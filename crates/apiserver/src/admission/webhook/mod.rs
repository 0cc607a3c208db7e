//! Admission by webhooks.

mod hook;
mod mutating;
mod review;
mod validating;

pub use mutating::MutatingWebhooks;
pub use validating::ValidatingWebhooks;

use super::Attributes;
use super::dynamic::GROUP;

/// No webhook sees the configuration of admission, so that a broken one can always be removed.
fn is_configuration(request: &Attributes<'_>) -> bool {
    request.context.endpoint().resource.group == GROUP
}
