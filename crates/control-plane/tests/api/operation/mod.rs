//! What an operator relies on.

mod audit;
mod encryption;
mod flags;
mod kms;
mod observing;
mod serving;

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
