//! Rewrites a regular expression from Go's syntax to that of the `regex` crate.
//!
//! The two look alike but differ: in Go, `\d`, `\w`, `\s` and `\b` are ASCII, a stray `{` is a literal, classes have no
//! set operations, and there are `\Q..\E` and octal escapes.

use std::fmt::Write;
use std::mem;

const MAX_REPEAT: usize = 1000;
/// Compiling recurses into groups.
const MAX_GROUP_DEPTH: usize = 40;
const MAX_WEIGHT: usize = 200_000;
/// The weight of a Unicode class such as `\pL`.
const UNICODE_CLASS_WEIGHT: usize = 150;
/// Where case is ignored, compiling visits each character of a class. One that has more than this many is wide.
const MAX_NARROW_CLASS: u32 = 1000;
/// What a wide class then adds to the work of compiling, however often it is repeated.
const FOLDING_WEIGHT: usize = 1000;

/// Why text is not a regular expression. The messages are Go's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("error parsing regexp: {problem}: `{excerpt}`")]
pub struct PatternError {
    problem: &'static str,
    excerpt: String,
}

type Translated<T = ()> = Result<T, PatternError>;

fn error<T>(problem: &'static str, excerpt: &str) -> Translated<T> {
    Err(PatternError { problem, excerpt: excerpt.to_owned() })
}

/// The size of a part of the expression once its repetitions are written out.
#[derive(Clone, Copy, Default)]
struct Size {
    weight: usize,
    /// The largest product of nested repeat counts.
    copies: usize,
}

#[derive(Default)]
struct Translator<'s> {
    rest: &'s str,
    out: String,
    /// The innermost open group, without `last`.
    group: Size,
    outer: Vec<Size>,
    /// What a repetition would apply to.
    last: Option<Size>,
    /// Whether the flag `i` has appeared.
    may_ignore_case: bool,
    folding_weight: usize,
}

/// An expression for the `regex` crate.
pub(super) struct Translation {
    pub(super) text: String,
    /// About the number of states of its automaton.
    pub(super) weight: usize,
    /// What compiling it takes, in the same unit.
    pub(super) compile_weight: usize,
}

pub(super) fn translate(source: &str) -> Translated<Translation> {
    let mut it = Translator { rest: source, ..Translator::default() };
    while !it.rest.is_empty() {
        it.step(source)?;
        if it.compile_weight() > MAX_WEIGHT {
            break;
        }
    }
    it.set_last(None);
    if it.compile_weight() > MAX_WEIGHT {
        return error("expression too large", source);
    }
    if !it.outer.is_empty() {
        return error("missing closing )", source);
    }
    match regex_syntax::parse(&it.out) {
        Ok(_) => Ok(Translation { weight: it.group.weight + 1, compile_weight: it.compile_weight() + 1, text: it.out }),
        Err(_) => error("invalid character class range", source),
    }
}

impl<'s> Translator<'s> {
    fn compile_weight(&self) -> usize {
        self.group.weight + self.folding_weight
    }

    fn note_class(&mut self, is_wide: bool) {
        if is_wide && self.may_ignore_case {
            self.folding_weight += FOLDING_WEIGHT;
        }
    }

    fn next(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// What has been read since the rest was `start`.
    fn since(&self, start: &'s str) -> &'s str {
        &start[..start.len() - self.rest.len()]
    }

    fn set_last(&mut self, size: Option<Size>) {
        let done = mem::replace(&mut self.last, size).unwrap_or_default();
        self.group = Size { weight: self.group.weight + done.weight, copies: self.group.copies.max(done.copies) };
    }

    fn atom(&mut self, text: &str, weight: usize) {
        self.out.push_str(text);
        self.set_last(Some(Size { weight, copies: 1 }));
    }

    fn step(&mut self, source: &str) -> Translated {
        let start = self.rest;
        if let Some(counts) = self.repetition() {
            return self.repeat(start, counts);
        }
        match self.next() {
            Some('(') => self.open(start)?,
            Some(')') => {
                let Some(outer) = self.outer.pop() else { return error("unexpected )", source) };
                self.set_last(None);
                let inner = mem::replace(&mut self.group, outer);
                self.last = Some(Size { weight: inner.weight + 1, copies: inner.copies.max(1) });
                self.out.push(')');
            }
            Some('|') => {
                self.set_last(None);
                self.group.weight += 1;
                self.out.push('|');
            }
            Some('.' | '^' | '$') => self.atom(self.since(start), 1),
            Some('[') => self.class(start)?,
            Some('\\') => self.escaped_atom(start)?,
            other => self.atom(&literal(other.unwrap_or_default()), 1),
        }
        Ok(())
    }

    /// Reads `*`, `+`, `?` or counts in braces, and returns the least and the most.
    fn repetition(&mut self) -> Option<(usize, Option<usize>)> {
        if let Some((_, counts)) =
            [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))].iter().find(|(it, _)| self.eat(it))
        {
            return Some(*counts);
        }
        let inside = self.rest.strip_prefix('{')?;
        let rest = inside.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let inside = &inside[..inside.len() - rest.len()];
        let count = |digits: &str| {
            let is_number = !digits.is_empty() && !digits.contains(',') && (digits == "0" || !digits.starts_with('0'));
            is_number.then(|| digits.parse().unwrap_or(usize::MAX))
        };
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        let counts = (count(least)?, if most.is_empty() { None } else { Some(count(most)?) });
        self.rest = rest.strip_prefix('}')?;
        Some(counts)
    }

    fn repeat(&mut self, start: &'s str, (least, most): (usize, Option<usize>)) -> Translated {
        self.eat("?");
        let (written, times) = (self.since(start), most.unwrap_or(least).max(1));
        if times > MAX_REPEAT || most.is_some_and(|most| most < least) {
            return error("invalid repeat count", written);
        }
        let Some(Size { weight, copies }) = self.last else {
            return error("missing argument to repetition operator", written);
        };
        if self.repetition().is_some() {
            self.eat("?");
            return error("invalid nested repetition operator", self.since(start));
        }
        if copies * times > MAX_REPEAT {
            return error("invalid repeat count", written);
        }
        self.last = Some(Size { weight: weight * times, copies: copies * times });
        self.out.push_str(written);
        Ok(())
    }

    fn open(&mut self, start: &'s str) -> Translated {
        self.set_last(None);
        let mut flags = "";
        if self.eat("?P<") || self.eat("?<") {
            let Some((name, rest)) = self.rest.split_once('>') else { return error("invalid named capture", start) };
            self.rest = rest;
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return error("invalid named capture", self.since(start));
            }
        } else if self.eat("?") {
            let before = self.rest;
            self.rest = before.trim_start_matches(['i', 'm', 's', 'U', '-']);
            flags = self.since(before);
            self.may_ignore_case |= flags.contains('i');
            match self.next().filter(|_| !flags.ends_with('-') && flags.matches('-').count() < 2) {
                Some(':') => {}
                Some(')') => {
                    self.out.push_str(if flags.is_empty() { "" } else { self.since(start) });
                    return Ok(());
                }
                _ => return error("invalid or unsupported Perl syntax", self.since(start)),
            }
        }
        if self.outer.len() == MAX_GROUP_DEPTH {
            return error("expression nests too deeply", start);
        }
        self.outer.push(mem::take(&mut self.group));
        let _ = write!(self.out, "(?{flags}:");
        Ok(())
    }

    fn escaped_atom(&mut self, start: &'s str) -> Translated {
        if self.eat("Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            quoted.chars().for_each(|c| self.atom(&literal(c), 1));
        } else if ["A", "z", "b", "B"].iter().any(|letter| self.eat(letter)) {
            self.atom(&format!("(?-u:{})", self.since(start)), 1);
        } else if let Some((class, weight)) = self.escaped_class(start)? {
            self.note_class(weight == UNICODE_CLASS_WEIGHT);
            self.atom(&class, weight);
        } else {
            let character = self.escaped_character(start)?;
            self.atom(&literal(character), 1);
        }
        Ok(())
    }

    /// Reads what follows the backslash of `\d`, `\pL` and their like.
    fn escaped_class(&mut self, start: &'s str) -> Translated<Option<(String, usize)>> {
        let Some(letter) = self.rest.chars().next().filter(|letter| "dDwWsSpP".contains(*letter)) else {
            return Ok(None);
        };
        self.next();
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "0-9A-Za-z_",
            's' => r"\t\n\f\r ",
            _ => {
                let (name, rest) = match self.rest.strip_prefix('{') {
                    Some(inside) => inside.split_once('}').unwrap_or_default(),
                    None => self.rest.split_at(self.rest.ceil_char_boundary(1)),
                };
                self.rest = rest;
                let (letter, name) = name.strip_prefix('^').map_or(('p', name), |name| ('P', name));
                let class = format!(r"[{negation}\{letter}{{{name}}}]");
                if !name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') || regex_syntax::parse(&class).is_err() {
                    return error("invalid character class range", self.since(start));
                }
                return Ok(Some((class, UNICODE_CLASS_WEIGHT)));
            }
        };
        Ok(Some((format!("[{negation}{members}]"), 1)))
    }

    /// Reads what follows a backslash that stands for one character.
    fn escaped_character(&mut self, start: &'s str) -> Translated<char> {
        let Some(letter) = self.next() else { return error("trailing backslash at end of expression", "") };
        let is_octal = |c: char| c.is_digit(8);
        let code = match letter {
            '0'..='7' if letter == '0' || self.rest.starts_with(is_octal) => {
                self.rest = &self.rest[self.rest.chars().take(2).take_while(|c| is_octal(*c)).count()..];
                u32::from_str_radix(&self.since(start)[1..], 8).ok()
            }
            'x' => {
                let (digits, rest) = match self.rest.strip_prefix('{') {
                    Some(inside) => inside.split_once('}').unwrap_or_default(),
                    None => self.rest.split_at_checked(2).unwrap_or_default(),
                };
                self.rest = rest;
                u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
            }
            'a' => Some(7),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            _ => (letter.is_ascii() && !letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        code.and_then(char::from_u32).map_or_else(|| error("invalid escape sequence", self.since(start)), Ok)
    }

    fn class(&mut self, start: &'s str) -> Translated {
        let (mut class, mut weight) = (String::from(if self.eat("^") { "[^" } else { "[" }), 1);
        let (mut is_first, mut is_wide) = (true, false);
        while mem::take(&mut is_first) || !self.eat("]") {
            let member = self.rest;
            if let Some(named) = self.posix_class()? {
                class.push_str(named);
                is_wide |= named.contains('^');
            } else if self.eat("\\")
                && let Some((escaped, more)) = self.escaped_class(member)?
            {
                class.push_str(&escaped);
                weight += more - 1;
                is_wide |= escaped.starts_with("[^");
                self.note_class(more == UNICODE_CLASS_WEIGHT);
            } else {
                self.rest = member;
                let low = self.class_character(start)?;
                let is_range = !self.rest.starts_with("-]") && self.rest != "-" && self.eat("-");
                let high = if is_range { self.class_character(start)? } else { low };
                if high < low {
                    return error("invalid character class range", self.since(member));
                }
                let _ = write!(class, "{}-{}", literal(low), literal(high));
                weight += usize::from(!high.is_ascii());
                is_wide |= u32::from(high) - u32::from(low) > MAX_NARROW_CLASS;
            }
        }
        self.note_class(is_wide);
        self.atom(&(class + "]"), weight);
        Ok(())
    }

    /// Reads `[:alpha:]` or its like.
    fn posix_class(&mut self) -> Translated<Option<&'s str>> {
        let start = self.rest;
        let Some(name) = start.strip_prefix("[:") else { return Ok(None) };
        let name = name.strip_prefix('^').unwrap_or(name);
        let after = name.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let Some(rest) = after.strip_prefix(":]") else { return Ok(None) };
        self.rest = rest;
        match regex_syntax::ast::ClassAsciiKind::from_name(&name[..name.len() - after.len()]) {
            Some(_) => Ok(Some(self.since(start))),
            None => error("invalid character class range", self.since(start)),
        }
    }

    fn class_character(&mut self, class: &str) -> Translated<char> {
        let start = self.rest;
        match self.next() {
            None => error("missing closing ]", class),
            Some('\\') => self.escaped_character(start),
            Some(character) => Ok(character),
        }
    }
}

fn literal(character: char) -> String {
    if character.is_alphanumeric() { character.into() } else { format!(r"\x{{{:x}}}", u32::from(character)) }
}
