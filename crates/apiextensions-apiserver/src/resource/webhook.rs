//! Conversion by a webhook, which may change an object's content, labels and annotations, and nothing else.

use std::sync::OnceLock;
use std::time::Duration;

use keelson_api::apiextensions::v1::{
    ConversionRequest, ConversionReview, CustomResourceDefinitionSpec, WebhookClientConfig,
};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{RawExtension, TypeMeta, Unstructured};
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::validation;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;
use keelson_apiserver::handler::BoxError;
use keelson_apiserver::outgoing::{ServiceReference, TlsSettings, Webhook, WebhookAddress};

/// The versions of `ConversionReview`, which differ only in how closely the answer is checked.
pub(crate) const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];
const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Converter {
    client: Client,
    config: WebhookClientConfig,
    review_version: Option<&'static str>,
    /// Made on first use: it holds the parsed authorities and the open connections.
    webhook: OnceLock<Result<Webhook, String>>,
}

impl Converter {
    /// `None` if the definition converts without a webhook.
    pub(super) fn of(spec: &CustomResourceDefinitionSpec, client: &Client) -> Option<Self> {
        let webhook =
            spec.conversion.as_ref().filter(|conversion| conversion.strategy == "Webhook")?.webhook.as_ref()?;
        let known = |wanted: &String| REVIEW_VERSIONS.into_iter().find(|known| known == wanted);
        Some(Self {
            client: client.clone(),
            config: webhook.client_config.as_deref().cloned().unwrap_or_default(),
            review_version: webhook.conversion_review_versions.iter().find_map(known),
            webhook: OnceLock::new(),
        })
    }

    /// Converts all `objects` in one call.
    pub(super) async fn convert(&self, objects: &mut [&mut Unstructured], api_version: &str) -> Result<()> {
        let Some(first) = objects.first() else { return Ok(()) };
        let subject = format!("conversion webhook for {}, Kind={}", first.types.api_version, first.types.kind);
        let converted = self.review(objects, api_version).await;
        let converted = converted.map_err(|why| ApiError::unclassified(format_args!("{subject} failed: {why}")))?;
        for (index, (object, answer)) in objects.iter_mut().zip(converted).enumerate() {
            adopt(object, &answer, api_version).map_err(|why| {
                ApiError::unclassified(format_args!("{subject} returned invalid object at index {index}: {why}"))
            })?;
        }
        Ok(())
    }

    fn connect(&self) -> Result<Webhook, BoxError> {
        let address = match &self.config.service {
            Some(service) => {
                let (namespace, name) = (service.namespace.clone(), service.name.clone());
                let port = service.port.unwrap_or_default().try_into()?;
                WebhookAddress::Service(
                    ServiceReference { namespace, name, port },
                    service.path.clone().unwrap_or_default(),
                )
            }
            None => WebhookAddress::Url(self.config.url.clone().unwrap_or_default()),
        };
        let authorities = self.config.ca_bundle.trim_ascii().to_vec();
        Webhook::new(address, TlsSettings { authorities, ..TlsSettings::default() })
    }

    async fn review(&self, objects: &[&mut Unstructured], api_version: &str) -> Result<Vec<RawExtension>, BoxError> {
        let version = self.review_version.ok_or("no supported conversion review versions")?;
        let webhook = self.webhook.get_or_init(|| self.connect().map_err(|error| error.to_string()));
        let (types, uid) = (
            TypeMeta::new(format!("apiextensions.k8s.io/{version}"), "ConversionReview"),
            uuid::Uuid::new_v4().to_string(),
        );
        let request = ConversionRequest {
            uid: uid.clone(),
            desired_api_version: api_version.to_owned(),
            objects: objects.iter().map(|object| RawExtension::of(&**object)).collect(),
        };
        // Upstream sends an empty response along, which some webhooks fill in without creating it.
        let review = ConversionReview { types, request: Some(Box::new(request)), response: Some(Box::default()) };
        let answer =
            webhook.as_ref().map_err(String::as_str)?.post(&self.client, json::to_vec(&review), TIMEOUT).await?;
        let answer: ConversionReview = json::from_slice(&answer)?;

        let is_strict = version == "v1";
        if is_strict && answer.types != review.types {
            return Err(format!("expected webhook response of {} ConversionReview", review.types.api_version).into());
        }
        let response = answer.response.ok_or("no response provided")?;
        let (result, count) = (response.result, response.converted_objects.len());
        let fault = match result.status.as_str() {
            _ if is_strict && response.uid != uid => format!("expected response.uid={uid:?}, got {:?}", response.uid),
            "Success" if count == objects.len() => return Ok(response.converted_objects),
            "Success" => format!("returned {count} objects, expected {}", objects.len()),
            status if result.message.is_empty() => format!("response.result.status was '{status}', not 'Success'"),
            _ => result.message,
        };
        Err(fault.into())
    }
}

/// Takes from a webhook's `answer` what it may change in `object`.
fn adopt(object: &mut Unstructured, answer: &RawExtension, api_version: &str) -> Result<(), BoxError> {
    let answer: Unstructured = json::from_slice(answer.text().as_bytes())?;
    let (old, new) = (&mut object.metadata, answer.metadata);
    for (field, expected, found) in [
        ("groupVersion", api_version, &answer.types.api_version),
        ("kind", &object.types.kind, &answer.types.kind),
        ("name", &old.name, &new.name),
        ("namespace", &old.namespace, &new.namespace),
        ("UID", &old.uid, &new.uid),
    ] {
        if expected != found {
            return Err(format!("invalid {field} (expected {expected}, received {found})").into());
        }
    }
    let mut errors = FieldErrors::new();
    if new.labels != old.labels {
        validation::labels(FieldPath::root("metadata.labels"), &new.labels, &mut errors);
    }
    if new.annotations != old.annotations {
        validation::annotations(FieldPath::root("metadata.annotations"), &new.annotations, &mut errors);
    }
    errors.into_result()?;
    (old.labels, old.annotations, object.content) = (new.labels, new.annotations, answer.content);
    Ok(())
}
