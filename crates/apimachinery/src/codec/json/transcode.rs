//! From protobuf straight to JSON, with no object between. This is how most stored objects are answered.

use std::io::Write;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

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
    Pass::new(message, None, out).object(info, types)
}

/// A field of a message. In a list of them, each comes before those inside it, and all are in the order of JSON.
pub(super) struct Part {
    /// Where it is in the message, with its key.
    pub(super) input: Range<usize>,
    /// Where its value is in the JSON. An inlined struct and an entry of a map have none of their own.
    pub(super) output: Range<usize>,
    /// The index past the last part inside it.
    pub(super) end: usize,
    pub(super) ty: Type,
    pub(super) depth: usize,
}

/// The work on one object.
pub(super) struct Pass<'a, 'm> {
    out: &'a mut Vec<u8>,
    /// Where its JSON begins in `out`.
    start: usize,
    whole: &'m [u8],
    /// For each field of each open struct, the part of the message that holds it.
    runs: Vec<&'m [u8]>,
    parts: Option<&'a mut Vec<Part>>,
}

impl<'a, 'm> Pass<'a, 'm> {
    /// Given `parts`, it notes there the fields of `whole` that it writes.
    pub(super) fn new(whole: &'m [u8], parts: Option<&'a mut Vec<Part>>, out: &'a mut Vec<u8>) -> Self {
        Self { start: out.len(), out, whole, runs: Vec::new(), parts }
    }

    pub(super) fn object(mut self, info: &StructInfo, types: &TypeMeta) -> bool {
        self.runs.reserve(128);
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
        let Some((input, value)) = values(run).next() else {
            member_name(field.name, self.out);
            self.out.extend_from_slice(if field.name == "items" { b"[]" } else { b"null" });
            return matches!(field.ty, Type::Pointer(_) | Type::List(_) | Type::Map(_) | Type::Bytes).then_some(());
        };
        match (field.ty, value) {
            _ if field.wrapped => return None,
            (_, Field::Bytes(message)) if field.inline => {
                let part = self.open(input, field.ty, depth);
                self.members(message, field.ty.struct_info()?, depth)?;
                return self.close(part, false);
            }
            (Type::Opaque(_), Field::Bytes([])) if field.omit_zero => return Some(()),
            _ => member_name(field.name, self.out),
        }
        match field.ty.pointee() {
            Type::List(item) => self.list(run, *item, depth),
            Type::Map(item) => self.map(run, *item, depth),
            ty => self.value(input, value, ty, depth),
        }
    }

    fn list(&mut self, run: &'m [u8], ty: Type, depth: usize) -> Option<()> {
        self.out.push(b'[');
        for (input, item) in values(run) {
            separate(self.out);
            self.value(input, item, ty, depth)?;
        }
        self.out.push(b']');
        Some(())
    }

    fn map(&mut self, run: &'m [u8], ty: Type, depth: usize) -> Option<()> {
        self.out.push(b'{');
        for (input, entry) in values(run) {
            let Field::Bytes(entry) = entry else { return None };
            let mut sides = values(entry);
            let (key, value, part) = (sides.next()?, sides.next()?, self.open(input, ty, depth));
            separate(self.out);
            self.value(key.0, key.1, Type::String, depth)?;
            self.out.push(b':');
            self.value(value.0, value.1, ty, depth)?;
            self.close(part, false)?;
        }
        self.out.push(b'}');
        Some(())
    }

    /// Begins a part, if they are noted, and gives its index.
    #[inline]
    fn open(&mut self, input: &[u8], ty: Type, depth: usize) -> usize {
        let Some(parts) = &mut self.parts else { return 0 };
        let (offset, written) = (input.as_ptr().addr() - self.whole.as_ptr().addr(), self.out.len() - self.start);
        parts.push(Part { input: offset..offset + input.len(), output: written..written, end: 0, ty, depth });
        parts.len() - 1
    }

    #[inline]
    fn close(&mut self, index: usize, is_value: bool) -> Option<()> {
        if let Some(parts) = &mut self.parts {
            let (end, part) = (parts.len(), parts.get_mut(index)?);
            part.end = end;
            if is_value {
                part.output.end = self.out.len() - self.start;
            }
        }
        Some(())
    }

    /// Appends `value`, which the field `input` holds.
    pub(super) fn value(&mut self, input: &[u8], value: Field<'m>, ty: Type, depth: usize) -> Option<()> {
        let part = self.open(input, ty, depth);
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
        self.close(part, true)
    }
}

#[inline]
pub(super) fn is_zero(value: Field<'_>) -> bool {
    match value {
        Field::Varint(number) => number == 0,
        Field::Fixed(bits) => f64::from_bits(bits) == 0.0,
        Field::Bytes(bytes) => bytes.is_empty(),
    }
}

/// The fields of a message, each whole and as its value.
#[inline]
fn values(message: &[u8]) -> impl Iterator<Item = (&[u8], Field<'_>)> {
    let mut fields = Fields::of(message);
    std::iter::from_fn(move || {
        let (rest, (_, value)) = (fields.rest(), fields.next()?.ok()?);
        Some((&rest[..rest.len() - fields.rest().len()], value))
    })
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
        "Time" => decoded::<Time>(message)?.write_json(out),
        "MicroTime" => decoded::<MicroTime>(message)?.write_json(out),
        "IntOrString" => write(&decoded::<IntOrString>(message)?, out),
        _ => return None,
    }
    Some(())
}
