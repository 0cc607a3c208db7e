//! Reaching into objects along a path such as `spec/containers/image`, which leads through every item of a list.

use serde_json::Value;

/// Visits what is at `path`; of a list there, each item. As in a JSON pointer, `~1` stands for a slash in a key.
pub(super) fn visit(value: &mut Value, path: &str, action: &mut dyn FnMut(&mut Value)) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, path, action)),
        _ if path.is_empty() => action(value),
        _ => {
            let (step, rest) = path.split_once('/').unwrap_or((path, ""));
            value.get_mut(step.replace("~1", "/")).into_iter().for_each(|inner| visit(inner, rest, action));
        }
    }
}
