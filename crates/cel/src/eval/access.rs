//! Selecting fields and indexing, also into optional values and a policy's `variables`.

use std::mem;

use keelson_apimachinery::go_format::quote;

use super::Evaluator;
use crate::error::{EvalError, Fault, fault};
use crate::syntax::{Id, Kind, Selection, Tree};
use crate::value::{Native, Outcome, Text, Val};

/// A reference, such as `a.b[0]`, costs 1 on top of its steps. A presence test does not.
pub(super) fn reference_cost(tree: &Tree, id: Id) -> u64 {
    match &tree[id].kind {
        Kind::Select { mode: Selection::Presence, .. } => 0,
        Kind::Select { operand, .. } | Kind::Index { operand, .. } => {
            u64::from(!matches!(tree[*operand].kind, Kind::Conditional { .. }))
        }
        Kind::Name(_) | Kind::Local(_) => 1,
        _ => 0,
    }
}

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn select(&mut self, tree: &Tree, operand: Id, field: &str, mode: Selection) -> Outcome<'a> {
        let operand = self.resolve(tree, operand)?;
        self.step_into(&operand, &Val::Str(Text::Borrowed(field)), mode)
    }

    pub(super) fn index(&mut self, tree: &Tree, operand: Id, index: Id, optional: bool) -> Outcome<'a> {
        let operand = self.resolve(tree, operand)?;
        if matches!(operand, Val::Optional(None)) {
            return Ok(operand);
        }
        let index = self.resolve(tree, index)?;
        self.step_into(&operand, &index, if optional { Selection::Optional } else { Selection::Plain })
    }

    fn step_into(&mut self, operand: &Val<'a>, key: &Val, mode: Selection) -> Outcome<'a> {
        let (container, mode) = match (operand, mode) {
            (Val::Optional(None), Selection::Presence) => return Ok(Val::Bool(false)),
            (Val::Optional(None), _) => return Ok(Val::Optional(None)),
            (Val::Optional(Some(inner)), Selection::Presence) => (&**inner, mode),
            (Val::Optional(Some(inner)), _) => (&**inner, Selection::Optional),
            _ => (operand, mode),
        };
        let found = match (container.native(), key) {
            (Some(Native::Variables), Val::Str(name)) => self.variable(name),
            _ => self.look_up(container, key),
        }?;
        self.meter.charge(u64::from(found.is_some() || mode != Selection::Optional))?;
        match mode {
            Selection::Presence => Ok(Val::Bool(found.is_some())),
            Selection::Optional => Val::optional(found),
            Selection::Plain => found.ok_or_else(|| missing(container, key)),
        }
    }

    fn look_up(&mut self, container: &Val<'a>, key: &Val) -> Result<Option<Val<'a>>, Fault> {
        let found = match container {
            Val::Map(map) => map.get(key),
            Val::List(list) => key.position()?.and_then(|position| list.get(position)),
            _ => None,
        }
        .transpose()?;
        // Hashing the key, or decoding a schema's bytes, takes time that the price of a step does not cover.
        self.meter.scan(key.byte_length() + found.as_ref().map_or(0, Val::copied_length))?;
        Ok(found)
    }

    /// The value of `variables.name`. It is evaluated when first used, with a cost limit of its own.
    fn variable(&mut self, name: &str) -> Result<Option<Val<'a>>, Fault> {
        let Some((program, memo)) = self.bindings.variable(name) else { return Ok(None) };
        if let Some(outcome) = memo.get() {
            return outcome.clone().map(Some);
        }
        let program = program.as_ref().map_err(|error| variable_fault(name, "compile", error))?;
        let outer = (mem::take(&mut self.meter.spent), mem::take(&mut self.locals));
        // The frames from the user of a variable to its expression take as much stack as a few levels of a tree.
        self.depth += 2;
        let outcome = self.eval(&program.tree, program.tree.root);
        self.depth -= 2;
        let outcome = match outcome {
            Err(fault) if matches!(*fault, EvalError::Failed(_) | EvalError::CostLimit) => {
                Err(variable_fault(name, "evaluate", &fault))
            }
            Err(fault) => {
                self.meter.spent += outer.0;
                self.locals = outer.1;
                return Err(fault);
            }
            value => value,
        };
        (self.meter.spent, self.locals) = outer;
        memo.get_or_init(|| outcome).clone().map(Some)
    }
}

fn variable_fault(name: &str, verb: &str, cause: &dyn std::fmt::Display) -> Fault {
    fault(format!("composited variable {} fails to {verb}: {cause}", quote(name)))
}

fn missing(container: &Val, key: &Val) -> Fault {
    let problem = if matches!(container, Val::List(_)) { "index out of bounds" } else { "no such key" };
    fault(format!("{problem}: {key}"))
}
