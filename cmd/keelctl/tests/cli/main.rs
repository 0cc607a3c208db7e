//! The program `keelctl`, against a control plane in this process.

#![allow(clippy::unwrap_used)]

mod apply;
mod change;
mod get;
mod harness;
mod manifests;
mod offline;
