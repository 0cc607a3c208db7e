//! Errors as the API reports them.

use std::fmt::{self, Display};

use crate::field::FieldErrors;
use crate::go_format::quote;
use crate::meta::{GroupResource, Status, StatusCause, StatusDetails, TypeMeta};

/// A failed request: the `Status` that its client gets.
#[derive(Debug, Clone, PartialEq)]
pub struct ApiError(Box<Status>);

impl ApiError {
    /// An error with this HTTP status code, machine-readable reason and message.
    pub fn new(code: u16, reason: &str, message: impl Display) -> Self {
        Self::from(Status {
            code: code.into(),
            reason: reason.into(),
            message: message.to_string(),
            ..Status::default()
        })
    }

    /// 400: the request makes no sense.
    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "BadRequest", message)
    }

    /// 401: the credentials are missing or wrong.
    pub fn unauthorized() -> Self {
        Self::new(401, "Unauthorized", "Unauthorized")
    }

    /// 403: the action on this object, or with an empty `name` on this resource, is not allowed.
    pub fn forbidden(resource: &GroupResource, name: &str, why: impl Display) -> Self {
        let message = match (resource.resource.as_str(), name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {} is forbidden: {why}", quote(name)),
        };
        Self::new(403, "Forbidden", message).about(resource, name)
    }

    /// 404: there is no such object.
    pub fn not_found(resource: &GroupResource, name: &str) -> Self {
        Self::new(404, "NotFound", format_args!("{resource} {} not found", quote(name))).about(resource, name)
    }

    /// 405: the resource does not have this verb.
    pub fn method_not_supported(resource: &GroupResource, verb: &str) -> Self {
        let message = format!("{verb} is not supported on resources of kind {}", quote(&resource.to_string()));
        Self::new(405, "MethodNotAllowed", message).about(resource, "")
    }

    /// 409: an object of this name exists.
    pub fn already_exists(resource: &GroupResource, name: &str) -> Self {
        Self::new(409, "AlreadyExists", format_args!("{resource} {} already exists", quote(name))).about(resource, name)
    }

    /// 409: the object is not in the state that the request assumes.
    pub fn conflict(resource: &GroupResource, name: &str, why: impl Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {resource} {}: {why}", quote(name));
        Self::new(409, "Conflict", message).about(resource, name)
    }

    /// 410: the requested `resourceVersion` is no longer kept.
    pub fn expired(message: impl Display) -> Self {
        Self::new(410, "Expired", message)
    }

    /// 413: the request is past a limit.
    pub fn too_large(message: impl Display) -> Self {
        Self::new(413, "RequestEntityTooLarge", format_args!("Request entity too large: {message}"))
    }

    /// 422: these fields of the object are invalid.
    pub fn invalid(group: &str, kind: &str, name: &str, errors: &FieldErrors) -> Self {
        let subject = GroupResource::new(group, kind);
        let message = format!("{subject} {} is invalid: {errors}", quote(name));
        errors.iter().fold(Self::new(422, "Invalid", message).about(&subject, name), |invalid, error| {
            invalid.with_cause(error.cause_type(), error.field(), error.body())
        })
    }

    /// 429: try again later.
    pub fn too_many_requests(message: impl Display, retry_after_seconds: i32) -> Self {
        Self::new(429, "TooManyRequests", message).with_retry_after(retry_after_seconds)
    }

    /// 500: the server failed.
    pub fn internal(cause: impl Display) -> Self {
        Self::new(500, "InternalError", format_args!("Internal error occurred: {cause}")).with_cause("", "", cause)
    }

    /// 500 with no reason, which is how upstream reports an error that it did not classify.
    pub fn unclassified(message: impl Display) -> Self {
        Self::new(500, "", message)
    }

    /// 503: something that the request needs is not there just now.
    pub fn unavailable(message: impl Display) -> Self {
        Self::new(503, "ServiceUnavailable", message)
    }

    /// 504: the request ran out of time.
    pub fn timeout(message: impl Display, retry_after_seconds: i32) -> Self {
        Self::new(504, "Timeout", format_args!("Timeout: {message}")).with_retry_after(retry_after_seconds)
    }

    /// Names the object in the details.
    #[must_use]
    pub fn about(mut self, resource: &GroupResource, name: &str) -> Self {
        let details = self.details_mut();
        (details.group, details.kind, details.name) = (resource.group.clone(), resource.resource.clone(), name.into());
        self
    }

    /// Adds a cause to the details.
    #[must_use]
    pub fn with_cause(mut self, reason: &str, field: &str, message: impl Display) -> Self {
        let cause = StatusCause { reason: reason.into(), message: message.to_string(), field: field.into() };
        self.details_mut().causes.push(cause);
        self
    }

    /// Tells the client when to try again.
    #[must_use]
    pub fn with_retry_after(mut self, seconds: i32) -> Self {
        self.details_mut().retry_after_seconds = seconds;
        self
    }

    /// The HTTP status code.
    pub fn code(&self) -> u16 {
        u16::try_from(self.0.code).unwrap_or(500)
    }

    /// Whether the object does not exist.
    pub fn is_not_found(&self) -> bool {
        self.0.reason == "NotFound"
    }

    /// Whether an object of that name exists.
    pub fn is_already_exists(&self) -> bool {
        self.0.reason == "AlreadyExists"
    }

    /// Whether the object was not in the state that the request assumed.
    pub fn is_conflict(&self) -> bool {
        self.0.reason == "Conflict"
    }

    /// What the client gets.
    pub fn status(&self) -> &Status {
        &self.0
    }

    /// What the client gets, for writing.
    pub fn status_mut(&mut self) -> &mut Status {
        &mut self.0
    }

    /// The details, which are added if there were none.
    pub fn details_mut(&mut self) -> &mut StatusDetails {
        self.0.details.get_or_insert_default()
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        Self(Box::new(Status { types: TypeMeta::new("v1", "Status"), status: "Failure".into(), ..status }))
    }
}

impl Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for ApiError {}
