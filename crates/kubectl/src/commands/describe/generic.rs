//! Any object, field by field.

use serde_json::Value;

use super::page::{Page, members};
use super::{LABELS, NAMES};
use crate::object::ObjectExt;
use crate::print::go_text;

const ACRONYMS: [&str; 5] = ["API", "URL", "UID", "OSB", "GUID"];

pub(super) fn describe(page: &mut Page, object: &Value) {
    page.add(object, NAMES);
    page.add(object, LABELS);
    let mut rest = object.clone();
    for shown in ["name", "namespace", "labels", "annotations", "managedFields"] {
        rest.unset(&["metadata", shown]);
    }
    fields(page, &rest);
}

pub(super) fn fields(page: &mut Page, map: &Value) {
    for (name, value) in members(map) {
        let inner = match value {
            Value::Object(_) => std::slice::from_ref(value),
            Value::Array(items) => items,
            scalar => {
                page.line(format!("{}:\t{}", label(name), go_text(scalar)));
                continue;
            }
        };
        page.line(format!("{}:", label(name)));
        for item in inner {
            page.indented(2, |page| if item.is_object() { fields(page, item) } else { page.line(go_text(item)) });
        }
    }
}

/// A field's name as words: `apiVersion` is `API Version`. A name with other signs than letters and hyphens stays.
pub(super) fn label(name: &str) -> String {
    if !name.chars().all(|letter| letter.is_alphabetic() || letter == '-') {
        return name.to_owned();
    }
    let letters: Vec<char> = name.chars().collect();
    let mut words: Vec<String> = Vec::new();
    for (index, letter) in letters.iter().enumerate() {
        let precedes_lowercase = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        let continues = |previous: &char| match letter {
            '-' => *previous == '-',
            _ if letter.is_uppercase() => previous.is_uppercase() && !precedes_lowercase,
            _ => *previous != '-',
        };
        match words.last_mut() {
            Some(word) if continues(&letters[index - 1]) => word.push(*letter),
            _ => words.push(letter.to_uppercase().collect()),
        }
    }
    let spelled =
        |word: String| Some(word.to_uppercase()).filter(|upper| ACRONYMS.contains(&upper.as_str())).unwrap_or(word);
    words.into_iter().map(spelled).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_become_words() {
        for (name, label) in [
            ("apiVersion", "API Version"),
            ("podCIDRRange", "Pod CIDR Range"),
            ("max-age", "Max - Age"),
            ("ipv4", "ipv4"),
            ("", ""),
        ] {
            assert_eq!(super::label(name), label);
        }
    }
}
