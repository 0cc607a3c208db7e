//! Values printed as Go prints them, since upstream's messages embed them that way.

use std::fmt::Write;

/// `text` in double quotes with Go's escapes: the `%q` of upstream's messages.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        let code = u32::from(c);
        // Writing to a String cannot fail.
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\x07' => out.write_str("\\a"),
            '\x08' => out.write_str("\\b"),
            '\x0c' => out.write_str("\\f"),
            '\n' => out.write_str("\\n"),
            '\r' => out.write_str("\\r"),
            '\t' => out.write_str("\\t"),
            '\x0b' => out.write_str("\\v"),
            _ if is_printable(c) => out.write_char(c),
            '\0'..='\x7f' => write!(out, "\\x{code:02x}"),
            '\u{80}'..='\u{ffff}' => write!(out, "\\u{code:04x}"),
            _ => write!(out, "\\U{code:08x}"),
        };
    }
    out.push('"');
    out
}

/// Whether `c` is a letter, mark, number, punctuation, symbol or the ASCII space.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Rust leaves the same classes unescaped, provided that a combining mark has something to follow.
    String::from_iter(['a', c]).escape_debug().count() == 2
}

/// A character's code, and the character if it is printable: Go's `%#U`, such as `U+002A '*'`.
pub(crate) fn character(c: char) -> String {
    let code = format!("U+{:04X}", u32::from(c));
    if is_printable(c) { format!("{code} '{c}'") } else { code }
}

/// `number` in Go's shortest form: the `%v` of upstream's messages, such as `1.5`, `100000` or `1e+06`.
pub fn float(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

/// JSON text with the characters escaped that Go's encoder escapes for the sake of HTML.
pub(crate) fn escape_html(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_as_go_does() {
        for (text, quoted) in [
            ("it's \"x\"\\", r#""it's \"x\"\\""#),
            ("\n\t\x07\0\x7f", r#""\n\t\a\x00\x7f""#),
            ("é e\u{301} 😀", "\"é e\u{301} 😀\""),
            ("\u{a0}\u{200b}\u{e0001}", r#""\u00a0\u200b\U000e0001""#),
        ] {
            assert_eq!(quote(text), quoted);
        }
    }

    #[test]
    fn prints_floats_as_go_does() {
        for (number, text) in [
            (1.0, "1"),
            (-0.5, "-0.5"),
            (1e5, "100000"),
            (1234567.0, "1.234567e+06"),
            (1e-5, "1e-05"),
            (1e100, "1e+100"),
        ] {
            assert_eq!(float(number), text);
        }
    }
}
