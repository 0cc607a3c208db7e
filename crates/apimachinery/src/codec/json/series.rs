//! Transcodes objects that resemble each other, as the Pods of one workload do, by editing the JSON of one of them.

use std::ops::Range;

use super::transcode::{Part, Pass, is_zero, transcode};
use crate::codec::protobuf::wire::{Field, Fields};
use crate::meta::TypeMeta;
use crate::reflect::StructInfo;

/// A larger object does not become the model.
const MAX_MODEL_BYTES: usize = 64 << 10;
const MAX_VARYING: usize = 48;
/// After so many objects of one length, one of them becomes the model, since those of its length are compared quickest.
const LONG_STREAK: usize = 32;

/// Does what [`transcode`] does, to a series of objects.
#[derive(Default)]
pub struct Transcoder {
    model: Model,
    /// The bytes of the structs that were transcoded anew since the model was made. Past twice its size, a model that
    /// fits better would have paid for itself.
    misfit: usize,
    /// The length of the last objects, and how many in a row have had it.
    streak: (usize, usize),
}

/// An earlier object, with where each of its fields is in the message and in the JSON.
#[derive(Default)]
struct Model {
    of: Option<(&'static StructInfo, TypeMeta)>,
    message: Vec<u8>,
    json: Vec<u8>,
    parts: Vec<Part>,
    /// Parts without others inside in which objects have differed, such as the name. In the order of the message.
    varying: Vec<usize>,
}

/// A part of the model, and the value that another object has in its place.
type Edit<'a> = (usize, Field<'a>);

impl Transcoder {
    /// See [`transcode`].
    #[must_use]
    pub fn transcode(
        &mut self,
        message: &[u8],
        info: &'static StructInfo,
        types: &TypeMeta,
        out: &mut Vec<u8>,
    ) -> bool {
        if message.len() > MAX_MODEL_BYTES {
            return transcode(message, info, types, out);
        }
        let start = out.len();
        let is_same_type = self.model.of.as_ref().is_some_and(|of| std::ptr::eq(of.0, info) && of.1 == *types);
        self.streak = (message.len(), if self.streak.0 == message.len() { self.streak.1.saturating_add(1) } else { 1 });
        let is_outgrown = self.streak.1 == LONG_STREAK && message.len() != self.model.message.len();
        if is_same_type && !is_outgrown && self.edit_model(message, out).is_some() {
            return true;
        }
        out.truncate(start);
        self.misfit = 0;
        self.model.replace(message, info, types, out)
    }

    fn edit_model(&mut self, message: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let (model, mut edits) = (&mut self.model, Vec::with_capacity(32));
        if model.compare_varying(message, &mut edits).is_none() {
            edits.clear();
            model.compare(0..model.parts.len(), 0..model.message.len(), message, &mut edits)?;
            if message.len() == model.message.len() {
                model.note_varying(&edits);
            }
        }
        self.misfit += edits.iter().map(|edit| model.work_of(edit)).sum::<usize>();
        if self.misfit > 2 * message.len() {
            return None;
        }
        edits.sort_unstable_by_key(|(index, _)| *index);
        let mut copied = 0;
        for (index, value) in edits {
            let part = &model.parts[index];
            out.extend_from_slice(&model.json[copied..part.output.start]);
            Pass::new(message, None, out).value(&[], value, part.ty, part.depth)?;
            copied = part.output.end;
        }
        out.extend_from_slice(&model.json[copied..]);
        Some(())
    }
}

impl Model {
    fn replace(&mut self, message: &[u8], info: &'static StructInfo, types: &TypeMeta, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        self.parts.clear();
        self.varying.clear();
        let done = Pass::new(message, Some(&mut self.parts), out).object(info, types);
        self.of = done.then(|| (info, types.clone()));
        message.clone_into(&mut self.message);
        out[start..].clone_into(&mut self.json);
        done
    }

    fn note_varying(&mut self, edits: &[Edit<'_>]) {
        let leaves = edits.iter().map(|(index, _)| *index).filter(|index| self.parts[*index].end == index + 1);
        self.varying.extend(leaves.take(MAX_VARYING - self.varying.len()));
        self.varying.sort_unstable_by_key(|index| self.parts[*index].input.start);
        self.varying.dedup();
    }

    /// Finds the edits without a search. Fails unless `other` differs only in the varying parts, and each has its length.
    fn compare_varying<'a>(&self, other: &'a [u8], edits: &mut Vec<Edit<'a>>) -> Option<()> {
        if other.len() != self.message.len() {
            return None;
        }
        let (is_same, mut compared) = (|range: Range<usize>| self.message[range.clone()] == other[range], 0);
        for &index in &self.varying {
            let input = self.parts[index].input.clone();
            if !is_same(compared..input.start) {
                return None;
            }
            compared = input.end;
            if !is_same(input.clone()) {
                let mut fields = Fields::of(&other[input]);
                self.compare_field(index, fields.next()?.ok()?, edits).filter(|()| fields.rest().is_empty())?;
            }
        }
        is_same(compared..other.len()).then_some(())
    }

    /// Adds the edits that turn the fields at `input`, which are `parts`, into `other`. Fails unless both have the same
    /// fields, and JSON shows each that differs.
    fn compare<'a>(
        &self,
        parts: Range<usize>,
        mut input: Range<usize>,
        mut other: &'a [u8],
        edits: &mut Vec<Edit<'a>>,
    ) -> Option<()> {
        let mut index = parts.start;
        loop {
            let same = common_prefix(&self.message[input.clone()], other);
            if same == input.len() {
                return (same == other.len()).then_some(());
            }
            // Starting at the last one found keeps a long list from being searched again and again.
            let mut candidates = self.siblings(index..parts.end).chain(self.siblings(parts.start..index));
            index = candidates.find(|index| self.parts[*index].input.contains(&(input.start + same)))?;
            let part = &self.parts[index];
            let mut fields = Fields::of(other.get(part.input.start.checked_sub(input.start)?..)?);
            self.compare_field(index, fields.next()?.ok()?, edits)?;
            (input.start, other) = (part.input.end, fields.rest());
        }
    }

    fn compare_field<'a>(&self, index: usize, (tag, value): (u32, Field<'a>), edits: &mut Vec<Edit<'a>>) -> Option<()> {
        let (part, before) = (&self.parts[index], edits.len());
        let (own_tag, own) = Fields::of(&self.message[part.input.clone()]).next()?.ok()?;
        if tag != own_tag || is_zero(value) {
            return None;
        }
        if let (Field::Bytes(own), Field::Bytes(other), true) = (own, value, part.end > index + 1)
            && self.compare(index + 1..part.end, part.input.end - own.len()..part.input.end, other, edits).is_some()
        {
            return Some(());
        }
        edits.truncate(before);
        (!part.output.is_empty()).then(|| edits.push((index, value)))
    }

    /// The first part of `range`, and those that follow it on its level.
    fn siblings(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let within = move |index: &usize| *index < range.end;
        std::iter::successors(Some(range.start).filter(within), move |index| {
            Some(self.parts[*index].end).filter(within)
        })
    }

    /// The bytes that an edit has to transcode. A scalar is as quick to write as to copy.
    fn work_of(&self, (index, value): &Edit<'_>) -> usize {
        match value {
            Field::Bytes(message) if self.parts[*index].ty.struct_info().is_some() => message.len(),
            _ => 0,
        }
    }
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    const BLOCK: usize = 32;
    let blocks = a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0).take_while(|(a, b)| a == b).count();
    let whole = blocks * BLOCK;
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}
