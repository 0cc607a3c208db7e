//! The one writer of JSON for all types, with Go's choice of escapes and number forms.

use std::io::Write;

use crate::reflect::{Map, Node, Reflect, Struct, View, printed, untagged_choice};

/// Appends the compact JSON of `value` to `out`.
pub fn write(value: &dyn Reflect, out: &mut Vec<u8>) {
    write_view(value.view(), out);
}

fn write_view(view: View<'_>, out: &mut Vec<u8>) {
    match view {
        View::String(text) => string(text.as_bytes(), out),
        View::Pointer(inner) => write(inner, out),
        View::List(list) => {
            out.push(b'[');
            for element in (0..list.count()).filter_map(|index| list.element(index)) {
                separate(out);
                write(element, out);
            }
            out.push(b']');
        }
        View::Struct(fields) if fields.info().untagged => write(untagged_choice(fields), out),
        view @ (View::Map(_) | View::Struct(_)) => {
            out.push(b'{');
            members(view, out);
            out.push(b'}');
        }
        View::Opaque(opaque) if let Some(text) = opaque.json_text() => out.extend_from_slice(text.as_bytes()),
        view => write_node(&Node::of_view(view), out),
    }
}

pub(crate) fn write_node(node: &Node<'_>, out: &mut Vec<u8>) {
    match node {
        Node::Null => out.extend_from_slice(b"null"),
        Node::String(text) => string(text.as_bytes(), out),
        Node::Bool(flag) => boolean(*flag, out),
        Node::Int(number) => integer(*number, out),
        Node::Float(number) => float(*number, out),
        Node::List(_) | Node::Map(_) => write(&node.to_value(), out),
    }
}

fn members(view: View<'_>, out: &mut Vec<u8>) {
    match view {
        View::Map(map) => entries(map, out),
        View::Struct(value) => fields(value, out),
        _ => {}
    }
}

fn entries(map: &dyn Map, out: &mut Vec<u8>) {
    for (key, value) in map.entries() {
        separate(out);
        string(key.as_bytes(), out);
        out.push(b':');
        write(value, out);
    }
}

fn fields(value: &dyn Struct, out: &mut Vec<u8>) {
    let info = value.info();
    for (index, field) in (value.filled() | info.digest.always_printed).select(info.fields) {
        let Some(value) = value.get(index) else { continue };
        if field.inline {
            members(value.view(), out);
        } else if let Some(value) = printed(field, value) {
            separate(out);
            string(field.name.as_bytes(), out);
            out.push(b':');
            write_view(value, out);
        }
    }
}

/// Appends a comma, unless an array or object has just been opened.
#[inline]
pub(super) fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), Some(b'[' | b'{')) {
        out.push(b',');
    }
}

/// Appends what precedes the value of a member whose name needs no escapes.
#[inline]
pub(super) fn member_name(name: &str, out: &mut Vec<u8>) {
    separate(out);
    out.push(b'"');
    out.extend_from_slice(name.as_bytes());
    out.extend_from_slice(b"\":");
}

pub(super) fn boolean(flag: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if flag { b"true" } else { b"false" });
}

pub(super) fn integer(number: i64, out: &mut Vec<u8>) {
    // Writing to a Vec cannot fail.
    let _ = serde_json::to_writer(out, &number);
}

pub(super) fn float(number: f64, out: &mut Vec<u8>) {
    let _ = match number.abs() {
        size if !size.is_finite() => out.write_all(b"null"),
        1e21.. => out.write_all(format!("{number:e}").replace('e', "e+").as_bytes()),
        size if size != 0.0 && size < 1e-6 => write!(out, "{number:e}"),
        _ => write!(out, "{number}"),
    };
}

/// 0xE2 starts U+2028 and U+2029, among others.
const MAY_NEED_ESCAPE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, ..0x20 | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xE2);
        byte += 1;
    }
    table
};

/// `text` is UTF-8.
pub(super) fn string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    escaped(text, out);
    out.push(b'"');
}

/// Appends what stands between the quotes of a string.
pub(crate) fn escaped(text: &[u8], out: &mut Vec<u8>) {
    let mut rest = text;
    while let Some(at) = rest.iter().position(|&byte| MAY_NEED_ESCAPE[usize::from(byte)]) {
        out.extend_from_slice(&rest[..at]);
        rest = escape(&rest[at..], out);
    }
    out.extend_from_slice(rest);
}

/// Appends the start of `text`, and returns the rest.
fn escape<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let (escaped, length): (&[u8], _) = match text {
        [b'"', ..] => (b"\\\"", 1),
        [b'\\', ..] => (b"\\\\", 1),
        [b'\n', ..] => (b"\\n", 1),
        [b'\r', ..] => (b"\\r", 1),
        [b'\t', ..] => (b"\\t", 1),
        [0x08, ..] => (b"\\b", 1),
        [0x0C, ..] => (b"\\f", 1),
        [0xE2, 0x80, 0xA8, ..] => (b"\\u2028", 3),
        [0xE2, 0x80, 0xA9, ..] => (b"\\u2029", 3),
        [0xE2, ..] => (&[0xE2], 1),
        [byte, ..] => (&format!("\\u{byte:04x}").into_bytes(), 1),
        [] => (&[], 0),
    };
    out.extend_from_slice(escaped);
    &text[length..]
}
