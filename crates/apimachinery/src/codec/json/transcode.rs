//! From protobuf straight to JSON, with no object between. This is how most stored objects are answered.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::repeats::Repeats;
use super::write::{boolean, float, integer, member_name, separate, string, write};
use crate::MAX_DEPTH;
use crate::codec::protobuf::wire::{self, Field, Fields};
use crate::meta::{IntOrString, MicroTime, Time, TypeMeta};
use crate::reflect::{FieldInfo, FieldMask, Opaque, StructInfo, Type};

/// Appends the JSON of the object in `message`, with these `types`, just as decoding and writing it would.
///
/// The message must come from [`protobuf::write`](crate::codec::protobuf::write), since its text is copied unchecked.
/// A few rare shapes are not handled: the result is then false, and `out` is unchanged.
#[must_use]
pub fn transcode(message: &[u8], info: &StructInfo, types: &TypeMeta, out: &mut Vec<u8>) -> bool {
    Pass { start: out.len(), out, whole: message, runs: Vec::with_capacity(128), repeats: None }.object(info, types)
}

/// Does what [`transcode`] does to a series of objects, and copies the JSON of what each shares with the one before.
#[derive(Default)]
pub struct Transcoder(Repeats);

impl Transcoder {
    /// See [`transcode`].
    #[must_use]
    pub fn transcode(&mut self, message: &[u8], info: &StructInfo, types: &TypeMeta, out: &mut Vec<u8>) -> bool {
        let (start, runs) = (out.len(), Vec::with_capacity(128));
        self.0.begin();
        let done = Pass { start, out, whole: message, runs, repeats: Some(&mut self.0) }.object(info, types);
        self.0.end(message, done.then(|| &out[start..]));
        done
    }
}

/// The work on one object.
struct Pass<'a, 'm> {
    out: &'a mut Vec<u8>,
    /// Where its JSON begins in `out`.
    start: usize,
    whole: &'m [u8],
    /// For each field of each open struct, the part of the message that holds it.
    runs: Vec<&'m [u8]>,
    repeats: Option<&'a mut Repeats>,
}

impl<'m> Pass<'_, 'm> {
    fn object(mut self, info: &StructInfo, types: &TypeMeta) -> bool {
        write(types, self.out);
        self.out.pop();
        let done = self.members(self.whole, info, 0).is_some();
        match done {
            true => self.out.push(b'}'),
            false => self.out.truncate(self.start),
        }
        done
    }

    fn members(&mut self, message: &'m [u8], info: &StructInfo, depth: usize) -> Option<()> {
        // A field without a number is the type of an embedded object, which protobuf lacks.
        let lacks_fields = depth > 0 && info.by_tag.len() < info.fields.len();
        if info.untagged || lacks_fields || depth >= MAX_DEPTH || info.fields.len() > FieldMask::WIDTH {
            return None;
        }
        let first = self.runs.len();
        let present = self.find_runs(message, info)?;
        for (index, field) in (present | info.digest.always_printed).select(info.fields) {
            if field.tag != 0 {
                self.member(self.runs[first + index], field, depth + 1)?;
            }
        }
        self.runs.truncate(first);
        Some(())
    }

    /// The message has its fields in the order of their numbers, which is not that of JSON. Returns those it found.
    fn find_runs(&mut self, message: &'m [u8], info: &StructInfo) -> Option<FieldMask> {
        let first = self.runs.len();
        self.runs.resize(first + info.fields.len(), &[]);
        let (runs, digest) = (&mut self.runs[first..], &info.digest);
        let (mut fields, mut known) = (Fields::of(message), info.by_tag.iter());
        let (mut current, mut run, mut present) = ((0, 0), message, FieldMask::NONE);
        while let (rest, Some(field)) = (fields.rest(), fields.next()) {
            let (tag, value) = field.ok()?;
            if tag != current.0 {
                (current, run) = (*known.find(|(known, _)| *known == tag)?, rest);
            }
            let index = current.1;
            *runs.get_mut(index)? = &run[..run.len() - fields.rest().len()];
            // Protobuf holds the zero values that JSON leaves out.
            present = present.with(index, !(is_zero(value) & digest.always_sent.has(index)));
        }
        Some(present)
    }

    fn member(&mut self, run: &'m [u8], field: &FieldInfo, depth: usize) -> Option<()> {
        let Some(value) = values(run).next() else {
            member_name(field.name, self.out);
            self.out.extend_from_slice(if field.name == "items" { b"[]" } else { b"null" });
            return matches!(field.ty, Type::Pointer(_) | Type::List(_) | Type::Map(_) | Type::Bytes).then_some(());
        };
        match (field.ty, value) {
            (Type::String, Field::Bytes(text)) => {
                member_name(field.name, self.out);
                string(text, self.out);
                return Some(());
            }
            _ if field.wrapped => return None,
            (_, Field::Bytes(message)) if field.inline => return self.members(message, field.ty.struct_info()?, depth),
            (Type::Opaque(_), Field::Bytes([])) if field.omit_zero => return Some(()),
            _ => member_name(field.name, self.out),
        }
        let Some((repeats, slot)) = self.repeats.as_ref().zip(Repeats::slot(field, run)) else {
            return self.content(run, value, field, depth);
        };
        let begin = self.out.len() - self.start;
        match repeats.find(slot, field, run) {
            Some(json) => self.out.extend_from_slice(json),
            None => self.content(run, value, field, depth)?,
        }
        let offset = run.as_ptr().addr() - self.whole.as_ptr().addr();
        self.repeats.as_mut()?.note(slot, field, offset..offset + run.len(), begin..self.out.len() - self.start);
        Some(())
    }

    /// `value` is the first in `run`.
    fn content(&mut self, run: &'m [u8], value: Field<'m>, field: &FieldInfo, depth: usize) -> Option<()> {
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

#[inline]
fn is_zero(value: Field<'_>) -> bool {
    match value {
        Field::Varint(number) => number == 0,
        Field::Fixed(bits) => f64::from_bits(bits) == 0.0,
        Field::Bytes(bytes) => bytes.is_empty(),
    }
}

#[inline]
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
