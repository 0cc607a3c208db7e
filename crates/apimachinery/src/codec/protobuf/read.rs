//! The one reader of protobuf for all types.

use super::wire::{self, Field, Fields};
use crate::MAX_DEPTH;
use crate::codec::{DecodeError, lossy_text};
use crate::reflect::{List, Map, Reflect, Struct, Type, ViewMut};

/// Fills in `target` from a message without an envelope. Unknown fields are skipped, and invalid UTF-8 becomes U+FFFD.
pub fn read(message: &[u8], target: &mut dyn Struct) -> Result<(), DecodeError> {
    read_struct(message, target, 0)
}

/// `depth` counts as JSON would, so that what is read here can be read again after it was printed.
fn read_struct(message: &[u8], target: &mut dyn Struct, depth: usize) -> Result<(), DecodeError> {
    if depth >= MAX_DEPTH {
        return Err(DecodeError::too_deep());
    }
    let info = target.info();
    let depth = depth + usize::from(!info.untagged);
    let (mut position, mut filled) = (0, target.filled());
    for field in Fields::of(message) {
        let (tag, value) = field?;
        let Some(index) = index_of(tag, info.by_tag, &mut position) else { continue };
        // About half of all fields only repeat the zero value that they have already.
        if wire::zero_of(info, filled, index) == Some(value) {
            continue;
        }
        filled = filled.with(index, true);
        let (Some(facts), Some(target)) = (info.fields.get(index), target.get_mut(index)) else { continue };
        match (target.view_mut(), value) {
            (ViewMut::String(text), Field::Bytes(bytes)) => *text = lossy_text(bytes).into_owned(),
            (ViewMut::List(_) | ViewMut::Map(_), _) if depth >= MAX_DEPTH => return Err(DecodeError::too_deep()),
            (ViewMut::List(list), Field::Bytes(bytes)) if facts.wrapped => read_wrapped(bytes, list, depth)?,
            (ViewMut::List(list), Field::Bytes(bytes)) if matches!(facts.ty, Type::List(Type::Int32 | Type::Int64)) => {
                read_packed(bytes, list, depth)?;
            }
            (target, _) => read_view(value, target, depth)?,
        }
    }
    Ok(())
}

/// Fields nearly always come in order, so the search goes on from the last `position`.
#[inline]
fn index_of(tag: u32, by_tag: &[(u32, usize)], position: &mut usize) -> Option<usize> {
    if by_tag.get(*position).is_none_or(|(last, _)| *last > tag) {
        *position = 0;
    }
    *position += by_tag.get(*position..)?.iter().position(|(known, _)| *known >= tag)?;
    by_tag.get(*position).filter(|(known, _)| *known == tag).map(|(_, index)| *index)
}

fn read_field(value: Field<'_>, target: &mut dyn Reflect, depth: usize) -> Result<(), DecodeError> {
    read_view(value, target.view_mut(), depth)
}

fn read_view(value: Field<'_>, target: ViewMut<'_>, depth: usize) -> Result<(), DecodeError> {
    match (target, value) {
        (ViewMut::Bool(flag), Field::Varint(number)) => *flag = number != 0,
        (ViewMut::Int32(target), Field::Varint(number)) => *target = number as i32,
        (ViewMut::Int64(target), Field::Varint(number)) => *target = number.cast_signed(),
        (ViewMut::Float(target), Field::Fixed(bits)) => *target = f64::from_bits(bits),
        (ViewMut::String(text), Field::Bytes(bytes)) => *text = lossy_text(bytes).into_owned(),
        (ViewMut::Bytes(target), Field::Bytes(bytes)) => bytes.clone_into(target),
        (ViewMut::Pointer(pointer), _) => read_field(value, pointer.fill(), depth)?,
        (ViewMut::List(list), _) => read_field(value, list.append_zero(), depth + 1)?,
        (ViewMut::Map(map), Field::Bytes(entry)) => read_entry(entry, map, depth + 1)?,
        (ViewMut::Struct(fields), Field::Bytes(message)) => read_struct(message, fields, depth)?,
        (ViewMut::Opaque(opaque), Field::Bytes(message)) => {
            opaque.read_protobuf(message).map_err(DecodeError::Mismatch)?;
        }
        _ => return Err(wire::malformed("wireType")),
    }
    Ok(())
}

fn read_entry(entry: &[u8], map: &mut dyn Map, depth: usize) -> Result<(), DecodeError> {
    let target = map.insert_zero(lossy_text(wire::find_bytes(entry, 1)?).into_owned());
    for field in Fields::of(entry) {
        match (field?, target.view_mut()) {
            ((2, Field::Bytes(message)), ViewMut::List(list)) => read_wrapped(message, list, depth)?,
            ((2, value), _) => read_field(value, target, depth)?,
            _ => {}
        }
    }
    Ok(())
}

fn read_wrapped(message: &[u8], list: &mut dyn List, depth: usize) -> Result<(), DecodeError> {
    for field in Fields::of(message) {
        if let (1, value) = field? {
            read_field(value, list.append_zero(), depth + 1)?;
        }
    }
    Ok(())
}

fn read_packed(bytes: &[u8], list: &mut dyn List, depth: usize) -> Result<(), DecodeError> {
    let mut numbers = Fields::of(bytes);
    while !numbers.rest().is_empty() {
        read_field(Field::Varint(numbers.varint()?), list.append_zero(), depth)?;
    }
    Ok(())
}
