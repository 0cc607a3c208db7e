//! Asks a webhook to review a token or a request.

use std::time::Duration;

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::TypedObject;
use serde_json::Value;

use super::Webhook;
use crate::client::Client;
use crate::handler::BoxError;

const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

/// The version of a review that a webhook speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ReviewVersion {
    V1,
    V1beta1,
}

pub(crate) struct Reviewer {
    pub(crate) webhook: Webhook,
    pub(crate) client: Client,
    pub(crate) version: ReviewVersion,
    /// For all attempts together.
    pub(crate) timeout: Duration,
}

impl Reviewer {
    /// The review with its `status` filled in.
    pub(crate) async fn review<T: TypedObject>(&self, review: &T) -> Result<T, BoxError> {
        let mut body = json::to_value(review);
        if self.version == ReviewVersion::V1beta1 {
            body["apiVersion"] = format!("{}beta1", T::API_VERSION).into();
            // The one field whose name differs between the versions.
            if let Some(groups) = body["spec"].as_object_mut().and_then(|spec| spec.remove("groups")) {
                body["spec"]["group"] = groups;
            }
        }
        let answer = tokio::time::timeout(self.timeout, self.post(&body)).await;
        // The decoder's message may quote the answer, and with it a token.
        Ok(json::from_slice(&answer.map_err(|_| "the webhook did not answer in time")??)
            .map_err(|_| format!("the webhook's answer is not a {}", T::KIND))?)
    }

    async fn post(&self, body: &Value) -> Result<bytes::Bytes, BoxError> {
        let attempt = || self.webhook.post(&self.client, body.to_string().into_bytes(), self.timeout);
        for pause in RETRY_PAUSES {
            if let Ok(answer) = attempt().await {
                return Ok(answer);
            }
            tokio::time::sleep(pause).await;
        }
        attempt().await
    }
}
