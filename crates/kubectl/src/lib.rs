//! kubectl's commands, output and exit codes, for any Kubernetes cluster.
//!
//! [`run`] carries out one command line. Its streams and variables are passed in, so a program can run many at once:
//!
//! ```
//! use keelson_kubectl::{Capture, Environment};
//!
//! let output = Capture::default();
//! let environment = Environment::default().stdout(output.clone());
//! assert_eq!(keelson_kubectl::run(["create", "--help"], environment), 0);
//! assert!(output.text().contains("--filename"));
//! ```
//!
//! The transport is [`kube`]'s, so the final program must pick a version of `k8s-openapi`, such as its feature `v1_34`.
//! Any will do: none of its types is used.

mod builtin;
mod change_cause;
mod cli;
mod client;
mod commands;
mod deletion;
mod documents;
mod editor;
mod environment;
mod error;
mod flags;
mod input;
mod key_values;
mod kustomize;
mod last_applied;
mod object;
mod plugins;
mod pods;
mod print;
mod raw;
mod remote;
mod session;
mod typed;
mod workload;
mod write_flags;

pub use cli::run;
pub use environment::{Capture, Environment};
