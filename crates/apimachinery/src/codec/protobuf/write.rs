//! The one writer of protobuf for all types. Like upstream's, it writes zero values and leaves out only what is nil.

use super::wire;
use crate::reflect::{Reflect, Struct, View};

/// Appends the fields of `value`, without an envelope.
pub fn write(value: &dyn Struct, out: &mut Vec<u8>) {
    let info = value.info();
    for &(tag, index) in info.by_tag {
        let (Some(facts), Some(field_value)) = (info.fields.get(index), value.get(index)) else { continue };
        match field_value.view() {
            View::Bytes([]) => {}
            _ if facts.wrapped => wrapped(tag, field_value, out),
            _ => field(tag, field_value, out),
        }
    }
}

fn field(tag: u32, value: &dyn Reflect, out: &mut Vec<u8>) {
    match value.view() {
        View::Null => {}
        View::Bool(flag) => wire::write_int(tag, flag.into(), out),
        View::Int(number) => wire::write_int(tag, number, out),
        View::Float(number) => wire::write_float(tag, number, out),
        View::String(text) => wire::write_bytes(tag, text.as_bytes(), out),
        View::Bytes(bytes) => wire::write_bytes(tag, bytes, out),
        View::Pointer(inner) => field(tag, inner, out),
        View::List(list) => {
            (0..list.count()).filter_map(|index| list.element(index)).for_each(|element| field(tag, element, out));
        }
        View::Map(map) => map.entries().for_each(|(key, value)| entry(tag, key, value, out)),
        View::Struct(fields) => wire::write_message(tag, out, |out| write(fields, out)),
        View::Opaque(opaque) => wire::write_message(tag, out, |out| opaque.write_protobuf(out)),
    }
}

fn entry(tag: u32, key: &str, value: &dyn Reflect, out: &mut Vec<u8>) {
    wire::write_message(tag, out, |out| {
        wire::write_bytes(1, key.as_bytes(), out);
        match value.view() {
            // Protobuf has no maps of lists.
            View::List(_) => wrapped(2, value, out),
            _ => field(2, value, out),
        }
    });
}

fn wrapped(tag: u32, list: &dyn Reflect, out: &mut Vec<u8>) {
    wire::write_message(tag, out, |out| field(1, list, out));
}
