//! The stores and the cache, through their public API.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers fail by panicking")]

mod embedded;
mod support;
