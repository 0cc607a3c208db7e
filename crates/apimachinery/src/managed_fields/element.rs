//! One step of a path into an object.

use std::fmt;

use serde_json::Value;
use smol_str::SmolStr;

use crate::codec::json;
use crate::go_format::quote;
use crate::reflect::{MapNode, Node};
use crate::schema::{GoText, ListKey, Topology};

/// A step, held as `FieldsV1` spells it: `f:name` for a member, `k:{"name":"a"}` for the item with these keys,
/// `v:"a"` for an item of a set, and `i:0` for a position. Equal steps have equal text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Element {
    /// The letter before the colon.
    kind: u8,
    text: SmolStr,
}

/// Why a list item cannot be told from its neighbours.
#[derive(Debug, thiserror::Error)]
pub(super) enum ItemError {
    #[error("associative list with keys may not have a null element")]
    Null,
    #[error("associative list with keys may not have non-map elements")]
    NotAMap,
    #[error(
        "associative list with keys has an element that omits all key fields [{0}] (and doesn't have default values \
         for any key fields)"
    )]
    NoKeys(String),
    #[error("associative list without keys has an element that's {0}")]
    NotAScalar(&'static str),
}

impl Element {
    pub(super) fn field(name: &str) -> Self {
        Self { kind: b'f', text: name.into() }
    }

    /// The step to `item` in a list that is not atomic.
    pub(super) fn of_item(item: &Node<'_>, topology: &Topology<'_>) -> Result<Self, ItemError> {
        match (topology, item) {
            (Topology::Keyed(keys), Node::Map(map)) => Self::of_keys(*map, keys)
                .ok_or_else(|| ItemError::NoKeys(Vec::from_iter(keys.iter().map(|key| quote(key.name))).join(" "))),
            (Topology::Keyed(_), Node::Null) => Err(ItemError::Null),
            (Topology::Keyed(_), _) => Err(ItemError::NotAMap),
            (_, Node::Map(_)) => Err(ItemError::NotAScalar("a map type")),
            (_, Node::List(_)) => Err(ItemError::NotAScalar("a list type")),
            (_, Node::Null) => Err(ItemError::NotAScalar("an explicit null")),
            (_, scalar) => Ok(Self::with_json(b'v', |text| json::write_node(scalar, text))),
        }
    }

    /// `None` if the item has none of the keys.
    fn of_keys(item: MapNode<'_>, keys: &[ListKey<'_>]) -> Option<Self> {
        let element = Self::with_json(b'k', |text| {
            for key in keys {
                let Some(value) = item.get(key.name).or_else(|| key.default.as_ref().map(Node::from)) else { continue };
                text.push(if text.is_empty() { b'{' } else { b',' });
                json::write_node(&Node::String(key.name.into()), text);
                text.push(b':');
                json::write_node(&value, text);
            }
            text.push(b'}');
        });
        (element.text.len() > 1).then_some(element)
    }

    fn with_json(kind: u8, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut text = Vec::with_capacity(64);
        write(&mut text);
        Self { kind, text: str::from_utf8(&text).unwrap_or_default().into() }
    }

    /// Reads a key of `FieldsV1`. A kind of step that a later version may add gives `Ok(None)`.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, &'static str> {
        let (prefix, rest) = text.split_at_checked(2).ok_or("a key is too short")?;
        match prefix.as_bytes() {
            b"f:" => Ok(Some(Self::field(rest))),
            &[kind @ (b'k' | b'v' | b'i'), b':'] => {
                let mut value: Value = serde_json::from_str(rest).map_err(|_| "a key holds no JSON")?;
                if kind == b'k' && !value.is_object() || kind == b'i' && !value.is_i64() {
                    return Err("a key holds the wrong type");
                }
                value.sort_all_objects();
                Ok(Some(Self::with_json(kind, |text| json::write(&value, text))))
            }
            [_, b':'] => Ok(None),
            _ => Err("a key has no colon"),
        }
    }

    /// Appends the step as a JSON string.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[b'"', self.kind, b':']);
        json::escaped(self.text.as_bytes(), out);
        out.push(b'"');
    }

    pub(super) fn as_field(&self) -> Option<&str> {
        (self.kind == b'f').then_some(&self.text)
    }

    /// The JSON in a step that is no field.
    fn value(&self) -> Value {
        let text = Some(&self.text).filter(|_| self.as_field().is_none());
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Sorts the items in a message by their keys' values, so that port 80 precedes port 443.
    pub(super) fn display_order(&self) -> Vec<(Option<i64>, Option<String>)> {
        let rank = |value: &Value| (value.as_i64(), value.as_str().map(str::to_owned));
        match self.value() {
            Value::Object(keys) => keys.values().map(rank).collect(),
            value => vec![rank(&value)],
        }
    }
}

/// Prints `.name`, `[name="a"]`, `[="a"]` or `[0]`.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value: &Value| value.as_str().map_or_else(|| GoText(value).to_string(), quote);
        match (self.as_field(), self.value()) {
            (Some(name), _) => write!(f, ".{name}"),
            (_, value) if self.kind == b'v' => write!(f, "[={}]", show(&value)),
            (_, Value::Object(keys)) => {
                let keys: Vec<_> = keys.iter().map(|(name, value)| format!("{name}={}", show(value))).collect();
                write!(f, "[{}]", keys.join(","))
            }
            (_, index) => write!(f, "[{index}]"),
        }
    }
}
