//! The kinds of the core, networking, discovery and events groups, other than pods.

mod allocation;
mod built_in;
mod lifecycle;
mod rules;
