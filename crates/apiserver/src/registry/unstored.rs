//! Endpoints that keep nothing of their own.

use async_trait::async_trait;
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_apimachinery::reflect::StructInfo;

use super::strategy::Erased;
use super::{typed, wrong_type};
use crate::handler::{Request, Response};
use crate::{Context, Result};

/// An endpoint to which an object is posted to have something done, such as a review or an eviction.
#[async_trait]
pub trait Action: Send + Sync + 'static {
    /// What is posted, at its hub version.
    type Object: TypedObject;

    /// May refuse the object before validating admission sees it.
    fn check(&self, _object: &Self::Object, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// The message for its `Status` of success, which then has the code 200 and not that of the response.
    fn report(&self, _context: &Context) -> Option<String> {
        None
    }

    /// Does it. The answer is the object returned or, for `None`, a `Status` of success.
    async fn run(&self, object: Self::Object, context: &Context) -> Result<Option<Self::Object>>;
}

#[async_trait]
pub(crate) trait AnyAction: Send + Sync {
    fn check(&self, object: &dyn Object, context: &Context) -> Result<()>;
    fn report(&self, context: &Context) -> Option<String>;
    async fn run(&self, object: Box<dyn Object>, context: &Context) -> Result<Option<Box<dyn Object>>>;
}

#[async_trait]
impl<A: Action> AnyAction for Erased<A> {
    fn check(&self, object: &dyn Object, context: &Context) -> Result<()> {
        self.0.check(typed(object)?, context)
    }

    fn report(&self, context: &Context) -> Option<String> {
        self.0.report(context)
    }

    async fn run(&self, object: Box<dyn Object>, context: &Context) -> Result<Option<Box<dyn Object>>> {
        let answer = self.0.run(*object.downcast().ok_or_else(wrong_type)?, context).await?;
        Ok(answer.map(|answer| Box::new(answer) as _))
    }
}

/// A resource that can only be read, and whose objects are worked out on each request.
#[async_trait]
pub trait View: Send + Sync + 'static {
    /// All its objects, each with its `apiVersion` and `kind`.
    async fn objects(&self, context: &Context) -> Result<Vec<Box<dyn Object>>>;
}

/// A subresource that takes over the request, such as `exec` or `proxy`.
#[async_trait]
pub trait Connect: Send + Sync + 'static {
    /// The options in the request's query, for admission to see. `None` skips admission. The request's extensions then
    /// hold them as admission left them, as a `Box<dyn Object>`.
    fn options(&self, _request: &Request) -> Result<Option<Box<dyn Object>>> {
        Ok(None)
    }

    /// Serves the request.
    async fn connect(&self, request: Request, context: &Context) -> Result<Response>;
}

/// How a [`Connect`] endpoint is reached.
#[derive(Debug, Clone, Copy)]
pub struct Stream {
    /// The kind that discovery shows, such as `PodExecOptions`.
    pub kind: &'static str,
    /// The fields that are its query parameters.
    pub options: Option<&'static StructInfo>,
    /// The HTTP methods that it takes.
    pub methods: &'static [&'static str],
    /// Whether a path may follow it.
    pub has_subpath: bool,
}
