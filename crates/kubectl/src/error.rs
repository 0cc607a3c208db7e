//! Why a command failed, and how kubectl would say so.

use std::fmt;

use serde_json::Value;

use crate::object::ObjectExt;

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Any `std::error::Error` converts to a [`Error::Message`] with `?`.
#[derive(Debug, Clone)]
pub(crate) enum Error {
    /// Printed after `error: `.
    Message(String),
    /// Printed as it is.
    Plain(String),
    /// The `Status` that the server answered with.
    Api(Box<Value>),
    /// Two or more failures.
    Many(Vec<Error>),
    /// Ends the command with this exit code, after printing the cause if there is one.
    Exit(u8, Option<Box<Error>>),
}

/// Returns an [`Error::Message`], with the arguments of `format!`.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::error::Error::Message(format!($($message)*))) };
}
pub(crate) use bail;

impl Error {
    /// What a shell reports for a process that `SIGPIPE` ended.
    pub(crate) const BROKEN_PIPE: u8 = 141;

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::Message(message.into())
    }

    /// The HTTP status, if the server refused.
    pub(crate) fn status(&self) -> Option<u64> {
        match self {
            Self::Api(status) => status["code"].as_u64(),
            _ => None,
        }
    }

    /// The server's reason, such as `AlreadyExists`, or nothing.
    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Api(status) => status.text("/reason"),
            _ => "",
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.status() == Some(404)
    }

    pub(crate) fn is_conflict(&self) -> bool {
        self.reason() == "Conflict"
    }

    /// Says what was being done to which file: `error when creating "a.yaml": …`. No source adds nothing.
    pub(crate) fn when(self, doing: &str, source: &str) -> Self {
        match self {
            error if source.is_empty() => error,
            Self::Api(mut status) => {
                let message = format!("error when {doing} {source:?}: {}", status.text("/message"));
                status.set(&["message"], message);
                Self::Api(status)
            }
            Self::Message(message) => Self::Message(format!("error when {doing} {source:?}: {message}")),
            error => error,
        }
    }

    /// Gives it an exit code, unless it has one of its own.
    pub(crate) fn exiting_with(self, code: u8) -> Self {
        if matches!(self, Self::Exit(..)) { self } else { Self::Exit(code, Some(Box::new(self))) }
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Exit(code, _) => *code,
            _ => 1,
        }
    }

    /// The lines for standard error, without the last line break.
    pub(crate) fn report(&self) -> String {
        match self {
            Self::Message(message) if !message.starts_with("error: ") => format!("error: {message}"),
            Self::Api(status) if self.reason() == "Invalid" => invalid(status),
            Self::Many(errors) => errors.iter().map(Self::line).collect::<Vec<_>>().join("\n"),
            Self::Exit(_, Some(cause)) => cause.report(),
            _ => self.line(),
        }
    }

    fn line(&self) -> String {
        match (self, self.reason()) {
            (Self::Api(_), "Unauthorized") => format!("error: You must be logged in to the server ({self})"),
            (Self::Api(_), "") => format!("Error from server: {self}"),
            (Self::Api(_), reason) => format!("Error from server ({reason}): {self}"),
            _ => self.to_string(),
        }
    }
}

fn invalid(status: &Value) -> String {
    let subject = match (status.text("/details/kind"), status.text("/details/name")) {
        ("", "") => "The request is invalid".to_owned(),
        (kind, name) => format!("The {kind} {name:?} is invalid"),
    };
    let describe = |cause: &Value| format!("{}: {}", cause.text("/field"), cause.text("/message"));
    let mut causes: Vec<_> = status.list("/details/causes").iter().map(describe).collect();
    causes.dedup();
    match causes.as_slice() {
        [] => format!("{subject}: {}", status.text("/message")),
        [cause] => format!("{subject}: {cause}"),
        _ => format!("{subject}: \n* {}", causes.join("\n* ")),
    }
}

/// The bare message, for use inside another.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) | Self::Plain(message) => f.write_str(message),
            Self::Api(status) => f.write_str(status.text("/message")),
            Self::Many(errors) => write!(f, "[{}]", errors.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Exit(_, cause) => cause.iter().try_for_each(|cause| cause.fmt(f)),
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Message(error.to_string())
    }
}

/// The failures of a command that carries on after them.
#[derive(Debug, Default)]
pub(crate) struct Errors(Vec<Error>);

impl Errors {
    pub(crate) fn push(&mut self, error: Error) {
        match error {
            Error::Many(errors) => self.0.extend(errors),
            error => self.0.push(error),
        }
    }

    /// The value, or else records the error.
    pub(crate) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn ignore_not_found(&mut self) {
        self.0.retain(|error| !error.is_not_found());
    }

    /// Fails if anything was recorded.
    pub(crate) fn finish(mut self) -> Result {
        let is_broken_pipe = |error: &Error| error.exit_code() == Error::BROKEN_PIPE;
        if self.0.iter().any(is_broken_pipe) {
            self.0.retain(|error| !is_broken_pipe(error));
            return Err(Error::Exit(Error::BROKEN_PIPE, self.finish().err().map(Box::new)));
        }
        match self.0.len() {
            0 | 1 => self.0.pop().map_or(Ok(()), Err),
            _ => Err(Error::Many(self.0)),
        }
    }
}
