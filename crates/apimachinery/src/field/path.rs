//! The place of a field in an object.

use std::fmt;

/// A path such as `spec.containers[0].env[HOME]`. It costs nothing to make, and becomes text only when displayed.
///
/// A path borrows its parent. Chains are fine within one expression (`f(spec.child("a").index(0))`); to keep a path in
/// a variable, bind each step, or give several names at once: `spec.child("template.spec")`.
#[derive(Clone, Copy, Debug)]
pub struct FieldPath<'a> {
    parent: Option<&'a FieldPath<'a>>,
    step: Step<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Step<'a> {
    Nothing,
    Name(&'a str),
    Index(usize),
    Key(&'a str),
}

impl<'a> FieldPath<'a> {
    /// A top-level field. As upstream, an empty name prints as `[]`.
    pub const fn root(name: &'a str) -> Self {
        Self { parent: None, step: if name.is_empty() { Step::Key(name) } else { Step::Name(name) } }
    }

    /// The object itself, whose children are top-level fields. As upstream's nil path, it prints as `<nil>`.
    pub const fn empty() -> Self {
        Self { parent: None, step: Step::Nothing }
    }

    /// A path that is already text, such as `spec.ports[0]`. Empty text is the object itself.
    pub const fn from_text(text: &'a str) -> Self {
        if text.is_empty() { Self::empty() } else { Self::root(text) }
    }

    /// Whether this is the object itself.
    pub const fn is_empty(&self) -> bool {
        matches!(self.step, Step::Nothing)
    }

    /// A field of this struct: `self.name`.
    pub const fn child(&'a self, name: &'a str) -> Self {
        self.then(Self::root(name).step)
    }

    /// An item of this list: `self[index]`.
    pub const fn index(&'a self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    /// An entry of this map: `self[key]`.
    pub const fn key(&'a self, key: &'a str) -> Self {
        self.then(Step::Key(key))
    }

    const fn then(&'a self, step: Step<'a>) -> Self {
        Self { parent: if self.is_empty() { None } else { Some(self) }, step }
    }
}

impl fmt::Display for FieldPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.parent {
            parent.fmt(f)?;
        }
        match self.step {
            Step::Nothing => f.write_str("<nil>"),
            Step::Name(name) if self.parent.is_some() => write!(f, ".{name}"),
            Step::Name(name) => f.write_str(name),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) => write!(f, "[{key}]"),
        }
    }
}
