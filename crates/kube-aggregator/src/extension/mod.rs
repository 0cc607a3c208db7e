//! An extension server: what an APIService with a Service stands for.

mod documents;
mod monitor;
mod proxy;

use std::sync::Arc;

use bytes::Bytes;
use keelson_api::apidiscovery::v2::APIVersionDiscovery;
use keelson_api::apiregistration::v1::APIService;
use keelson_apiserver::Environment;
use keelson_apiserver::aggregation::Remote;
use keelson_apiserver::outgoing::{HttpsClient, ServiceReference, TlsSettings};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::documents::Documents;
use crate::availability::Verdict;
use crate::{AggregatorOptions, api_version};

/// How many requests may wait for one extension server to begin its answer. They hold no seat of this server.
const MAX_WAITING: usize = 400;

/// What all extension servers have in common.
pub(crate) struct Settings {
    /// The certificate and key that they are shown, as at the start.
    pub(crate) identity: Option<(Vec<u8>, Vec<u8>)>,
    pub(crate) options: AggregatorOptions,
}

/// The client is made when it is first needed, and again after its settings have changed.
struct Link {
    tls: TlsSettings,
    https: Option<HttpsClient>,
}

pub(crate) struct Extension {
    /// The APIService as it was when its spec last changed.
    object: APIService,
    api_version: String,
    service: ServiceReference,
    link: Mutex<Link>,
    options: AggregatorOptions,
    waiting: Semaphore,
    /// Notified when a request could not reach it.
    suspected: Notify,
    environment: Arc<Environment>,
    /// What the stored APIService says. Requests go by this, so that all servers on one store agree.
    stored_verdict: watch::Sender<Verdict>,
    documents: Mutex<Documents>,
}

impl Extension {
    /// Begins to check the server, in a task of its own that ends with the guard. `None` for a local APIService.
    pub(crate) fn start(
        object: &APIService,
        settings: &Settings,
        environment: &Arc<Environment>,
    ) -> Option<(Arc<Self>, DropGuard)> {
        let named = object.spec.service.as_deref()?;
        let port = named.port.and_then(|port| port.try_into().ok()).unwrap_or_default();
        let service = ServiceReference { namespace: named.namespace.clone(), name: named.name.clone(), port };
        let tls = TlsSettings {
            authorities: object.spec.ca_bundle.clone(),
            identity: settings.identity.clone(),
            server_name: Some(service.dns_name()),
            insecure: object.spec.insecure_skip_tls_verify,
        };
        let extension = Arc::new(Self {
            object: object.clone(),
            api_version: api_version(&object.spec),
            service,
            link: Mutex::new(Link { tls, https: None }),
            options: settings.options.clone(),
            waiting: Semaphore::new(MAX_WAITING),
            suspected: Notify::new(),
            environment: Arc::clone(environment),
            stored_verdict: watch::Sender::new(Verdict::of(object)),
            documents: Mutex::default(),
        });
        let removed = CancellationToken::new();
        let checks = removed.clone().run_until_cancelled_owned(Arc::clone(&extension).monitor());
        environment.spawn(async { checks.await.unwrap_or_default() });
        Some((extension, removed.drop_guard()))
    }

    /// Takes note of what the stored APIService now says.
    pub(crate) fn observe(&self, verdict: Verdict) {
        self.stored_verdict.send_replace(verdict);
    }

    fn is_available(&self) -> bool {
        self.stored_verdict.borrow().is_available()
    }
}

impl Remote for Extension {
    fn discovery(&self) -> APIVersionDiscovery {
        let documents = self.documents.lock();
        APIVersionDiscovery {
            version: self.object.spec.version.clone(),
            resources: documents.resources.clone(),
            freshness: if documents.is_current { "Current" } else { "Stale" }.into(),
        }
    }

    fn openapi_v3_url(&self) -> Option<String> {
        self.documents.lock().openapi_v3_url.clone()
    }

    fn openapi_v2(&self) -> Option<Bytes> {
        self.documents.lock().openapi_v2.as_ref().map(|answer| answer.body().clone())
    }
}
