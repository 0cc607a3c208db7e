//! The type checker. It also resolves names and picks the overloads of each call.

mod calls;
mod literals;
mod macros;
mod unify;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::unify::{Unifier, more_general};
use crate::environment::Environment;
use crate::error::Issue;
use crate::syntax::{Element, Id, Kind, Selection, Tree};
use crate::types::{Generic, Leaf, Ty};
use crate::value::Val;

/// What the checker learned.
pub(crate) struct Checked {
    /// The type of each expression, by its [`Id`].
    pub(crate) types: Vec<Ty>,
    /// The variables of the environment that are referred to.
    pub(crate) used: BTreeSet<Arc<str>>,
}

pub(crate) fn check(tree: &mut Tree, environment: &Environment) -> Result<Checked, Vec<Issue>> {
    let (root, types) = (tree.root, vec![Ty::DYN; tree.nodes.len()]);
    let mut checker = Checker {
        tree,
        environment,
        types,
        unifier: Unifier::default(),
        locals: Vec::new(),
        used: BTreeSet::new(),
        issues: Vec::new(),
    };
    checker.check(root);
    let Checker { tree, types, mut unifier, used, mut issues, .. } = checker;
    let types: Vec<Ty> = types.iter().map(|ty| unifier.settle(ty)).collect();
    if unifier.gave_up {
        return Err(vec![Issue::new("the types in the expression are too complex")]);
    }
    if issues.is_empty() {
        issues = literals::validate(tree, &types);
    }
    if issues.is_empty() { Ok(Checked { types, used }) } else { Err(issues) }
}

struct Checker<'c> {
    tree: &'c mut Tree,
    environment: &'c Environment,
    types: Vec<Ty>,
    unifier: Unifier,
    locals: Vec<(Arc<str>, Ty)>,
    used: BTreeSet<Arc<str>>,
    issues: Vec<Issue>,
}

impl Checker<'_> {
    fn check(&mut self, id: Id) -> Ty {
        let ty = match self.named(id) {
            Some(ty) => ty,
            None => self.compound(id, &self.tree[id].kind.clone()),
        };
        self.types[id] = self.unifier.resolve(&ty);
        self.types[id].clone()
    }

    fn compound(&mut self, id: Id, kind: &Kind) -> Ty {
        match kind {
            Kind::Literal(value) | Kind::Constant(value) => value.leaf().map_or(Ty::DYN, Ty::Leaf),
            Kind::Local(slot) => self.locals[*slot].1.clone(),
            Kind::Name(name) => self.undeclared(id, name),
            Kind::Select { operand, field, mode } => {
                let operand = self.check(*operand);
                self.select(id, &operand, field, *mode)
            }
            Kind::Index { operand, index, optional } => {
                let args = [self.check(*operand), self.check(*index)];
                self.index(id, &args, *optional)
            }
            Kind::Conditional { condition, then, otherwise } => {
                let args = [self.check(*condition), self.check(*then), self.check(*otherwise)];
                self.conditional(id, &args)
            }
            Kind::Call(call) => self.call(id, call),
            Kind::Logic { terms, .. } => self.booleans(terms),
            Kind::List(items) => self.list(items),
            Kind::Map(entries) => self.map(entries),
            Kind::Macro(it) => self.macro_call(id, it),
        }
    }

    /// Resolves an expression that is a name, perhaps with dots in it, to a variable or a type.
    fn named(&mut self, id: Id) -> Option<Ty> {
        let name = self.tree.dotted_name(id)?;
        let (kind, ty) = if let Some(slot) = self.locals.iter().rposition(|(local, _)| **local == name) {
            (Kind::Local(slot), self.locals[slot].1.clone())
        } else if let Some((name, declared)) = self.environment.declared(&name) {
            self.used.insert(name.clone());
            (Kind::Name(name.clone()), declared.ty())
        } else {
            let (name, denoted) = type_named(&name)?;
            (Kind::Constant(Val::Type(name)), Ty::Of(Generic::Type, Arc::new([denoted])))
        };
        self.tree[id].kind = kind;
        Some(ty)
    }

    fn report(&mut self, id: Id, message: String) -> Ty {
        self.issues.push(Issue::at(self.tree[id].at, message));
        Ty::ERROR
    }

    fn undeclared(&mut self, id: Id, name: &str) -> Ty {
        self.report(id, format!("undeclared reference to '{name}' (in container '')"))
    }

    fn mismatch(&mut self, id: Id, expected: &Ty, found: &Ty) -> Ty {
        self.report(id, mismatch(expected, found))
    }

    fn booleans(&mut self, terms: &[Id]) -> Ty {
        let mut result = Ty::BOOL;
        for term in terms {
            let ty = self.check(*term);
            if !self.unifier.assign_one(&ty, &Ty::BOOL) {
                result = self.mismatch(*term, &Ty::BOOL, &ty);
            }
        }
        result
    }

    fn select(&mut self, id: Id, operand: &Ty, field: &str, mode: Selection) -> Ty {
        let target = operand.inside_optional().unwrap_or(operand);
        let selected = match (target, target.parameters(Generic::Map)) {
            (_, [_, value]) => value.clone(),
            (Ty::Object(object), _) => match object.field(field) {
                Some(declared) => declared.ty(),
                None => self.report(id, format!("undefined field '{field}'")),
            },
            (Ty::Var(_) | Ty::Leaf(Leaf::Dyn | Leaf::Any | Leaf::Error), _) => {
                self.unifier.assign_one(&Ty::DYN, target);
                Ty::DYN
            }
            _ => {
                self.report(id, format!("type '{target}' does not support field selection"));
                Ty::DYN
            }
        };
        match mode {
            Selection::Presence => Ty::BOOL,
            Selection::Plain if operand.inside_optional().is_none() => selected,
            _ => Ty::optional(selected),
        }
    }

    fn list(&mut self, items: &[Element]) -> Ty {
        let mut common = None;
        for item in items {
            self.join(&mut common, *item);
        }
        Ty::list(common.unwrap_or_else(|| self.unifier.fresh()))
    }

    fn map(&mut self, entries: &[(Id, Element)]) -> Ty {
        let (mut keys, mut values) = (None, None);
        for (key, value) in entries {
            self.join(&mut keys, Element { value: *key, optional: false });
            self.join(&mut values, *value);
        }
        Ty::map(keys.unwrap_or_else(|| self.unifier.fresh()), values.unwrap_or_else(|| self.unifier.fresh()))
    }

    /// Checks an element of a literal, and widens the type that the elements have in `common` to include it.
    fn join(&mut self, common: &mut Option<Ty>, element: Element) {
        let mut ty = self.check(element.value);
        if element.optional && !ty.is_dyn() {
            ty = match ty.inside_optional() {
                Some(inner) => inner.clone(),
                None => self.mismatch(element.value, &Ty::optional(ty.clone()), &ty),
            };
        }
        *common = Some(match common.take() {
            None => ty,
            Some(earlier) if self.unifier.assign_one(&earlier, &ty) => more_general(&earlier, &ty).clone(),
            Some(_) => Ty::DYN,
        });
    }
}

fn mismatch(expected: &Ty, found: &Ty) -> String {
    format!("expected type '{expected}' but found '{found}'")
}

/// The type that `name` denotes in an expression such as `type(x) == int`.
fn type_named(name: &str) -> Option<(&'static str, Ty)> {
    use Leaf::*;
    let leaves = [Null, Bool, Int, Uint, Double, String, Bytes, Duration, Timestamp, Ip, Cidr];
    if let Some(leaf) = leaves.into_iter().find(|leaf| leaf.name() == name) {
        return Some((leaf.name(), Ty::Leaf(leaf)));
    }
    let generics = [(Generic::List, 1), (Generic::Map, 2), (Generic::Optional, 1), (Generic::Type, 0)];
    let (generic, parameters) = generics.into_iter().find(|(generic, _)| generic.name() == name)?;
    Some((generic.name(), Ty::Of(generic, vec![Ty::DYN; parameters].into())))
}
