//! A compiled expression.

use std::sync::Arc;

use serde_json::Value;

use crate::bindings::Bindings;
use crate::cost::{Budget, Meter};
use crate::error::EvalError;
use crate::eval::Evaluator;
use crate::syntax::{Kind, Selection, Tree};

/// An expression that is ready to run. Clones share it.
#[derive(Debug, Clone)]
pub struct Program {
    pub(crate) tree: Arc<Tree>,
    pub(crate) max_cost: u64,
    pub(crate) used: Arc<[Arc<str>]>,
}

impl Program {
    /// The most that one evaluation can cost, given the declared sizes of the variables.
    pub fn max_cost(&self) -> u64 {
        self.max_cost
    }

    /// Whether the expression refers to this variable of its environment.
    pub fn uses(&self, variable: &str) -> bool {
        self.used.iter().any(|used| &**used == variable)
    }

    /// Whether the expression reads `variable.field` or `variable.?field`.
    pub fn selects(&self, variable: &str, field: &str) -> bool {
        self.tree.nodes.iter().any(|expression| match &expression.kind {
            Kind::Select { operand, field: selected, mode } if &**selected == field && *mode != Selection::Presence => {
                matches!(&self.tree[*operand].kind, Kind::Name(name) if &**name == variable)
            }
            _ => false,
        })
    }

    /// Runs the expression, and takes its cost from `budget`. A result that JSON cannot hold is a failure.
    pub fn evaluate(&self, bindings: &Bindings<'_>, budget: &mut Budget) -> Result<Value, EvalError> {
        let mut evaluator = Evaluator::new(bindings, Meter::new(budget));
        let result = evaluator.eval(&self.tree, self.tree.root).and_then(|value| value.to_json(&mut evaluator.meter));
        result.map_err(|fault| {
            if matches!(*fault, EvalError::Undecided(_)) {
                evaluator.meter.refund();
            }
            *fault
        })
    }
}
