//! `pods/exec`, `pods/attach` and `pods/portforward`.
//!
//! A kubelet speaks SPDY and the older WebSocket protocols, and those are passed through. It speaks neither of the two
//! that kubectl uses, which are [translated](translate) or [unwrapped](tunnel) here.

mod translate;
mod tunnel;

use std::sync::Arc;

use async_trait::async_trait;
use http::header::{CONNECTION, UPGRADE};
use http::{HeaderMap, Uri};
use keelson_api::core::v1::Pod;
use keelson_apimachinery::meta::Object;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{BoxError, Request, Response, full};
use keelson_apiserver::outgoing::HttpsClient;
use keelson_apiserver::registry::Connect;
use keelson_apiserver::upgrade::{self, Handshake, Pace};
use keelson_apiserver::{Context, Result, Server};

use self::translate::Channels;
use super::check_upgrade;
use super::kubelet::{Kubelets, Query, container_of};
use super::options::{AttachOptions, ConnectOptions, ExecOptions, PortForwardOptions};

/// The header in which SPDY's client offers, and its server picks, a protocol.
const PROTOCOL_HEADER: &str = "x-stream-protocol-version";

pub(super) fn install(server: &Server, kubelets: &Arc<Kubelets>) {
    server.install(AttachOptions::resource("pods/attach", Attach(Arc::clone(kubelets))));
    server.install(ExecOptions::resource("pods/exec", Exec(Arc::clone(kubelets))));
    server.install(PortForwardOptions::resource("pods/portforward", PortForward(Arc::clone(kubelets))));
}

struct Attach(Arc<Kubelets>);

#[async_trait]
impl Connect for Attach {
    fn options(&self, request: &Request) -> Result<Option<Box<dyn Object>>> {
        AttachOptions::for_admission(request)
    }

    async fn connect(&self, request: Request, context: &Context) -> Result<Response> {
        let AttachOptions { stdin, stdout, stderr, tty, container, .. } = AttachOptions::admitted(&request)?;
        let channels = Channels { stdin, stdout, stderr, tty };
        let backend = Backend::find(&self.0, "attach", Some(&container), channels.for_kubelet(), context).await?;
        backend.serve_command(channels, request, context).await
    }
}

struct Exec(Arc<Kubelets>);

#[async_trait]
impl Connect for Exec {
    fn options(&self, request: &Request) -> Result<Option<Box<dyn Object>>> {
        ExecOptions::for_admission(request)
    }

    async fn connect(&self, request: Request, context: &Context) -> Result<Response> {
        let ExecOptions { stdin, stdout, stderr, tty, container, command, .. } = ExecOptions::admitted(&request)?;
        let channels = Channels { stdin, stdout, stderr, tty };
        let query = command.into_iter().map(|word| ("command", word)).chain(channels.for_kubelet()).collect();
        let backend = Backend::find(&self.0, "exec", Some(&container), query, context).await?;
        backend.serve_command(channels, request, context).await
    }
}

struct PortForward(Arc<Kubelets>);

#[async_trait]
impl Connect for PortForward {
    fn options(&self, request: &Request) -> Result<Option<Box<dyn Object>>> {
        PortForwardOptions::for_admission(request)
    }

    async fn connect(&self, mut request: Request, context: &Context) -> Result<Response> {
        let ports = Vec::from_iter(PortForwardOptions::admitted(&request)?.ports.iter().map(i32::to_string));
        let query = Query::from_iter((!ports.is_empty()).then(|| ("port", ports.join(","))));
        let backend = Backend::find(&self.0, "portForward", None, query, context).await?;
        let offers = Handshake::offers(request.headers()).unwrap_or_default();
        match Vec::from_iter(offers.iter().filter_map(|offer| tunnel::inner_protocol(offer))) {
            tunnelled if tunnelled.is_empty() => backend.pass_through(request, context).await,
            tunnelled => tunnel::open(Handshake::take(&mut request)?, &tunnelled, backend, context).await,
        }
    }
}

/// Where a kubelet serves one stream.
struct Backend {
    client: HttpsClient,
    url: Uri,
    pace: Pace,
}

impl Backend {
    /// `container` is `None` for what concerns the whole pod, and empty if the client named none.
    async fn find(
        kubelets: &Kubelets,
        action: &str,
        container: Option<&str>,
        query: Query,
        context: &Context,
    ) -> Result<Self> {
        let pod = context.client().api::<Pod>().get(context.namespace(), context.name()).await?;
        let container = container.map_or(Ok(""), |asked| container_of(&pod, asked))?;
        if pod.spec.node_name.is_empty() {
            return Err(ApiError::bad_request(format_args!("pod {} does not have a host assigned", context.name())));
        }
        let url = kubelets.url(action, (&pod, container), query, context).await?;
        Ok(Self { client: kubelets.client(|_| {})?, url, pace: kubelets.pace() })
    }

    async fn serve_command(self, channels: Channels, mut request: Request, context: &Context) -> Result<Response> {
        let offers = Handshake::offers(request.headers()).unwrap_or_default();
        if !offers.iter().any(|offer| offer == translate::PROTOCOL) {
            return self.pass_through(request, context).await;
        }
        let serve = move |socket| translate::serve(socket, channels, self);
        Handshake::take(&mut request)?.accept(translate::PROTOCOL, context.environment(), serve)
    }

    async fn pass_through(self, request: Request, context: &Context) -> Result<Response> {
        if !upgrade::is_requested(request.headers()) {
            return Err(ApiError::bad_request("Upgrade request required"));
        }
        let relayed = self.client.relay(request, self.url, HeaderMap::new(), self.pace, context.environment()).await;
        check_upgrade(relayed.map_err(unreachable_backend)?)
    }

    /// Asks the kubelet for SPDY with one of `protocols`.
    async fn ask_for_spdy(&self, protocols: &[&str]) -> Result<Response, BoxError> {
        let request = http::Request::post(&self.url).header(CONNECTION, "Upgrade").header(UPGRADE, "SPDY/3.1");
        let request = protocols.iter().fold(request, |request, protocol| request.header(PROTOCOL_HEADER, *protocol));
        let request = request.body(full(""))?;
        self.client.send(request).await
    }
}

fn unreachable_backend(cause: BoxError) -> ApiError {
    ApiError::unclassified(format_args!("error dialing backend: {cause}"))
}
