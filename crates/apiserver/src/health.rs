//! `/healthz`, `/livez` and `/readyz`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use keelson_apimachinery::go_format::quote;

use crate::handler::{Handler, Request, Response, attached, text};
use crate::{Environment, RequestInfo, Result, Server};

const STORAGE_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) fn mount(server: &Server) {
    for path in ["/healthz", "/livez", "/readyz"] {
        server.mount(path, Probe { path, environment: Arc::clone(server.environment()) });
    }
}

struct Probe {
    path: &'static str,
    environment: Arc<Environment>,
}

enum Check {
    /// The outcome is known without asking.
    Known(bool),
    Storage,
}

impl Probe {
    /// The checks, under upstream's names: probes and scripts exclude `etcd` whatever the store is.
    fn checks(&self) -> Vec<(String, Check)> {
        let mut checks = vec![("ping".into(), Check::Known(true)), ("etcd".into(), Check::Storage)];
        let hooks = self.environment.start_progress().into_iter();
        checks.extend(hooks.map(|(name, done)| (format!("poststarthook/{name}"), Check::Known(done))));
        if self.path == "/readyz" {
            checks.insert(2, ("etcd-readiness".into(), Check::Storage));
            checks.push(("shutdown".into(), Check::Known(!self.environment.stopping.is_cancelled())));
        }
        checks
    }

    async fn run(&self, check: &Check) -> Result<(), String> {
        match check {
            Check::Known(true) => Ok(()),
            Check::Known(false) => Err("not finished".into()),
            Check::Storage => match tokio::time::timeout(STORAGE_TIMEOUT, self.environment.storage().health()).await {
                Ok(health) => health.map_err(|error| error.to_string()),
                Err(_) => Err("the store did not answer in time".into()),
            },
        }
    }

    async fn report(&self, info: &RequestInfo) -> Response {
        let mut excluded: Vec<_> = info.parameters("exclude").collect();
        let (mut lines, mut healthy) = (String::new(), true);
        for (name, check) in self.checks() {
            if excluded.extract_if(.., |excluded| *excluded == name).count() > 0 {
                lines += &format!("[+]{name} excluded: ok\n");
            } else if self.run(&check).await.is_ok() {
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
            Some((_, check)) => match self.run(&check).await {
                Ok(()) => text(200, "ok"),
                Err(reason) => text(500, format!("internal server error: {reason}\n")),
            },
        })
    }
}
