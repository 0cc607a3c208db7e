//! Changes to JSON text that leave its keys in their order and its numbers as they were written.

use std::borrow::Cow;

use crate::MAX_DEPTH;
use crate::codec::DecodeError;

/// Each byte of `json`, with whether it lies outside of all strings.
fn scan(json: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let (mut in_string, mut escaped) = (false, false);
    json.iter().map(move |&byte| {
        let outside = !in_string && byte != b'"';
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        (byte, outside)
    })
}

/// Judges by counting, which needs no knowledge of where the strings are, and so goes many bytes at a time.
fn is_surely_compact_and_shallow(json: &[u8]) -> bool {
    let (mut spaces, mut openings) = (false, 0);
    let next_bytes = json.get(1..).unwrap_or_default();
    for (bytes, next_bytes) in json.chunks(128).zip(next_bytes.chunks(128)) {
        // An empty object adds one level at most, wherever it is.
        let opens = |(&byte, &next): (&u8, &u8)| u8::from((byte == b'[') | (byte == b'{') & (next != b'}'));
        openings += usize::from(bytes.iter().zip(next_bytes).map(opens).sum::<u8>());
        spaces |= bytes.iter().fold(false, |found, &byte| found | (byte <= b' '));
    }
    !spaces && openings < MAX_DEPTH && json.last().is_some_and(|&last| last > b' ')
}

/// Whether `text` is surely compact JSON, not too deep, of nothing but objects. Nearly every stored object has
/// kilobytes of that in its `managedFields`, and this is several times quicker than parsing them.
pub(crate) fn is_tree_of_objects(text: &[u8]) -> bool {
    let (mut rest, mut depth) = (text, 0);
    loop {
        let key = match rest {
            [b'{', b'"', key @ ..] => {
                depth += 1;
                key
            }
            [b'{', b'}', after @ ..] => {
                let closed = after.iter().take(depth).take_while(|&&byte| byte == b'}').count();
                depth -= closed;
                match (&after[closed..], depth) {
                    ([], 0) => return is_surely_compact_and_shallow(text),
                    ([b',', b'"', key @ ..], 1..) => key,
                    _ => return false,
                }
            }
            _ => return false,
        };
        let Some(value) = after_key(key) else { return false };
        rest = value;
    }
}

/// What follows the colon behind a key, given what follows its first quote. `None` also for the rarer escapes.
fn after_key(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        match &rest[quote_or_backslash(rest)?..] {
            [b'"', b':', value @ ..] => return Some(value),
            [b'\\', b'"' | b'\\', after @ ..] => rest = after,
            _ => return None,
        }
    }
}

/// Where the first of either is. Keys are so short that a call to `memchr` would cost more than the search.
fn quote_or_backslash(text: &[u8]) -> Option<usize> {
    let (blocks, tail) = text.as_chunks::<16>();
    let is_wanted = |byte: u8| (byte == b'"') | (byte == b'\\');
    for (index, block) in blocks.iter().enumerate() {
        let found = u128::from_le_bytes(block.map(|byte| u8::from(is_wanted(byte)).wrapping_neg()));
        if found != 0 {
            return Some(16 * index + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|&byte| is_wanted(byte)).map(|at| 16 * blocks.len() + at)
}

/// Well-formed JSON without its white space. Refuses what nests too deeply.
pub(crate) fn compact(json: &str) -> Result<Cow<'_, str>, DecodeError> {
    if is_surely_compact_and_shallow(json.as_bytes()) {
        return Ok(json.into());
    }
    let (mut out, mut depth) = (String::with_capacity(json.len()), 0_usize);
    let (mut bytes, mut copied) = (json.bytes().enumerate(), 0);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => {
                while let Some((_, b'\\')) = bytes.find(|(_, byte)| matches!(byte, b'"' | b'\\')) {
                    bytes.next();
                }
            }
            b'{' | b'[' if depth == MAX_DEPTH => return Err(DecodeError::too_deep()),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b' ' | b'\t' | b'\r' | b'\n' => {
                out.push_str(&json[copied..at]);
                copied = at + 1;
            }
            _ => {}
        }
    }
    out.push_str(&json[copied..]);
    Ok(out.into())
}

/// Compact JSON spread over lines, indented by two spaces a level.
pub fn indent(json: &[u8]) -> Vec<u8> {
    let (mut out, mut depth, mut just_opened) = (Vec::with_capacity(json.len() * 2), 0_usize, false);
    for (byte, outside) in scan(json) {
        let closes = outside && matches!(byte, b'}' | b']');
        depth = depth.saturating_sub(usize::from(closes));
        // An empty array or object stays on one line.
        if closes != just_opened {
            new_line(depth, &mut out);
        }
        out.push(byte);
        just_opened = outside && matches!(byte, b'{' | b'[');
        depth += usize::from(just_opened);
        match byte {
            b',' if outside => new_line(depth, &mut out),
            b':' if outside => out.push(b' '),
            _ => {}
        }
    }
    out
}

fn new_line(depth: usize, out: &mut Vec<u8>) {
    out.push(b'\n');
    out.resize(out.len() + 2 * depth, b' ');
}

/// `json` with U+FFFD for each escape of half a surrogate pair, which Go accepts and serde_json refuses.
pub(super) fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut resume = 0;
    for (at, _) in json.contains("\\u").then(|| json.match_indices('\\')).into_iter().flatten() {
        if at < resume {
            continue;
        }
        resume = at + 2;
        match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => resume = at + 12,
            (Some(0xD800..0xE000), _) => mended.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    mended
}
