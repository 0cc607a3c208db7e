//! The wire format, for code that handles a message without decoding it.

use crate::codec::DecodeError;
use crate::reflect::{FieldMask, StructInfo};

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const BYTES: u64 = 2;
const FIXED32: u64 = 5;

/// The value of a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field<'a> {
    /// An integer or a boolean.
    Varint(u64),
    /// The bits of a floating-point number.
    Fixed(u64),
    /// Text, bytes or a message.
    Bytes(&'a [u8]),
}

/// What the field at `index` is sent as, if it is not `filled` and is text, an integer or a boolean.
#[inline]
pub(super) fn zero_of(info: &StructInfo, filled: FieldMask, index: usize) -> Option<Field<'static>> {
    match index {
        _ if filled.has(index) => None,
        _ if info.digest.texts.has(index) => Some(Field::Bytes(&[])),
        _ => info.digest.varints.has(index).then_some(Field::Varint(0)),
    }
}

/// The fields of a message with their numbers. It ends after the first error.
#[derive(Debug, Clone)]
pub struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// The fields of `message`.
    pub fn of(message: &'a [u8]) -> Self {
        Self(message)
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub(super) fn varint(&mut self) -> Result<u64, DecodeError> {
        match self.0 {
            [byte @ ..0x80, rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(*byte))
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first().ok_or_else(truncated)?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed("integer"))
    }

    #[inline]
    fn take(&mut self, length: u64) -> Result<&'a [u8], DecodeError> {
        usize::try_from(length).ok().and_then(|length| self.0.split_off(..length)).ok_or_else(truncated)
    }

    /// The next field, if its key takes one or two bytes and its number or length one, as most do.
    #[inline(always)]
    fn short_field(&mut self) -> Option<(u32, Field<'a>)> {
        let (key, byte, rest) = match self.0 {
            [key @ 8..0x80, byte @ ..0x80, rest @ ..] => (u32::from(*key), byte, rest),
            [low @ 0x80..=0xFF, high @ 1..0x80, byte @ ..0x80, rest @ ..] => {
                (u32::from(low & 0x7F) | u32::from(*high) << 7, byte, rest)
            }
            _ => return None,
        };
        let (value, rest) = match u64::from(key & 7) {
            VARINT => (Field::Varint((*byte).into()), rest),
            BYTES => rest.split_at_checked((*byte).into()).map(|(bytes, rest)| (Field::Bytes(bytes), rest))?,
            _ => return None,
        };
        self.0 = rest;
        Some((key >> 3, value))
    }

    fn field(&mut self) -> Result<(u32, Field<'a>), DecodeError> {
        let key = self.varint()?;
        let tag = u32::try_from(key >> 3).ok().filter(|&tag| tag > 0).ok_or_else(|| malformed("tag"))?;
        let little_endian = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let value = match key & 7 {
            VARINT => Field::Varint(self.varint()?),
            FIXED64 => Field::Fixed(little_endian(self.take(8)?)),
            FIXED32 => Field::Fixed(little_endian(self.take(4)?)),
            BYTES => Field::Bytes(self.varint().and_then(|length| self.take(length))?),
            _ => return Err(malformed("wireType")),
        };
        Ok((tag, value))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u32, Field<'a>), DecodeError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(field) = self.short_field() {
            return Some(Ok(field));
        }
        (!self.0.is_empty()).then(|| self.field().inspect_err(|_| self.0 = &[]))
    }
}

#[cold]
fn truncated() -> DecodeError {
    DecodeError::Malformed("unexpected EOF".into())
}

#[cold]
pub(super) fn malformed(what: &str) -> DecodeError {
    DecodeError::Malformed(format!("proto: illegal {what}"))
}

fn find(message: &[u8], tag: u32) -> Result<Option<Field<'_>>, DecodeError> {
    let mut found = None;
    for field in Fields::of(message) {
        if let (at, value) = field?
            && at == tag
        {
            found = Some(value);
        }
    }
    Ok(found)
}

/// The last field with this number as bytes, which are empty if there is none.
pub fn find_bytes(message: &[u8], tag: u32) -> Result<&[u8], DecodeError> {
    match find(message, tag)? {
        Some(Field::Bytes(bytes)) => Ok(bytes),
        Some(_) => Err(malformed("wireType")),
        None => Ok(&[]),
    }
}

/// The last field with this number as an integer, which is 0 if there is none.
pub(crate) fn find_int(message: &[u8], tag: u32) -> Result<i64, DecodeError> {
    match find(message, tag)? {
        Some(Field::Varint(number)) => Ok(number.cast_signed()),
        Some(_) => Err(malformed("wireType")),
        None => Ok(0),
    }
}

fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn key(tag: u32, wire_type: u64) -> u64 {
    u64::from(tag) << 3 | wire_type
}

/// Appends a key, and the integer or the length that follows it.
#[inline(always)]
fn write_start(key: u64, number: u64, out: &mut Vec<u8>) {
    match (key, number) {
        (..0x80, ..0x80) => out.extend_from_slice(&[key as u8, number as u8]),
        (..0x4000, ..0x80) => out.extend_from_slice(&[key as u8 | 0x80, (key >> 7) as u8, number as u8]),
        _ => [key, number].into_iter().for_each(|value| write_varint(value, out)),
    }
}

/// Appends a field that holds an integer or a boolean.
#[inline]
pub fn write_int(tag: u32, value: i64, out: &mut Vec<u8>) {
    write_start(key(tag, VARINT), value.cast_unsigned(), out);
}

/// Appends a field that holds a double.
pub fn write_float(tag: u32, value: f64, out: &mut Vec<u8>) {
    write_varint(key(tag, FIXED64), out);
    out.extend_from_slice(&value.to_le_bytes());
}

/// Appends what precedes a field of `length` bytes.
#[inline]
pub fn write_header(tag: u32, length: usize, out: &mut Vec<u8>) {
    write_start(key(tag, BYTES), length as u64, out);
}

/// Appends a field of text or bytes, or a message that is already encoded.
#[inline]
pub fn write_bytes(tag: u32, bytes: &[u8], out: &mut Vec<u8>) {
    write_header(tag, bytes.len(), out);
    if !bytes.is_empty() {
        out.extend_from_slice(bytes);
    }
}

/// Appends a field with the message that `body` writes.
pub fn write_message(tag: u32, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    // The length is known only afterwards. Most take one byte; for the others the message is moved.
    write_header(tag, 0, out);
    let start = out.len();
    body(out);
    match u8::try_from(out.len() - start) {
        Ok(length @ ..0x80) => out[start - 1] = length,
        _ => insert_length(start, out),
    }
}

/// Puts the length of what follows `start` in the place of the one byte before it.
fn insert_length(start: usize, out: &mut Vec<u8>) {
    let end = out.len();
    write_varint((end - start) as u64, out);
    out[start - 1] = out.remove(end);
    let further = out.len() - end;
    out[start..].rotate_right(further);
}

/// How many bytes a field takes whose content has `length`.
pub fn field_length(tag: u32, length: usize) -> usize {
    let width = |value: u64| (value | 1).ilog2() as usize / 7 + 1;
    width(u64::from(tag) << 3) + width(length as u64) + length
}
