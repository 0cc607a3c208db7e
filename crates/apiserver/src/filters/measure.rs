//! Counts and times requests.

use std::time::Instant;

use async_trait::async_trait;

use super::{Filter, Next};
use crate::Result;
use crate::handler::{Request, Response, holding};
use crate::metrics::Held;

pub(super) struct Measure;

#[async_trait]
impl Filter for Measure {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let (info, metrics, arrived) = (next.info, next.metrics(), Instant::now());
        let verb = verb(&request, &info.verb);
        let kind = if matches!(verb, "GET" | "LIST" | "WATCH") { "readOnly" } else { "mutating" };
        let in_flight = Held::new(metrics.in_flight.with_label_values(&[kind]));
        let response = next.run(request).await;
        drop(in_flight);

        // A label never holds text that a client chose, which would let the series grow without bound.
        let served = next.endpoint().is_some();
        let [group, resource, subresource, version] = [&info.group, &info.resource, &info.subresource, &info.version]
            .map(|part| if served { part.as_str() } else { "" });
        let scope = match (served, info.names_object, info.in_namespace) {
            (false, ..) => "",
            (_, true, _) => "resource",
            (_, _, in_namespace) => {
                if in_namespace {
                    "namespace"
                } else {
                    "cluster"
                }
            }
        };
        let dry_run = if info.parameter("dryRun").is_some() { "All" } else { "" };
        let status =
            response.as_ref().map_or_else(|error| error.code().try_into().unwrap_or_default(), Response::status);
        let labels = [status.as_str(), dry_run, "apiserver", group, resource, scope, subresource, verb, version];
        metrics.requests.with_label_values(&labels).inc();
        if info.is_long_running() && !status.is_client_error() {
            let open = Held::new(metrics.long_running.with_label_values(&labels[2..]));
            return Ok(response?.map(|body| holding(body, open)));
        }
        metrics.request_duration.with_label_values(&labels[1..]).observe(arrived.elapsed().as_secs_f64());
        response
    }
}

fn verb(request: &Request, verb: &str) -> &'static str {
    match verb {
        "get" => "GET",
        "list" => "LIST",
        "watch" => "WATCH",
        "create" | "post" => "POST",
        "update" | "put" => "PUT",
        "patch" if crate::handler::header(request.headers(), http::header::CONTENT_TYPE).contains("apply-patch") => {
            "APPLY"
        }
        "patch" => "PATCH",
        "delete" | "deletecollection" => "DELETE",
        _ => "other",
    }
}
