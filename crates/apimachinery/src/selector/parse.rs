//! Reads a label selector from text, in one pass and without recursion.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::labels::report;
use super::{Operator, Requirement, Selector, SelectorError};
use crate::field::{FieldErrors, FieldPath};
use crate::names;

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];
const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '>', '<'];
/// The token that ends the text.
const END: &str = "";

/// The text that is still to be read. A token is a symbol, a word or [`END`].
struct Tokens<'a>(&'a str);

fn is_word(token: &str) -> bool {
    token != END && !token.starts_with(SYMBOLS)
}

fn unexpected<T>(found: &str, expected: &'static str) -> Result<T, SelectorError> {
    Err(SelectorError::Unexpected { found: found.to_owned(), expected })
}

impl<'a> Tokens<'a> {
    fn take(&mut self) -> &'a str {
        let text = self.0.trim_start_matches(SPACES);
        let length = match text.find(|c| SYMBOLS.contains(&c) || SPACES.contains(&c)) {
            Some(0) if text.starts_with("==") || text.starts_with("!=") => 2,
            Some(0) => 1,
            end => end.unwrap_or(text.len()),
        };
        let (token, rest) = text.split_at(length);
        self.0 = rest;
        token
    }

    fn peek(&self) -> &'a str {
        Tokens(self.0).take()
    }

    fn skip(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.take();
        }
        found
    }

    fn at_requirement(&self) -> bool {
        is_word(self.peek()) || self.peek() == "!"
    }

    fn after_requirement(&self) -> bool {
        matches!(self.peek(), END | ",")
    }

    fn word(&mut self) -> Result<&'a str, SelectorError> {
        let token = self.take();
        if is_word(token) { Ok(token) } else { unexpected(token, "identifier") }
    }

    fn requirement(&mut self) -> Result<Requirement, SelectorError> {
        let negated = self.skip("!");
        let key = self.word()?;
        let mut errors = FieldErrors::new();
        report(FieldPath::empty(), key, &names::qualified_name(key), &mut errors);
        errors.into_result()?;
        if negated || self.after_requirement() {
            return Requirement::new(key, if negated { Operator::DoesNotExist } else { Operator::Exists }, Vec::new());
        }
        let operator = self.operator()?;
        let values = match operator {
            Operator::In | Operator::NotIn => self.list()?.into_iter().map(str::to_owned).collect(),
            _ if self.after_requirement() => vec![String::new()],
            _ => vec![self.word()?.to_owned()],
        };
        Requirement::new(key, operator, values)
    }

    fn operator(&mut self) -> Result<Operator, SelectorError> {
        Ok(match self.take() {
            "in" => Operator::In,
            "notin" => Operator::NotIn,
            "=" => Operator::Equals,
            "==" => Operator::DoubleEquals,
            "!=" => Operator::NotEquals,
            ">" => Operator::GreaterThan,
            "<" => Operator::LessThan,
            other => return unexpected(other, "in, notin, =, ==, !=, gt, lt"),
        })
    }

    /// `(a,b)`, in which a missing item is the empty value.
    fn list(&mut self) -> Result<BTreeSet<&'a str>, SelectorError> {
        if !self.skip("(") {
            return Err(SelectorError::MissingList(self.peek().to_owned()));
        }
        let mut values = BTreeSet::new();
        loop {
            values.insert(match self.peek() {
                "," | ")" => "",
                token if is_word(token) => self.take(),
                token if values.is_empty() => return unexpected(token, "',', ')' or identifier"),
                token => return unexpected(token, "',', or identifier"),
            });
            match self.take() {
                "," => {}
                ")" => return Ok(values),
                token => return unexpected(token, "',' or ')'"),
            }
        }
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut tokens = Tokens(text);
        if tokens.peek() == END {
            return Ok(Self::default());
        }
        if !tokens.at_requirement() {
            return unexpected(tokens.peek(), "!, identifier, or 'end of string'");
        }
        let mut requirements = Vec::new();
        loop {
            requirements.push(tokens.requirement().map_err(|error| SelectorError::InRequirement(error.into()))?);
            match tokens.take() {
                END => return Ok(Self::from_iter(requirements)),
                "," if tokens.at_requirement() => {}
                "," => return unexpected(tokens.peek(), "identifier after ','"),
                token => return unexpected(token, "',' or 'end of string'"),
            }
        }
    }
}
