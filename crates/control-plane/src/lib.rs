//! The control plane: the delegation chain assembled.

mod chain;
mod options;
mod server;

pub use keelson_apiserver::options::{StartError, flags};
pub use options::ServerOptions;
