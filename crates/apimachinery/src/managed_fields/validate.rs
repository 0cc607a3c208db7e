//! Checks that an applied configuration has the shape of its type.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use serde_json::Value;

use super::element::Element;
use crate::schema::{GoText, ListType, MapType, Scalar, Shape, Type};

/// Further faults are not reported.
const MAX_FAULTS: usize = 100;

/// The error names each fault with its path.
pub(super) fn validate(config: &Value, ty: Type<'_>) -> Result<(), String> {
    let mut checker = Checker::default();
    checker.value(config, ty);
    match checker.faults.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        faults => Err(format!("errors:\n  {}", faults.join("\n  "))),
    }
}

#[derive(Default)]
struct Checker<'a> {
    path: Vec<Step<'a>>,
    faults: Vec<String>,
}

enum Step<'a> {
    Member(&'a str),
    Element(Element),
    Index(usize),
}

impl<'a> Checker<'a> {
    fn fault(&mut self, message: impl Display) {
        if self.faults.len() < MAX_FAULTS {
            let mut path = String::new();
            for step in &self.path {
                // Writing to a String cannot fail.
                let _ = match step {
                    Step::Member(name) => write!(path, ".{name}"),
                    Step::Element(element) => write!(path, "{element}"),
                    Step::Index(index) => write!(path, "[{index}]"),
                };
            }
            self.faults.push(format!("{path}: {message}"));
        }
    }

    fn at(&mut self, step: Step<'a>, check: impl FnOnce(&mut Self)) {
        self.path.push(step);
        check(self);
        self.path.pop();
    }

    fn value(&mut self, value: &'a Value, ty: Type<'_>) {
        let wanted = match (ty.shape(&value.into()), value) {
            (_, Value::Null)
            | (Shape::Scalar(Scalar::String | Scalar::Any), Value::String(_))
            | (Shape::Scalar(Scalar::Number | Scalar::Any), Value::Number(_))
            | (Shape::Scalar(Scalar::Boolean | Scalar::Any), Value::Bool(_)) => return,
            (Shape::Map(ty), Value::Object(members)) => return self.map(members, ty),
            (Shape::List(ty), Value::Array(items)) => return self.list(items, &ty),
            (Shape::Scalar(Scalar::Number), _) => {
                return self.fault(format_args!("expected numeric (int or float), got {}", go_type(value)));
            }
            (Shape::Scalar(Scalar::String), _) => {
                return self.fault(format_args!("expected string, got &value.valueUnstructured{{Value:{value}}}"));
            }
            (Shape::Scalar(Scalar::Boolean), _) => "boolean",
            (Shape::Scalar(Scalar::Any), _) => "any scalar",
            (Shape::List(_), _) => "list",
            (Shape::Map(_), _) => "map",
        };
        self.fault(format_args!("expected {wanted}, got &{{{}}}", GoText(value)));
    }

    fn map(&mut self, members: &'a serde_json::Map<String, Value>, ty: MapType<'_>) {
        for (name, value) in members {
            let step = Step::Member(name);
            match ty.member(name) {
                Some(ty) => self.at(step, |checker| checker.value(value, ty)),
                None => return self.at(step, |checker| checker.fault("field not declared in schema")),
            }
        }
    }

    fn list(&mut self, items: &'a [Value], ty: &ListType<'_>) {
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            let step = match ty.topology.is_atomic() {
                true => Step::Index(index),
                false => match Element::of_item(&item.into(), &ty.topology) {
                    Ok(element) => Step::Element(element),
                    Err(error) => return self.fault(format_args!("element {index}: {error}")),
                },
            };
            if let (Step::Element(element), 2..) = (&step, items.len())
                && !seen.insert(element.clone())
            {
                self.fault(format_args!("duplicate entries for key {element}"));
            }
            self.at(step, |checker| checker.value(item, ty.items));
        }
    }
}

fn go_type(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "string",
        Value::Bool(_) => "bool",
        Value::Array(_) => "[]interface {}",
        _ => "map[string]interface {}",
    }
}
