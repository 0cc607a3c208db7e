//! Spares a merging patch the parts of an object that it does not mention.

use std::mem::take;

use serde_json::{Map, Value};

use crate::codec::json;
use crate::meta::{ManagedFieldsEntry, Object};
use crate::reflect::{Node, clear};

/// What is left of an object once the members that a merge patch or a strategic merge patch concerns are taken out.
#[doc(hidden)]
pub struct Remainder {
    object: Box<dyn Object>,
    managed_fields: Vec<ManagedFieldsEntry>,
}

impl Remainder {
    /// Splits `object` into the document to patch and the rest. `None` if the patch may concern anything, as one does
    /// that has directives for the whole object or its metadata, or that sets `managedFields`.
    pub fn split(mut object: Box<dyn Object>, patch: &Value) -> Option<(Value, Self)> {
        let patch = patch.as_object()?;
        let is_plain = |members: &Map<_, _>| !members.keys().any(|key: &String| key.starts_with('$'));
        let spares_owners = |metadata: &Map<_, _>| is_plain(metadata) && !metadata.contains_key("managedFields");
        if !is_plain(patch) || patch.get("metadata").is_some_and(|value| !value.as_object().is_some_and(spares_owners))
        {
            return None;
        }
        let managed_fields = take(&mut object.meta_mut().managed_fields);
        let mut document = Map::new();
        for (index, field) in object.info().fields.iter().enumerate() {
            // An inlined field may hold any key.
            if field.inline {
                let Value::Object(members) = json::to_value(object.get(index)?) else { return None };
                document.extend(members);
            } else if patch.contains_key(field.name) {
                document.extend(Node::of(&*object).get(field.name).map(|value| (field.name.into(), value.to_value())));
            } else {
                continue;
            }
            clear(object.get_mut(index)?)?;
        }
        Some((document.into(), Self { object, managed_fields }))
    }

    /// The whole object again, given the patched document. `None` if that has any fault, unknown fields included.
    pub fn join(mut self, document: &Value) -> Option<Box<dyn Object>> {
        json::read_value(document, &mut *self.object).ok().filter(Vec::is_empty)?;
        self.object.meta_mut().managed_fields = self.managed_fields;
        Some(self.object)
    }
}
