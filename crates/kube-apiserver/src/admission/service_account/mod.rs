//! Every pod runs as a ServiceAccount that exists, and by default gets its token.

use async_trait::async_trait;
use keelson_api::core::v1::{self, Pod};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes, Operation};
use std::time::Duration;

use super::request::{creates, find, typed, typed_mut, updates};
use crate::core::pod::annotations::MIRROR;

mod secrets;
mod token_volume;

const DEFAULT_ACCOUNT: &str = "default";
/// A controller creates the default account a moment after its namespace.
const DEFAULT_ACCOUNT_ATTEMPTS: usize = 10;
const PAUSE: Duration = Duration::from_millis(100);

pub(super) struct ServiceAccount;

#[async_trait]
impl Admission for ServiceAccount {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "", "pods") || updates(request, "", "pods", "ephemeralcontainers")
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(pod) = typed_mut::<Pod>(object).filter(|_| request.operation == Operation::Create) else {
            return Ok(());
        };
        // A mirror pod only reports what a kubelet runs, so it must not be changed.
        if is_mirror(pod) {
            return secrets::check_mirror(pod).map_err(|why| request.forbidden(Some(pod), why));
        }
        if pod.spec.service_account_name.is_empty() {
            DEFAULT_ACCOUNT.clone_into(&mut pod.spec.service_account_name);
            DEFAULT_ACCOUNT.clone_into(&mut pod.spec.service_account);
        }
        let account = account_of(pod, request).await?;
        if pod.spec.automount_service_account_token.or(account.automount_service_account_token) != Some(false) {
            token_volume::mount(&mut pod.spec);
        }
        if pod.spec.image_pull_secrets.is_empty() {
            pod.spec.image_pull_secrets = account.image_pull_secrets;
        }
        Ok(())
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let Some(pod) = typed::<Pod>(object) else { return Ok(()) };
        let outcome = match request.operation {
            Operation::Create if is_mirror(pod) => secrets::check_mirror(pod),
            _ if pod.spec.service_account_name.is_empty() => {
                Err(format!("no service account specified for pod {}/{}", request.context.namespace(), request.name))
            }
            Operation::Create => secrets::check_pod(&pod.spec, &account_of(pod, request).await?),
            _ => secrets::check_ephemeral_containers(&pod.spec, &account_of(pod, request).await?),
        };
        outcome.map_err(|why| request.forbidden(object, why))
    }
}

fn is_mirror(pod: &Pod) -> bool {
    pod.metadata.annotations.contains_key(MIRROR)
}

async fn account_of(pod: &Pod, request: &Attributes<'_>) -> Result<v1::ServiceAccount> {
    let (namespace, name) = (request.context.namespace(), pod.spec.service_account_name.as_str());
    for attempt in 0..if name == DEFAULT_ACCOUNT { DEFAULT_ACCOUNT_ATTEMPTS } else { 1 } {
        if attempt > 0 {
            tokio::time::sleep(PAUSE).await;
        }
        if let Some(account) = find(request, namespace, name).await? {
            return Ok(account);
        }
    }
    let why = format!("error looking up service account {namespace}/{name}: serviceaccount {} not found", quote(name));
    Err(request.forbidden(Some(pod), why))
}
