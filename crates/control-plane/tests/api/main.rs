//! The whole server, driven through HTTP. Expectations are upstream's answers.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail the test by panicking")]

mod access;
mod admission_plugins;
mod admission_policies;
mod admission_webhooks;
mod aggregation;
mod collections;
mod connections;
mod controllers;
mod core;
mod custom_resources;
mod discovery;
mod loopback;
mod mock_webhook;
mod nodes;
mod operation;
mod other_groups;
mod overload;
mod ownership;
mod pods;
mod removed;
mod support;
mod verbs;
mod workloads;
