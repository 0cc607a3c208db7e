//! Tests through the public API. Expectations are the answers of kube-apiserver 1.34.

mod language;
mod limits;
mod policies;
mod schemas;

use keelson_apimachinery::reflect::Node;
use keelson_cel::{Bindings, Budget, CompileError, Environment, EvalError, Program, Type};
use serde_json::Value;

/// The result as JSON, or the first line of the error after `refused: ` or `fails: `.
fn describe(compiled: Result<Program, CompileError>, run: impl FnOnce(&Program) -> Result<Value, EvalError>) -> String {
    let whole = match compiled.as_ref().map(run) {
        Ok(Ok(value)) => value.to_string(),
        Ok(Err(error)) => format!("fails: {error}"),
        Err(error) => format!("refused: {error}"),
    };
    whole.lines().next().unwrap_or_default().to_owned()
}

/// Runs `source` in a stored admission policy, with `object` bound.
fn run(source: &str, object: &Value) -> String {
    let mut bindings = Bindings::new();
    bindings.bind("object", Node::from(object));
    let mut budget = Budget::VALIDATION;
    describe(Environment::admission().stored().compile(source, &[]), |program| program.evaluate(&bindings, &mut budget))
}

fn declare(schema: &Value) -> Type {
    Type::from_schema(&Node::from(schema), false)
}
