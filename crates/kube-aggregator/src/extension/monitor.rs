//! Checks whether an extension server can be used: now and then, and at once when its Service changes or a
//! request fails to reach it.

use std::sync::Arc;
use std::time::Duration;

use keelson_api::core::v1::Service;
use keelson_api::discovery::v1::EndpointSlice;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Event, Watch};

use super::Extension;
use crate::RETRY_DELAY;
use crate::availability::Verdict;

/// The time between checks. After a failure it starts at [`RETRY_DELAY`] and doubles up to this.
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
const SERVICE_NAME_LABEL: &str = "kubernetes.io/service-name";

impl Extension {
    pub(super) async fn monitor(self: Arc<Self>) {
        loop {
            if let Err(error) = self.check_repeatedly().await {
                tracing::warn!(api_version = self.api_version, %error, "Could not check an extension server");
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
    }

    async fn check_repeatedly(&self) -> Result<()> {
        let (client, namespace) = (self.environment.client(), &self.service.namespace);
        let mut services = skip_listed(client.api::<Service>().watch(namespace).await?).await?;
        let mut slices = skip_listed(client.api::<EndpointSlice>().watch(namespace).await?).await?;
        let (mut stored, mut backoff) = (self.stored_verdict.subscribe(), RETRY_DELAY);
        loop {
            self.renew_identity();
            let verdict = self.check().await?;
            self.refresh_discovery(verdict.is_available()).await;
            stored.mark_unchanged();
            verdict.store(&self.object, client).await?;
            let delay = if verdict.is_available() { CHECK_INTERVAL } else { backoff };
            backoff = if verdict.is_available() { RETRY_DELAY } else { CHECK_INTERVAL.min(backoff * 2) };
            if verdict.is_available() {
                self.refresh_openapi().await;
            }
            let overwritten = async { while stored.changed().await.is_ok() && *stored.borrow() == verdict {} };
            let suspected = async {
                tokio::time::sleep(RETRY_DELAY).await;
                self.suspected.notified().await;
            };
            tokio::select! {
                () = suspected => {}
                () = tokio::time::sleep(delay) => {}
                () = overwritten => {}
                outcome = change(&mut services, |service| service.name == self.service.name) => outcome?,
                outcome = change(&mut slices, |slice| self.owns(slice)) => outcome?,
            }
        }
    }

    fn owns(&self, slice: &ObjectMeta) -> bool {
        slice.labels.get(SERVICE_NAME_LABEL) == Some(&self.service.name)
    }

    async fn check(&self) -> Result<Verdict> {
        if let Some(fault) = self.service_fault().await? {
            return Ok(fault);
        }
        Ok(match self.fetch(&format!("/apis/{}", self.api_version), None).await {
            Ok(_) => Verdict::passed(),
            Err(error) => Verdict::failed("FailedDiscoveryCheck", error),
        })
    }

    /// What the Service and its endpoints show to be wrong, without asking the server.
    async fn service_fault(&self) -> Result<Option<Verdict>> {
        let (client, namespace, port) = (self.environment.client(), &self.service.namespace, self.service.port);
        let subject = format!("service/{} in {}", self.service.name, quote(namespace));
        let Some(service) = client.api::<Service>().cached().find(namespace, &self.service.name).await? else {
            return Ok(Some(Verdict::failed("ServiceNotFound", format_args!("{subject} is not present"))));
        };
        if service.spec.type_ != "ClusterIP" {
            return Ok(None);
        }
        let Some(offered) = service.spec.ports.iter().find(|offered| offered.port == i32::from(port)) else {
            let message = format!("{subject} is not listening on port {port}");
            return Ok(Some(Verdict::failed("ServicePortError", message)));
        };
        let mut slices = client.api::<EndpointSlice>().cached().list(namespace).await?;
        slices.retain(|slice| self.owns(&slice.metadata));
        if slices.is_empty() {
            let message = format!("cannot find endpointslices for {subject}");
            return Ok(Some(Verdict::failed("EndpointsNotFound", message)));
        }
        let is_usable = |slice: &EndpointSlice| {
            slice.endpoints.iter().flatten().any(|endpoint| endpoint.conditions.ready != Some(false))
                && slice
                    .ports
                    .iter()
                    .flatten()
                    .any(|port| port.name.as_ref() == Some(&offered.name) && port.port.is_some())
        };
        let message = format!("endpointslices for {subject} have no addresses with port name {}", quote(&offered.name));
        Ok((!slices.iter().any(is_usable)).then(|| Verdict::failed("MissingEndpoints", message)))
    }
}

async fn skip_listed<T>(mut watch: Watch<T>) -> Result<Watch<T>> {
    while let Some(Event::Present(_)) = watch.next_metadata().await.transpose()? {}
    Ok(watch)
}

/// Waits until an object that `matters` changes.
async fn change<T>(watch: &mut Watch<T>, matters: impl Fn(&ObjectMeta) -> bool) -> Result<()> {
    while let Some(event) = watch.next_metadata().await {
        if matches!(event?, Event::Present(object) | Event::Gone(object) if matters(&object)) {
            return Ok(());
        }
    }
    Err(keelson_apimachinery::status::ApiError::unavailable("a watch has ended"))
}
