//! Implementations of `Convert`, by group.

pub(crate) mod autoscaling;
