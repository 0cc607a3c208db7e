//! The most that an expression can cost, given the declared sizes of its variables.
//!
//! Whether a CRD is accepted depends on these figures, so they follow upstream even where it is loose or odd.

use super::{LIST_COST, MAP_COST, Price, allocating, scaled, sort_factor};
use crate::environment::Environment;
use crate::syntax::{Call, Element, Form, Id, Kind, Macro, RESERVED, Selection, Tree};
use crate::types::{Generic, Leaf, Shape, Ty, Type};
use crate::value::Val;

pub(crate) fn estimate(tree: &Tree, types: &[Ty], environment: &Environment) -> u64 {
    let facts = vec![Facts::default(); tree.nodes.len()];
    Estimator { tree, types, environment, facts, locals: Vec::new() }.visit(tree.root)
}

/// Bounds on the length of a string, list or map.
#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    pub(super) min: u64,
    pub(super) max: u64,
}

impl Size {
    pub(super) const UNKNOWN: Self = Self::up_to(u64::MAX);

    pub(super) const fn exactly(size: u64) -> Self {
        Self { min: size, max: size }
    }

    pub(super) const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// The sizes of the keys and values of a collection that the expression itself builds.
#[derive(Clone, Copy)]
struct Entries {
    key: Size,
    value: Size,
}

fn union(a: Option<Entries>, b: Option<Entries>) -> Option<Entries> {
    Some(Entries { key: a?.key.union(b?.key), value: a?.value.union(b?.value) })
}

/// Which part of a variable a value is.
#[derive(Clone, Copy, Default)]
enum Origin<'e> {
    /// It was computed.
    #[default]
    None,
    At(&'e Type),
    Undeclared,
}

#[derive(Clone, Copy, Default)]
struct Facts<'e> {
    size: Option<Size>,
    entries: Option<Entries>,
    origin: Origin<'e>,
}

pub(super) struct Estimator<'e> {
    pub(super) tree: &'e Tree,
    pub(super) types: &'e [Ty],
    environment: &'e Environment,
    facts: Vec<Facts<'e>>,
    locals: Vec<Facts<'e>>,
}

fn sum(costs: &[u64]) -> u64 {
    costs.iter().fold(0, |total, cost| total.saturating_add(*cost))
}

impl<'e> Estimator<'e> {
    /// Returns the cost of an expression, and notes the facts about its value.
    fn visit(&mut self, id: Id) -> u64 {
        let tree = self.tree;
        let cost = match &tree[id].kind {
            Kind::Macro(it) => self.macro_call(id, it),
            kind => {
                let mut costs = Vec::new();
                for operand in kind.operands() {
                    costs.push(self.visit(operand));
                }
                self.combine(id, kind, &costs)
            }
        };
        let Facts { size, origin, .. } = self.facts[id];
        self.facts[id].size = size.or_else(|| self.size_by_declaration(id, origin));
        cost
    }

    fn size_by_declaration(&self, id: Id, origin: Origin) -> Option<Size> {
        match origin {
            Origin::At(declared) => Some(Size::up_to(declared.max_size())),
            _ => is_scalar(&self.types[id]).then_some(Size::exactly(1)),
        }
    }

    pub(super) fn known_size(&self, id: Id) -> Option<Size> {
        self.facts[id].size
    }

    pub(super) fn size(&self, id: Id) -> Size {
        self.known_size(id).unwrap_or(Size::UNKNOWN)
    }

    /// The most bytes in an item of a list.
    pub(super) fn item_size(&self, list: Id) -> u64 {
        match self.facts[list].origin {
            Origin::At(declared) => declared.element().map_or(u64::MAX, Type::max_size),
            _ => u64::MAX,
        }
    }

    /// Goes from a value to a part of it. In a validation rule, upstream takes the first step of every path to be
    /// `self`, so a part of a computed value has the size of `self`.
    fn descend(&self, from: Origin<'e>, step: impl FnOnce(&'e Type) -> Option<&'e Type>) -> Origin<'e> {
        let found = match from {
            Origin::None => self.environment.rule_subject.as_ref(),
            Origin::At(declared) => step(declared),
            Origin::Undeclared => None,
        };
        found.map_or(Origin::Undeclared, Origin::At)
    }

    fn combine(&mut self, id: Id, kind: &Kind, operand_costs: &[u64]) -> u64 {
        let mut facts = Facts::default();
        let own_cost = match kind {
            Kind::Literal(value) => {
                facts.size = Some(Size::exactly(value.size().unwrap_or(1) as u64));
                0
            }
            Kind::Constant(_) | Kind::Name(_) | Kind::Local(_) => {
                facts = self.reference(id, kind);
                1
            }
            Kind::Select { mode: Selection::Presence, .. } | Kind::Logic { .. } | Kind::Macro(_) => 0,
            Kind::Select { mode: Selection::Optional, .. } | Kind::Index { optional: true, .. } => 1,
            Kind::Select { operand, field, .. } => {
                facts.origin = self.descend(self.facts[*operand].origin, |declared| sized_field(declared, field));
                u64::from(has_fields(&self.types[*operand]))
            }
            Kind::Index { operand, .. } => {
                if self.types[*operand].inside_optional().is_none() {
                    facts.size = self.facts[*operand].entries.map(|entries| entries.value);
                    facts.origin = self.descend(self.facts[*operand].origin, Type::element);
                }
                1
            }
            Kind::Conditional { then, otherwise, .. } => {
                self.facts[id].size = Some(self.size(*then).union(self.size(*otherwise)));
                self.facts[id].entries = union(self.facts[*then].entries, self.facts[*otherwise].entries);
                return operand_costs[0].saturating_add(operand_costs[1].max(operand_costs[2]));
            }
            Kind::Call(call) => self.call(call, &mut facts),
            Kind::List(items) => {
                facts.size = Some(Size::exactly(items.len() as u64));
                facts.entries =
                    Some(Entries { key: Size::exactly(1), value: self.span(items.iter().map(|it| it.value)) });
                LIST_COST
            }
            Kind::Map(entries) => {
                let key = self.span(entries.iter().map(|(key, _)| *key));
                let value = self.span(entries.iter().map(|(_, Element { value, .. })| *value));
                facts.size = Some(Size::exactly(entries.len() as u64));
                facts.entries = Some(Entries { key, value });
                MAP_COST
            }
        };
        self.facts[id] = facts;
        sum(operand_costs).saturating_add(own_cost)
    }

    fn span(&self, ids: impl Iterator<Item = Id>) -> Size {
        ids.map(|id| self.size(id)).reduce(Size::union).unwrap_or(Size::exactly(0))
    }

    fn reference(&self, id: Id, kind: &Kind) -> Facts<'e> {
        let origin = match (kind, &self.environment.rule_subject) {
            (Kind::Local(slot), _) => {
                let local = self.locals[*slot];
                return Facts { size: self.size_by_declaration(id, local.origin).or(local.size), ..local };
            }
            (_, Some(subject)) => Some(subject),
            (Kind::Name(name), None) => self.environment.declared(name).map(|(_, declared)| declared),
            _ => None,
        };
        Facts { origin: origin.map_or(Origin::Undeclared, Origin::At), ..Facts::default() }
    }

    fn call(&self, call: &Call, facts: &mut Facts<'e>) -> u64 {
        let mut cost = 0;
        for overload in &call.overloads {
            let (worst, size) = self.worst_case(overload.price, &call.args);
            cost = cost.max(worst);
            facts.size = facts.size.into_iter().chain(size).reduce(Size::union);
            match (overload.price, call.args.as_slice()) {
                (Price::Identity, [inner]) => facts.entries = self.facts[*inner].entries,
                (Price::ConcatenateLists, [a, b]) => {
                    facts.entries = union(self.facts[*a].entries, self.facts[*b].entries)
                }
                _ => {}
            }
        }
        cost
    }

    fn macro_call(&mut self, id: Id, it: &Macro) -> u64 {
        let subject = self.visit(it.subject);
        let outer = self.locals.len();
        self.bind_variables(it);
        let filter = it.filter.map_or(0, |filter| self.visit(filter));
        let body = self.visit(it.body);
        self.locals.truncate(outer);
        self.facts[id] = self.macro_result(id, it);
        self.macro_cost(it, subject, filter.saturating_add(body))
    }

    fn bind_variables(&mut self, it: &Macro) {
        let subject = self.facts[it.subject];
        let part = |size, origin| Facts { size, origin, entries: None };
        let key = part(subject.entries.map(|entries| entries.key), self.descend(subject.origin, key_type));
        let value = part(subject.entries.map(|entries| entries.value), self.descend(subject.origin, Type::element));
        let is_list = matches!(self.types[it.subject], Ty::Of(Generic::List, _));
        match it.form {
            Form::Bind => self.locals.push(subject),
            Form::OptMap | Form::OptFlatMap => self.locals.push(Facts::default()),
            _ if it.variables.len() == 2 => self.locals.extend([key, value]),
            _ => self.locals.push(if is_list { value } else { key }),
        }
    }

    fn macro_result(&self, id: Id, it: &Macro) -> Facts<'e> {
        let count = self.size(it.subject);
        let (size, entries) = match it.form {
            Form::All | Form::Exists | Form::ExistsOne | Form::OptMap => (None, None),
            Form::ToList => {
                (Some(count), Some(Entries { key: Size::exactly(1), value: Size::up_to(self.size(it.body).max) }))
            }
            Form::TransformMap | Form::TransformMapEntry => (Some(count), None),
            Form::SortBy => (Some(Size::up_to(count.max.saturating_mul(count.max))), None),
            Form::OptFlatMap => {
                (self.size_by_declaration(id, Origin::None).map(|none| none.union(self.size(it.body))), None)
            }
            Form::Bind => (self.known_size(it.body), self.facts[it.body].entries),
        };
        Facts { size, entries, origin: Origin::None }
    }

    /// The constants are the costs of the accumulator's start, update and result in upstream's expansion of the macro.
    fn macro_cost(&self, it: &Macro, subject: u64, inner: u64) -> u64 {
        let count = self.size(it.subject).max;
        let looping = |once: u64, each: u64| sum(&[subject, once, count.saturating_mul(inner.saturating_add(each))]);
        match it.form {
            Form::All => looping(1, 3),
            Form::Exists => looping(1, 4),
            Form::ExistsOne => looping(2, 2),
            Form::ToList => looping(LIST_COST + 1, LIST_COST + 2),
            Form::TransformMap => looping(MAP_COST + 1, 3),
            Form::TransformMapEntry => looping(MAP_COST + 1, 2),
            Form::SortBy => {
                let key = &self.types[it.body];
                let factor = sort_factor(key.is_dyn() || matches!(key.leaf(), Some(Leaf::String | Leaf::Bytes)));
                let sorting = allocating(scaled(count.saturating_mul(count), factor));
                looping(2 * LIST_COST + 3, LIST_COST + 2).saturating_add(sorting)
            }
            Form::OptMap => sum(&[subject, subject, LIST_COST + 3, inner]),
            Form::OptFlatMap => sum(&[subject, subject, LIST_COST + 2, inner]),
            Form::Bind => sum(&[subject, LIST_COST, inner]),
        }
    }

    pub(super) fn int_literal(&self, id: Option<&Id>) -> Option<i64> {
        if let Kind::Literal(Val::Int(number)) = self.tree[*id?].kind { Some(number) } else { None }
    }
}

fn key_type(declared: &Type) -> Option<&Type> {
    if let Shape::Map { key, .. } = declared.shape() { Some(key) } else { None }
}

/// Upstream loses the size of a map's value that is selected like a field, unless it is a device's attribute, and of a
/// property whose name is a reserved word written plainly.
fn sized_field<'e>(declared: &'e Type, field: &str) -> Option<&'e Type> {
    match declared.shape() {
        Shape::Map { value, .. } => matches!(value.shape(), Shape::Leaf(Leaf::Any)).then_some(value),
        Shape::Object { escapes_names: true, .. } if RESERVED.contains(&field) => None,
        _ => declared.field(field),
    }
}

fn has_fields(ty: &Ty) -> bool {
    matches!(ty, Ty::Object(_) | Ty::Of(Generic::Map, _))
}

fn is_scalar(mut ty: &Ty) -> bool {
    while let Some(inner) = ty.inside_optional() {
        ty = inner;
    }
    matches!(ty.leaf(), Some(Leaf::Bool | Leaf::Int | Leaf::Uint | Leaf::Double | Leaf::Duration | Leaf::Timestamp))
}
