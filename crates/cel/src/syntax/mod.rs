//! From text to a syntax tree.

mod lexer;
mod macros;
mod parser;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub(crate) use parser::parse;

use crate::formats::Pattern;
use crate::library::Overload;
use crate::value::Val;

/// Words that cannot name a variable or function. A schema's properties of these names are escaped.
pub(crate) const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// Whether an expression can use `text` as a name.
pub fn is_identifier(text: &str) -> bool {
    keelson_apimachinery::names::c_identifier(text).is_empty() && !RESERVED.contains(&text)
}

/// The height of the tallest tree. It bounds the recursion of every pass.
pub(crate) const MAX_HEIGHT: u16 = 300;

/// The place of an expression in its [`Tree`].
pub(crate) type Id = usize;

/// All expressions of one source text. Operands come before the expression that uses them.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    pub(crate) nodes: Vec<Expr>,
    pub(crate) root: Id,
}

impl Index<Id> for Tree {
    type Output = Expr;
    fn index(&self, id: Id) -> &Expr {
        &self.nodes[id]
    }
}

impl IndexMut<Id> for Tree {
    fn index_mut(&mut self, id: Id) -> &mut Expr {
        &mut self.nodes[id]
    }
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) kind: Kind,
    /// The byte of the source at which errors point.
    pub(crate) at: usize,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Literal(Val<'static>),
    /// A value worked out at compile time.
    Constant(Val<'static>),
    /// A variable of the environment; before checking, any name.
    Name(Arc<str>),
    /// A macro's variable, counted from the outermost one in scope.
    Local(usize),
    Select {
        operand: Id,
        field: Arc<str>,
        mode: Selection,
    },
    Index {
        operand: Id,
        index: Id,
        optional: bool,
    },
    Call(Box<Call>),
    /// A chain of `||` (`decisive` is true) or of `&&` (false).
    Logic {
        decisive: bool,
        terms: Vec<Id>,
    },
    Conditional {
        condition: Id,
        then: Id,
        otherwise: Id,
    },
    List(Vec<Element>),
    Map(Vec<(Id, Element)>),
    Macro(Box<Macro>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    Plain,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

/// An item of a list literal or a value of a map literal. An optional one (`?x`) is left out when empty.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Element {
    pub(crate) value: Id,
    pub(crate) optional: bool,
}

/// A function or operator applied to arguments. The receiver of a method is the first argument.
#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) function: Arc<str>,
    pub(crate) is_method: bool,
    pub(crate) args: Vec<Id>,
    /// The overloads that fit the arguments' static types.
    pub(crate) overloads: Vec<&'static Overload>,
    /// The second argument, if it is a constant regular expression.
    pub(crate) pattern: Option<Arc<Pattern>>,
    /// Whether this tests membership in a constant list of scalars, which costs nothing.
    pub(crate) is_free: bool,
}

/// A form that binds variables: a loop over `subject`, or a name for its value.
#[derive(Debug, Clone)]
pub(crate) struct Macro {
    pub(crate) form: Form,
    pub(crate) subject: Id,
    pub(crate) variables: Vec<Arc<str>>,
    pub(crate) filter: Option<Id>,
    pub(crate) body: Id,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    ToList,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
    Bind,
}

impl Kind {
    pub(crate) fn operands(&self) -> Vec<Id> {
        match self {
            Self::Literal(_) | Self::Constant(_) | Self::Name(_) | Self::Local(_) => Vec::new(),
            Self::Select { operand, .. } => vec![*operand],
            Self::Index { operand, index, .. } => vec![*operand, *index],
            Self::Call(call) => call.args.clone(),
            Self::Logic { terms, .. } => terms.clone(),
            Self::Conditional { condition, then, otherwise } => vec![*condition, *then, *otherwise],
            Self::List(items) => items.iter().map(|item| item.value).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, entry)| [*key, entry.value]).collect(),
            Self::Macro(it) => [it.subject, it.body].into_iter().chain(it.filter).collect(),
        }
    }

    pub(crate) fn constant(&self) -> Option<&Val<'static>> {
        match self {
            Self::Literal(value) | Self::Constant(value) => Some(value),
            _ => None,
        }
    }
}

impl Tree {
    /// `a.b.c` as text, if the expression is a name followed by at most two selections: no declared name has more.
    pub(crate) fn dotted_name(&self, mut id: Id) -> Option<String> {
        let mut parts = Vec::new();
        while parts.len() < 3 {
            match &self[id].kind {
                Kind::Name(name) => {
                    parts.push(&**name);
                    parts.reverse();
                    return Some(parts.join("."));
                }
                Kind::Select { operand, field, mode: Selection::Plain } => {
                    parts.push(field);
                    id = *operand;
                }
                _ => break,
            }
        }
        None
    }
}
