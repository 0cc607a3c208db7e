//! JSON patch (RFC 6902) in Kubernetes' dialect.
//!
//! The `json-patch` crate follows the RFC, from which Kubernetes departs in every operation: an index may be negative
//! and then counts from the end, a missing member reads as null for `test` and `copy`, `replace` adds a missing member,
//! and a missing `value` is null.

use serde_json::Value;

use super::{Object, PatchError};
use crate::MAX_DEPTH;

pub(super) const MAX_OPERATIONS: usize = 10_000;

/// How many bytes all `copy` operations together may add. Without it, a short patch could double a document many times.
const MAX_COPIED_BYTES: usize = 3 << 20;

/// How many bytes may be moved to a deeper place in all. Each such move measures what it moves.
const MAX_DEEPENED_BYTES: usize = 16 * MAX_COPIED_BYTES;

/// Applies a JSON patch of at most 10,000 operations, whose copies add at most 3 MiB.
pub fn json_patch(target: &mut Value, patch: &Value) -> Result<(), PatchError> {
    let operations = match patch {
        Value::Null => &[][..],
        Value::Array(operations) => operations,
        _ => return Err(malformed("a JSON patch must be a list of operations")),
    };
    operations.iter().try_for_each(check_form)?;
    if operations.len() > MAX_OPERATIONS {
        return Err(PatchError::TooManyOperations(operations.len()));
    }
    let mut patcher = Patcher { root: target, copied: 0, deepened: 0 };
    operations.iter().try_for_each(|operation| patcher.run(operation)).map_err(PatchError::Inapplicable)
}

fn malformed(reason: &str) -> PatchError {
    PatchError::Malformed(format!("error decoding patch: {reason}"))
}

fn check_form(operation: &Value) -> Result<(), PatchError> {
    if !operation.is_object() && !operation.is_null() {
        return Err(malformed("an operation must be an object"));
    }
    match ["op", "path", "from"].into_iter().find(|key| !operation[key].is_string() && !operation[key].is_null()) {
        Some(key) => Err(malformed(&format!("{key:?} must be a string"))),
        None => Ok(()),
    }
}

struct Patcher<'a> {
    root: &'a mut Value,
    copied: usize,
    deepened: usize,
}

impl Patcher<'_> {
    fn run(&mut self, operation: &Value) -> Result<(), String> {
        let op = operation["op"].as_str().unwrap_or("unknown");
        let pointer = |key| operation[key].as_str().ok_or_else(|| format!("{op} operation failed to decode {key}"));
        let value = &operation["value"];
        match op {
            "add" => {
                let path = pointer("path")?;
                check_depth(path, measure(value).depth)?;
                self.place(op, path)?.insert(value.clone())
            }
            "remove" => self.place(op, pointer("path")?)?.remove().map(drop),
            "replace" => self.replace(pointer("path")?, value),
            "move" => self.relocate(pointer("from")?, pointer("path")?),
            "copy" => self.copy(pointer("from")?, pointer("path")?),
            "test" => {
                let path = pointer("path")?;
                let found = if path.is_empty() { &*self.root } else { self.place(op, path)?.read()? };
                if found == value { Ok(()) } else { Err(format!("testing value {path} failed: test failed")) }
            }
            _ => Err(format!("Unexpected kind: {op}")),
        }
    }

    fn replace(&mut self, path: &str, value: &Value) -> Result<(), String> {
        check_depth(path, measure(value).depth)?;
        if !path.is_empty() {
            return self.place("replace", path)?.overwrite(value.clone());
        }
        if value.is_object() || value.is_array() {
            self.root.clone_from(value);
        }
        Ok(())
    }

    fn relocate(&mut self, from: &str, path: &str) -> Result<(), String> {
        let value = self.place("move", from)?.remove()?;
        if depth_of(path) > depth_of(from) {
            let size = measure(&value);
            check_depth(path, size.depth)?;
            spend("move", &mut self.deepened, size.bytes, MAX_DEEPENED_BYTES)?;
        }
        self.place("move", path)?.insert(value)
    }

    fn copy(&mut self, from: &str, path: &str) -> Result<(), String> {
        let value = self.place("copy", from)?.read()?.clone();
        let size = measure(&value);
        check_depth(path, size.depth)?;
        spend("copy", &mut self.copied, size.bytes, MAX_COPIED_BYTES)?;
        self.place("copy", path)?.insert(value)
    }

    fn place(&mut self, op: &str, path: &str) -> Result<Place<'_>, String> {
        Place::find(self.root, path)
            .ok_or_else(|| format!("{op} operation does not apply: doc is missing path: {path:?}: missing value"))
    }
}

/// What a pointer names: a member or an item, which need not exist, of a container that does.
enum Place<'a> {
    Member(&'a mut Object, String),
    Item(&'a mut Vec<Value>, String),
}

impl<'a> Place<'a> {
    fn find(root: &'a mut Value, pointer: &str) -> Option<Self> {
        let unescape = |token: &str| token.replace("~1", "/").replace("~0", "~");
        let (parents, last) = pointer.rsplit_once('/')?;
        let mut container = root;
        for token in parents.split('/').skip(1) {
            container = match container {
                Value::Object(members) => members.get_mut(&unescape(token))?,
                Value::Array(items) => position(token, items.len()).ok().and_then(|index| items.get_mut(index))?,
                _ => return None,
            };
        }
        match container {
            Value::Object(members) => Some(Self::Member(members, unescape(last))),
            Value::Array(items) => Some(Self::Item(items, last.to_owned())),
            _ => None,
        }
    }

    fn read(self) -> Result<&'a Value, String> {
        let found = match self {
            Self::Member(members, key) => members.get(&key),
            Self::Item(items, token) => items.get(position(&token, items.len())?),
        };
        Ok(found.unwrap_or(&Value::Null))
    }

    fn insert(self, value: Value) -> Result<(), String> {
        match self {
            Self::Member(members, key) => drop(members.insert(key, value)),
            Self::Item(items, token) if token == "-" => items.push(value),
            Self::Item(items, token) => items.insert(position(&token, items.len() + 1)?, value),
        }
        Ok(())
    }

    fn overwrite(self, value: Value) -> Result<(), String> {
        match self {
            Self::Member(members, key) => drop(members.insert(key, value)),
            Self::Item(items, token) => {
                let index = position(&token, items.len())?;
                items[index] = value;
            }
        }
        Ok(())
    }

    fn remove(self) -> Result<Value, String> {
        match self {
            Self::Member(members, key) => {
                members.remove(&key).ok_or_else(|| format!("Unable to remove nonexistent key: {key}: missing value"))
            }
            Self::Item(items, token) => Ok(items.remove(position(&token, items.len())?)),
        }
    }
}

/// The position below `len` that an index names.
fn position(token: &str, len: usize) -> Result<usize, String> {
    let index = token.parse::<isize>().ok();
    index
        .and_then(|index| usize::try_from(index).ok().or_else(|| len.checked_add_signed(index)))
        .filter(|&position| position < len)
        .ok_or_else(|| format!("Unable to access invalid index: {token}: invalid index referenced"))
}

fn depth_of(pointer: &str) -> usize {
    pointer.matches('/').count()
}

fn check_depth(pointer: &str, value_depth: usize) -> Result<(), String> {
    if depth_of(pointer) + value_depth > MAX_DEPTH {
        return Err(format!("the patched document would nest deeper than {MAX_DEPTH} levels"));
    }
    Ok(())
}

fn spend(op: &str, spent: &mut usize, bytes: usize, limit: usize) -> Result<(), String> {
    *spent += bytes;
    if *spent > limit {
        return Err(format!(
            "Unable to complete the {op}, the accumulated size increase of {op} is {spent}, exceeding the limit {limit}"
        ));
    }
    Ok(())
}

struct Size {
    /// About the length as JSON.
    bytes: usize,
    depth: usize,
}

fn measure(value: &Value) -> Size {
    let enclose = |outer: Size, (key_bytes, inner): (usize, Size)| Size {
        bytes: outer.bytes + key_bytes + inner.bytes + 1,
        depth: outer.depth.max(inner.depth + 1),
    };
    let brackets = Size { bytes: 2, depth: 1 };
    match value {
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key.len() + 3, measure(member))).fold(brackets, enclose)
        }
        Value::Array(items) => items.iter().map(|item| (0, measure(item))).fold(brackets, enclose),
        Value::String(text) => Size { bytes: text.len() + 2, depth: 0 },
        _ => Size { bytes: 4, depth: 0 },
    }
}
