//! Implementations of `Convert`, by group.

mod apiextensions;
pub(crate) mod autoscaling;
mod events;
