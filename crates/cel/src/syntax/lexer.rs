//! Splits an expression into tokens.

use crate::error::Issue;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Lexeme {
    /// Punctuation, an operator or a keyword.
    Symbol,
    Name,
    Int,
    Uint,
    Double,
    Text(String),
    Bytes(Vec<u8>),
    End,
}

#[derive(Debug)]
pub(super) struct Token<'s> {
    pub(super) lexeme: Lexeme,
    pub(super) text: &'s str,
    pub(super) at: usize,
}

const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "[", "]", "{", "}", "(", ")", ".", ",", "-", "!", "?", ":", "+", "*",
    "/", "%",
];

/// The tokens of `source`, the last of which is [`Lexeme::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<Token<'_>>, Issue> {
    let mut tokens = Vec::new();
    let mut rest = skip_blank(source);
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        let (lexeme, length) = next(rest).map_err(|message| Issue::at(at, message))?;
        let (text, after) = rest.split_at(length);
        tokens.push(Token { lexeme, text, at });
        rest = skip_blank(after);
    }
    tokens.push(Token { lexeme: Lexeme::End, text: "<EOF>", at: source.len() });
    Ok(tokens)
}

fn skip_blank(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\n', '\x0c']);
        match text.strip_prefix("//") {
            Some(comment) => text = comment.split_once('\n').map_or("", |(_, after)| after),
            None => return text,
        }
    }
}

fn next(text: &str) -> Result<(Lexeme, usize), String> {
    match text.as_bytes() {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Ok(number(text.as_bytes())),
        [b'"' | b'\'', ..] => quoted(text, 0, false, false),
        [b'r' | b'R', b'"' | b'\'', ..] => quoted(text, 1, true, false),
        [b'b' | b'B', b'"' | b'\'', ..] => quoted(text, 1, false, true),
        [b'b' | b'B', b'r' | b'R', b'"' | b'\'', ..] => quoted(text, 2, true, true),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
            let is_keyword = matches!(&text[..length], "in" | "true" | "false" | "null");
            Ok((if is_keyword { Lexeme::Symbol } else { Lexeme::Name }, length))
        }
        [b'`', ..] => Err("unsupported syntax: '`'".into()),
        _ => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => Ok((Lexeme::Symbol, symbol.len())),
            None => {
                let shown = if text.starts_with(['=', '&', '|']) { 2 } else { 1 };
                Err(unrecognized(&text.chars().take(shown).collect::<String>()))
            }
        },
    }
}

fn unrecognized(text: &str) -> String {
    format!("Syntax error: token recognition error at: '{text}'")
}

fn number(text: &[u8]) -> (Lexeme, usize) {
    let run = |from: usize, accept: fn(&u8) -> bool| from + text.iter().skip(from).take_while(|b| accept(b)).count();
    let whole = |end: usize| match text.get(end) {
        Some(b'u' | b'U') => (Lexeme::Uint, end + 1),
        _ => (Lexeme::Int, end),
    };
    if text.starts_with(b"0x") && text.get(2).is_some_and(u8::is_ascii_hexdigit) {
        return whole(run(2, u8::is_ascii_hexdigit));
    }
    let digits = run(0, u8::is_ascii_digit);
    let mut end = digits;
    if let [b'.', b'0'..=b'9', ..] = text[end..] {
        end = run(end + 1, u8::is_ascii_digit);
    }
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = text[end..] {
        end = run(end + 2, u8::is_ascii_digit);
    }
    if end == digits { whole(end) } else { (Lexeme::Double, end) }
}

/// A string or bytes literal whose opening quote follows `prefix` letters.
fn quoted(text: &str, prefix: usize, is_raw: bool, is_bytes: bool) -> Result<(Lexeme, usize), String> {
    let opening = &text[prefix..];
    let is_long = opening.starts_with("'''") || opening.starts_with("\"\"\"");
    let (quote, mut rest) = opening.split_at(if is_long { 3 } else { 1 });
    let broken = |rest: &str, more: usize| {
        let read = text.len() - rest.len() + rest.chars().take(more).map(char::len_utf8).sum::<usize>();
        unrecognized(&text[..read])
    };
    let mut content = Vec::new();
    while !rest.starts_with(quote) {
        let mut chars = rest.chars();
        let character = match chars.next() {
            None => return Err(broken(rest, 0)),
            Some('\n' | '\r') if !is_long => return Err(broken(rest, 1)),
            Some('\r') => {
                chars = chars.as_str().strip_prefix('\n').unwrap_or(chars.as_str()).chars();
                '\n'
            }
            Some('\\') if !is_raw => {
                let (code, length) = escape(chars.as_str(), is_bytes).ok_or_else(|| broken(rest, 2))?;
                chars = chars.as_str()[length..].chars();
                if let (true, Ok(byte)) = (is_bytes, u8::try_from(code)) {
                    content.push(byte);
                    rest = chars.as_str();
                    continue;
                }
                char::from_u32(code).ok_or("invalid unicode code point")?
            }
            Some(character) => character,
        };
        content.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = chars.as_str();
    }
    let lexeme =
        if is_bytes { Lexeme::Bytes(content) } else { Lexeme::Text(String::from_utf8_lossy(&content).into_owned()) };
    Ok((lexeme, text.len() - rest.len() + quote.len()))
}

/// The code and length of the escape sequence that follows a backslash.
fn escape(text: &str, is_bytes: bool) -> Option<(u32, usize)> {
    let digits = |from: usize, end: usize, radix: u32| {
        let code = text.get(from..end)?.chars().try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?));
        Some((code?, end))
    };
    let simple = match text.chars().next()? {
        'x' | 'X' => return digits(1, 3, 16),
        'u' if !is_bytes => return digits(1, 5, 16),
        'U' if !is_bytes => return digits(1, 9, 16),
        '0'..='3' => return digits(0, 3, 8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        same @ ('"' | '\'' | '\\' | '?' | '`') => same,
        _ => return None,
    };
    Some((simple.into(), 1))
}
