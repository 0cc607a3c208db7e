//! Reads a template.

use serde_json::Value;

use super::{JsonPathError, Part, Step};

/// How deep ranges may nest, and likewise brackets.
const MAX_NESTING: usize = 32;
/// What ends a key or a word.
const TERMINATORS: &str = " \t\r\n.,[]$@{}";
const OPERATORS: [char; 4] = ['!', '<', '>', '='];

type Result<T> = std::result::Result<T, JsonPathError>;

fn syntax(message: impl Into<String>) -> JsonPathError {
    JsonPathError::Syntax(message.into())
}

pub(super) fn template(text: &str) -> Result<Vec<Part>> {
    Reader { rest: text, depth: 0 }.parts(0)
}

struct Reader<'a> {
    rest: &'a str,
    /// How many brackets enclose this text.
    depth: usize,
}

impl<'a> Reader<'a> {
    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before the first character that `ends` accepts, or all of it.
    fn take_until(&mut self, ends: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// As [`take_until`](Self::take_until), passing over what a backslash escapes.
    fn take_until_unescaped(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let mut escaped = false;
        self.take_until(|c| {
            let found = !escaped && ends(c);
            escaped = !escaped && c == '\\';
            found
        })
    }

    /// Reads up to the end of the text or, inside `ranges`, to the `end` of the innermost.
    fn parts(&mut self, ranges: usize) -> Result<Vec<Part>> {
        if ranges > MAX_NESTING {
            return Err(syntax("ranges are nested too deeply"));
        }
        let mut parts = Vec::new();
        loop {
            let text = self.take_until(|c| c == '{');
            if !text.is_empty() {
                parts.push(Part::Expression(vec![Step::Literal(text.into())]));
            }
            if !self.skip("{") {
                return Ok(parts);
            }
            let steps = self.steps()?;
            parts.push(match steps.as_slice() {
                [Step::Word(word), ..] if word == "end" && ranges > 0 => return Ok(parts),
                [Step::Word(word), over @ ..] if word == "range" => {
                    Part::Range { over: over.to_vec(), body: self.parts(ranges + 1)? }
                }
                _ => Part::Expression(steps),
            });
        }
    }

    /// Reads an expression and its closing brace.
    fn steps(&mut self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            self.rest = self.rest.trim_start_matches([' ', '@', '$']);
            match self.rest.chars().next() {
                None | Some('\r' | '\n') => return Err(syntax("unclosed action")),
                _ if self.skip("}") => return Ok(steps),
                _ if self.skip("..") => {
                    if matches!(steps.last(), Some(Step::Descendants)) {
                        return Err(syntax("invalid multiple recursive descent"));
                    }
                    steps.push(Step::Descendants);
                    if self.rest.starts_with(starts_word) {
                        steps.push(self.field());
                    }
                }
                _ if self.skip(".") => steps.push(self.field()),
                _ if self.skip("[?(") => steps.push(self.filter()?),
                _ if self.skip("[") => steps.extend(self.brackets()?),
                Some(quote @ ('"' | '\'')) => steps.push(self.string(quote)?),
                Some('+' | '-' | '0'..='9') => steps.push(self.number()?),
                Some(c) if starts_word(c) => {
                    let word = self.take_until(|c| TERMINATORS.contains(c));
                    steps.push(
                        word.parse().map_or_else(|_| Step::Word(word.to_owned()), |b| Step::Literal(Value::Bool(b))),
                    );
                }
                Some(c) => {
                    return Err(syntax(format!(
                        "unrecognized character in action: {}",
                        crate::go_format::character(c)
                    )));
                }
            }
        }
    }

    fn inner(&self, expression: &str) -> Result<Vec<Step>> {
        if self.depth == MAX_NESTING {
            return Err(syntax("brackets are nested too deeply"));
        }
        Reader { rest: &format!("{expression}}}"), depth: self.depth + 1 }.steps()
    }

    fn field(&mut self) -> Step {
        match self.take_until_unescaped(|c| TERMINATORS.contains(c)) {
            "*" => Step::Wildcard,
            key => Step::Field(key.replace('\\', "")),
        }
    }

    fn number(&mut self) -> Result<Step> {
        let mut first = true;
        let text = self.take_until(|c| !(std::mem::take(&mut first) || c == '.' || c.is_ascii_digit()));
        let number = text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<f64>().map(Value::from));
        number.map(Step::Literal).map_err(|_| syntax(format!("cannot parse number {text}")))
    }

    fn string(&mut self, quote: char) -> Result<Step> {
        let mark = quote.to_string();
        self.skip(&mark);
        let body = self.take_until_unescaped(|c| c == quote || c == '\n');
        if !self.skip(&mark) {
            return Err(syntax("unterminated quoted string"));
        }
        let text = unescape(body, quote);
        text.map(|text| Step::Literal(text.into()))
            .ok_or_else(|| syntax(format!("unquote string {quote}{body}{quote} error invalid syntax")))
    }

    fn brackets(&mut self) -> Result<Vec<Step>> {
        let content = self.take_until(|c| c == ']' || c == '\n');
        if !self.skip("]") {
            return Err(syntax("unterminated array"));
        }
        if !content.contains(',') {
            return self.subscript(content);
        }
        let branches = content.split(',').map(|branch| self.subscript(branch.trim_matches(' ')));
        Ok(vec![Step::Union(branches.collect::<Result<_>>()?)])
    }

    fn subscript(&self, text: &str) -> Result<Vec<Step>> {
        // As upstream, a quoted key is a path: its dots need escaping too.
        if let Some(key) =
            text.strip_prefix('\'').and_then(|key| key.strip_suffix('\'')).filter(|key| !key.contains('\''))
        {
            return self.inner(&format!(".{key}"));
        }
        let invalid = || syntax(format!("invalid array index {text}"));
        let bound = |bound: &str| match bound {
            "" => Ok(None),
            _ => bound.parse().ok().filter(|_| !bound.starts_with('+')).map(Some).ok_or_else(invalid),
        };
        let bounds = if text == "*" { ":" } else { text }.split(':').map(bound).collect::<Result<Vec<_>>>()?;
        Ok(vec![match bounds[..] {
            [index] => Step::Index(index.unwrap_or(0)),
            [start, end] => Step::Slice { start, end, step: None },
            [start, end, step] => Step::Slice { start, end, step },
            _ => return Err(invalid()),
        }])
    }

    fn filter(&mut self) -> Result<Step> {
        let (mut quote, mut previous) = (None, ' ');
        let test = self.take_until(|c| {
            match quote {
                None if matches!(c, '"' | '\'') => quote = Some(c),
                Some(open) if c == open && previous != '\\' => quote = None,
                _ => {}
            }
            previous = c;
            c == '\n' || (c == ')' && quote.is_none())
        });
        if !self.skip(")") {
            return Err(syntax("unterminated filter"));
        }
        if !self.skip("]") {
            return Err(syntax("unclosed array expect ]"));
        }
        let mut test = Reader { rest: test, depth: self.depth };
        let left = self.inner(test.take_until(|c| OPERATORS.contains(&c)))?;
        let comparison = match test.take_until(|c| !OPERATORS.contains(&c)) {
            "" => None,
            operator if test.rest.is_empty() => return Err(syntax(format!("missing value after {operator}"))),
            operator => Some((operator.to_owned(), self.inner(test.rest)?)),
        };
        Ok(Step::Filter { left, comparison })
    }
}

fn starts_word(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

/// Undoes the escapes of a Go string.
fn unescape(body: &str, quote: char) -> Option<String> {
    let (mut text, mut rest) = (String::new(), body);
    while let Some((before, escape)) = rest.split_once('\\') {
        let code = |start: usize, end: usize, radix| {
            Some((char::from_u32(u32::from_str_radix(escape.get(start..end)?, radix).ok()?)?, end))
        };
        let (c, length) = match escape.chars().next()? {
            'x' => code(1, 3, 16)?,
            'u' => code(1, 5, 16)?,
            'U' => code(1, 9, 16)?,
            '0'..='3' => code(0, 3, 8)?,
            c if c == quote || c == '\\' => (c, 1),
            c => ("\x07\x08\x0c\n\r\t\x0b".chars().nth("abfnrtv".find(c)?)?, 1),
        };
        text.push_str(before);
        text.push(c);
        rest = escape.get(length..)?;
    }
    Some(text + rest)
}
