//! `--sort-by`.

use std::cmp::{Ordering, Reverse};

use keelson_apimachinery::jsonpath::JsonPath;
use keelson_apimachinery::quantity::Quantity;
use serde_json::Value;

use crate::error::{Error, Result, bail};

pub(super) struct SortKey {
    expression: String,
    path: JsonPath,
}

/// The variants are in their order. No number is NaN, so the order is total.
#[derive(PartialEq, PartialOrd)]
enum Rank {
    /// kubectl lists these last to first.
    Missing(Reverse<usize>),
    Null,
    Number(f64),
    Quantity(Quantity),
    Text(String),
}

impl SortKey {
    pub(super) fn parse(expression: &str) -> Result<Self> {
        Ok(Self { expression: expression.to_owned(), path: JsonPath::relaxed(expression)?.allow_missing_keys(true) })
    }

    /// What to say if no object has the field.
    pub(super) fn unmatched(&self) -> Error {
        Error::new(format!("couldn't find any field with path {:?} in the list of objects", self.expression))
    }

    /// The entries, ordered by the field of each one's `object`. `None` if there are some, and none has it.
    pub(super) fn sorted(&self, entries: Vec<Value>, object: impl Fn(&Value) -> &Value) -> Result<Option<Vec<Value>>> {
        let (mut ranked, count) = (Vec::new(), entries.len());
        for (position, entry) in entries.into_iter().enumerate() {
            let rank = match self.path.find(object(&entry))?.first().and_then(|found| found.first()) {
                None => Rank::Missing(Reverse(position)),
                Some(Value::Number(number)) => Rank::Number(number.as_f64().unwrap_or_default()),
                Some(Value::String(text)) => text.parse().map_or_else(|_| Rank::Text(text.clone()), Rank::Quantity),
                Some(other) if other.is_null() || count == 1 => Rank::Null,
                Some(_) => bail!("cannot sort by {}, which is neither a number nor a string", self.expression),
            };
            ranked.push((rank, entry));
        }
        if count > 0 && ranked.iter().all(|(rank, _)| matches!(rank, Rank::Missing(_))) {
            return Ok(None);
        }
        ranked.sort_by(|(left, _), (right, _)| left.partial_cmp(right).unwrap_or(Ordering::Equal));
        Ok(Some(ranked.into_iter().map(|(_, entry)| entry).collect()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_sort_by_size_after_what_is_missing() {
        let entries =
            vec![json!({"a": "1Gi"}), json!({"b": 1}), json!({"a": "x"}), json!({"a": "900Mi"}), json!({"b": 2})];
        let sorted = SortKey::parse("a").unwrap().sorted(entries, |entry| entry).unwrap().unwrap();
        assert_eq!(Value::from(sorted), json!([{"b": 2}, {"b": 1}, {"a": "900Mi"}, {"a": "1Gi"}, {"a": "x"}]));
    }
}
