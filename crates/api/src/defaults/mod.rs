//! Implementations of `Defaults`, by group.

mod autoscaling;
mod certificates;
mod coordination;
mod flowcontrol;
mod node;
mod policy;
mod resource;
mod scheduling;
mod storage;
