//! Writes YAML in the style of kubectl.

use serde_json::{Map, Number, Value};

use super::{key_order, scalar};
use crate::go_format;

/// Past this column, a scalar goes on to a new line at its next space.
const WIDTH: usize = 80;
/// The most bytes in a key that is written without `?`.
const MAX_SIMPLE_KEY: usize = 128;
const INDENT: usize = 2;

/// One document, as `kubectl -o yaml` prints it.
pub fn to_string(value: &Value) -> String {
    let mut out = Emitter { text: String::new(), column: 0 };
    match value {
        Value::String(text) => out.string(text, Some(INDENT)),
        _ => out.node(value, 0),
    }
    out.start_line(0);
    out.text
}

#[derive(Clone, Copy)]
enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether `c` can only be written as an escape. For kubectl that includes tabs and emoji.
fn needs_escape(c: char) -> bool {
    !matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Whether part of `text` would be read as YAML's own punctuation.
fn has_indicator(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

impl Style {
    fn of(text: &str) -> Self {
        if text.contains(needs_escape) {
            Self::DoubleQuoted
        } else if text.contains('\n') {
            if text.ends_with(' ') || text.contains(" \n") { Self::DoubleQuoted } else { Self::Literal }
        } else if scalar::looks_typed(text) {
            Self::DoubleQuoted
        } else if has_indicator(text) {
            Self::SingleQuoted
        } else {
            Self::Plain
        }
    }
}

fn number_text(number: &Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        Some(float) => scalar::as_integer(float).map_or_else(|| go_format::float(float), |whole| whole.to_string()),
        None => number.to_string(),
    }
}

fn escaped(text: &str) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\NLP";
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match (NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == c), u32::from(c)) {
            (Some((_, name)), _) => out.extend(['\\', name]),
            _ if !needs_escape(c) => out.push(c),
            (None, code @ ..=0xff) => out.push_str(&format!("\\x{code:02X}")),
            (None, code @ ..=0xffff) => out.push_str(&format!("\\u{code:04X}")),
            (None, code) => out.push_str(&format!("\\U{code:08X}")),
        }
    }
    out
}

struct Emitter {
    text: String,
    column: usize,
}

impl Emitter {
    fn write(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
    }

    fn break_line(&mut self) {
        self.text.push('\n');
        self.column = 0;
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.break_line();
        }
        self.text.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes `value` from where the output stands. Its further lines start at `indent`.
    fn node(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Null => self.write("null"),
            Value::Bool(value) => self.write(if *value { "true" } else { "false" }),
            Value::Number(number) => self.write(&number_text(number)),
            Value::String(text) => self.string(text, Some(indent)),
            Value::Array(items) if items.is_empty() => self.write("[]"),
            Value::Array(items) => self.sequence(items, indent),
            Value::Object(entries) if entries.is_empty() => self.write("{}"),
            Value::Object(entries) => self.mapping(entries, indent),
        }
    }

    fn sequence(&mut self, items: &[Value], indent: usize) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            self.write("- ");
            self.node(item, indent + INDENT);
        }
    }

    fn mapping(&mut self, entries: &Map<String, Value>, indent: usize) {
        let entries = key_order::sorted(entries.iter().map(|(key, value)| (key.as_str(), value)).collect());
        for (index, (key, value)) in entries.into_iter().enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            if key.len() > MAX_SIMPLE_KEY || key.contains(is_line_break) {
                self.write("? ");
                self.string(key, Some(indent + INDENT));
                self.start_line(indent);
                self.write(": ");
                self.node(value, indent + INDENT);
            } else {
                self.simple_entry(key, value, indent);
            }
        }
    }

    fn simple_entry(&mut self, key: &str, value: &Value, indent: usize) {
        match key {
            // Bare, it would be read back as a merge.
            "<<" => self.write("\"<<\""),
            _ => self.string(key, None),
        }
        self.write(":");
        let mut inner = indent + INDENT;
        match value {
            Value::Array(items) if !items.is_empty() => {
                inner = indent;
                self.start_line(inner);
            }
            Value::Object(entries) if !entries.is_empty() => self.start_line(inner),
            _ => self.write(" "),
        }
        self.node(value, inner);
    }

    /// Without an `indent` for further lines, the string stays on one.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        match Style::of(text) {
            Style::Plain => self.folded(text, "", indent),
            Style::SingleQuoted => self.folded(&text.replace('\'', "''"), "'", indent),
            Style::DoubleQuoted => self.folded(&escaped(text), "\"", indent),
            Style::Literal => self.literal(text, indent.unwrap_or(INDENT)),
        }
    }

    /// A reader turns each line break back into one space, and drops the spaces around it unless they are escaped.
    fn folded(&mut self, text: &str, quote: &str, indent: Option<usize>) {
        self.write(quote);
        let mut rest = text;
        while let Some((word, after)) = rest.split_once(' ') {
            self.write(word);
            let more_spaces = after.starts_with(' ');
            let may_break = !word.is_empty() && !after.is_empty() && (quote == "\"" || !more_spaces);
            match indent {
                Some(indent) if may_break && self.column > WIDTH => {
                    self.start_line(indent);
                    self.write(if more_spaces { "\\" } else { "" });
                }
                _ => self.write(" "),
            }
            rest = after;
        }
        self.write(rest);
        self.write(quote);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.write(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.write(match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        });
        for line in text.split('\n') {
            self.break_line();
            if !line.is_empty() {
                self.start_line(indent);
                self.write(line);
            }
        }
    }
}
