//! A precedence-climbing parser. It recurses only into brackets, and loops over chains of operators.

use super::lexer::{Lexeme, Token, tokens};
use super::{Call, Element, Expr, Id, Kind, MAX_HEIGHT, RESERVED, Selection, Tree};
use crate::environment::Features;
use crate::error::Issue;
use crate::value::Val;

const MAX_CODE_POINTS: usize = 100_000;
/// The limit both on nested brackets and on operators, selections and method calls applied to one another.
const MAX_DEPTH: u16 = 250;
const OPERAND_STARTS: &str =
    "{'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}";

/// The error is boxed to keep the frames of the recursion small.
pub(super) type Parsed<T = Id> = Result<T, Box<Issue>>;

pub(crate) fn parse(source: &str, features: Features) -> Result<Tree, Issue> {
    let size = source.chars().count();
    if size > MAX_CODE_POINTS {
        return Err(Issue::new(format!(
            "expression code point size exceeds limit: size: {size}, limit {MAX_CODE_POINTS}"
        )));
    }
    let mut parser =
        Parser { tokens: tokens(source)?, next: 0, tree: Tree::default(), depths: Vec::new(), nesting: 0, features };
    parser.tree.root = parser.expression().map_err(|issue| *issue)?;
    if parser.peek().lexeme != Lexeme::End {
        let fault = if parser.ahead(1).lexeme == Lexeme::End { "extraneous" } else { "mismatched" };
        return Err(*parser.unexpected(fault, "<EOF>"));
    }
    Ok(parser.tree)
}

#[derive(Clone, Copy, Default)]
struct Depth {
    height: u16,
    chain: u16,
}

pub(super) struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    next: usize,
    pub(super) tree: Tree,
    depths: Vec<Depth>,
    nesting: u16,
    pub(super) features: Features,
}

/// Operands that wait for the right side of an operator.
struct Pending {
    operands: Vec<Id>,
    function: &'static str,
    precedence: u8,
    at: usize,
}

fn binary_operator(symbol: &str) -> Option<(&'static str, u8)> {
    Some(match symbol {
        "||" => ("_||_", 1),
        "&&" => ("_&&_", 2),
        "==" => ("_==_", 3),
        "!=" => ("_!=_", 3),
        "<" => ("_<_", 3),
        "<=" => ("_<=_", 3),
        ">" => ("_>_", 3),
        ">=" => ("_>=_", 3),
        "in" => ("@in", 3),
        "+" => ("_+_", 4),
        "-" => ("_-_", 4),
        "*" => ("_*_", 5),
        "/" => ("_/_", 5),
        "%" => ("_%_", 5),
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    fn ahead(&self, count: usize) -> &Token<'s> {
        &self.tokens[(self.next + count).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &Token<'s> {
        self.ahead(0)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek().text == symbol;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) {
            return Ok(());
        }
        if symbol == ")" && self.peek().lexeme == Lexeme::End {
            return Err(Issue::at(self.peek().at, "Syntax error: missing ')' at '<EOF>'").into());
        }
        Err(self.unexpected("mismatched", &format!("'{symbol}'")))
    }

    fn unexpected(&self, fault: &str, expected: &str) -> Box<Issue> {
        let Token { text, at, .. } = self.peek();
        Issue::at(*at, format!("Syntax error: {fault} input '{text}' expecting {expected}")).into()
    }

    pub(super) fn add(&mut self, kind: Kind, at: usize) -> Parsed {
        let mut depth = Depth::default();
        for operand in kind.operands() {
            depth.height = depth.height.max(self.depths[operand].height + 1);
            depth.chain = depth.chain.max(self.depths[operand].chain);
        }
        depth.chain += u16::from(match &kind {
            Kind::Select { mode, .. } => *mode != Selection::Presence,
            Kind::Index { .. } | Kind::Conditional { .. } | Kind::Macro(_) => true,
            Kind::Call(call) => call.is_method || call.function.starts_with(['_', '@']),
            _ => false,
        });
        if depth.chain > MAX_DEPTH || depth.height > MAX_HEIGHT {
            return Err(Issue::new("max recursion depth exceeded").into());
        }
        self.depths.push(depth);
        self.tree.nodes.push(Expr { kind, at });
        Ok(self.depths.len() - 1)
    }

    pub(super) fn add_call(&mut self, function: &str, is_method: bool, args: Vec<Id>, at: usize) -> Parsed {
        let call =
            Call { function: function.into(), is_method, args, overloads: Vec::new(), pattern: None, is_free: false };
        self.add(Kind::Call(Box::new(call)), at)
    }

    fn expression(&mut self) -> Parsed {
        self.nesting += 1;
        if self.nesting > MAX_DEPTH {
            return Err(too_deep());
        }
        let parsed = self.operators().and_then(|first| self.conditional(first));
        self.nesting -= 1;
        parsed
    }

    fn conditional(&mut self, condition: Id) -> Parsed {
        let at = self.peek().at;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.operators()?;
        self.expect(":")?;
        let otherwise = self.expression()?;
        self.add(Kind::Conditional { condition, then, otherwise }, at)
    }

    fn operators(&mut self) -> Parsed {
        let mut pending = Vec::new();
        loop {
            let operand = self.unary()?;
            if let Some(whole) = self.reduce(&mut pending, operand)? {
                return Ok(whole);
            }
        }
    }

    /// Completes the pending operators that bind at least as tightly as the next one, then reads that.
    /// Returns the whole expression once no operator follows.
    fn reduce(&mut self, pending: &mut Vec<Pending>, mut operand: Id) -> Parsed<Option<Id>> {
        let at = self.peek().at;
        let (function, precedence) = binary_operator(self.peek().text).unwrap_or(("", 0));
        self.next += usize::from(precedence > 0);
        while let Some(mut waiting) = pending.pop_if(|waiting| waiting.precedence >= precedence) {
            waiting.operands.push(operand);
            operand = match waiting.function {
                "_||_" | "_&&_" if waiting.function == function => {
                    pending.push(waiting);
                    return Ok(None);
                }
                "_||_" | "_&&_" => {
                    let decisive = waiting.function == "_||_";
                    self.add(Kind::Logic { decisive, terms: waiting.operands }, waiting.at)?
                }
                _ => self.add_call(waiting.function, false, waiting.operands, waiting.at)?,
            };
        }
        if precedence == 0 {
            return Ok(Some(operand));
        }
        pending.push(Pending { operands: vec![operand], function, precedence, at });
        Ok(None)
    }

    fn unary(&mut self) -> Parsed {
        let at = self.peek().at;
        let prefix = self.prefix();
        let mut operand = self.primary()?;
        loop {
            operand = match self.peek().text {
                "." => self.member(operand),
                "[" => self.index(operand),
                _ => break,
            }?;
        }
        match prefix {
            Some(function) => self.add_call(function, false, vec![operand], at),
            None => Ok(operand),
        }
    }

    /// Reads a run of `!` or of `-`, in which pairs cancel out. The sign of a number belongs to the number.
    fn prefix(&mut self) -> Option<&'static str> {
        let (symbol, function) = if self.peek().text == "!" { ("!", "!_") } else { ("-", "-_") };
        if symbol == "-" && matches!(self.ahead(1).lexeme, Lexeme::Int | Lexeme::Double) {
            return None;
        }
        let mut is_odd = false;
        while self.eat(symbol) {
            is_odd = !is_odd;
        }
        is_odd.then_some(function)
    }

    fn member(&mut self, operand: Id) -> Parsed {
        let at = self.peek().at;
        self.next += 1;
        let mode = if self.eat("?") { Selection::Optional } else { Selection::Plain };
        let name = self.name()?;
        if mode == Selection::Plain && self.peek().text == "(" {
            return self.call(name, Some(operand));
        }
        self.add(Kind::Select { operand, field: name.into(), mode }, at)
    }

    fn name(&mut self) -> Parsed<&'s str> {
        let Token { lexeme, text, at } = self.peek();
        if *lexeme != Lexeme::Name {
            let text = if *lexeme == Lexeme::End { "" } else { text };
            return Err(Issue::at(*at, format!("Syntax error: no viable alternative at input '.{text}'")).into());
        }
        let name = *text;
        self.next += 1;
        Ok(name)
    }

    fn index(&mut self, operand: Id) -> Parsed {
        let at = self.peek().at;
        self.next += 1;
        let Element { value: index, optional } = self.element()?;
        self.expect("]")?;
        self.add(Kind::Index { operand, index, optional }, at)
    }

    fn call(&mut self, function: &str, receiver: Option<Id>) -> Parsed {
        let at = self.peek().at;
        self.next += 1;
        let mut args = Vec::new();
        let mut more = self.peek().text != ")";
        while more {
            args.push(self.expression()?);
            more = self.eat(",");
        }
        self.expect(")")?;
        self.macro_or_call(function, receiver, args, at)
    }

    fn element(&mut self) -> Parsed<Element> {
        let optional = self.eat("?");
        Ok(Element { value: self.expression()?, optional })
    }

    fn primary(&mut self) -> Parsed {
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        match self.peek() {
            Token { text: "[", .. } => self.list(),
            Token { text: "{", .. } => self.map(),
            Token { text: ".", .. } | Token { lexeme: Lexeme::Name, .. } => self.reference(),
            _ => self.literal(),
        }
    }

    fn reference(&mut self) -> Parsed {
        self.eat(".");
        let at = self.peek().at;
        let name = self.name()?;
        if RESERVED.contains(&name) {
            return Err(Issue::at(at, format!("reserved identifier: {name}")).into());
        }
        if self.peek().text == "(" { self.call(name, None) } else { self.add(Kind::Name(name.into()), at) }
    }

    fn list(&mut self) -> Parsed {
        let at = self.peek().at;
        self.next += 1;
        let mut items = Vec::new();
        let mut more = !self.eat(",");
        while more && self.peek().text != "]" {
            items.push(self.element()?);
            more = self.eat(",");
        }
        self.expect("]")?;
        self.add(Kind::List(items), at)
    }

    fn map(&mut self) -> Parsed {
        let at = self.peek().at;
        self.next += 1;
        let mut entries = Vec::new();
        let mut more = !self.eat(",");
        while more && self.peek().text != "}" {
            let Element { value: key, optional } = self.element()?;
            self.expect(":")?;
            entries.push((key, Element { value: self.expression()?, optional }));
            more = self.eat(",");
        }
        self.expect("}")?;
        self.add(Kind::Map(entries), at)
    }

    fn literal(&mut self) -> Parsed {
        let at = self.peek().at;
        let is_negative = matches!(self.ahead(1).lexeme, Lexeme::Int | Lexeme::Double) && self.eat("-");
        let Token { lexeme, text, .. } = self.peek();
        let invalid = |kind: &str| Issue::at(at, format!("invalid {kind} literal"));
        let value = match (lexeme, *text) {
            (Lexeme::Int, _) => {
                let signed = magnitude(text).map(|n| if is_negative { -i128::from(n) } else { n.into() });
                Val::Int(signed.and_then(|n| n.try_into().ok()).ok_or_else(|| invalid("int"))?)
            }
            (Lexeme::Uint, _) => {
                Val::Uint(magnitude(text.trim_end_matches(['u', 'U'])).ok_or_else(|| invalid("uint"))?)
            }
            (Lexeme::Double, _) => {
                let number = text.parse::<f64>().ok().filter(|n| n.is_finite()).ok_or_else(|| invalid("double"))?;
                Val::Double(if is_negative { -number } else { number })
            }
            (Lexeme::Text(text), _) => Val::text(text),
            (Lexeme::Bytes(bytes), _) => Val::Bytes(bytes.as_slice().into()),
            (_, "true") => Val::Bool(true),
            (_, "false") => Val::Bool(false),
            (_, "null") => Val::Null,
            _ => return Err(self.unexpected("mismatched", OPERAND_STARTS)),
        };
        self.next += 1;
        self.add(Kind::Literal(value), at)
    }
}

fn too_deep() -> Box<Issue> {
    Issue::new(format!("expression recursion limit exceeded: {MAX_DEPTH}")).into()
}

fn magnitude(digits: &str) -> Option<u64> {
    match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}
