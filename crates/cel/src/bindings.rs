//! The values of an environment's variables.

use std::sync::OnceLock;

use keelson_apimachinery::reflect::Node;

use crate::authorizer::{AccessCheck, Answers, Decision};
use crate::environment::Environment;
use crate::error::{CompileError, fault};
use crate::program::Program;
use crate::types::{Leaf, Type};
use crate::value::{Native, Outcome, Val};

/// The values of variables. They borrow the caller's data, and only the parts that an expression reads are converted.
#[derive(Default)]
pub struct Bindings<'a> {
    values: Vec<(&'a str, Outcome<'a>)>,
    policy: Option<&'a Environment>,
    /// The values of the policy's variables that have been used.
    memos: Vec<Memo<'a>>,
    answers: Vec<(AccessCheck, Decision)>,
}

type Memo<'a> = OnceLock<Outcome<'a>>;

impl<'a> Bindings<'a> {
    /// No values yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn set(&mut self, name: &'a str, value: Outcome<'a>) {
        self.values.retain(|(earlier, _)| *earlier != name);
        self.values.push((name, value));
    }

    /// Binds plain JSON.
    pub fn bind(&mut self, name: &'a str, value: Node<'a>) {
        self.set(name, Val::of(value, None));
    }

    /// Binds JSON that is read as its schema says: with formats, escaped property names and list types.
    pub fn bind_typed(&mut self, name: &'a str, value: Node<'a>, ty: &'a Type) {
        self.set(name, Val::of(value, Some(ty)));
    }

    /// Binds an optional whose content is read as by [`Bindings::bind_typed`].
    pub fn bind_optional(&mut self, name: &'a str, value: Option<Node<'a>>, ty: &'a Type) {
        self.set(name, value.map(|value| Val::of(value, Some(ty))).transpose().and_then(Val::optional));
    }

    /// Binds `authorizer`, and `authorizer.requestResource` to a check of `request`.
    pub fn bind_authorizer(&mut self, request: AccessCheck) {
        self.set("authorizer", Ok(Native::Check(Leaf::Authorizer, AccessCheck::default()).into()));
        self.set("authorizer.requestResource", Ok(Native::Check(Leaf::ResourceCheck, request).into()));
    }

    /// Binds `variables` to those that were [added](Environment::add_variable) to `policy`. Each is evaluated when it
    /// is first used, and then remembered until this is called again.
    pub fn bind_variables(&mut self, policy: &'a Environment) {
        self.policy = Some(policy);
        self.memos = vec![OnceLock::new(); policy.variable_count()];
        self.set("variables", Ok(Native::Variables.into()));
    }

    /// Supplies the answer that [`EvalError::Undecided`](crate::EvalError::Undecided) asked for.
    pub fn answer(&mut self, check: AccessCheck, decision: Decision) {
        self.answers.push((check, decision));
    }

    pub(crate) fn get(&self, name: &str) -> Outcome<'a> {
        match self.values.iter().find(|(bound, _)| *bound == name) {
            Some((_, value)) => value.clone(),
            None => Err(fault(format!("no such attribute(s): {name}"))),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<(&Result<Program, CompileError>, &Memo<'a>)> {
        let (index, program) = self.policy?.variable(name)?;
        Some((program, self.memos.get(*index)?))
    }

    pub(crate) fn answers(&self) -> &Answers {
        &self.answers
    }
}
