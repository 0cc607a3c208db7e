//! A running control plane.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::header::AUTHORIZATION;
use keelson_apiserver::ApiService;
use keelson_apiserver::authentication::{MASTERS, User};
use keelson_apiserver::options::StartError;
use keelson_apiserver::serving::{self, Identity};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::Builder;
use crate::kubeconfig::Kubeconfig;
use crate::pki::ADMINISTRATOR;

/// An API server with its certificates and controllers, running on the current tokio runtime.
///
/// Clones share it. Dropping the last one stops it and frees what it holds. It is also a tower service: a request
/// without an `Authorization` header is served as the administrator's, with no socket in between.
#[derive(Clone)]
pub struct ControlPlane(Arc<Running>);

struct Running {
    service: ApiService,
    access: Access,
    administrator: Arc<User>,
    stopped: CancellationToken,
}

/// How clients reach a control plane.
pub(crate) struct Access {
    pub(crate) address: SocketAddr,
    pub(crate) kubeconfig: Kubeconfig,
    /// By user name.
    pub(crate) tokens: BTreeMap<String, String>,
    /// The credentials that are not kept in a data folder.
    pub(crate) _files: tempfile::TempDir,
}

impl ControlPlane {
    /// Starts one in memory on a free loopback port, with all controllers. When this returns, it is ready.
    pub async fn start() -> Result<Self, StartError> {
        Self::builder().start().await
    }

    /// For one with manifests, users, a data folder or other settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) async fn serve(
        listener: TcpListener,
        identity: Identity,
        service: ApiService,
        access: Access,
    ) -> Result<Self, StartError> {
        let (stopped, (ready, is_ready)) = (CancellationToken::new(), oneshot::channel());
        let (served, on_exit) = (service.clone(), stopped.clone().drop_guard());
        // Made first, so that a caller who gives up stops the server too.
        let groups = vec![MASTERS.into(), "system:authenticated".into()];
        let administrator = Arc::new(User { name: ADMINISTRATOR.into(), groups, ..User::default() });
        let plane = Self(Arc::new(Running { service, access, administrator, stopped }));
        let life = tokio::spawn(async move {
            let (_on_exit, stop) = (on_exit, served.environment().stopping());
            serving::run(
                listener,
                &identity,
                served,
                || ready.send(()).map_err(|()| StartError::new("nobody waits")),
                stop,
            )
            .await
        });
        match is_ready.await {
            Ok(()) => Ok(plane),
            Err(_) => Err(life
                .await
                .map_or_else(StartError::new, |ended| ended.err().unwrap_or(StartError::new("it was stopped")))),
        }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.0.access.address
    }

    /// The administrator's kubeconfig, as YAML.
    pub fn kubeconfig(&self) -> String {
        self.0.access.kubeconfig.to_yaml()
    }

    /// The kubeconfig of a user that [`Builder::user`] added, as YAML.
    pub fn kubeconfig_of(&self, user: &str) -> Option<String> {
        self.0.access.tokens.get(user).map(|token| self.0.access.kubeconfig.with_token(token).to_yaml())
    }

    /// Stops it, for all clones, and waits until the requests under way are done and its data folder is free.
    pub async fn stop(self) {
        self.0.service.shut_down();
        self.0.stopped.cancelled().await;
    }

    pub(crate) fn access(&self) -> &Access {
        &self.0.access
    }

    /// The server itself, which authenticates every request.
    #[doc(hidden)]
    pub fn service(&self) -> &ApiService {
        &self.0.service
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.service.stop();
    }
}

impl std::fmt::Debug for ControlPlane {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "ControlPlane({})", self.address())
    }
}

impl<B> tower::Service<http::Request<B>> for ControlPlane
where
    ApiService: tower::Service<http::Request<B>>,
{
    type Response = <ApiService as tower::Service<http::Request<B>>>::Response;
    type Error = <ApiService as tower::Service<http::Request<B>>>::Error;
    type Future = <ApiService as tower::Service<http::Request<B>>>::Future;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: http::Request<B>) -> Self::Future {
        if !request.headers().contains_key(AUTHORIZATION) {
            request.extensions_mut().insert(Arc::clone(&self.0.administrator));
        }
        self.0.service.clone().call(request)
    }
}
