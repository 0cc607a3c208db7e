//! Several messages as one.

use std::fmt::Display;

/// Joins them the way upstream joins errors: one stands alone, and more are a list in brackets.
pub fn join_messages(messages: &[impl Display]) -> String {
    let joined = messages.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if messages.len() > 1 { format!("[{joined}]") } else { joined }
}
