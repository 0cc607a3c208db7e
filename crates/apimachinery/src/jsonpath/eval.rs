//! Applies a template to a value, at a cost in proportion to the value's size.

use std::cmp::Ordering;

use serde_json::Value;

use super::{JsonPath, JsonPathError, Part, Step, value_text};

/// How many values any evaluation may visit, and how many more for each value in its input.
const BASE_BUDGET: usize = 100_000;
const BUDGET_PER_VALUE: usize = 100;

type Result<T> = std::result::Result<T, JsonPathError>;

fn mismatch<T>(message: impl Into<String>) -> Result<T> {
    Err(JsonPathError::Mismatch(message.into()))
}

pub(super) fn template<'a>(path: &'a JsonPath, root: &'a Value) -> Result<Vec<Vec<&'a Value>>> {
    let mut groups = Vec::new();
    Evaluation { allow_missing_keys: path.allow_missing_keys, budget: BASE_BUDGET, unmeasured: Some(root) }.parts(
        &path.parts,
        root,
        &mut groups,
    )?;
    Ok(groups)
}

struct Evaluation<'a> {
    allow_missing_keys: bool,
    budget: usize,
    /// The input, which is measured only once the base budget runs out.
    unmeasured: Option<&'a Value>,
}

impl<'a> Evaluation<'a> {
    fn spend(&mut self, cost: usize) -> Result<()> {
        if let Some(root) = self.unmeasured.take_if(|_| cost > self.budget) {
            self.budget += descendants(root).count() * BUDGET_PER_VALUE;
        }
        self.budget = self.budget.checked_sub(cost).ok_or(JsonPathError::TooCostly)?;
        Ok(())
    }

    fn parts(&mut self, parts: &'a [Part], current: &'a Value, groups: &mut Vec<Vec<&'a Value>>) -> Result<()> {
        for part in parts {
            match part {
                Part::Expression(steps) => groups.push(self.steps(steps, vec![current])?),
                Part::Range { over, body } => {
                    for item in self.steps(over, vec![current])? {
                        self.parts(body, item, groups)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn steps(&mut self, steps: &'a [Step], input: Vec<&'a Value>) -> Result<Vec<&'a Value>> {
        self.spend(1 + input.len() + steps.len())?;
        steps.iter().try_fold(input, |values, step| self.step(step, &values))
    }

    fn step(&mut self, step: &'a Step, input: &[&'a Value]) -> Result<Vec<&'a Value>> {
        let mut found = Vec::new();
        match step {
            Step::Literal(value) => found.push(value),
            Step::Word(word) if word == "end" => return mismatch("not in range, nothing to end"),
            Step::Word(word) => return mismatch(format!("unrecognized identifier {word}")),
            Step::Field(key) => {
                self.spend(input.len())?;
                found.extend(input.iter().filter_map(|value| value.get(key)));
                if found.is_empty() && !input.is_empty() && !self.allow_missing_keys {
                    return Err(JsonPathError::NotFound(key.clone()));
                }
            }
            Step::Union(branches) => {
                for branch in branches {
                    found.extend(self.steps(branch, input.to_vec())?);
                }
            }
            Step::Wildcard => found = self.each(input, |_, value| Ok(children(value).collect()))?,
            Step::Descendants => {
                found = self.each(input, |this, value| {
                    this.spend(descendants(value).count())?;
                    Ok(descendants(value).filter(|value| has_content(value)).collect())
                })?;
            }
            Step::Index(index) => {
                let end = Some(index.saturating_add(1)).filter(|end| *end != 0);
                found = self.each(input, |_, value| slice(value, Some(*index), end, None))?;
            }
            Step::Slice { start, end, step } => {
                found = self.each(input, |_, value| slice(value, *start, *end, *step))?
            }
            Step::Filter { left, comparison } => {
                found = self.each(input, |this, value| this.filter(value, left, comparison.as_ref()))?;
            }
        }
        Ok(found)
    }

    /// Joins what `select` finds in each value.
    fn each(
        &mut self,
        input: &[&'a Value],
        select: impl Fn(&mut Self, &'a Value) -> Result<Vec<&'a Value>>,
    ) -> Result<Vec<&'a Value>> {
        let mut found = Vec::new();
        for value in input {
            let selected = select(self, value)?;
            self.spend(1 + selected.len())?;
            found.extend(selected);
        }
        Ok(found)
    }

    fn filter(
        &mut self,
        list: &'a Value,
        left: &'a [Step],
        comparison: Option<&'a (String, Vec<Step>)>,
    ) -> Result<Vec<&'a Value>> {
        let Value::Array(items) = list else {
            return mismatch(format!("{} is not array or slice and cannot be filtered", value_text(list)));
        };
        let mut kept = Vec::new();
        for item in items {
            let passes = match comparison {
                None => match self.steps(left, vec![item]) {
                    Err(error @ JsonPathError::TooCostly) => return Err(error),
                    found => found.is_ok_and(|found| !found.is_empty()),
                },
                Some((operator, right)) => match (self.operand(left, item)?, self.operand(right, item)?) {
                    (Some(left), Some(right)) => compare(left, operator, right)?,
                    _ => false,
                },
            };
            kept.extend(passes.then_some(item));
        }
        Ok(kept)
    }

    fn operand(&mut self, steps: &'a [Step], item: &'a Value) -> Result<Option<&'a Value>> {
        match self.steps(steps, vec![item])?[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => mismatch("can only compare one element at a time"),
        }
    }
}

fn children(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|entries| entries.values()))
}

/// `value` and all within it, in document order.
fn descendants(value: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![value];
    std::iter::from_fn(move || pending.pop().inspect(|value| pending.extend(children(value).rev())))
}

/// Whether `..` yields this value.
fn has_content(value: &Value) -> bool {
    children(value).next().is_some() || value.as_str().is_some_and(|text| !text.is_empty())
}

fn slice(list: &Value, start: Option<i64>, end: Option<i64>, step: Option<i64>) -> Result<Vec<&Value>> {
    let not_a_list = |go_type: &str| mismatch(format!("{go_type} is not array or slice"));
    let items = match list {
        Value::Array(items) => items,
        Value::Null => return Ok(Vec::new()),
        Value::Object(_) => return not_a_list("map[string]interface {}"),
        Value::String(_) => return not_a_list("string"),
        Value::Bool(_) => return not_a_list("bool"),
        Value::Number(number) => return not_a_list(if number.is_f64() { "float64" } else { "int64" }),
    };
    let length = items.len() as i64;
    let from_end = |index: i64| if index < 0 { index + length } else { index };
    let (start, end) = (start.map_or(0, from_end), end.map_or(length, from_end));
    if start == end {
        return Ok(Vec::new());
    }
    if !(0..length).contains(&start) {
        return Err(JsonPathError::OutOfBounds { index: start, length });
    }
    if !(0..=length).contains(&end) {
        return Err(JsonPathError::OutOfBounds { index: end.saturating_sub(1), length });
    }
    match (items.get(start as usize..end as usize), usize::try_from(step.unwrap_or(1))) {
        (None, _) => mismatch(format!("starting index {start} is greater than ending index {end}")),
        (Some(items), Ok(step @ 1..)) => Ok(items.iter().step_by(step).collect()),
        _ => mismatch("step must be > 0"),
    }
}

fn compare(left: &Value, operator: &str, right: &Value) -> Result<bool> {
    const INVALID: &str = "invalid type for comparison";
    let holds = match operator {
        "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return mismatch(format!("unrecognized filter operator {operator}")),
    };
    let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
    Ok(match (left, right) {
        (Value::String(a), Value::String(b)) => holds(a.cmp(b)),
        (Value::Bool(a), Value::Bool(b)) if operator.starts_with(['=', '!']) => holds(a.cmp(b)),
        (Value::Bool(_), Value::Bool(_)) => return mismatch(INVALID),
        (Value::Number(a), Value::Number(b)) if a.is_f64() && b.is_f64() => {
            a.as_f64().partial_cmp(&b.as_f64()).is_some_and(holds)
        }
        (Value::Number(a), Value::Number(b)) if !a.is_f64() && !b.is_f64() => holds(a.as_i128().cmp(&b.as_i128())),
        _ if is_scalar(left) && is_scalar(right) => return mismatch("incompatible types for comparison"),
        _ => return mismatch(INVALID),
    })
}
