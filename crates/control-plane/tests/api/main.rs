//! The whole server, driven through HTTP. Expectations are upstream's answers.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail the test by panicking")]

mod pods;
mod support;
mod workloads;
