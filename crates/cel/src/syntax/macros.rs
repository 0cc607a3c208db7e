//! Recognises the calls that are macros. They stay in the tree as they are written, and are not expanded.

use std::sync::Arc;

use super::parser::{Parsed, Parser};
use super::{Form, Id, Kind, Macro, Selection};
use crate::error::Issue;

impl Parser<'_> {
    pub(super) fn macro_or_call(&mut self, function: &str, receiver: Option<Id>, args: Vec<Id>, at: usize) -> Parsed {
        let Some(receiver) = receiver else {
            return match (function, args.as_slice()) {
                ("has", [selection]) => self.presence(*selection, at),
                _ => self.add_call(function, false, args, at),
            };
        };
        let is_cel = matches!(&self.tree[receiver].kind, Kind::Name(name) if &**name == "cel");
        let (form, variables) = match (function, args.len()) {
            ("all", count @ (2 | 3)) => (Form::All, count - 1),
            ("exists", count @ (2 | 3)) => (Form::Exists, count - 1),
            ("exists_one" | "existsOne", count @ (2 | 3)) => (Form::ExistsOne, count - 1),
            ("map", 2 | 3) | ("filter", 2) => (Form::ToList, 1),
            ("transformList", 3 | 4) => (Form::ToList, 2),
            ("transformMap", 3 | 4) => (Form::TransformMap, 2),
            ("transformMapEntry", 3 | 4) => (Form::TransformMapEntry, 2),
            ("optMap", 2) => (Form::OptMap, 1),
            ("optFlatMap", 2) => (Form::OptFlatMap, 1),
            ("sortBy", 2) if self.features.list_extensions => (Form::SortBy, 1),
            ("bind", 3) if self.features.bind && is_cel => (Form::Bind, 1),
            _ => return self.add_call(function, true, [receiver].into_iter().chain(args).collect(), at),
        };
        let (names, rest) = args.split_at(variables);
        let variables = self.variables(function, names)?;
        let (first, last) = (rest[0], rest[rest.len() - 1]);
        let (subject, filter, body) = match function {
            "bind" => (first, None, last),
            "filter" => (receiver, Some(first), names[0]),
            _ => (receiver, (rest.len() == 2).then_some(first), last),
        };
        self.add(Kind::Macro(Box::new(Macro { form, subject, variables, filter, body })), at)
    }

    fn presence(&mut self, selection: Id, at: usize) -> Parsed {
        let expression = &mut self.tree[selection];
        let Kind::Select { mode: mode @ Selection::Plain, .. } = &mut expression.kind else {
            return Err(Issue::at(expression.at, "invalid argument to has() macro").into());
        };
        *mode = Selection::Presence;
        expression.at = at;
        Ok(selection)
    }

    fn variables(&self, function: &str, names: &[Id]) -> Parsed<Vec<Arc<str>>> {
        let mut variables = Vec::new();
        for expression in names.iter().map(|id| &self.tree[*id]) {
            let fault = match (&expression.kind, function) {
                (Kind::Name(name), _) if variables.contains(name) => format!("duplicate variable name: {name}"),
                (Kind::Name(name), _) if &**name == "__result__" => {
                    "iteration variable overwrites accumulator variable".into()
                }
                (Kind::Name(name), _) => {
                    variables.push(name.clone());
                    continue;
                }
                (_, "map" | "filter" | "sortBy") => "argument is not an identifier".into(),
                (_, "optMap" | "optFlatMap") => format!("{function}() variable name must be a simple identifier"),
                (_, "bind") => "cel.bind() variable names must be simple identifiers".into(),
                _ => "argument must be a simple name".into(),
            };
            return Err(Issue::at(expression.at, fault).into());
        }
        Ok(variables)
    }
}
