//! Finds the overloads that fit a call.

use super::Checker;
use crate::library::sigs::{A, B, BOOL, INT, LIST_A, MAP_AB, OPTIONAL_A, OPTIONAL_B};
use crate::library::{self, Overload};
use crate::syntax::{Call, Id, Kind};
use crate::types::{Generic, Sig, Ty};

/// Parameters and result of a form that the evaluator carries out itself.
pub(super) type Signature = (&'static [Sig], Sig);

const OPTIONAL_LIST: Sig = Sig::Of(Generic::Optional, &[LIST_A]);
const OPTIONAL_MAP: Sig = Sig::Of(Generic::Optional, &[MAP_AB]);
const INDEX: [Signature; 4] =
    [(&[LIST_A, INT], A), (&[MAP_AB, A], B), (&[OPTIONAL_LIST, INT], OPTIONAL_A), (&[OPTIONAL_MAP, A], OPTIONAL_B)];
const OPTIONAL_INDEX: [Signature; 4] = [(&[LIST_A, INT], OPTIONAL_A), INDEX[2], (&[MAP_AB, A], OPTIONAL_B), INDEX[3]];

impl Checker<'_> {
    pub(super) fn call(&mut self, id: Id, call: &Call) -> Ty {
        let mut call = self.qualified(call);
        let mut args = Vec::with_capacity(call.args.len());
        for arg in &call.args {
            args.push(self.check(*arg));
        }
        let ty = self.choose_overloads(id, &mut call, &args);
        self.tree[id].kind = Kind::Call(call);
        ty
    }

    /// Reads `sets.contains(a, b)` as a function with a dot in its name, not as a method of `sets`.
    fn qualified(&self, call: &Call) -> Box<Call> {
        let mut call = Box::new(call.clone());
        let prefix = call.args.first().filter(|_| call.is_method).and_then(|receiver| self.tree.dotted_name(*receiver));
        if let Some(name) = prefix.map(|prefix| format!("{prefix}.{}", call.function))
            && library::named(&name, self.environment.features).next().is_some()
        {
            call.function = name.into();
            call.is_method = false;
            call.args.remove(0);
        }
        call
    }

    fn choose_overloads(&mut self, id: Id, call: &mut Call, args: &[Ty]) -> Ty {
        let declared: Vec<&Overload> = library::named(&call.function, self.environment.features).collect();
        if declared.is_empty() {
            return self.undeclared(id, &call.function);
        }
        let mut result = None;
        for overload in declared.into_iter().filter(|overload| overload.is_method == call.is_method) {
            if self.try_signature((overload.parameters, overload.result), args, &mut result) {
                call.overloads.push(overload);
            }
        }
        result.unwrap_or_else(|| self.no_overload(id, &call.function, call.is_method, args))
    }

    pub(super) fn index(&mut self, id: Id, args: &[Ty], optional: bool) -> Ty {
        let (name, signatures) = if optional { ("_[?_]", &OPTIONAL_INDEX) } else { ("_[_]", &INDEX) };
        self.apply(id, name, false, signatures, args)
    }

    pub(super) fn conditional(&mut self, id: Id, args: &[Ty]) -> Ty {
        self.apply(id, "_?_:_", false, &[(&[BOOL, A, A], A)], args)
    }

    pub(super) fn apply(&mut self, id: Id, name: &str, is_method: bool, signatures: &[Signature], args: &[Ty]) -> Ty {
        let mut result = None;
        for signature in signatures {
            self.try_signature(*signature, args, &mut result);
        }
        result.unwrap_or_else(|| self.no_overload(id, name, is_method, args))
    }

    /// If the signature fits, merges its result into `result`, which becomes `dyn` when signatures disagree.
    fn try_signature(&mut self, (parameters, returns): Signature, args: &[Ty], result: &mut Option<Ty>) -> bool {
        if parameters.len() != args.len() {
            return false;
        }
        let mut variables = [None, None];
        let parameters: Vec<Ty> = parameters.iter().map(|sig| self.unifier.instantiate(sig, &mut variables)).collect();
        if !self.unifier.assign(args, &parameters) {
            return false;
        }
        let returns = self.unifier.instantiate(&returns, &mut variables);
        let returns = self.unifier.resolve(&returns);
        *result = Some(match result.take() {
            None => returns,
            Some(earlier) if earlier.is_dyn() || earlier == returns => earlier,
            Some(_) => Ty::DYN,
        });
        true
    }

    fn no_overload(&mut self, id: Id, name: &str, is_method: bool, args: &[Ty]) -> Ty {
        let mut shown = args.iter().map(|arg| self.unifier.settle(arg).to_string());
        let receiver = if is_method { shown.next().map(|receiver| receiver + ".") } else { None }.unwrap_or_default();
        let rest = shown.collect::<Vec<_>>().join(", ");
        self.report(id, format!("found no matching overload for '{name}' applied to '{receiver}({rest})'"))
    }
}
