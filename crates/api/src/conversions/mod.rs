//! Implementations of `Convert`, by group.

mod admissionregistration;
mod apiextensions;
pub(crate) mod autoscaling;
mod events;
