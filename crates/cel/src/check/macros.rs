//! Types of macros. Upstream expands each into calls, so its messages name those calls.

use super::Checker;
use crate::library::sigs::{A, BOOL, MAP_AB, OPTIONAL_A};
use crate::syntax::{Form, Id, Macro};
use crate::types::{Generic, Leaf, Ty};

impl Checker<'_> {
    pub(super) fn macro_call(&mut self, id: Id, it: &Macro) -> Ty {
        let subject = self.check(it.subject);
        let outer = self.locals.len();
        self.bind_variables(id, it, &subject);
        let filter = it.filter.map(|filter| self.check(filter));
        let body = match it.form {
            Form::All | Form::Exists => self.booleans(&[it.body]),
            _ => self.check(it.body),
        };
        let first_variable = self.locals[outer].1.clone();
        self.locals.truncate(outer);
        self.result(id, it.form, [subject, first_variable, body], filter)
    }

    fn bind_variables(&mut self, id: Id, it: &Macro, subject: &Ty) {
        let types = match (it.form, subject.parameters(Generic::List), subject.parameters(Generic::Map)) {
            (Form::Bind, ..) => vec![subject.clone()],
            (Form::OptMap | Form::OptFlatMap, ..) => {
                let subject = std::slice::from_ref(subject);
                self.apply(id, "hasValue", true, &[(&[OPTIONAL_A], BOOL)], subject);
                vec![self.apply(id, "value", true, &[(&[OPTIONAL_A], A)], subject)]
            }
            (_, [item], _) if it.variables.len() == 1 => vec![item.clone()],
            (_, [item], _) => vec![Ty::Leaf(Leaf::Int), item.clone()],
            (_, _, entry @ [_, _]) => entry.to_vec(),
            _ if matches!(subject, Ty::Var(_) | Ty::Leaf(Leaf::Dyn | Leaf::Error)) => {
                self.unifier.assign_one(&Ty::DYN, subject);
                vec![Ty::DYN; 2]
            }
            _ => {
                let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                vec![self.report(it.subject, format!("expression of type '{subject}' {rule}")); 2]
            }
        };
        self.locals.extend(it.variables.iter().cloned().zip(types));
    }

    fn result(&mut self, id: Id, form: Form, [subject, first_variable, body]: [Ty; 3], filter: Option<Ty>) -> Ty {
        let result = match form {
            Form::All | Form::Exists => Ty::BOOL,
            Form::ExistsOne => {
                self.conditional(id, &[body, Ty::Leaf(Leaf::Int), Ty::Leaf(Leaf::Int)]);
                Ty::BOOL
            }
            Form::ToList => Ty::list(body),
            Form::TransformMap => Ty::map(first_variable, body),
            Form::TransformMapEntry => {
                let empty = Ty::map(self.unifier.fresh(), self.unifier.fresh());
                self.apply(id, "cel.@mapInsert", false, &[(&[MAP_AB, MAP_AB], MAP_AB)], &[empty, body])
            }
            Form::SortBy => self.sort_by(id, subject, body),
            Form::OptMap => Ty::optional(body),
            Form::OptFlatMap => {
                let none = Ty::optional(self.unifier.fresh());
                self.conditional(id, &[Ty::BOOL, body, none])
            }
            Form::Bind => body,
        };
        if let Some(filter) = filter {
            self.conditional(id, &[filter, result.clone(), result.clone()]);
        }
        result
    }

    fn sort_by(&mut self, id: Id, subject: Ty, key: Ty) -> Ty {
        let signatures = crate::library::sigs::SORT_BY;
        self.apply(id, "@sortByAssociatedKeys", true, &signatures, &[subject, Ty::list(key)])
    }
}
