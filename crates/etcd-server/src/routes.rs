//! Which call a path names.

use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::protocol::{Empty, MEMBER_ID, StatusResponse};
use crate::{EtcdServer, unsupported};

/// Upstream's API server serves consistent lists from its cache only if etcd is at least this.
const API_VERSION: &str = "3.5.13";
/// A write that is too large by less than this is still read, so that it gets the refusal that clients know.
const MAX_EXCESS_BYTES: usize = 8 << 20;

impl EtcdServer {
    pub(crate) async fn route(self, request: Request<Incoming>) -> Response<Body> {
        match request.uri().path() {
            "/etcdserverpb.KV/Range" => self.unary(request, |call| self.range(call)).await,
            "/etcdserverpb.KV/Put" => self.unary(request, |call| self.put(call)).await,
            "/etcdserverpb.KV/DeleteRange" => self.unary(request, |call| self.delete_range(call)).await,
            "/etcdserverpb.KV/Txn" => self.unary(request, |call| self.transact(call)).await,
            "/etcdserverpb.KV/Compact" => self.unary(request, |call| self.compact(call)).await,
            "/etcdserverpb.Lease/LeaseGrant" => self.unary(request, |call| self.grant(call)).await,
            "/etcdserverpb.Lease/LeaseTimeToLive" => self.unary(request, |call| self.time_to_live(call)).await,
            "/etcdserverpb.Maintenance/Status" => self.unary(request, |Empty {}| self.member_status()).await,
            "/etcdserverpb.Watch/Watch" => {
                let watch = |calls: tonic::Request<_>| {
                    std::future::ready(Ok(tonic::Response::new(self.watch(calls.into_inner()))))
                };
                Grpc::new(ProstCodec::default()).streaming(service_fn(watch), request).await
            }
            "/health" | "/livez" | "/readyz" => match self.storage.health().await {
                Ok(()) => text(StatusCode::OK, r#"{"health":"true"}"#),
                Err(_) => text(StatusCode::SERVICE_UNAVAILABLE, r#"{"health":"false"}"#),
            },
            path if request.method() == http::Method::POST => unsupported(path).into_http(),
            _ => text(StatusCode::NOT_FOUND, ""),
        }
    }

    async fn unary<Call, Answer, F>(&self, request: Request<Incoming>, handler: impl Fn(Call) -> F) -> Response<Body>
    where
        Call: Message + Default + 'static,
        Answer: Message + 'static,
        F: Future<Output = Result<Answer, Status>>,
    {
        let handler = service_fn(|call: tonic::Request<Call>| {
            let answer = handler(call.into_inner());
            async { answer.await.map(tonic::Response::new) }
        });
        let limit = self.max_request_bytes.saturating_add(MAX_EXCESS_BYTES);
        Grpc::new(ProstCodec::default()).max_decoding_message_size(limit).unary(handler, request).await
    }

    async fn member_status(&self) -> Result<StatusResponse, Status> {
        let errors = self.storage.health().await.err().iter().map(ToString::to_string).collect();
        Ok(StatusResponse { header: self.header().await?, version: API_VERSION.into(), leader: MEMBER_ID, errors })
    }
}

fn text(status: StatusCode, body: &str) -> Response<Body> {
    let mut response = Response::new(Body::new(body.to_owned()));
    *response.status_mut() = status;
    response
}
