//! Sets of paths into an object.

use std::cmp::Ordering;
use std::mem::take;

use super::element::Element;

/// A set of paths, as a tree. A path can be a member together with paths below it, or without them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct FieldSet {
    /// Whether the path that leads here is in the set.
    pub(super) member: bool,
    /// Sorted by element; no child is empty.
    children: Vec<(Element, FieldSet)>,
}

impl FieldSet {
    /// The set that holds only the path leading to it.
    pub(super) const LEAF: Self = Self { member: true, children: Vec::new() };

    /// Takes children in any order. Empty ones are dropped, and repeated ones united.
    pub(super) fn new(member: bool, mut children: Vec<(Element, Self)>) -> Self {
        children.retain(|(_, child)| !child.is_empty());
        if !children.is_sorted_by(|a, b| a.0 < b.0) {
            children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            if children.array_windows().any(|[a, b]| a.0 == b.0) {
                children = children.chunk_by_mut(|a, b| a.0 == b.0).filter_map(Self::unite).collect();
            }
        }
        Self { member, children }
    }

    /// Takes the items of a list in any order, each a member. Those that share their keys count as one leaf.
    pub(super) fn of_items(member: bool, mut items: Vec<(Element, Self)>) -> Self {
        items.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        items.dedup_by(|repeat, first| {
            let is_repeat = repeat.0 == first.0;
            if is_repeat {
                first.1 = Self::LEAF;
            }
            is_repeat
        });
        Self { member, children: items }
    }

    fn unite(repeats: &mut [(Element, Self)]) -> Option<(Element, Self)> {
        let ((element, first), rest) = repeats.split_first_mut()?;
        let mut united = take(first);
        for (_, repeat) in &mut *rest {
            united.member |= repeat.member;
            united.children.append(&mut repeat.children);
        }
        Some((element.clone(), if rest.is_empty() { united } else { Self::new(united.member, united.children) }))
    }

    /// The set of the one path that these field names form.
    pub(super) fn of_path<'a>(names: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        names.rfold(Self::LEAF, |below, name| Self { member: false, children: vec![(Element::field(name), below)] })
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub(super) fn children(&self) -> &[(Element, Self)] {
        &self.children
    }

    pub(super) fn child(&self, element: &Element) -> Option<&Self> {
        let index = self.children.binary_search_by(|(candidate, _)| candidate.cmp(element)).ok()?;
        self.children.get(index).map(|(_, child)| child)
    }

    /// Changes every child, and drops those that this leaves empty.
    pub(super) fn edit_children(&mut self, mut edit: impl FnMut(&Element, &mut Self)) {
        self.children.retain_mut(|(element, child)| {
            edit(element, child);
            !child.is_empty()
        });
    }

    pub(super) fn add(&mut self, other: Self) {
        self.member |= other.member;
        if self.children.is_empty() {
            self.children = other.children;
            return;
        }
        let mut own = take(&mut self.children).into_iter().peekable();
        for (element, mut child) in other.children {
            while let Some((candidate, own_child)) = own.next_if(|(candidate, _)| *candidate <= element) {
                match candidate.cmp(&element) {
                    Ordering::Equal => child.add(own_child),
                    _ => self.children.push((candidate, own_child)),
                }
            }
            self.children.push((element, child));
        }
        self.children.extend(own);
    }

    /// Takes out exactly the members of `other`, and nothing below them.
    pub(super) fn subtract(&mut self, other: &Self) {
        self.member &= !other.member;
        if !other.children.is_empty() {
            self.edit_children(|element, child| {
                if let Some(other) = other.child(element) {
                    child.subtract(other);
                }
            });
        }
    }

    pub(super) fn intersection(&self, other: &Self) -> Self {
        let shared =
            |(element, child): &(Element, Self)| Some((element.clone(), child.intersection(other.child(element)?)));
        Self::new(self.member && other.member, self.children.iter().filter_map(shared).collect())
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let is_shared = |(element, child): &(Element, Self)| other.child(element).is_some_and(|o| child.overlaps(o));
        self.member && other.member || self.children.iter().any(is_shared)
    }

    pub(super) fn is_subset(&self, other: &Self) -> bool {
        let is_covered = |(element, child): &(Element, Self)| other.child(element).is_some_and(|o| child.is_subset(o));
        (other.member || !self.member) && self.children.iter().all(is_covered)
    }

    /// The members in the form `.spec.containers[name="a"].image`, at each level before those further down.
    pub(super) fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        self.collect_paths("", &mut paths);
        paths
    }

    fn collect_paths(&self, prefix: &str, paths: &mut Vec<String>) {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by_cached_key(|(element, _)| element.display_order());
        let members = children.iter().filter(|(_, child)| child.member);
        paths.extend(members.map(|(element, _)| format!("{prefix}{element}")));
        for (element, child) in children.iter().filter(|(_, child)| !child.children.is_empty()) {
            child.collect_paths(&format!("{prefix}{element}"), paths);
        }
    }
}
