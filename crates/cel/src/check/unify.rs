//! Infers type parameters by unification.

use crate::types::{Generic, Leaf, Sig, Ty};

/// A type can double with each macro applied to it, so both one operation and their sum have a limit.
const STEPS_PER_OPERATION: usize = 600;
const STEPS_IN_ALL: usize = 4_000_000;

#[derive(Default)]
pub(super) struct Unifier {
    bound: Vec<Option<Ty>>,
    /// What the operation in progress has overwritten.
    trail: Vec<(usize, Option<Ty>)>,
    steps: usize,
    deadline: usize,
    /// Set once a limit is passed. Answers mean nothing from then on.
    pub(super) gave_up: bool,
}

impl Unifier {
    pub(super) fn fresh(&mut self) -> Ty {
        self.bound.push(None);
        Ty::Var(self.bound.len() - 1)
    }

    /// `sig` with its type parameters replaced by `variables`, which are created when first needed.
    pub(super) fn instantiate(&mut self, sig: &Sig, variables: &mut [Option<Ty>; 2]) -> Ty {
        match sig {
            Sig::Is(leaf) => Ty::Leaf(*leaf),
            Sig::Of(generic, sigs) => {
                Ty::Of(*generic, sigs.iter().map(|sig| self.instantiate(sig, variables)).collect())
            }
            Sig::A => variables[0].get_or_insert_with(|| self.fresh()).clone(),
            Sig::B => variables[1].get_or_insert_with(|| self.fresh()).clone(),
        }
    }

    /// Whether each of `from` can be used as its counterpart in `to`. Only a success binds variables.
    pub(super) fn assign(&mut self, from: &[Ty], to: &[Ty]) -> bool {
        let fits = from.iter().zip(to).all(|(from, to)| {
            self.deadline = self.steps + STEPS_PER_OPERATION;
            self.unify(from, to)
        });
        while let Some((variable, earlier)) = self.trail.pop() {
            if !fits {
                self.bound[variable] = earlier;
            }
        }
        fits
    }

    pub(super) fn assign_one(&mut self, from: &Ty, to: &Ty) -> bool {
        self.assign(std::slice::from_ref(from), std::slice::from_ref(to))
    }

    /// `ty` with all that is known so far filled in.
    pub(super) fn resolve(&mut self, ty: &Ty) -> Ty {
        self.deadline = self.steps + STEPS_PER_OPERATION;
        self.substitute(ty, false).unwrap_or_else(|| ty.clone())
    }

    /// Like [`Self::resolve`], and what is still open becomes `dyn`.
    pub(super) fn settle(&mut self, ty: &Ty) -> Ty {
        self.deadline = self.steps + STEPS_PER_OPERATION;
        self.substitute(ty, true).unwrap_or_else(|| ty.clone())
    }

    fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.gave_up |= self.steps > self.deadline.min(STEPS_IN_ALL);
        self.gave_up
    }

    /// `None` if nothing changes, so that finished types stay shared.
    fn substitute(&mut self, ty: &Ty, open_to_dyn: bool) -> Option<Ty> {
        if self.is_spent() {
            return Some(Ty::ERROR);
        }
        match ty {
            Ty::Var(variable) => match self.bound[*variable].clone() {
                Some(value) => self.substitute(&value, open_to_dyn).or(Some(value)),
                None => open_to_dyn.then_some(Ty::DYN),
            },
            Ty::Of(generic, parameters) => {
                let mut changed: Option<Vec<Ty>> = None;
                for (index, parameter) in parameters.iter().enumerate() {
                    if let Some(new) = self.substitute(parameter, open_to_dyn) {
                        changed.get_or_insert_with(|| parameters.to_vec())[index] = new;
                    }
                }
                changed.map(|parameters| Ty::Of(*generic, parameters.into()))
            }
            _ => None,
        }
    }

    fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        if self.is_spent() {
            return true;
        }
        match (a, b) {
            (Ty::Var(a), Ty::Var(b)) if a == b => true,
            (Ty::Var(first), Ty::Var(second)) if self.bound[*second].is_none() => {
                self.bind(*second, a) || self.bind(*first, b)
            }
            (other, Ty::Var(variable)) | (Ty::Var(variable), other) => self.bind(*variable, other),
            (Ty::Leaf(Leaf::Dyn | Leaf::Any | Leaf::Error), _) | (_, Ty::Leaf(Leaf::Dyn | Leaf::Any | Leaf::Error)) => {
                true
            }
            (Ty::Leaf(Leaf::Null), other) | (other, Ty::Leaf(Leaf::Null)) => accepts_null(other),
            (Ty::Of(Generic::Type, _), Ty::Of(Generic::Type, _)) => true,
            (Ty::Of(a, a_parameters), Ty::Of(b, b_parameters)) if a == b => {
                for (a, b) in a_parameters.iter().zip(b_parameters.iter()) {
                    if !self.unify(a, b) {
                        return false;
                    }
                }
                true
            }
            (Ty::Of(..), _) => false,
            _ => a == b,
        }
    }

    /// Binds `variable` to `ty`, or widens the type that it already has.
    fn bind(&mut self, variable: usize, ty: &Ty) -> bool {
        let earlier = self.bound[variable].clone();
        let value = match &earlier {
            Some(earlier) if !self.unify(ty, earlier) => return false,
            Some(earlier) => more_general(ty, earlier).clone(),
            None => ty.clone(),
        };
        if self.occurs(variable, &value) {
            return earlier.is_some();
        }
        self.bound[variable] = Some(value);
        self.trail.push((variable, earlier));
        true
    }

    fn occurs(&mut self, variable: usize, within: &Ty) -> bool {
        let mut pending = vec![within.clone()];
        while let Some(ty) = pending.pop() {
            match ty {
                Ty::Var(other) if other == variable || self.is_spent() => return true,
                Ty::Var(other) => pending.extend(self.bound[other].clone()),
                Ty::Of(_, parameters) => pending.extend_from_slice(&parameters),
                _ => {}
            }
        }
        false
    }
}

fn accepts_null(ty: &Ty) -> bool {
    match ty {
        Ty::Leaf(leaf) => !leaf.is_primitive(),
        Ty::Of(generic, _) => *generic == Generic::Optional,
        _ => true,
    }
}

pub(super) fn more_general<'t>(a: &'t Ty, b: &'t Ty) -> &'t Ty {
    if covers(a, b) { a } else { b }
}

fn covers(general: &Ty, specific: &Ty) -> bool {
    match (general, specific) {
        (Ty::Var(_) | Ty::Leaf(Leaf::Dyn | Leaf::Any), _) | (Ty::Of(Generic::Type, _), Ty::Of(Generic::Type, _)) => {
            true
        }
        (Ty::Of(a, general), Ty::Of(b, specific)) if a == b => match (&**general, &**specific) {
            ([a], [b]) => covers(a, b),
            ([a, c], [b, d]) => covers(a, b) && covers(c, d),
            _ => false,
        },
        _ => general == specific,
    }
}
