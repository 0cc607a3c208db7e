//! A webhook that reviews requests.

use std::time::Duration;

use async_trait::async_trait;
use keelson_api::authorization::v1::{
    FieldSelectorAttributes, LabelSelectorAttributes, NonResourceAttributes, ResourceAttributes, SubjectAccessReview,
    SubjectAccessReviewSpec,
};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{FieldSelectorRequirement, LabelSelectorRequirement, TypedObject};
use keelson_apimachinery::reflect::Node;
use keelson_apimachinery::selector::{FieldSelector, Operator, Selector};
use keelson_cel::{Bindings, Budget, Program};
use serde_json::{Value, json};

use super::{Attributes, Authorizer, Decision, Rules, Verdict};
use crate::authentication::User;
use crate::handler::BoxError;
use crate::outgoing::Reviewer;
use crate::ttl_cache::{CacheKey, TtlCache};

pub(super) struct AccessWebhook {
    pub(super) reviewer: Reviewer,
    /// It is asked only about requests for which all of these hold.
    pub(super) conditions: Vec<Program>,
    pub(super) on_failure: Verdict,
    pub(super) allowed_cache_time: Duration,
    pub(super) refused_cache_time: Duration,
    pub(super) answers: TtlCache<Decision>,
}

#[async_trait]
impl Authorizer for AccessWebhook {
    async fn authorize(&self, attributes: &Attributes<'_>) -> Decision {
        self.decide(spec(attributes)).await.unwrap_or_else(|error| {
            tracing::warn!(error = ?error.to_string(), "An authorization webhook failed");
            Decision { verdict: self.on_failure, reason: String::new(), error: Some(error.to_string()) }
        })
    }

    async fn rules(&self, _: &User, _: &str) -> Rules {
        let evaluation_error = "webhook authorizer does not support user rule resolution".into();
        Rules { incomplete: true, evaluation_error, ..Rules::default() }
    }
}

impl AccessWebhook {
    async fn decide(&self, spec: SubjectAccessReviewSpec) -> Result<Decision, BoxError> {
        if !self.conditions.is_empty() && !self.matches(&spec)? {
            return Ok(Decision::default());
        }
        let key = CacheKey::of([json::to_vec(&spec)]);
        if let Some(decision) = self.answers.get(&key) {
            return Ok(decision);
        }
        let status =
            self.reviewer.review(&SubjectAccessReview { spec, ..SubjectAccessReview::named("") }).await?.status;
        let (verdict, cache_time) = match (status.denied, status.allowed) {
            (true, _) => (Verdict::Deny, self.refused_cache_time),
            (false, true) => (Verdict::Allow, self.allowed_cache_time),
            (false, false) => (Verdict::NoOpinion, self.refused_cache_time),
        };
        let error = (status.denied && status.allowed).then(|| "the webhook both allowed and denied the request".into());
        let decision = Decision { verdict, reason: status.reason, error };
        self.answers.insert(key, decision.clone(), cache_time);
        Ok(decision)
    }

    /// A condition that is false outweighs one that fails.
    fn matches(&self, spec: &SubjectAccessReviewSpec) -> Result<bool, BoxError> {
        let (request, mut bindings, mut failure) = (with_empty_fields(spec), Bindings::new(), None);
        bindings.bind("request", Node::from(&request));
        for condition in &self.conditions {
            let mut budget = Budget::VALIDATION;
            match condition.evaluate(&bindings, &mut budget) {
                Ok(result) if result == false => return Ok(false),
                Ok(_) => {}
                Err(error) => failure = Some(format!("a match condition failed: {error}")),
            }
        }
        failure.map_or(Ok(true), |failure| Err(failure.into()))
    }
}

/// Expressions may read fields that JSON leaves out when they are empty.
fn with_empty_fields(spec: &SubjectAccessReviewSpec) -> Value {
    let mut request = json::to_value(spec);
    for (pointer, empty) in [
        ("", json!({"user": "", "groups": [], "uid": "", "extra": {}})),
        ("/nonResourceAttributes", json!({"path": "", "verb": ""})),
        (
            "/resourceAttributes",
            json!({"namespace": "", "verb": "", "group": "", "version": "", "resource": "", "subresource": "", "name": ""}),
        ),
    ] {
        if let (Some(Value::Object(fields)), Value::Object(empty)) = (request.pointer_mut(pointer), empty) {
            for (name, value) in empty {
                fields.entry(name).or_insert(value);
            }
        }
    }
    request
}

fn spec(request: &Attributes<'_>) -> SubjectAccessReviewSpec {
    let User { name: user, uid, groups, extra } = request.user.clone();
    let on_path = |path: &str| Box::new(NonResourceAttributes { path: path.into(), verb: request.verb.into() });
    let on_resource = || {
        Box::new(ResourceAttributes {
            namespace: request.namespace.into(),
            verb: request.verb.into(),
            group: request.group.into(),
            version: request.version.into(),
            resource: request.resource.into(),
            subresource: request.subresource.into(),
            name: request.name.into(),
            field_selector: fields(request.field_selector),
            label_selector: labels(request.label_selector),
        })
    };
    let (resource_attributes, non_resource_attributes) =
        (request.path.is_none().then(on_resource), request.path.map(on_path));
    SubjectAccessReviewSpec { resource_attributes, non_resource_attributes, user, groups, extra, uid }
}

/// What cannot be expressed is left out, which can only make the request look broader than it is.
fn fields(text: &str) -> Option<Box<FieldSelectorAttributes>> {
    let selector: FieldSelector = text.parse().ok()?;
    let requirements = selector.requirements().iter().map(|requirement| FieldSelectorRequirement {
        key: requirement.field.clone(),
        operator: if requirement.negated { "NotIn" } else { "In" }.into(),
        values: vec![requirement.value.clone()],
    });
    let requirements: Vec<_> = requirements.collect();
    (!requirements.is_empty()).then(|| Box::new(FieldSelectorAttributes { raw_selector: String::new(), requirements }))
}

fn labels(text: &str) -> Option<Box<LabelSelectorAttributes>> {
    let selector: Selector = text.parse().ok()?;
    let requirements = selector.requirements().iter().filter_map(|requirement| {
        let operator = match requirement.operator() {
            Operator::Equals | Operator::DoubleEquals | Operator::In => "In",
            Operator::NotEquals | Operator::NotIn => "NotIn",
            Operator::Exists => "Exists",
            Operator::DoesNotExist => "DoesNotExist",
            _ => return None,
        };
        let (key, values) = (requirement.key().into(), requirement.values().into());
        Some(LabelSelectorRequirement { key, operator: operator.into(), values })
    });
    let requirements: Vec<_> = requirements.collect();
    (!requirements.is_empty()).then(|| Box::new(LabelSelectorAttributes { raw_selector: String::new(), requirements }))
}
