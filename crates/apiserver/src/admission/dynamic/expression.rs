//! Running the expressions of a configuration against a request.

use keelson_api::admissionregistration::v1::MatchCondition;
use keelson_apimachinery::meta::Object;
use keelson_cel::{Bindings, Budget, CompileError, Environment, EvalError, Program, Type};
use serde_json::Value;

use super::{Case, View};
use crate::join_messages;

/// An expression of a stored object. One that does not compile fails each time that it is run.
pub(crate) struct Expression {
    pub(crate) source: String,
    program: Result<Program, CompileError>,
}

/// Why an expression has no value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Own(String),
    /// The expressions after it cannot run either.
    #[error("{}", EvalError::OutOfBudget)]
    OutOfBudget,
}

impl Expression {
    pub(crate) fn new(source: String, environment: &Environment, results: &[Type]) -> Self {
        Self { program: environment.compile(&source, results), source }
    }

    /// The budget pays for only so many questions to the authorizer, which ends the loop.
    pub(crate) async fn evaluate(
        &self,
        case: &mut Case<'_>,
        bindings: &mut Bindings<'_>,
        budget: &mut Budget,
    ) -> Result<Value, Failure> {
        let program = self.program.as_ref().map_err(|error| Failure::Own(format!("compilation error: {error}")))?;
        loop {
            let check = match program.evaluate(bindings, budget) {
                Ok(value) => return Ok(value),
                Err(EvalError::Undecided(check)) => *check,
                Err(EvalError::OutOfBudget) => return Err(Failure::OutOfBudget),
                Err(error) => {
                    return Err(Failure::Own(format!("expression '{}' resulted in error: {error}", self.source)));
                }
            };
            let decision = case.decide(&check).await;
            bindings.answer(check, decision);
        }
    }
}

/// The `matchConditions` of a webhook or a policy.
pub(crate) struct Conditions(Vec<Expression>);

impl Conditions {
    pub(crate) fn new(conditions: Vec<MatchCondition>, environment: &Environment) -> Self {
        Self(conditions.into_iter().map(|it| Expression::new(it.expression, environment, &[Type::bool()])).collect())
    }

    /// Whether all hold. One that is false outweighs the failures of others.
    pub(crate) async fn hold(
        &self,
        case: &mut Case<'_>,
        view: &View<'_>,
        params: Option<&dyn Object>,
    ) -> Result<bool, String> {
        if self.0.is_empty() {
            return Ok(true);
        }
        let (mut bindings, mut budget) = (view.bindings(params, None), Budget::MATCH_CONDITIONS);
        bindings.bind_authorizer(case.own_resource());
        let (mut all_hold, mut failures) = (true, Vec::new());
        for condition in &self.0 {
            match condition.evaluate(case, &mut bindings, &mut budget).await {
                Ok(value) => all_hold &= value != false,
                Err(Failure::Own(message)) => failures.push(message),
                Err(exhausted) => return Err(exhausted.to_string()),
            }
        }
        if all_hold && !failures.is_empty() { Err(join_messages(&failures)) } else { Ok(all_hold) }
    }
}
