//! Defaulting: a field that is missing, or `null` without leave, gets the schema's default.

use serde_json::{Map, Value};

use super::Structural;

/// How many bytes of JSON defaults may add to one object. A long list and a large default would otherwise multiply.
const MAX_ADDED_BYTES: usize = 8 << 20;

/// An object would outgrow any store if it were defaulted.
#[derive(Debug, thiserror::Error)]
#[error("the schema's defaults add more than {MAX_ADDED_BYTES} bytes to the object")]
pub(crate) struct TooManyDefaults;

impl Structural {
    /// Fills in the defaults of an object's fields, and those inside the defaults.
    pub(crate) fn default_fields(&self, fields: &mut Map<String, Value>) -> Result<(), TooManyDefaults> {
        Defaulter { room: MAX_ADDED_BYTES }.object(fields, self)
    }
}

struct Defaulter {
    room: usize,
}

impl Defaulter {
    fn object(&mut self, fields: &mut Map<String, Value>, schema: &Structural) -> Result<(), TooManyDefaults> {
        for (name, property) in &schema.properties {
            if !fields.contains_key(name)
                && let Some(default) = self.default_of(property, name.len())?
            {
                fields.insert(name.clone(), default);
            }
        }
        for (key, value) in fields {
            if let Some(child) = schema.child(key) {
                self.value(value, child)?;
            }
        }
        Ok(())
    }

    fn value(&mut self, value: &mut Value, schema: &Structural) -> Result<(), TooManyDefaults> {
        if !schema.contains.defaults {
            return Ok(());
        }
        if value.is_null() && !schema.nullable {
            *value = self.default_of(schema, 0)?.unwrap_or_default();
        }
        match (value, schema.items()) {
            (Value::Object(fields), _) => self.object(fields, schema),
            (Value::Array(items), Some(schema)) => items.iter_mut().try_for_each(|item| self.value(item, schema)),
            _ => Ok(()),
        }
    }

    fn default_of(&mut self, schema: &Structural, key_size: usize) -> Result<Option<Value>, TooManyDefaults> {
        let Some(default) = &schema.default else { return Ok(None) };
        self.room = self.room.checked_sub(key_size + default.size).ok_or(TooManyDefaults)?;
        Ok(Some(default.value.clone()))
    }
}
