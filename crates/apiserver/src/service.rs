//! The filters and the chain, as one tower service.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http_body_util::BodyExt;

use crate::admission::{self, Admission};
use crate::audit::Auditor;
use crate::authentication::Authenticator;
use crate::authorization::Authorizer;
use crate::handler::{self, BoxError, Request, Response, attached};
use crate::interceptor::{Interceptor, Verbs};
use crate::openapi::OpenApi;
use crate::options::OperationOptions;
use crate::{Environment, RequestInfo, Result, Server, discovery, endpoints, filters, health, metrics, version};

/// Who may do what, and for how long.
#[non_exhaustive]
pub struct Policies {
    /// Tells who is asking.
    pub authenticator: Arc<dyn Authenticator>,
    /// Tells whether they may.
    pub authorizer: Arc<dyn Authorizer>,
    /// Changes and checks what they write. By default, nothing does.
    pub admission: Arc<dyn Admission>,
    /// Stands around the verbs of every endpoint. By default, nothing does.
    #[doc(hidden)]
    pub interceptor: Option<Arc<dyn Interceptor>>,
    /// How long a request other than a watch or a stream may take. By default, a minute.
    pub request_timeout: Duration,
    /// How long at least a watch lasts if it names no timeout. By default, half an hour.
    pub min_watch_timeout: Duration,
    /// How many reads, and how many writes, are served at once. By default, 400 and 200.
    pub max_in_flight: (usize, usize),
    /// Whether those seats together are shared out by the chain's FlowSchemas and PriorityLevelConfigurations. By
    /// default they are plain bounds.
    #[doc(hidden)]
    pub priority_and_fairness: bool,
    /// Whether a Service is reached at one of its endpoints. By default it is reached at its cluster IP.
    #[doc(hidden)]
    pub routes_to_endpoints: bool,
    /// Records who did what. By default, nothing does.
    pub auditor: Option<Arc<Auditor>>,
    /// The settings of connections, health checks, metrics and the shutdown.
    pub operation: OperationOptions,
}

impl Policies {
    /// The defaults, with this authenticator and authorizer.
    pub fn new(authenticator: Arc<dyn Authenticator>, authorizer: Arc<dyn Authorizer>) -> Self {
        Self {
            authenticator,
            authorizer,
            admission: Arc::new(admission::Chain::default()),
            interceptor: None,
            request_timeout: Duration::from_secs(60),
            min_watch_timeout: Duration::from_secs(1800),
            max_in_flight: (400, 200),
            priority_and_fairness: false,
            routes_to_endpoints: false,
            auditor: None,
            operation: OperationOptions::default(),
        }
    }
}

/// A whole API server. Clones share it, and dropping the last one stops its background work.
#[derive(Clone)]
pub struct ApiService(Arc<Assembly>);

pub(crate) struct Assembly {
    pub(crate) environment: Arc<Environment>,
    pub(crate) head: Arc<Server>,
    pub(crate) policies: Policies,
    pub(crate) filters: Vec<Box<dyn filters::Filter>>,
    openapi: OpenApi,
}

impl ApiService {
    /// Serves the chain that begins with `head`, with discovery, OpenAPI, health and version.
    pub fn new(head: Arc<Server>, policies: Policies) -> Self {
        health::mount(&head, &policies.operation);
        head.mount("/version", version::Version);
        let environment = Arc::clone(head.environment());
        head.mount("/metrics", metrics::Page::new(environment.client(), &policies.operation));
        let assembly = Arc::new(Assembly {
            filters: filters::in_order(&policies, &environment),
            environment,
            head,
            policies,
            openapi: OpenApi::default(),
        });
        assembly.environment.client().bind(&assembly);
        Self(assembly)
    }

    /// What the chain shares.
    pub fn environment(&self) -> &Arc<Environment> {
        &self.0.environment
    }

    /// Runs the start hooks. When it returns the server is ready, and its background work begins.
    pub async fn start(&self) -> Result<()> {
        self.0.environment.start().await
    }

    pub(crate) fn operation(&self) -> &OperationOptions {
        &self.0.policies.operation
    }

    /// Fails `/readyz`, and has [`serve`](crate::serving::serve) go through the stages of a graceful shutdown.
    pub fn shut_down(&self) {
        self.0.environment.shutdown.leaving.cancel();
    }

    /// Ends watches and background work, and fails `/readyz`. Other requests are still served.
    pub fn stop(&self) {
        self.0.environment.stop();
    }

    /// Answers a request.
    pub fn handle(&self, request: Request) -> BoxFuture<'static, Response> {
        self.answer(RequestInfo::parse(request.method(), request.uri()), request)
    }

    pub(crate) fn answer(&self, info: RequestInfo, request: Request) -> BoxFuture<'static, Response> {
        let (assembly, info) = (Arc::clone(&self.0), Arc::new(info));
        Box::pin(async move { filters::serve(&assembly, info, request).await })
    }
}

impl<B> tower::Service<http::Request<B>> for ApiService
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = futures::future::Map<BoxFuture<'static, Response>, fn(Response) -> Result<Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        futures::FutureExt::map(self.handle(request.map(|body| body.map_err(Into::into).boxed_unsync())), Ok)
    }
}

impl Assembly {
    /// Hands a request that has passed the filters to the server that has its path.
    pub(crate) async fn route(self: &Arc<Self>, mut request: Request) -> Result<Response> {
        let info = Arc::clone(attached::<RequestInfo>(request.extensions())?);
        if let Some(remote) = self.head.registrations().remote_of(&info.path) {
            request.extensions_mut().remove::<filters::UntilDelegated>();
            return remote.handle(request).await;
        }
        if !info.is_resource() {
            if let Some(handler) = self.head.handler_of(&info.path) {
                return handler.handle(request).await;
            }
            if let Some(response) = discovery::serve(&self.head, &info, &request)? {
                return Ok(response);
            }
            if let Some(response) = self.openapi.serve(&self.head, &info, request.headers()).await? {
                return Ok(response);
            }
        } else if let Some(served) = self.head.group_version(&info.group, &info.version)
            && let Some(endpoint) = endpoints::find(&served, &info)?
        {
            return match &self.policies.interceptor {
                Some(interceptor) => interceptor.intercept(endpoint, request, &Verbs(self, endpoint)).await,
                None => endpoints::serve(self, endpoint, info, request).await,
            };
        }
        if !self.environment.started.is_cancelled() {
            // A 404 would tell a garbage collector that a custom resource, not yet installed, is gone.
            let message = "the request has been made before all known HTTP paths have been installed, please try again";
            return Err(keelson_apimachinery::status::ApiError::unavailable(message).with_retry_after(5));
        }
        if discovery::is_in_built_in_group(&self.head, &info.path) {
            return Err(handler::unknown_resource());
        }
        Ok(handler::text(404, "404 page not found\n"))
    }
}

impl Drop for Assembly {
    fn drop(&mut self) {
        self.environment.stop();
    }
}
