//! Functions on strings. Positions count characters, not bytes.

use super::sigs::*;
use super::{Args, Table, function, method, printf};
use crate::cost::Price;
use crate::error::{Fault, fault};
use crate::value::{Outcome, Val};

pub(super) const TABLES: &[Table] = &[&[
    method("contains", &[STRING, STRING], BOOL, |args| Ok(Val::Bool(args.text(0)?.contains(args.text(1)?))))
        .priced(Price::Contains),
    method("startsWith", &[STRING, STRING], BOOL, |args| Ok(Val::Bool(args.text(0)?.starts_with(args.text(1)?))))
        .priced(Price::Affix),
    method("endsWith", &[STRING, STRING], BOOL, |args| Ok(Val::Bool(args.text(0)?.ends_with(args.text(1)?))))
        .priced(Price::Affix),
    method("charAt", &[STRING, INT], STRING, char_at),
    method("indexOf", &[STRING, STRING], INT, index_of).priced(Price::Traverse),
    method("indexOf", &[STRING, STRING, INT], INT, index_of).priced(Price::Traverse),
    method("lastIndexOf", &[STRING, STRING], INT, last_index_of).priced(Price::Traverse),
    method("lastIndexOf", &[STRING, STRING, INT], INT, last_index_of).priced(Price::Traverse),
    method("lowerAscii", &[STRING], STRING, |args| args.new_text(&args.text(0)?.to_ascii_lowercase()))
        .priced(Price::Rewrite),
    method("upperAscii", &[STRING], STRING, |args| args.new_text(&args.text(0)?.to_ascii_uppercase()))
        .priced(Price::Rewrite),
    method("trim", &[STRING], STRING, |args| args.new_text(args.text(0)?.trim())).priced(Price::Rewrite),
    method("substring", &[STRING, INT], STRING, substring).priced(Price::Rewrite),
    method("substring", &[STRING, INT, INT], STRING, substring).priced(Price::Rewrite),
    method("replace", &[STRING, STRING, STRING], STRING, replace).priced(Price::Replace),
    method("replace", &[STRING, STRING, STRING, INT], STRING, replace).priced(Price::Replace),
    method("split", &[STRING, STRING], STRINGS, split).priced(Price::Split),
    method("split", &[STRING, STRING, INT], STRINGS, split).priced(Price::Split),
    method("join", &[STRINGS], STRING, join).priced(Price::Join),
    method("join", &[STRINGS, STRING], STRING, join).priced(Price::Join),
    method("format", &[STRING, DYNS], STRING, printf::format).priced(Price::Format),
    function("strings.quote", &[STRING], STRING, quote).priced(Price::Quote),
]];

/// The byte at which the character `index` starts. The end of the text counts as a character.
fn byte_at(text: &str, index: i64) -> Result<usize, Fault> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    usize::try_from(index)
        .ok()
        .and_then(|index| starts.nth(index))
        .ok_or_else(|| fault(format!("index out of range: {index}")))
}

fn index_at<'a>(text: &str, byte: Option<usize>) -> Val<'a> {
    byte.map_or(Val::Int(-1), |byte| Val::count(text[..byte].chars().count()))
}

/// A count in which a negative number, or none, means no limit.
pub(super) fn limit(count: Option<i64>) -> usize {
    count.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX)
}

fn char_at<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let text = args.text(0)?;
    let rest = &text[byte_at(text, args.int(1)?)?..];
    Ok(Val::text(&rest[..rest.ceil_char_boundary(1)]))
}

/// The byte at which a search starts, unless that is beyond the last character.
fn search_start(text: &str, index: i64) -> Result<Option<usize>, Fault> {
    match byte_at(text, index) {
        Err(fault) if index < 0 => Err(fault),
        start => Ok(start.ok().filter(|start| *start < text.len())),
    }
}

fn index_of<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (text, wanted, from) = (args.text(0)?, args.text(1)?, args.maybe_int(2).unwrap_or(0));
    if wanted.is_empty() {
        return Ok(Val::Int(from));
    }
    Ok(index_at(text, search_start(text, from)?.and_then(|start| Some(start + text[start..].find(wanted)?))))
}

fn last_index_of<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (text, wanted) = (args.text(0)?, args.text(1)?);
    let end = match args.maybe_int(2) {
        Some(from) if wanted.is_empty() => return Ok(Val::Int(from)),
        Some(from) => search_start(text, from)?.map(|start| text.floor_char_boundary(start + wanted.len())),
        None => Some(text.len()),
    };
    Ok(index_at(text, end.and_then(|end| text[..end].rfind(wanted))))
}

fn substring<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (text, start, end) = (args.text(0)?, args.int(1)?, args.maybe_int(2));
    if let Some(end) = end.filter(|end| start > *end) {
        return Err(fault(format!("invalid substring range. start: {start}, end: {end}")));
    }
    args.new_text(&text[byte_at(text, start)?..end.map_or(Ok(text.len()), |end| byte_at(text, end))?])
}

fn replace<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (text, old, new) = (args.text(0)?, args.text(1)?, args.text(2)?);
    let count = text.matches(old).take(limit(args.maybe_int(3))).count();
    args.meter.allocate(count.saturating_mul(new.len()).saturating_add(text.len()))?;
    Ok(Val::text(&text.replacen(old, new, count)))
}

fn split<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (text, separator, most) = (args.text(0)?, args.text(1)?, limit(args.maybe_int(2)));
    if !separator.is_empty() {
        return args.new_texts(text.splitn(most, separator));
    }
    let characters = text.char_indices().take(most).enumerate().map(|(index, (start, character))| {
        if index + 1 == most { &text[start..] } else { &text[start..start + character.len_utf8()] }
    });
    args.new_texts(characters)
}

fn join<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (items, separator) = (args.items(0)?, args.text(1).unwrap_or_default());
    let mut parts: Vec<&str> = Vec::with_capacity(items.len());
    for item in &items {
        let Val::Str(text) = item else { return Err(fault(format!("join: invalid input: {item}"))) };
        args.meter.allocate(text.len() + separator.len())?;
        parts.push(text);
    }
    Ok(Val::text(&parts.join(separator)))
}

fn quote<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let mut quoted = String::from('"');
    for character in args.text(0)?.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".chars().zip("abfnrtv\\\"".chars()).find(|(plain, _)| *plain == character) {
            Some((_, letter)) => quoted.extend(['\\', letter]),
            None => quoted.push(character),
        }
    }
    args.new_text(&(quoted + "\""))
}
