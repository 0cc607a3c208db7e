//! What can go wrong when an expression is compiled or run.

use std::fmt::Write;

use crate::authorizer::AccessCheck;

const MAX_ISSUES: usize = 100;
const MAX_QUOTED_LINE: usize = 16_384;

/// Why an expression was refused. It displays as upstream's `detail` of the field error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// Faults of syntax or type, each with its line, column and an excerpt.
    #[error("compilation failed: {0}")]
    Invalid(String),
    /// A constant part can never be evaluated, such as `int('x')`.
    #[error("program instantiation failed: {0}")]
    Constant(String),
    /// The result does not have a type that the caller allows.
    #[error("must evaluate to {expected} but got {found}")]
    ResultType {
        /// The allowed type, or `one of [..]`.
        expected: String,
        /// The type of the expression.
        found: String,
    },
}

/// Why an evaluation gave no value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// The expression failed, as with `no such key: name` or `no such overload`.
    #[error("{0}")]
    Failed(String),
    /// This one evaluation went over its limit.
    #[error("operation cancelled: actual cost limit exceeded")]
    CostLimit,
    /// The [`Budget`](crate::Budget) is used up.
    #[error("validation failed due to running out of cost budget, no further validation rules will be run")]
    OutOfBudget,
    /// This check has no answer yet. [Supply one](crate::Bindings::answer), and evaluate again.
    #[error("an authorization check is not decided yet")]
    Undecided(Box<AccessCheck>),
}

/// An [`EvalError`] in flight, boxed to keep results and the frames of the recursion small.
pub(crate) type Fault = Box<EvalError>;

pub(crate) fn fault(message: impl Into<String>) -> Fault {
    Box::new(EvalError::Failed(message.into()))
}

pub(crate) fn no_overload() -> Fault {
    fault("no such overload")
}

/// One fault in the source text.
#[derive(Debug)]
pub(crate) struct Issue {
    at: Option<usize>,
    message: String,
}

impl Issue {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { at: None, message: message.into() }
    }

    pub(crate) fn at(at: usize, message: impl Into<String>) -> Self {
        Self { at: Some(at), message: message.into() }
    }

    fn render(&self, source: &str) -> String {
        let Some((before, after)) = self.at.and_then(|at| source.split_at_checked(at)) else {
            return format!("ERROR: <input>:-1:0: {}", self.message);
        };
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.split('\n').next().unwrap_or_default();
        let (line, column) = (before.matches('\n').count() + 1, left.chars().count() + 1);
        let mut text = format!("ERROR: <input>:{line}:{column}: {}", self.message);
        if !source.is_empty() && left.len() + right.len() <= MAX_QUOTED_LINE {
            let dots: String = left.chars().map(|c| if c.is_ascii() { '.' } else { '\u{ff0e}' }).collect();
            let caret = if right.starts_with(|c: char| !c.is_ascii()) { '\u{ff3e}' } else { '^' };
            let _ = write!(text, "\n | {}\n | {dots}{caret}", [left, right].concat().replace('\t', " "));
        }
        text
    }
}

impl CompileError {
    pub(crate) fn from_issues(mut issues: Vec<Issue>, source: &str) -> Self {
        let omitted = issues.len().saturating_sub(MAX_ISSUES);
        issues.truncate(MAX_ISSUES);
        issues.sort_by_key(|issue| issue.at);
        let mut lines: Vec<String> = issues.iter().map(|issue| issue.render(source)).collect();
        if omitted > 0 {
            lines.push(format!("{omitted} more errors were truncated"));
        }
        Self::Invalid(lines.join("\n"))
    }
}
