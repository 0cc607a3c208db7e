//! The one writer of protobuf for all types. Like upstream's, it writes zero values and leaves out only what is nil.

use super::wire::{self, Field};
use crate::reflect::{Reflect, Struct, View};

/// Appends the fields of `value`, without an envelope.
pub fn write(value: &dyn Struct, out: &mut Vec<u8>) {
    let info = value.info();
    let filled = value.filled();
    let sent = filled | info.digest.always_sent;
    for &(tag, index) in info.by_tag.iter().filter(|(_, index)| sent.has(*index)) {
        let view = match wire::zero_of(info, filled, index) {
            Some(Field::Bytes(_)) => View::String(""),
            Some(_) => View::Int(0),
            None => value.get(index).map_or(View::Null, Reflect::view),
        };
        match view {
            View::String(text) => wire::write_bytes(tag, text.as_bytes(), out),
            View::Int(number) => wire::write_int(tag, number, out),
            View::Struct(fields) => message(tag, fields, out),
            View::Bytes([]) => {}
            view if info.digest.always_sent.has(index) && info.fields.get(index).is_some_and(|field| field.wrapped) => {
                wrapped(tag, view, out);
            }
            view => field(tag, view, out),
        }
    }
}

fn field(tag: u32, value: View<'_>, out: &mut Vec<u8>) {
    match value {
        View::Null => {}
        View::Bool(flag) => wire::write_int(tag, flag.into(), out),
        View::Int(number) => wire::write_int(tag, number, out),
        View::Float(number) => wire::write_float(tag, number, out),
        View::String(text) => wire::write_bytes(tag, text.as_bytes(), out),
        View::Bytes(bytes) => wire::write_bytes(tag, bytes, out),
        View::Pointer(inner) => field(tag, inner.view(), out),
        View::List(list) => {
            (0..list.count())
                .filter_map(|index| list.element(index))
                .for_each(|element| field(tag, element.view(), out));
        }
        View::Map(map) => map.entries().for_each(|(key, value)| entry(tag, key, value, out)),
        View::Struct(fields) => message(tag, fields, out),
        View::Opaque(opaque) => wire::write_message(tag, out, |out| opaque.write_protobuf(out)),
    }
}

fn message(tag: u32, fields: &dyn Struct, out: &mut Vec<u8>) {
    wire::write_message(tag, out, |out| write(fields, out));
}

fn entry(tag: u32, key: &str, value: &dyn Reflect, out: &mut Vec<u8>) {
    wire::write_message(tag, out, |out| {
        wire::write_bytes(1, key.as_bytes(), out);
        match value.view() {
            // Protobuf has no maps of lists.
            view @ View::List(_) => wrapped(2, view, out),
            view => field(2, view, out),
        }
    });
}

fn wrapped(tag: u32, list: View<'_>, out: &mut Vec<u8>) {
    wire::write_message(tag, out, |out| field(1, list, out));
}
