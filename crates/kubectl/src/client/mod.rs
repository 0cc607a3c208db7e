//! Talking to the server. These modules add their methods to [`Session`](crate::session::Session).

mod config;
mod discovery;
mod objects;
mod request;
mod resource;
mod socket;
mod watch;

pub(crate) use config::Connection;
pub(crate) use discovery::Discovery;
pub(crate) use objects::{Item, PatchType, WriteOptions};
pub(crate) use request::{Request, next_chunk};
pub(crate) use resource::Resource;
pub(crate) use socket::Outbox;
