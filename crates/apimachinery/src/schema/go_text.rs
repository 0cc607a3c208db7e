//! Values as upstream's merge errors print them.

use std::fmt;

use serde_json::Value;

/// Prints a value as Go's `%v` does: `map[name:a ports:[80 443]]`.
pub(crate) struct GoText<'a>(pub(crate) &'a Value);

impl fmt::Display for GoText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = |index| if index == 0 { "" } else { " " };
        match self.0 {
            Value::Null => f.write_str("<nil>"),
            Value::String(text) => f.write_str(text),
            Value::Array(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(i, item)| write!(f, "{}{}", gap(i), GoText(item)))?;
                f.write_str("]")
            }
            Value::Object(members) => {
                f.write_str("map[")?;
                members.iter().enumerate().try_for_each(|(i, (k, v))| write!(f, "{}{k}:{}", gap(i), GoText(v)))?;
                f.write_str("]")
            }
            scalar => scalar.fmt(f),
        }
    }
}
