//! The text of a description: lines made from templates, with cells that tabs end and that are aligned at last.
//!
//! In a template, `{/spec/replicas}` stands for the value at that pointer, and `{}` for the whole value.
//! `{/a|text}` gives `text` for a value that is absent or empty, and `{/a?}` leaves out the line instead.
//! `{/a:form}` picks one of the forms in [`Page::format`].

use jiff::Timestamp;
use jiff::tz::TimeZone;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::selector::format_label_selector;
use serde_json::Value;

use crate::last_applied;
use crate::object::ObjectExt;
use crate::print::{age, go_text};
use crate::session::inert;

const GAP: usize = 2;
const MAX_ANNOTATION_WIDTH: usize = 140;

pub(super) struct Page {
    text: String,
    /// What each line starts with.
    margin: String,
    zone: TimeZone,
}

pub(super) fn is_set(value: &Value) -> bool {
    !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty))
}

pub(super) fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

/// The members of a map, or nothing.
pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

impl Page {
    pub(super) fn new(zone: TimeZone) -> Self {
        Self { text: String::new(), margin: String::new(), zone }
    }

    /// Adds text that is no template. Only its first line gets the margin.
    pub(super) fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend([&self.margin, text.as_ref(), "\n"]);
    }

    pub(super) fn add(&mut self, value: &Value, template: &str) {
        for line in template.split('\n').filter_map(|line| self.fill(value, line)).collect::<Vec<_>>() {
            self.line(line);
        }
    }

    /// Adds the template for the value at `pointer`, if there is one.
    pub(super) fn with(&mut self, value: &Value, pointer: &str, template: &str) {
        if is_set(at(value, pointer)) {
            self.add(at(value, pointer), template);
        }
    }

    /// Adds the template for each item.
    pub(super) fn each<'a>(&mut self, items: impl IntoIterator<Item = &'a Value>, template: &str) {
        items.into_iter().for_each(|item| self.add(item, template));
    }

    /// As [`each`](Self::each), under a heading if there are items.
    pub(super) fn section(&mut self, heading: &str, items: &[Value], template: &str) {
        if !items.is_empty() {
            self.add(&Value::Null, heading);
            self.each(items, template);
        }
    }

    /// Adds the members of a map under a heading, if it has any.
    pub(super) fn amounts(&mut self, heading: &str, map: &Value) {
        for (index, (name, amount)) in members(map).enumerate() {
            if index == 0 {
                self.line(heading);
            }
            self.line(format!("  {name}:\t{}", go_text(amount)));
        }
    }

    /// Adds a label with its values one below the other.
    pub(super) fn column(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        let values: Vec<_> = values.into_iter().collect();
        self.line(format!("{label}:\t{}", if values.is_empty() { "<none>".to_owned() } else { values.join("\n\t") }));
    }

    /// Adds column headers, underlined.
    pub(super) fn headers(&mut self, headers: &str) {
        let mut is_margin = true;
        let underline = |character| {
            is_margin &= character == ' ';
            if is_margin || character == '\t' { character } else { '-' }
        };
        let underline: String = headers.chars().map(underline).collect();
        self.line(headers);
        self.line(underline);
    }

    /// Runs `write` with a margin that is wider by `width`.
    pub(super) fn indented(&mut self, width: usize, write: impl FnOnce(&mut Self)) {
        let before = self.margin.len();
        self.margin += &" ".repeat(width);
        write(self);
        self.margin.truncate(before);
    }

    /// One line of a template, unless it is left out.
    pub(super) fn fill(&self, value: &Value, template: &str) -> Option<String> {
        let (mut line, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('{')
            && let Some((field, after)) = after.split_once('}')
        {
            let (field, fallback) = field.split_once('|').map_or((field, None), |(field, text)| (field, Some(text)));
            let (field, is_needed) = field.strip_suffix('?').map_or((field, false), |field| (field, true));
            let (pointer, form) = field.split_once(':').unwrap_or((field, ""));
            line += before;
            match (at(value, pointer), fallback) {
                (found, _) if is_needed && !is_set(found) => return None,
                (found, Some(text)) if !is_set(found) => line += text,
                (found, _) => line += &self.format(found, form),
            }
            rest = after;
        }
        Some(line + rest)
    }

    fn format(&self, value: &Value, form: &str) -> String {
        let joined = |separator| value.list("").iter().map(go_text).collect::<Vec<_>>().join(separator);
        let or_none = |text: String| if text.is_empty() { "<none>".to_owned() } else { text };
        let pairs = || members(value).map(|(key, value)| format!("{key}={}", go_text(value))).collect::<Vec<_>>();
        let time = |layout| {
            Some(value.text("").parse::<Timestamp>().ok()?.to_zoned(self.zone.clone()).strftime(layout).to_string())
        };
        match form {
            "time" => time("%a, %d %b %Y %H:%M:%S %z").unwrap_or_else(|| "Mon, 01 Jan 0001 00:00:00 +0000".into()),
            "date" => time("%Y-%m-%d %H:%M:%S %z %Z").unwrap_or_default(),
            "age" => age(value.text("")),
            "list" => format!("[{}]", joined(" ")),
            "commas" => joined(","),
            "series" => joined(", "),
            "Bool" => (if value == true { "True" } else { "False" }).into(),
            "pairs" => or_none(pairs().join(",")),
            "labels" => or_none(pairs().join("\n\t")),
            "annotations" => or_none(annotations(value)),
            "selector" => format_label_selector(json::from_value::<LabelSelector>(value).ok().as_ref()),
            _ if value.is_null() => String::new(),
            _ => go_text(value),
        }
    }

    /// The text with its tabs.
    pub(super) fn unaligned(self) -> String {
        inert(self.text)
    }

    /// A cell is as wide as the widest in its column, among the adjoining lines that have that column.
    pub(super) fn finish(self) -> String {
        let text = self.unaligned();
        let rows: Vec<Vec<&str>> = text.split('\n').map(|line| line.split('\t').collect()).collect();
        let mut lines = vec![String::new(); rows.len()];
        let mut active: Vec<usize> = (0..rows.len()).collect();
        for column in 0.. {
            active.retain(|row| {
                let is_last = rows[*row].len() == column + 1;
                lines[*row] += if is_last { rows[*row][column] } else { "" };
                !is_last
            });
            if active.is_empty() {
                break;
            }
            for block in active.chunk_by(|row, next| row + 1 == *next) {
                let length = |row: &usize| rows[*row][column].chars().count();
                let width = block.iter().map(length).max().unwrap_or_default() + GAP;
                for row in block {
                    lines[*row] += rows[*row][column];
                    lines[*row].extend(std::iter::repeat_n(' ', width - length(row)));
                }
            }
        }
        lines.join("\n")
    }
}

/// A value that is long, or has several lines, goes below its key.
fn annotations(map: &Value) -> String {
    let mut lines = Vec::new();
    for (key, value) in members(map).filter(|(key, _)| *key != last_applied::ANNOTATION) {
        let value = value.text("").strip_suffix('\n').unwrap_or(value.text(""));
        if key.len() + value.len() + 2 <= MAX_ANNOTATION_WIDTH && !value.contains('\n') {
            lines.push(format!("{key}: {value}"));
        } else {
            lines.push(format!("{key}:"));
            lines.extend(value.split('\n').map(|line| format!("  {}", shortened(line, MAX_ANNOTATION_WIDTH - 2))));
        }
    }
    lines.join("\n\t")
}

pub(super) fn shortened(text: &str, bytes: usize) -> String {
    if text.len() > bytes { format!("{}...", &text[..text.floor_char_boundary(bytes)]) } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn templates_are_filled_and_blocks_aligned_apart() {
        let mut page = Page::new(TimeZone::UTC);
        let value = json!({"a": "{/b}\u{1b}", "on": "2030-01-31T12:00:00Z", "labels": {"é": "1", "x": "2"}});
        page.add(&value, "A:\t{/a}\nGone:\t{/b?}\nLonger:\t{/b|none}\n\nOn:\t{/on:time}\nL:\t{/labels:labels}");
        let expected = "A:       {/b}^[\nLonger:  none\n\nOn:  Thu, 31 Jan 2030 12:00:00 +0000\nL:   x=2\n     é=1\n";
        assert_eq!(page.finish(), expected);
    }
}
