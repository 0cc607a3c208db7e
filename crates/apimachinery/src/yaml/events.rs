//! The parser's events, with scalars typed and aliases replaced by what they stand for.

use std::collections::HashMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{self, ErrorKind, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::scalar::Scalar;
use super::{Cause, YamlError};

/// What the aliases of even the shortest input may stand for, in bytes.
const BASE_ALIAS_BUDGET: usize = 4 << 20;
/// What an event costs besides its text: about the size of a value in memory.
const EVENT_COST: usize = 32;
const NO_BREAK_SPACE: char = '\u{a0}';
/// The parser's id for a node without an anchor.
const NO_ANCHOR: usize = 0;

#[derive(Clone)]
pub(super) enum Event {
    Scalar(Scalar),
    Sequence,
    Mapping,
    /// The end of the innermost collection, or of the document.
    End,
}

pub(super) struct Events<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    refuse_no_break_spaces: bool,
    strict_booleans: bool,
    /// The line of the last event.
    line: usize,
    depth: usize,
    /// The events inside anchored nodes. Nested anchors share them.
    recorded: Vec<Event>,
    /// The anchored collections that have not ended: their id, depth and first event.
    open_anchors: Vec<(usize, usize, usize)>,
    anchors: HashMap<usize, Range<usize>>,
    /// What is left to repeat for the current alias.
    replay: Range<usize>,
    alias_budget: usize,
}

impl<'a> Events<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let options = granit_parser::options! {
            emit_comments: false,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
        };
        Self {
            text,
            parser: Parser::new_from_str_with_options(text, options),
            refuse_no_break_spaces: false,
            strict_booleans: false,
            line: 1,
            depth: 0,
            recorded: Vec::new(),
            open_anchors: Vec::new(),
            anchors: HashMap::new(),
            replay: 0..0,
            alias_budget: text.len().saturating_mul(4).saturating_add(BASE_ALIAS_BUDGET),
        }
    }

    pub(super) fn refusing_no_break_spaces(self) -> Self {
        Self { refuse_no_break_spaces: true, ..self }
    }

    pub(super) fn with_strict_booleans(self) -> Self {
        Self { strict_booleans: true, ..self }
    }

    pub(super) fn line(&self) -> usize {
        self.line
    }

    /// Moves into the next document, and tells whether there is one.
    pub(super) fn start_document(&mut self) -> Result<bool, YamlError> {
        while let Some(parsed) = self.parser.next_event() {
            if let (granit_parser::Event::DocumentStart { .. }, _) = parsed.map_err(|error| self.explain(&error))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn next(&mut self) -> Result<Event, YamlError> {
        let (event, anchor) = loop {
            if let Some(event) = self.replayed()? {
                break (event, NO_ANCHOR);
            }
            if let Some(parsed) = self.parse()? {
                break parsed;
            }
        };
        self.record(&event, anchor);
        if self.depth > crate::MAX_DEPTH {
            return Err(Cause::TooDeep.at(self.line));
        }
        Ok(event)
    }

    fn replayed(&mut self) -> Result<Option<Event>, YamlError> {
        let Some(event) = self.replay.next().and_then(|index| self.recorded.get(index)) else { return Ok(None) };
        let cost = EVENT_COST + if let Event::Scalar(Scalar::Text(text)) = event { text.len() } else { 0 };
        self.alias_budget = self.alias_budget.checked_sub(cost).ok_or(Cause::ExcessiveAliasing.at(self.line))?;
        Ok(Some(event.clone()))
    }

    /// The parser's next event with its anchor, or none if that began a replay.
    fn parse(&mut self) -> Result<Option<(Event, usize)>, YamlError> {
        let Some(parsed) = self.parser.next_event() else { return Ok(Some((Event::End, NO_ANCHOR))) };
        let (event, span) = parsed.map_err(|error| self.explain(&error))?;
        self.line = span.start.line();
        Ok(Some(match event {
            granit_parser::Event::Alias { anchor_id, .. } => {
                self.replay = self.anchors.get(&anchor_id).ok_or(Cause::RecursiveAlias.at(self.line))?.clone();
                return Ok(None);
            }
            granit_parser::Event::Scalar { value, style, anchor_id, tag, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                if plain && self.refuse_no_break_spaces && self.misuses_no_break_space(&value, span) {
                    return Err(Cause::NoBreakSpace.at(self.line));
                }
                let text = if matches!(style, ScalarStyle::Plain { implicit: true, .. }) { "".into() } else { value };
                let scalar = match tag {
                    Some(tag) => Scalar::tagged(text, tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref()),
                    None if plain && !(self.strict_booleans && Scalar::is_loose_boolean(&text)) => {
                        Ok(Scalar::plain(text))
                    }
                    None => Ok(Scalar::Text(text.into_owned())),
                };
                (Event::Scalar(scalar.map_err(|cause| cause.at(self.line))?), anchor_id)
            }
            granit_parser::Event::SequenceStart { anchor_id, .. } => (Event::Sequence, anchor_id),
            granit_parser::Event::MappingStart { anchor_id, .. } => (Event::Mapping, anchor_id),
            _ => (Event::End, NO_ANCHOR),
        }))
    }

    fn record(&mut self, event: &Event, anchor: usize) {
        if anchor != NO_ANCHOR {
            self.open_anchors.push((anchor, self.depth, self.recorded.len()));
        }
        if !self.open_anchors.is_empty() {
            self.recorded.push(event.clone());
        }
        match event {
            Event::Sequence | Event::Mapping => self.depth += 1,
            Event::End => self.depth = self.depth.saturating_sub(1),
            Event::Scalar(_) => {}
        }
        if let Some((anchor, _, start)) = self.open_anchors.pop_if(|(_, depth, _)| *depth == self.depth) {
            self.anchors.insert(anchor, start..self.recorded.len());
        }
    }

    /// Whether a plain scalar that starts a line was surely meant as indentation, an item, or a key with its value.
    fn misuses_no_break_space(&self, scalar: &str, span: Span) -> bool {
        let starts_line = || {
            let before = span.start.byte_offset().and_then(|offset| self.text.get(..offset)).unwrap_or_default();
            matches!(before.trim_end_matches([' ', '-']).chars().next_back(), None | Some('\n'))
        };
        has_structural_no_break_space(scalar) && starts_line()
    }

    fn explain(&self, error: &ScanError) -> YamlError {
        let line = error.marker().line();
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return Cause::TooDeep.at(line);
        }
        // The parser trips over a no-break space on its own line or on the next.
        let mut nearby = (1..).zip(self.text.lines()).skip(line.saturating_sub(2)).take(2);
        match nearby.find(|(_, text)| has_structural_no_break_space(text.trim_start_matches(' '))) {
            Some((line, _)) => Cause::NoBreakSpace.at(line),
            None => Cause::Syntax(error.info()).at(line),
        }
    }
}

/// Whether a no-break space starts `text`, or follows a leading dash or a first word that ends in a colon.
fn has_structural_no_break_space(text: &str) -> bool {
    text.split_once(NO_BREAK_SPACE)
        .is_some_and(|(lead, _)| matches!(lead, "" | "-") || (lead.ends_with(':') && !lead.contains(' ')))
}
