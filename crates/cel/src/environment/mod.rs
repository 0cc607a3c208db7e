//! What expressions may refer to, and their compilation.

mod declarations;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::CompileError;
use crate::program::Program;
use crate::types::{Leaf, Ty, Type};
use crate::{check, cost, eval, syntax};

/// The parts of the language that not every environment has.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Features {
    /// `sort`, `slice`, `lists.range` and their like. They came with 1.34, so only stored expressions may use them.
    pub(crate) list_extensions: bool,
    /// `cel.bind`.
    pub(crate) bind: bool,
}

/// A policy's variable, with its place among the others.
type Variable = (usize, Result<Program, CompileError>);

/// The variables and functions that expressions may use.
#[derive(Debug, Clone)]
pub struct Environment {
    declared: BTreeMap<Arc<str>, Type>,
    variables: BTreeMap<Box<str>, Variable>,
    pub(crate) features: Features,
    /// The type of `self`, in a CRD's validation rule.
    pub(crate) rule_subject: Option<Type>,
}

impl Environment {
    fn declaring<'n>(declared: impl IntoIterator<Item = (&'n str, Type)>) -> Self {
        let declared = declared.into_iter().map(|(name, ty)| (name.into(), ty)).collect();
        Self { declared, variables: BTreeMap::new(), features: Features::default(), rule_subject: None }
    }

    fn with(mut self, name: &str, ty: Type) -> Self {
        self.declared.insert(name.into(), ty);
        self
    }

    /// For a CRD's validation rule: `self` and `oldSelf`.
    pub fn validation_rule(subject: &Type, optional_old_self: bool) -> Self {
        let old = if optional_old_self { Type::optional(subject.clone()) } else { subject.clone() };
        Self { rule_subject: Some(subject.clone()), ..Self::declaring([("self", subject.clone()), ("oldSelf", old)]) }
    }

    /// For admission: `object`, `oldObject`, `request` and `namespaceObject`.
    pub fn admission() -> Self {
        Self::declaring([
            ("object", Type::dynamic()),
            ("oldObject", Type::dynamic()),
            ("request", declarations::admission_request()),
            ("namespaceObject", declarations::namespace()),
        ])
    }

    /// For a selector of devices: `device`, and the macro `cel.bind`.
    pub fn device_selector() -> Self {
        let features = Features { bind: true, ..Features::default() };
        Self { features, ..Self::declaring([("device", declarations::device())]) }
    }

    /// For the claim rules and mappings of an authentication configuration: `claims`.
    pub fn token_claims() -> Self {
        Self::declaring([("claims", Type::map(Type::string(), Type::any()))]).stored()
    }

    /// For the user rules of an authentication configuration: `user`.
    pub fn user_info() -> Self {
        Self::declaring([("user", declarations::user_info())]).stored()
    }

    /// For the match conditions of an authorization configuration: `request`, a `SubjectAccessReviewSpec`.
    pub fn access_review() -> Self {
        Self::declaring([("request", declarations::access_review())]).stored()
    }

    /// Adds `params`.
    #[must_use]
    pub fn with_params(self) -> Self {
        self.with("params", Type::dynamic())
    }

    /// Adds `authorizer` and `authorizer.requestResource`.
    #[must_use]
    pub fn with_authorizer(self) -> Self {
        self.with("authorizer", Type::leaf(Leaf::Authorizer))
            .with("authorizer.requestResource", Type::leaf(Leaf::ResourceCheck))
    }

    /// Takes away what [`Environment::with_authorizer`] added. Variables that were compiled before keep their use of it.
    #[must_use]
    pub fn without_authorizer(mut self) -> Self {
        self.declared.retain(|name, _| !name.starts_with("authorizer"));
        self
    }

    /// Adds `variables`, which [`Environment::add_variable`] fills.
    #[must_use]
    pub fn with_variables(self) -> Self {
        self.with("variables", Type::object("kubernetes.variables", []))
    }

    /// Allows all that a stored expression may use. A new one must also compile on the release before, so that a
    /// cluster can be rolled back.
    #[must_use]
    pub fn stored(mut self) -> Self {
        self.features.list_extensions = true;
        self
    }

    /// Compiles an expression whose type must be one of `results`, unless that is empty.
    pub fn compile(&self, source: &str, results: &[Type]) -> Result<Program, CompileError> {
        self.compile_typed(source, results).map(|(program, _)| program)
    }

    /// Compiles an expression that later ones can use as `variables.name`. One that does not compile is added too, and
    /// fails when it is used.
    pub fn add_variable(&mut self, name: &str, source: &str) -> Result<(), CompileError> {
        let (program, ty) = match self.compile_typed(source, &[]) {
            Ok((program, ty)) => (Ok(program), Type::of_variable(&ty)),
            Err(error) => (Err(error), Type::dynamic()),
        };
        if let Some(variables) = self.declared.get_mut("variables") {
            variables.add_field(name, ty);
        }
        let outcome = program.as_ref().map(drop).map_err(CompileError::clone);
        let index = self.variables.get(name).map_or(self.variables.len(), |(index, _)| *index);
        self.variables.insert(name.into(), (index, program));
        outcome
    }

    fn compile_typed(&self, source: &str, results: &[Type]) -> Result<(Program, Ty), CompileError> {
        let invalid = |issues| CompileError::from_issues(issues, source);
        let mut tree = syntax::parse(source, self.features).map_err(|issue| invalid(vec![issue]))?;
        let checked = check::check(&mut tree, self).map_err(invalid)?;
        let found = checked.types[tree.root].clone();
        if !results.is_empty() && !results.iter().any(|allowed| allowed.ty() == found) {
            let names = results.iter().map(Type::to_string).collect::<Vec<_>>().join(" ");
            let expected = if results.len() == 1 { names } else { format!("one of [{names}]") };
            return Err(CompileError::ResultType { expected, found: format!("{found:#}") });
        }
        let max_cost = cost::estimate(&tree, &checked.types, self);
        eval::fold(&mut tree).map_err(|fault| CompileError::Constant(fault.to_string()))?;
        Ok((Program { tree: Arc::new(tree), max_cost, used: checked.used.into_iter().collect() }, found))
    }

    pub(crate) fn declared(&self, name: &str) -> Option<(&Arc<str>, &Type)> {
        self.declared.get_key_value(name)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)
    }

    pub(crate) fn variable_count(&self) -> usize {
        self.variables.len()
    }
}
