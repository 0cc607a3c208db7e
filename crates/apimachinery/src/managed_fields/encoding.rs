//! Sets of fields as `FieldsV1`: nested objects, in which `.` marks a member that has members below it.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::element::Element;
use super::set::FieldSet;
use crate::MAX_DEPTH;
use crate::codec::json::Key;
use crate::meta::FieldsV1;

/// A set is written no deeper than this, so that the object which carries it in its metadata can be read again.
const MAX_WRITTEN_DEPTH: usize = MAX_DEPTH - 10;

pub(super) fn encode(set: &FieldSet) -> FieldsV1 {
    let mut out = Vec::with_capacity(4 << 10);
    write(set, 0, &mut out);
    FieldsV1::of_compact(str::from_utf8(&out).unwrap_or_default())
}

fn write(set: &FieldSet, depth: usize, out: &mut Vec<u8>) {
    out.push(b'{');
    let children = if depth < MAX_WRITTEN_DEPTH { set.children() } else { &[] };
    for (index, (element, child)) in children.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        } else if set.member && depth > 0 {
            out.extend_from_slice(br#"".":{},"#);
        }
        element.write(out);
        out.push(b':');
        write(child, depth + 1, out);
    }
    out.push(b'}');
}

pub(super) fn decode(fields: &FieldsV1) -> Option<FieldSet> {
    let mut source = serde_json::Deserializer::from_str(fields.text());
    // `FieldsV1` has checked the depth of its text.
    source.disable_recursion_limit();
    let mut set = FieldSet::deserialize(&mut source).ok()?;
    set.member = false;
    Some(set)
}

impl<'de> Deserialize<'de> for FieldSet {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(SetVisitor)
    }
}

struct SetVisitor;

impl<'de> Visitor<'de> for SetVisitor {
    type Value = FieldSet;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a set of fields")
    }

    fn visit_unit<E: Error>(self) -> Result<FieldSet, E> {
        Ok(FieldSet::LEAF)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<FieldSet, A::Error> {
        let (mut member, mut children) = (false, Vec::new());
        while let Some((Key(key), child)) = entries.next_entry::<_, FieldSet>()? {
            if key == "." {
                member = true;
            } else if let Some(element) = Element::parse(&key).map_err(A::Error::custom)? {
                children.push((element, child));
            }
        }
        Ok(FieldSet::new(member || children.is_empty(), children))
    }
}
