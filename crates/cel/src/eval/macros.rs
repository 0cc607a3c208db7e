//! Runs macros. The small charges are those for the accumulator in upstream's expansion of each.

use super::{Evaluator, Verdict};
use crate::cost::{LIST_COST, sorting};
use crate::error::{Fault, fault, no_overload};
use crate::library::sort_by_keys;
use crate::syntax::{Form, Macro, Tree};
use crate::value::{List, MapBuilder, Outcome, Val};

/// What a loop visits: the index and item of a list, or the key and value of a map.
type Rounds<'a> = Box<dyn Iterator<Item = (Val<'a>, Outcome<'a>)> + 'a>;

struct Loop<'a> {
    rounds: Rounds<'a>,
    is_list: bool,
    /// The slot of the loop's first variable.
    slot: usize,
}

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn macro_call(&mut self, tree: &Tree, it: &Macro) -> Outcome<'a> {
        let (slot, spent) = (self.locals.len(), self.meter.spent);
        let subject = self.eval(tree, it.subject)?;
        let outcome = match it.form {
            Form::Bind | Form::OptMap | Form::OptFlatMap => self.bind(tree, it, subject, self.meter.spent - spent),
            Form::All | Form::Exists => self.quantify(tree, it, &subject),
            Form::ExistsOne => self.count(tree, it, &subject),
            Form::ToList | Form::SortBy => self.collect_list(tree, it, &subject),
            Form::TransformMap | Form::TransformMapEntry => self.collect_map(tree, it, &subject),
        };
        self.locals.truncate(slot);
        outcome
    }

    fn bind(&mut self, tree: &Tree, it: &Macro, subject: Val<'a>, subject_cost: u64) -> Outcome<'a> {
        let value = match subject {
            _ if it.form == Form::Bind => subject,
            Val::Optional(None) => return self.meter.charge(2).map(|()| subject),
            Val::Optional(Some(inner)) => {
                // Upstream evaluates the subject a second time.
                self.meter.charge(subject_cost + 2 + u64::from(it.form == Form::OptMap))?;
                (*inner).clone()
            }
            _ => return Err(no_overload()),
        };
        self.locals.push(Ok(value));
        let result = self.eval(tree, it.body)?;
        if it.form == Form::OptMap { Val::optional(Some(result)) } else { Ok(result) }
    }

    fn start(&mut self, subject: &Val<'a>) -> Result<Loop<'a>, Fault> {
        self.meter.charge(1)?;
        let rounds: Rounds = match subject {
            Val::List(list) => Box::new((0..).map(Val::Int).zip(list.iter())),
            Val::Map(map) => Box::new(map.entries(&mut self.meter)?.into_iter()),
            _ => return Err(fault(format!("got '{}', expected iterable type", subject.type_name()))),
        };
        Ok(Loop { rounds, is_list: matches!(subject, Val::List(_)), slot: self.locals.len() })
    }

    /// Binds the variables for the next round, if there is one.
    fn advance(&mut self, it: &Macro, state: &mut Loop<'a>) -> Result<bool, Fault> {
        self.locals.truncate(state.slot);
        let Some((key, value)) = state.rounds.next() else { return Ok(false) };
        self.meter.scan(value.as_ref().map_or(0, Val::copied_length))?;
        match it.variables.len() {
            1 => self.locals.push(if state.is_list { value } else { Ok(key) }),
            _ => self.locals.extend([Ok(key), value]),
        }
        Ok(true)
    }

    fn passes_filter(&mut self, tree: &Tree, it: &Macro) -> Result<bool, Fault> {
        it.filter.map_or(Ok(true), |filter| self.test(tree, filter))
    }

    fn quantify(&mut self, tree: &Tree, it: &Macro, subject: &Val<'a>) -> Outcome<'a> {
        let is_exists = it.form == Form::Exists;
        let (mut state, mut verdict) = (self.start(subject)?, Verdict::new(is_exists));
        let mut is_settled = false;
        while self.advance(it, &mut state)? {
            self.meter.charge(2 + u64::from(is_exists) + u64::from(!is_settled))?;
            if is_settled {
                break;
            }
            is_settled = verdict.is_settled_by(self.test(tree, it.body))?;
        }
        verdict.finish()
    }

    fn count(&mut self, tree: &Tree, it: &Macro, subject: &Val<'a>) -> Outcome<'a> {
        let mut state = self.start(subject)?;
        let mut count = 0u64;
        while self.advance(it, &mut state)? {
            count += u64::from(self.test(tree, it.body)?);
        }
        self.meter.charge(2 * count + 1).map(|()| Val::Bool(count == 1))
    }

    fn collect_list(&mut self, tree: &Tree, it: &Macro, subject: &Val<'a>) -> Outcome<'a> {
        let mut state = self.start(subject)?;
        let cost = if tree[it.body].kind.constant().is_some() { 2 } else { 2 + LIST_COST };
        let mut items = Vec::new();
        while self.advance(it, &mut state)? {
            if self.passes_filter(tree, it)? {
                self.meter.charge(cost)?;
                items.push(self.eval(tree, it.body)?);
            }
        }
        if it.form == Form::SortBy { self.sort(subject, &items) } else { List::of(items) }
    }

    fn sort(&mut self, subject: &Val<'a>, keys: &[Val<'a>]) -> Outcome<'a> {
        let Val::List(list) = subject else { return Err(no_overload()) };
        self.meter.charge(sorting(keys.len(), keys.first()).saturating_add(2))?;
        sort_by_keys(list.to_vec(&mut self.meter)?, keys, &mut self.meter)
    }

    fn collect_map(&mut self, tree: &Tree, it: &Macro, subject: &Val<'a>) -> Outcome<'a> {
        let mut state = self.start(subject)?;
        let mut map = MapBuilder::default();
        while self.advance(it, &mut state)? {
            if self.passes_filter(tree, it)? {
                let result = self.eval(tree, it.body)?;
                self.add_entries(&mut map, it.form, state.slot, result)?;
            }
        }
        map.finish()
    }

    fn add_entries(
        &mut self,
        map: &mut MapBuilder<'a>,
        form: Form,
        key_slot: usize,
        result: Val<'a>,
    ) -> Result<(), Fault> {
        self.meter.charge(2 + u64::from(form == Form::TransformMap))?;
        let entries = match result {
            _ if form == Form::TransformMap => vec![(self.locals[key_slot].clone()?, Ok(result))],
            Val::Map(entries) => entries.entries(&mut self.meter)?,
            _ => return Err(no_overload()),
        };
        for (key, value) in entries {
            if !map.insert(key.clone(), value?, &mut self.meter)? {
                return Err(fault(format!("insert failed: key {key} already exists")));
            }
        }
        Ok(())
    }
}
