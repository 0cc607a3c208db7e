//! A policy's expressions, and what they find.

use std::sync::Arc;

use keelson_api::admissionregistration::v1::{self as api, ParamKind, ValidatingAdmissionPolicy};
use keelson_api::core::v1::Namespace;
use keelson_apimachinery::meta::{Object, split_api_version};
use keelson_cel::{Bindings, Budget, Environment, Type};

use crate::admission::dynamic::{Case, Conditions, Configuration, Expression, Failure, Scope, View, fails_open};
use crate::client::Client;
use crate::registry::Endpoint;

const MAX_MESSAGE_BYTES: usize = 5 << 10;
const MAX_ANNOTATION_BYTES: usize = 10 << 10;

pub(crate) struct Policy {
    pub(super) name: String,
    pub(super) scope: Scope,
    pub(super) fails_open: bool,
    parameter_kind: Option<Box<ParamKind>>,
    /// It holds the variables.
    environment: Environment,
    conditions: Conditions,
    validations: Vec<Validation>,
    annotations: Vec<(String, Expression)>,
}

struct Validation {
    expression: Expression,
    message_expression: Option<Expression>,
    message: String,
    reason: Option<String>,
}

/// The outcome of one evaluation of a policy.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) violations: Vec<Violation>,
    /// Each audit annotation's key, with its value or else why it has none.
    pub(super) annotations: Vec<(String, Result<String, String>)>,
}

/// A validation that does not hold or, unless the policy fails open, could not be evaluated.
pub(super) struct Violation {
    pub(super) index: usize,
    pub(super) message: String,
    pub(super) reason: Option<String>,
}

impl Configuration for ValidatingAdmissionPolicy {
    type Prepared = Policy;

    fn prepare(self) -> Policy {
        let spec = self.spec;
        let mut environment = Environment::admission().with_authorizer().with_variables().stored();
        if spec.param_kind.is_some() {
            environment = environment.with_params();
        }
        for variable in &spec.variables {
            // The error comes back when the variable is used.
            let _ = environment.add_variable(&variable.name, &variable.expression);
        }
        let validation = |validation: api::Validation| Validation {
            expression: Expression::new(validation.expression, &environment, &[Type::bool()]),
            message_expression: Some(validation.message_expression)
                .filter(|source| !source.is_empty())
                .map(|source| Expression::new(source, &environment, &[Type::string()])),
            message: validation.message,
            reason: validation.reason,
        };
        let annotation = |annotation: api::AuditAnnotation| {
            (
                annotation.key,
                Expression::new(annotation.value_expression, &environment, &[Type::string(), Type::null()]),
            )
        };
        Policy {
            name: self.metadata.name,
            scope: Scope::new(*spec.match_constraints.unwrap_or_default()),
            fails_open: fails_open(spec.failure_policy.as_deref()),
            parameter_kind: spec.param_kind,
            conditions: Conditions::new(spec.match_conditions, &environment),
            validations: spec.validations.into_iter().map(validation).collect(),
            annotations: spec.audit_annotations.into_iter().map(annotation).collect(),
            environment,
        }
    }
}

impl Policy {
    /// Where its parameters are, if it takes any.
    pub(super) fn parameter_source(&self, client: &Client) -> Result<Option<Arc<Endpoint>>, String> {
        let Some(ParamKind { api_version, kind }) = self.parameter_kind.as_deref() else { return Ok(None) };
        client.endpoint_of(api_version, kind).map(Some).map_err(|_| {
            let (group, version) = split_api_version(api_version);
            format!("failed to find resource referenced by paramKind: '{group}/{version}, Kind={kind}'")
        })
    }

    pub(super) async fn evaluate(
        &self,
        case: &mut Case<'_>,
        view: &View<'_>,
        params: Option<&dyn Object>,
        namespace: Option<&Namespace>,
    ) -> Findings {
        let findings = match self.conditions.hold(case, view, params).await {
            Ok(true) => {
                let mut bindings = view.bindings(params, namespace);
                bindings.bind_authorizer(case.own_resource());
                bindings.bind_variables(&self.environment);
                self.find(case, &mut bindings).await.map_err(|failure| failure.to_string())
            }
            other => other.map(|_| Findings::default()),
        };
        findings.unwrap_or_else(|message| Findings {
            violations: Vec::from_iter(self.failed(0, message)),
            annotations: Vec::new(),
        })
    }

    fn failed(&self, index: usize, message: String) -> Option<Violation> {
        (!self.fails_open).then_some(Violation { index, message, reason: None })
    }

    /// Fails only if a budget runs out.
    async fn find(&self, case: &mut Case<'_>, bindings: &mut Bindings<'_>) -> Result<Findings, Failure> {
        let (mut findings, mut budget) = (Findings::default(), Budget::VALIDATION);
        for (index, validation) in self.validations.iter().enumerate() {
            match validation.expression.evaluate(case, bindings, &mut budget).await {
                Ok(value) if value == true => {}
                Ok(_) => {
                    let message = validation.message(case, bindings, &mut budget).await?;
                    findings.violations.push(Violation { index, message, reason: validation.reason.clone() });
                }
                Err(Failure::Own(message)) => findings.violations.extend(self.failed(index, message)),
                Err(exhausted) => return Err(exhausted),
            }
        }
        budget = Budget::VALIDATION;
        for (key, expression) in &self.annotations {
            let value = match expression.evaluate(case, bindings, &mut budget).await {
                Ok(value) => match value.as_str().unwrap_or_default().trim() {
                    "" => continue,
                    text => Ok(text[..text.floor_char_boundary(MAX_ANNOTATION_BYTES)].to_owned()),
                },
                Err(Failure::Own(_)) if self.fails_open => continue,
                Err(Failure::Own(message)) => Err(message),
                Err(exhausted) => return Err(exhausted),
            };
            findings.annotations.push((key.clone(), value));
        }
        Ok(findings)
    }
}

impl Validation {
    /// The computed message if it is one line of modest length, else the fixed one, else the expression itself.
    async fn message(
        &self,
        case: &mut Case<'_>,
        bindings: &mut Bindings<'_>,
        budget: &mut Budget,
    ) -> Result<String, Failure> {
        let computed = match &self.message_expression {
            Some(expression) => match expression.evaluate(case, bindings, budget).await {
                Err(Failure::OutOfBudget) => return Err(Failure::OutOfBudget),
                outcome => outcome.unwrap_or_default(),
            },
            None => serde_json::Value::Null,
        };
        let computed =
            computed.as_str().map(str::trim).filter(|text| text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n'));
        Ok(match computed.into_iter().chain([self.message.trim()]).find(|text| !text.is_empty()) {
            Some(message) => message.to_owned(),
            None => format!("failed expression: {}", self.expression.source.trim()),
        })
    }
}
