//! `/healthz`, `/livez` and `/readyz`.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use keelson_apimachinery::go_format::quote;

use crate::encryption::Encryption;
use crate::handler::{Handler, Request, Response, attached, text};
use crate::options::OperationOptions;
use crate::{Environment, RequestInfo, Result, Server};

const STARTING: &str = "not finished";

pub(crate) fn mount(server: &Server, options: &OperationOptions) {
    let timeouts = (options.etcd_healthcheck_timeout, options.etcd_readycheck_timeout);
    for path in ["/healthz", "/livez", "/readyz"] {
        server.mount(path, Probe { path, timeouts, environment: Arc::clone(server.environment()) });
    }
}

struct Probe {
    path: &'static str,
    /// Of the checks `etcd` and `etcd-readiness`.
    timeouts: (Duration, Duration),
    environment: Arc<Environment>,
}

enum Check {
    /// The outcome is known without asking: it passes, or else fails with this reason.
    Known(bool, &'static str),
    Log,
    Storage(Duration),
    Plugins(Arc<Encryption>),
}

impl Probe {
    /// The checks, under upstream's names: probes and scripts exclude `etcd` whatever the store is.
    fn checks(&self) -> Vec<(String, Check)> {
        let (environment, is_readiness) = (&self.environment, self.path == "/readyz");
        let mut checks =
            vec![("ping", Check::Known(true, "")), ("log", Check::Log), ("etcd", Check::Storage(self.timeouts.0))];
        checks.extend(is_readiness.then_some(("etcd-readiness", Check::Storage(self.timeouts.1))));
        // A restart would not mend a plugin.
        let encryption = environment.encryption.get().filter(|keys| self.path != "/livez" && keys.has_health_check());
        checks.extend(encryption.map(|keys| ("kms-providers", Check::Plugins(Arc::clone(keys)))));
        checks.extend(
            is_readiness.then(|| ("informer-sync", Check::Known(environment.started.is_cancelled(), STARTING))),
        );
        let hooks = environment.start_progress().into_iter();
        let hooks = hooks.map(|(name, done)| (format!("poststarthook/{name}"), Check::Known(done, STARTING)));
        let stays = Check::Known(!environment.shutdown.leaving.is_cancelled(), "process is shutting down");
        let checks = checks.into_iter().map(|(name, check)| (name.to_owned(), check));
        checks.chain(hooks).chain(is_readiness.then(|| ("shutdown".into(), stays))).collect()
    }

    async fn run(&self, name: &str, check: &Check) -> Result<(), String> {
        let outcome = match check {
            Check::Known(passes, reason) => passes.then_some(()).ok_or_else(|| (*reason).to_owned()),
            // This hangs, as all that logs does, if nothing reads the log.
            Check::Log => std::io::stderr().flush().map_err(|error| error.to_string()),
            Check::Storage(limit) => match tokio::time::timeout(*limit, self.environment.storage().health()).await {
                Ok(health) => health.map_err(|error| error.to_string()),
                Err(_) => Err("the store did not answer in time".into()),
            },
            Check::Plugins(encryption) => encryption.health().await,
        };
        let (metrics, probe) = (&self.environment.metrics, &self.path[1..]);
        metrics.health.with_label_values(&[name, probe]).set(outcome.is_ok().into());
        metrics
            .health_checks
            .with_label_values(&[name, if outcome.is_ok() { "success" } else { "error" }, probe])
            .inc();
        outcome.inspect_err(|reason| tracing::info!(probe, check = name, ?reason, "A health check failed"))
    }

    async fn report(&self, info: &RequestInfo) -> Response {
        let mut excluded: Vec<_> = info.parameters("exclude").collect();
        let (mut lines, mut healthy) = (String::new(), true);
        for (name, check) in self.checks() {
            if excluded.extract_if(.., |excluded| *excluded == name).count() > 0 {
                lines += &format!("[+]{name} excluded: ok\n");
            } else if self.run(&name, &check).await.is_ok() {
                lines += &format!("[+]{name} ok\n");
            } else {
                // Anyone may read this page; the check's own page needs authorization, and gives the reason.
                lines += &format!("[-]{name} failed: reason withheld\n");
                healthy = false;
            }
        }
        if !excluded.is_empty() {
            let names: Vec<_> = excluded.into_iter().map(quote).collect();
            lines += &format!("warn: some health checks cannot be excluded: no matches for {}\n", names.join(","));
        }
        let probe = self.path.trim_start_matches('/');
        match (healthy, info.parameter("verbose")) {
            (false, _) => text(500, format!("{lines}{probe} check failed\n")),
            (true, Some(_)) => text(200, format!("{lines}{probe} check passed\n")),
            (true, None) => text(200, "ok"),
        }
    }
}

#[async_trait]
impl Handler for Probe {
    async fn handle(&self, request: Request) -> Result<Response> {
        let info = Arc::clone(attached::<RequestInfo>(request.extensions())?);
        let wanted = info.path.trim_start_matches(self.path).trim_start_matches('/');
        if wanted.is_empty() {
            return Ok(self.report(&info).await);
        }
        Ok(match self.checks().into_iter().find(|(name, _)| name == wanted) {
            None => text(404, "404 page not found\n"),
            Some((_, check)) => match self.run(wanted, &check).await {
                Ok(()) => text(200, "ok"),
                Err(reason) => text(500, format!("internal server error: {reason}\n")),
            },
        })
    }
}
