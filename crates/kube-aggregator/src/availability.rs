//! The condition `Available`.

use keelson_api::apiregistration::v1::{APIService, APIServiceCondition};
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;
use keelson_apiserver::registry::now;

const AVAILABLE: &str = "Available";

pub(crate) fn condition(object: &APIService) -> Option<&APIServiceCondition> {
    object.status.conditions.iter().find(|condition| condition.type_ == AVAILABLE)
}

/// What the condition says, apart from its time.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Verdict {
    status: String,
    reason: String,
    message: String,
}

impl Verdict {
    pub(crate) fn local() -> Self {
        Self { status: "True".into(), reason: "Local".into(), message: "Local APIServices are always available".into() }
    }

    pub(crate) fn passed() -> Self {
        Self { status: "True".into(), reason: "Passed".into(), message: "all checks passed".into() }
    }

    pub(crate) fn failed(reason: &str, message: impl ToString) -> Self {
        Self { status: "False".into(), reason: reason.into(), message: message.to_string() }
    }

    pub(crate) fn of(object: &APIService) -> Self {
        let APIServiceCondition { status, reason, message, .. } = condition(object).cloned().unwrap_or_default();
        Self { status, reason, message }
    }

    pub(crate) fn is_available(&self) -> bool {
        self.status == "True"
    }

    /// Puts it into the object's status. The time moves only if the status does.
    pub(crate) fn record(&self, object: &mut APIService) {
        let conditions = &mut object.status.conditions;
        let condition = match conditions.iter().position(|condition| condition.type_ == AVAILABLE) {
            Some(index) => &mut conditions[index],
            None => conditions.push_mut(APIServiceCondition { type_: AVAILABLE.into(), ..Default::default() }),
        };
        if condition.status != self.status {
            condition.last_transition_time = now();
        }
        let Self { status, reason, message } = self.clone();
        (condition.status, condition.reason, condition.message) = (status, reason, message);
    }

    /// Stores it, unless the APIService has gone or changed since it was `judged`.
    pub(crate) async fn store(&self, judged: &APIService, client: &Client) -> Result<()> {
        let record = |current: &mut APIService| {
            if current.spec == judged.spec {
                self.record(current);
            }
            Ok(())
        };
        match client.api().subresource("status").modify("", &judged.metadata.name, record).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}
