//! The evaluator: a walk over the checked tree that charges as it goes.

mod access;
mod fold;
mod macros;

pub(crate) use fold::fold;

use crate::bindings::Bindings;
use crate::cost::{LIST_COST, MAP_COST, Meter, Price};
use crate::error::{EvalError, Fault, fault, no_overload};
use crate::formats::PatternCache;
use crate::library;
use crate::syntax::{Call, Element, Id, Kind, MAX_HEIGHT, Tree};
use crate::value::{List, MapBuilder, Outcome, Val};

/// One expression is at most [`MAX_HEIGHT`] deep, but a policy's variables are evaluated inside the expression that
/// uses them.
const MAX_DEPTH: u16 = MAX_HEIGHT + 20;

pub(crate) struct Evaluator<'e, 'a> {
    bindings: &'e Bindings<'a>,
    pub(crate) meter: Meter<'e>,
    patterns: PatternCache,
    locals: Vec<Outcome<'a>>,
    depth: u16,
}

impl<'e, 'a> Evaluator<'e, 'a> {
    pub(crate) fn new(bindings: &'e Bindings<'a>, meter: Meter<'e>) -> Self {
        Self { bindings, meter, patterns: PatternCache::default(), locals: Vec::new(), depth: 0 }
    }

    pub(crate) fn eval(&mut self, tree: &Tree, id: Id) -> Outcome<'a> {
        self.meter.charge(access::reference_cost(tree, id))?;
        self.resolve(tree, id)
    }

    /// Evaluates without the charge for starting a reference, which upstream omits in an index and in the branches of
    /// a conditional.
    fn resolve(&mut self, tree: &Tree, id: Id) -> Outcome<'a> {
        self.meter.step(1)?;
        if self.depth >= MAX_DEPTH {
            return Err(fault("max recursion depth exceeded"));
        }
        self.depth += 1;
        let outcome = match &tree[id].kind {
            Kind::Literal(value) | Kind::Constant(value) => Ok(value.clone()),
            Kind::Local(slot) => self.locals[*slot].clone(),
            Kind::Name(name) => self.bindings.get(name),
            Kind::Select { operand, field, mode } => self.select(tree, *operand, field, *mode),
            Kind::Index { operand, index, optional } => self.index(tree, *operand, *index, *optional),
            Kind::Call(call) => self.call(tree, call),
            Kind::Logic { decisive, terms } => self.logic(tree, *decisive, terms),
            Kind::Conditional { condition, then, otherwise } => self.conditional(tree, *condition, *then, *otherwise),
            Kind::List(items) => self.list(tree, items),
            Kind::Map(entries) => self.map(tree, entries),
            Kind::Macro(it) => self.macro_call(tree, it),
        };
        self.depth -= 1;
        outcome
    }

    fn test(&mut self, tree: &Tree, id: Id) -> Result<bool, Fault> {
        match self.eval(tree, id) {
            Ok(Val::Bool(holds)) => Ok(holds),
            Ok(_) => Err(no_overload()),
            Err(fault) => Err(fault),
        }
    }

    fn conditional(&mut self, tree: &Tree, condition: Id, then: Id, otherwise: Id) -> Outcome<'a> {
        let branch = if self.test(tree, condition)? { then } else { otherwise };
        self.resolve(tree, branch)
    }

    fn logic(&mut self, tree: &Tree, decisive: bool, terms: &[Id]) -> Outcome<'a> {
        let mut verdict = Verdict::new(decisive);
        for term in terms {
            if verdict.is_settled_by(self.test(tree, *term))? {
                break;
            }
        }
        verdict.finish()
    }

    fn call(&mut self, tree: &Tree, call: &Call) -> Outcome<'a> {
        let is_fallback = call.overloads.first().is_some_and(|overload| overload.price == Price::Fallback);
        let mut args = Vec::with_capacity(call.args.len());
        for arg in &call.args {
            if is_fallback && matches!(args.first(), Some(Val::Optional(Some(_)))) {
                args.push(Val::Optional(None));
            } else {
                args.push(self.eval(tree, *arg)?);
            }
        }
        library::invoke(call, &args, &mut self.meter, &mut self.patterns, self.bindings.answers())
    }

    /// The value of an element, unless it is optional and empty.
    fn element(&mut self, tree: &Tree, element: Element) -> Result<Option<Val<'a>>, Fault> {
        match self.eval(tree, element.value)? {
            value if !element.optional => Ok(Some(value)),
            Val::Optional(inner) => Ok(inner.as_deref().cloned()),
            value => Err(fault(format!("cannot initialize optional list element from non-optional value {value}"))),
        }
    }

    fn list(&mut self, tree: &Tree, elements: &[Element]) -> Outcome<'a> {
        self.meter.charge(LIST_COST)?;
        self.meter.allocate_items(elements.len())?;
        let mut items = Vec::with_capacity(elements.len());
        for element in elements {
            items.extend(self.element(tree, *element)?);
        }
        List::of(items)
    }

    fn map(&mut self, tree: &Tree, entries: &[(Id, Element)]) -> Outcome<'a> {
        self.meter.charge(MAP_COST)?;
        let mut map = MapBuilder::default();
        for (key, element) in entries {
            let key = self.eval(tree, *key)?;
            if let Some(value) = self.element(tree, *element)? {
                map.insert(key, value, &mut self.meter)?;
            }
        }
        map.finish()
    }
}

/// The result so far of `||` and `exists`, or of `&&` and `all`. A decisive term outweighs a failure of any other.
struct Verdict {
    decisive: bool,
    result: Result<bool, Fault>,
}

impl Verdict {
    fn new(decisive: bool) -> Self {
        Self { decisive, result: Ok(!decisive) }
    }

    fn is_settled_by(&mut self, term: Result<bool, Fault>) -> Result<bool, Fault> {
        match term {
            Ok(value) if value == self.decisive => {
                self.result = Ok(value);
                return Ok(true);
            }
            Err(fault) if !matches!(*fault, EvalError::Failed(_)) => return Err(fault),
            Err(fault) if self.result.is_ok() => self.result = Err(fault),
            _ => {}
        }
        Ok(false)
    }

    fn finish<'a>(self) -> Outcome<'a> {
        self.result.map(Val::Bool)
    }
}
