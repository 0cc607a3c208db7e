//! The one writer of JSON for all types, with Go's choice of escapes and number forms.

use std::io::Write;

use crate::reflect::{Entries, Node, Reflect, View, untagged_choice};

/// Appends the compact JSON of `value` to `out`.
pub fn write(value: &dyn Reflect, out: &mut Vec<u8>) {
    match value.view() {
        View::String(text) => string(text, out),
        View::Pointer(inner) => write(inner, out),
        View::List(list) => {
            out.push(b'[');
            for (index, element) in (0..list.count()).filter_map(|index| list.element(index)).enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write(element, out);
            }
            out.push(b']');
        }
        View::Map(map) => object(Entries::Map(map.entries()), out),
        View::Struct(fields) if fields.info().untagged => write(untagged_choice(fields), out),
        View::Struct(fields) => object(Entries::of_struct(fields), out),
        View::Opaque(opaque) if let Some(text) = opaque.json_text() => out.extend_from_slice(text.as_bytes()),
        _ => node(&Node::of(value), out),
    }
}

fn object(entries: Entries<'_>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, (key, value)) in entries.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        string(key, out);
        out.push(b':');
        write(value, out);
    }
    out.push(b'}');
}

fn node(node: &Node<'_>, out: &mut Vec<u8>) {
    match node {
        Node::String(text) => string(text, out),
        Node::Float(number) if number.is_finite() => float(*number, out),
        other => drop(serde_json::to_writer(out, other)),
    }
}

fn float(number: f64, out: &mut Vec<u8>) {
    // Writing to a Vec cannot fail.
    let _ = match number.abs() {
        1e21.. => out.write_all(format!("{number:e}").replace('e', "e+").as_bytes()),
        size if size != 0.0 && size < 1e-6 => write!(out, "{number:e}"),
        _ => write!(out, "{number}"),
    };
}

fn string(text: &str, out: &mut Vec<u8>) {
    // 0xE2 starts U+2028 and U+2029, among others.
    let may_need_escape = |byte: u8| matches!(byte, ..0x20 | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xE2);
    out.push(b'"');
    let mut rest = text;
    while let Some(at) = rest.bytes().position(may_need_escape) {
        let (plain, special) = rest.split_at(at);
        out.extend_from_slice(plain.as_bytes());
        let mut characters = special.chars();
        if let Some(character) = characters.next() {
            escape(character, out);
        }
        rest = characters.as_str();
    }
    out.extend_from_slice(rest.as_bytes());
    out.push(b'"');
}

fn escape(character: char, out: &mut Vec<u8>) {
    let _ = match character {
        '"' | '\\' => write!(out, "\\{character}"),
        '\n' => out.write_all(b"\\n"),
        '\r' => out.write_all(b"\\r"),
        '\t' => out.write_all(b"\\t"),
        '\x08' => out.write_all(b"\\b"),
        '\x0c' => out.write_all(b"\\f"),
        ..='\x7f' | '\u{2028}' | '\u{2029}' => write!(out, "\\u{:04x}", u32::from(character)),
        _ => write!(out, "{character}"),
    };
}
