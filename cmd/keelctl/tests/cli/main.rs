//! The program `keelctl`, against a control plane in this process.

#![allow(clippy::unwrap_used)]

mod administer;
mod apply;
mod change;
mod config;
mod containers;
mod generate;
mod get;
mod harness;
mod inspect;
mod manifests;
mod offline;
mod workloads;
