//! Builds a document's value from its events, which bound the depth of the recursion.

use serde_json::{Map, Value};

use super::events::{Event, Events};
use super::scalar::Scalar;
use super::{Cause, Document, DuplicateKey, YamlError};

/// Reads the next document, if there is one.
pub(super) fn document(events: &mut Events<'_>) -> Result<Option<Document>, YamlError> {
    if !events.start_document()? {
        return Ok(None);
    }
    let first = events.next()?;
    let line = events.line();
    let mut builder = Builder { events, duplicates: Vec::new() };
    let value = builder.value(first)?;
    Ok(Some(Document { value, line, duplicates: builder.duplicates }))
}

struct Builder<'a, 'input> {
    events: &'a mut Events<'input>,
    duplicates: Vec<DuplicateKey>,
}

impl Builder<'_, '_> {
    fn value(&mut self, first: Event) -> Result<Value, YamlError> {
        match first {
            Event::Scalar(scalar) => scalar.into_value().map_err(|cause| cause.at(self.events.line())),
            Event::Sequence => self.sequence().map(Value::Array),
            Event::Mapping => self.mapping().map(Value::Object),
            Event::End => Ok(Value::Null),
        }
    }

    fn sequence(&mut self) -> Result<Vec<Value>, YamlError> {
        let mut items = Vec::new();
        loop {
            match self.events.next()? {
                Event::End => return Ok(items),
                first => items.push(self.value(first)?),
            }
        }
    }

    fn mapping(&mut self) -> Result<Map<String, Value>, YamlError> {
        let mut entries = Map::new();
        loop {
            let key = match self.events.next()? {
                Event::End => return Ok(entries),
                Event::Scalar(key) => key,
                Event::Sequence | Event::Mapping => return Err(Cause::BadKey.at(self.events.line())),
            };
            let first = self.events.next()?;
            let line = self.events.line();
            let value = self.value(first)?;
            match key {
                Scalar::Merge => self.merge(&mut entries, value, line)?,
                key => self.set(&mut entries, key.into_key().ok_or(Cause::BadKey.at(line))?, value, line),
            }
        }
    }

    /// As upstream, merged entries replace those before the `<<`; of several mappings, the first wins.
    fn merge(&mut self, entries: &mut Map<String, Value>, value: Value, line: usize) -> Result<(), YamlError> {
        let sources = match value {
            Value::Array(sources) => sources,
            source => vec![source],
        };
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else { return Err(Cause::BadMerge.at(line)) };
            if entries.is_empty() {
                *entries = source;
            } else {
                source.into_iter().for_each(|(key, value)| self.set(entries, key, value, line));
            }
        }
        Ok(())
    }

    fn set(&mut self, entries: &mut Map<String, Value>, key: String, value: Value, line: usize) {
        match entries.entry(key) {
            serde_json::map::Entry::Vacant(entry) => {
                entry.insert(value);
            }
            serde_json::map::Entry::Occupied(mut entry) => {
                self.duplicates.push(DuplicateKey { line, key: entry.key().clone() });
                entry.insert(value);
            }
        }
    }
}
