//! From protobuf straight to JSON, with no object between. This is how most stored objects are answered.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::write::{boolean, float, integer, member_name, separate, string, write};
use crate::MAX_DEPTH;
use crate::codec::protobuf::wire::{self, Field, Fields};
use crate::meta::{IntOrString, MicroTime, Time, TypeMeta};
use crate::reflect::{FieldInfo, Opaque, StructInfo, Type};

/// Appends the JSON of the object in `message`, with these `types`, just as decoding and writing it would.
///
/// The message must come from [`protobuf::write`](crate::codec::protobuf::write), since its text is copied unchecked.
/// A few rare shapes are not handled: the result is then false, and `out` is unchanged.
#[must_use]
pub fn transcode(message: &[u8], info: &StructInfo, types: &TypeMeta, out: &mut Vec<u8>) -> bool {
    let start = out.len();
    write(types, out);
    out.pop();
    let done = Transcoder { out, runs: Vec::with_capacity(256) }.members(message, info, 0).is_some();
    match done {
        true => out.push(b'}'),
        false => out.truncate(start),
    }
    done
}

struct Transcoder<'a, 'm> {
    out: &'a mut Vec<u8>,
    /// For each field of each open struct, the part of the message that holds it.
    runs: Vec<&'m [u8]>,
}

impl<'m> Transcoder<'_, 'm> {
    fn members(&mut self, message: &'m [u8], info: &StructInfo, depth: usize) -> Option<()> {
        if info.untagged || depth >= MAX_DEPTH {
            return None;
        }
        let first = self.runs.len();
        self.find_runs(message, info)?;
        for (index, field) in info.fields.iter().enumerate() {
            match self.runs[first + index] {
                // Protobuf lacks the type of an embedded object.
                _ if field.tag == 0 && depth > 0 => return None,
                [] if field.omit_empty || field.tag == 0 => {}
                run => self.member(run, field, depth + 1)?,
            }
        }
        self.runs.truncate(first);
        Some(())
    }

    /// The message has its fields in the order of their numbers, which is not that of JSON.
    fn find_runs(&mut self, message: &'m [u8], info: &StructInfo) -> Option<()> {
        let first = self.runs.len();
        self.runs.resize(first + info.fields.len(), &[]);
        let (mut fields, mut known) = (Fields::of(message), info.by_tag.iter());
        let (mut current, mut run) = ((0, 0), message);
        while let (rest, Some(field)) = (fields.rest(), fields.next()) {
            let (tag, value) = field.ok()?;
            if tag != current.0 {
                (current, run) = (*known.find(|(known, _)| *known == tag)?, rest);
            }
            if !is_omitted(info.fields.get(current.1)?, value) {
                *self.runs.get_mut(first + current.1)? = &run[..run.len() - fields.rest().len()];
            }
        }
        Some(())
    }

    fn member(&mut self, run: &'m [u8], field: &FieldInfo, depth: usize) -> Option<()> {
        let Some(value) = values(run).next() else {
            member_name(field.name, self.out);
            self.out.extend_from_slice(if field.name == "items" { b"[]" } else { b"null" });
            return matches!(field.ty, Type::Pointer(_) | Type::List(_) | Type::Map(_) | Type::Bytes).then_some(());
        };
        match (field.ty, value) {
            _ if field.wrapped => return None,
            (_, Field::Bytes(message)) if field.inline => return self.members(message, field.ty.struct_info()?, depth),
            (Type::Opaque(_), Field::Bytes([])) if field.omit_zero => return Some(()),
            _ => member_name(field.name, self.out),
        }
        match field.ty.pointee() {
            Type::List(item) => self.list(run, *item, depth),
            Type::Map(item) => self.map(run, *item, depth),
            ty => self.value(value, ty, depth),
        }
    }

    fn list(&mut self, run: &'m [u8], ty: Type, depth: usize) -> Option<()> {
        self.out.push(b'[');
        for item in values(run) {
            separate(self.out);
            self.value(item, ty, depth)?;
        }
        self.out.push(b']');
        Some(())
    }

    fn map(&mut self, run: &'m [u8], ty: Type, depth: usize) -> Option<()> {
        self.out.push(b'{');
        for entry in values(run) {
            let Field::Bytes(entry) = entry else { return None };
            let mut parts = values(entry);
            separate(self.out);
            self.value(parts.next()?, Type::String, depth)?;
            self.out.push(b':');
            self.value(parts.next()?, ty, depth)?;
        }
        self.out.push(b'}');
        Some(())
    }

    fn value(&mut self, value: Field<'m>, ty: Type, depth: usize) -> Option<()> {
        let out = &mut *self.out;
        match (ty, value) {
            (Type::String, Field::Bytes(text)) => string(text, out),
            (Type::Bool, Field::Varint(number)) => boolean(number != 0, out),
            (Type::Int32 | Type::Int64, Field::Varint(number)) => integer(number.cast_signed(), out),
            (Type::Float, Field::Fixed(bits)) => float(f64::from_bits(bits), out),
            (Type::Bytes, Field::Bytes(bytes)) => write!(out, "\"{}\"", BASE64_STANDARD.encode(bytes)).ok()?,
            (Type::Opaque(name), Field::Bytes(message)) => opaque(name, message, out)?,
            (Type::List(item), Field::Bytes(wrapped)) => self.list(wrapped, *item, depth)?,
            (Type::Struct(info), Field::Bytes(message)) => {
                out.push(b'{');
                self.members(message, info(), depth)?;
                self.out.push(b'}');
            }
            _ => return None,
        }
        Some(())
    }
}

/// Protobuf holds the zero values that JSON leaves out.
#[inline]
fn is_omitted(field: &FieldInfo, value: Field<'_>) -> bool {
    field.omit_empty
        && match (field.ty, value) {
            (Type::Bool | Type::Int32 | Type::Int64, Field::Varint(0)) | (Type::String, Field::Bytes([])) => true,
            (Type::Float, Field::Fixed(bits)) => f64::from_bits(bits) == 0.0,
            _ => false,
        }
}

fn values(message: &[u8]) -> impl Iterator<Item = Field<'_>> {
    Fields::of(message).map_while(Result::ok).map(|(_, value)| value)
}

fn opaque(name: &str, message: &[u8], out: &mut Vec<u8>) -> Option<()> {
    fn decoded<T: Opaque + Default>(message: &[u8]) -> Option<T> {
        let mut value = T::default();
        value.read_protobuf(message).ok().map(|()| value)
    }
    match name {
        _ if message.is_empty() => out.extend_from_slice(b"null"),
        "Quantity" => string(wire::find_bytes(message, 1).ok()?, out),
        "FieldsV1" | "RawExtension" | "JSON" => out.extend_from_slice(wire::find_bytes(message, 1).ok()?),
        "Time" => write!(out, "\"{}\"", decoded::<Time>(message)?).ok()?,
        "MicroTime" => write!(out, "\"{}\"", decoded::<MicroTime>(message)?).ok()?,
        "IntOrString" => write(&decoded::<IntOrString>(message)?, out),
        _ => return None,
    }
    Some(())
}
