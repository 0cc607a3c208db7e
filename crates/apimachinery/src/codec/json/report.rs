//! What a reader has to say about its input, and where.

use std::fmt;

use crate::codec::DecodeError;
use crate::go_format::quote;

/// More findings than this are dropped.
const MAX_FINDINGS: usize = 100;

/// A field that strict validation refuses.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding {
    /// The type has no field at this path.
    Unknown(String),
    /// The field at this path was given more than once.
    Duplicate(String),
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(path) => write!(formatter, "unknown field {}", quote(path)),
            Self::Duplicate(path) => write!(formatter, "duplicate field {}", quote(path)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Field { of: &'static str, name: &'a str },
    Key(&'a str),
    Index(usize),
}

/// A position in the input. It lives on the stack, and becomes text only when there is something to report.
pub(super) struct Place<'a> {
    parent: Option<(&'a Place<'a>, Step<'a>)>,
    pub(super) depth: usize,
}

impl<'a> Place<'a> {
    pub(super) const ROOT: Self = Self { parent: None, depth: 0 };

    pub(super) fn at(&'a self, step: Step<'a>) -> Self {
        Self { parent: Some((self, step)), depth: self.depth + 1 }
    }

    /// The steps from here up to the root.
    fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        std::iter::successors(self.parent, |(place, _)| place.parent).map(|(_, step)| step)
    }

    fn path(&self) -> String {
        let mut path = String::new();
        for step in self.steps().collect::<Vec<_>>().into_iter().rev() {
            match step {
                Step::Index(index) => path += &format!("[{index}]"),
                Step::Field { name, .. } | Step::Key(name) if path.is_empty() => path += name,
                Step::Field { name, .. } | Step::Key(name) => path.extend([".", name]),
            }
        }
        path
    }

    /// The destination as Go's messages name it: the innermost struct, then the path of fields.
    fn go_name(&self) -> String {
        let (structs, mut names): (Vec<_>, Vec<_>) = self
            .steps()
            .filter_map(|step| match step {
                Step::Field { of, name } => Some((of, name)),
                _ => None,
            })
            .unzip();
        names.reverse();
        structs.first().map_or_else(|| "value".to_owned(), |of| format!("struct field {of}.{}", names.join(".")))
    }
}

#[derive(Default)]
pub(super) struct Report {
    findings: Vec<Finding>,
    /// Why reading was stopped. serde's own error cannot carry this unchanged.
    failure: Option<DecodeError>,
}

impl Report {
    pub(super) fn note(&mut self, finding: fn(String) -> Finding, place: &Place<'_>) {
        if self.findings.len() < MAX_FINDINGS {
            let finding = finding(place.path());
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }

    pub(super) fn finding_count(&self) -> usize {
        self.findings.len()
    }

    pub(super) fn forget_findings_after(&mut self, count: usize) {
        self.findings.truncate(count);
    }

    pub(super) fn fail<E: serde::de::Error>(&mut self, failure: DecodeError) -> E {
        self.failure = Some(failure);
        E::custom("stopped")
    }

    pub(super) fn mismatch<E: serde::de::Error>(&mut self, found: &str, place: &Place<'_>, wanted: &str) -> E {
        let message = format!("json: cannot unmarshal {found} into Go {} of type {wanted}", place.go_name());
        self.fail(DecodeError::Mismatch(message))
    }

    /// What a type with a decoder of its own has to say. That decoder does not know where its value stands.
    pub(super) fn refusal<E: serde::de::Error>(&mut self, message: &str, place: &Place<'_>) -> E {
        let placed = message.replacen("into Go value", &format!("into Go {}", place.go_name()), 1);
        self.fail(DecodeError::Mismatch(placed))
    }

    pub(super) fn finish(self, result: serde_json::Result<()>) -> Result<Vec<Finding>, DecodeError> {
        match result {
            Ok(()) => Ok(self.findings),
            Err(error) if error.is_eof() => Err(DecodeError::Malformed("unexpected end of JSON input".into())),
            Err(error) => Err(self.failure.unwrap_or_else(|| DecodeError::Malformed(error.to_string()))),
        }
    }
}
