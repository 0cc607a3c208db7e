//! What a token says.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value};

use super::TokenError;

/// The claims of a token whose signature is good.
#[derive(Clone, Debug, PartialEq)]
pub struct Claims(pub Map<String, Value>);

impl Claims {
    /// A claim that must be a string.
    pub fn text(&self, name: &str) -> Result<&str, TokenError> {
        self.0.get(name).and_then(Value::as_str).ok_or_else(|| malformed(name))
    }

    /// A claim that is absent, a string or a list of strings.
    pub fn texts(&self, name: &str) -> Result<Vec<&str>, TokenError> {
        self.0.get(name).map_or(Some(Vec::new()), strings).ok_or_else(|| malformed(name))
    }

    /// A claim that is absent, or seconds since 1970.
    pub fn time(&self, name: &str) -> Result<Option<Timestamp>, TokenError> {
        let read = |value: &Value| Timestamp::from_second(value.as_f64()? as i64).ok();
        self.0.get(name).map(|value| read(value).ok_or_else(|| malformed(name))).transpose()
    }

    /// Checks that `now` lies between `nbf` and `exp`, widened by these allowances for clocks that differ. Returns the
    /// time that is left. A token must have an `exp`.
    pub fn remaining_life(
        &self,
        now: Timestamp,
        early: SignedDuration,
        late: SignedDuration,
    ) -> Result<SignedDuration, TokenError> {
        let remaining = self.time("exp")?.ok_or_else(|| malformed("exp"))?.duration_since(now) + late;
        if remaining.is_negative() {
            return Err(TokenError::Expired);
        }
        if self.time("nbf")?.is_some_and(|start| start.duration_since(now) > early) {
            return Err(TokenError::Early);
        }
        Ok(remaining)
    }
}

/// Reads null, a string or a list of strings.
pub(crate) fn strings(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::String(text) => Some(vec![text]),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    }
}

fn malformed(name: &str) -> TokenError {
    TokenError::Claim(name.to_owned())
}
