//! The identity and the order of the items of merged lists.

use std::collections::HashMap;
use std::mem::discriminant;

use serde_json::Value;

use super::{PATCH, PatchError, SET_ORDER};
use crate::schema::GoText;

/// Tells the items of a list apart: objects by a merge key, scalars by themselves.
#[derive(Clone, Copy)]
pub(super) struct Identity<'a>(pub(super) Option<&'a str>);

impl Identity<'_> {
    pub(super) fn of(self, item: &Value) -> Result<&Value, PatchError> {
        let Some(key) = self.0 else { return Ok(item) };
        if !item.is_object() {
            return Err(PatchError::Unmergeable(format!("expected an object, but received {}", GoText(item))));
        }
        item.get(key).ok_or_else(|| {
            PatchError::Unmergeable(format!("map: {} does not contain declared merge key: {key}", GoText(item)))
        })
    }

    /// Where each identity first occurs in `items`.
    pub(super) fn ranks(self, items: &[Value]) -> Ranks {
        let mut ranks = Ranks::default();
        for id in items.iter().filter_map(|item| self.of(item).ok()) {
            ranks.append(id);
        }
        ranks
    }

    /// Orders a merged list. The items that `wanted` ranks take that order. The others keep their `former` order, and
    /// stay ahead of the wanted items that they were ahead of.
    pub(super) fn arrange(self, items: Vec<Value>, wanted: &Ranks, former: &Ranks) -> Result<Vec<Value>, PatchError> {
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for item in items {
            let id = self.of(&item)?;
            let was = former.get(id);
            match wanted.get(id) {
                Some(rank) => named.push((rank, was, item)),
                None => others.push((was, item)),
            }
        }
        named.sort_by_key(|(rank, _, item)| (is_deletion(item), *rank));
        others.sort_by_key(|(was, item)| (is_deletion(item), was.unwrap_or(usize::MAX)));

        let mut arranged = Vec::with_capacity(named.len() + others.len());
        let mut others = others.into_iter().peekable();
        for (_, was, item) in named {
            while let Some((_, other)) = others.next_if(|(other_was, _)| other_was.is_some() && *other_was < was) {
                arranged.push(other);
            }
            arranged.push(item);
        }
        arranged.extend(others.map(|(_, other)| other));
        Ok(arranged)
    }

    /// A patch's items must all occur in its `$setElementOrder` list, and in that order.
    pub(super) fn check_order(self, patch: &[Value], order: &[Value]) -> Result<(), PatchError> {
        if order.is_empty() {
            return Ok(());
        }
        let mut remaining = order.iter();
        for item in patch.iter().filter(|item| item.get(PATCH).is_none()) {
            let id = self.of(item)?;
            loop {
                let Some(candidate) = remaining.next() else {
                    let [patch, order] = [patch, order].map(Value::from);
                    return Err(PatchError::Unmergeable(format!(
                        "The order in patch list:\n{}\n doesn't match {SET_ORDER} list:\n{}\n",
                        GoText(&patch),
                        GoText(&order)
                    )));
                };
                if self.of(candidate)? == id {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// An order of identities.
#[derive(Default)]
pub(super) struct Ranks(HashMap<Value, usize>);

impl Ranks {
    pub(super) fn get(&self, id: &Value) -> Option<usize> {
        self.0.get(id).copied()
    }

    /// Ranks `id` last, unless it has a rank already.
    pub(super) fn append(&mut self, id: &Value) {
        let next = self.0.len();
        self.0.entry(id.clone()).or_insert(next);
    }
}

pub(super) fn is_deletion(item: &Value) -> bool {
    item.get(PATCH).is_some_and(|directive| directive == "delete")
}

/// Whether the items of both lists are objects rather than scalars. Mixed lists and lists of lists cannot be merged.
pub(super) fn holds_objects(left: &[Value], right: &[Value]) -> Result<bool, PatchError> {
    let mut items = left.iter().chain(right);
    let Some(first) = items.next() else { return Ok(false) };
    if first.is_array() {
        return Err(PatchError::Inapplicable("lists of lists are not supported".into()));
    }
    if items.any(|item| discriminant(item) != discriminant(first)) {
        let both = Value::from(vec![left, right]);
        return Err(PatchError::Unmergeable(format!("list element types are not identical: {}", GoText(&both))));
    }
    Ok(first.is_object())
}
