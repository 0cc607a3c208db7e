//! Fields of objects, from the text of flags.

use keelson_apimachinery::quantity::Quantity;
use keelson_apimachinery::selector::{Operator, Selector};
use serde_json::{Map, Value, json};

use crate::error::{Result, bail};
use crate::key_values::pair;
use crate::object::ObjectExt;

pub(crate) fn int_or_string(text: &str) -> Value {
    text.parse::<i32>().map_or_else(|_| text.into(), Value::from)
}

/// From `a=1,b=2`, or from nothing.
pub(crate) fn labels(text: &str) -> Result<Map<String, Value>> {
    let entry = |entry| match pair(entry)? {
        (_, value) if value.contains('=') => bail!("invalid argument {entry:?}, expected key=value"),
        (key, value) => Ok((key.to_owned(), value.into())),
    };
    text.split(',').filter(|_| !text.is_empty()).map(entry).collect()
}

/// From `cpu=1,memory=64Mi`, or from nothing.
pub(crate) fn quantities(text: &str) -> Result<Map<String, Value>> {
    let mut amounts = labels(text)?;
    for (name, amount) in &mut amounts {
        match amount.text("").parse::<Quantity>() {
            Ok(quantity) => *amount = quantity.to_string().into(),
            Err(error) => bail!("invalid amount {amount} of {name}: {error}"),
        }
    }
    Ok(amounts)
}

/// `matchLabels` and `matchExpressions`, from a selector such as `app=web,tier in (a,b)`.
pub(crate) fn label_selector(text: &str) -> Result<Value> {
    let (mut labels, mut expressions) = (Map::new(), Vec::new());
    for requirement in text.parse::<Selector>()?.requirements() {
        let (key, values) = (requirement.key(), requirement.values());
        let operator = match requirement.operator() {
            Operator::Equals | Operator::DoubleEquals => {
                labels.insert(key.to_owned(), values.concat().into());
                continue;
            }
            Operator::In => "In",
            Operator::NotIn => "NotIn",
            Operator::Exists => "Exists",
            Operator::DoesNotExist => "DoesNotExist",
            _ => bail!("the operator in \"{requirement}\" isn't supported in label selectors"),
        };
        expressions.push(json!({"key": key, "operator": operator, "values": values}));
    }
    Ok(json!({"matchLabels": labels, "matchExpressions": expressions}))
}
