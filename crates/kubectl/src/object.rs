//! Objects are JSON values, so that fields which this build does not know pass through it.

use serde_json::{Map, Value};

use keelson_apimachinery::meta::split_api_version;

/// Reading and writing a value of any shape without a panic. Paths for reading are JSON pointers.
pub(crate) trait ObjectExt {
    /// The string at `pointer`, or nothing.
    fn text(&self, pointer: &str) -> &str;
    /// The list at `pointer`, or an empty one.
    fn list(&self, pointer: &str) -> &[Value];
    /// The map at `path`, which is made if there is none.
    fn map_mut(&mut self, path: &[&str]) -> &mut Map<String, Value>;
    /// Sets the member at `path`, making its parents.
    fn set(&mut self, path: &[&str], value: impl Into<Value>);
    /// Takes the member at `path` out.
    fn unset(&mut self, path: &[&str]) -> Option<Value>;

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn kind(&self) -> &str {
        self.text("/kind")
    }

    fn api_version(&self) -> &str {
        self.text("/apiVersion")
    }

    fn group(&self) -> &str {
        split_api_version(self.api_version()).0
    }

    /// Such as `deployment.apps/web`.
    fn qualified_name(&self) -> String {
        format!("{}/{}", qualified(&self.kind().to_lowercase(), self.group()), self.name())
    }
}

/// The reference to the owner that controls an object.
pub(crate) fn controller(object: &Value) -> Option<&Value> {
    object.list("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true)
}

/// The condition of this type, if it holds.
pub(crate) fn true_condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object
        .list("/status/conditions")
        .iter()
        .find(|condition| condition["type"] == name && condition["status"] == "True")
}

/// `name.group`, or just the name in the core group.
pub(crate) fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name}.{group}") }
}

fn follow<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    // `Value::pointer` allocates for every step, to undo escapes.
    if pointer.contains('~') {
        return value.pointer(pointer);
    }
    pointer.split('/').skip(1).try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

impl ObjectExt for Value {
    fn text(&self, pointer: &str) -> &str {
        follow(self, pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        follow(self, pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn map_mut(&mut self, path: &[&str]) -> &mut Map<String, Value> {
        match (self, path) {
            (Value::Object(map), []) => map,
            (Value::Object(map), [first, rest @ ..]) => map.entry(*first).or_insert(Value::Null).map_mut(rest),
            (other, _) => {
                *other = Value::Object(Map::new());
                other.map_mut(path)
            }
        }
    }

    fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        match path.split_last() {
            Some((last, parents)) => drop(self.map_mut(parents).insert((*last).to_owned(), value.into())),
            None => *self = value.into(),
        }
    }

    fn unset(&mut self, path: &[&str]) -> Option<Value> {
        let (last, parents) = path.split_last()?;
        parents.iter().try_fold(self, |value, step| value.get_mut(step))?.as_object_mut()?.remove(*last)
    }
}

/// Takes the items out of a list, and gives them the type that lists of built-in kinds leave out.
pub(crate) fn take_items(list: &mut Value) -> Vec<Value> {
    let Some(Value::Array(mut items)) = list.unset(&["items"]) else { return Vec::new() };
    let kind = list.kind().strip_suffix("List").unwrap_or(list.kind());
    for item in
        items.iter_mut().filter(|item| item.is_object() && item.kind().is_empty() && item.api_version().is_empty())
    {
        item.set(&["kind"], kind);
        item.set(&["apiVersion"], list.api_version());
    }
    items
}

/// The `List` in which kubectl prints several objects.
pub(crate) fn list_of(items: Vec<Value>) -> Value {
    let mut list = serde_json::json!({"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}});
    list.set(&["items"], items);
    list
}
