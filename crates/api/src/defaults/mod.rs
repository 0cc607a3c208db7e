//! Implementations of `Defaults`, by group.

mod apiextensions;
mod authentication;
mod authorization;
mod autoscaling;
mod certificates;
mod coordination;
mod flowcontrol;
mod node;
mod policy;
mod rbac;
mod resource;
mod scheduling;
mod storage;
