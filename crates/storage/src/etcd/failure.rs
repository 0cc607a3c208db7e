//! What a failed call to etcd means.

use std::error::Error;
use std::fmt;

use tonic::{Code, Status};

use crate::StorageError;

// etcd's own client tells these apart by their text, too.
const NO_LEADER: &str = "etcdserver: no leader";
pub(super) const COMPACTED: &str = "etcdserver: mvcc: required revision has been compacted";
pub(super) const FUTURE_REVISION: &str = "etcdserver: mvcc: required revision is a future revision";
pub(super) const LEASE_NOT_FOUND: &str = "etcdserver: requested lease not found";
const TOO_LARGE: [&str; 2] = ["etcdserver: request is too large", "grpc: received message larger than max"];

#[derive(Clone, Debug)]
pub(super) enum Failure {
    /// The member did nothing with the request, so even a write may go to another.
    NotTaken(String),
    /// The member failed, and may have acted on the request before.
    Unanswered(String),
    /// etcd said no, as any member would.
    Refused(String),
}

impl Failure {
    pub(super) fn timeout() -> Self {
        Self::Unanswered("no answer in time".to_owned())
    }

    pub(super) fn is(&self, refusal: &str) -> bool {
        matches!(self, Self::Refused(message) if message.starts_with(refusal))
    }

    fn of_status(status: &Status) -> Self {
        let (message, cause) = (status.message().to_owned(), root_cause(status));
        match status.code() {
            _ if causes(status).any(|cause| cause.is::<tonic::ConnectError>()) => Self::NotTaken(cause),
            _ if status.source().is_some() => Self::Unanswered(cause),
            Code::Unavailable if message == NO_LEADER => Self::NotTaken(message),
            Code::Unavailable | Code::Unknown | Code::Internal | Code::Cancelled | Code::DeadlineExceeded => {
                Self::Unanswered(message)
            }
            _ => Self::Refused(message),
        }
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// The outer errors say no more than "transport error".
fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

impl From<etcd_client::Error> for Failure {
    fn from(error: etcd_client::Error) -> Self {
        match error {
            etcd_client::Error::GRpcStatus(status) => Self::of_status(&status),
            etcd_client::Error::TransportError(error) => Self::Unanswered(root_cause(&error)),
            error => Self::Unanswered(error.to_string()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::NotTaken(message) | Self::Unanswered(message) | Self::Refused(message)) = self;
        formatter.write_str(message)
    }
}

impl From<Failure> for StorageError {
    fn from(failure: Failure) -> Self {
        if TOO_LARGE.iter().any(|refusal| failure.is(refusal)) {
            return Self::TooLarge;
        }
        Self::Unavailable(format!("etcd: {failure}"))
    }
}
