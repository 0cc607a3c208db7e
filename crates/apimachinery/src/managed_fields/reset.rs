//! The fields that an endpoint cannot write, and that its callers therefore never own.

use super::element::Element;
use super::set::FieldSet;

/// Which part of an object an endpoint writes. The default is all of it.
///
/// Paths are field names joined by dots, such as `metadata.labels`. A `*` stands for any item or member.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResetFields {
    /// The endpoint writes everything.
    #[default]
    None,
    /// The endpoint ignores these paths, as a main resource ignores `status`.
    Ignoring(&'static [&'static str]),
    /// The endpoint writes only these paths, as `resize` writes `spec.containers.*.resources`.
    Only(&'static [&'static str]),
}

impl ResetFields {
    /// Takes out of `set` what the endpoint cannot write.
    pub(super) fn filter(self, set: &mut FieldSet) {
        match self {
            Self::None => {}
            Self::Ignoring(paths) => paths.iter().for_each(|path| remove(set, path)),
            Self::Only(paths) => keep(set, paths),
        }
    }
}

/// What remains of `path` below `element`, if it leads through there.
fn follow<'p>(path: &'p str, element: &Element) -> Option<&'p str> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    (first == "*" || element.as_field() == Some(first)).then_some(rest)
}

fn remove(set: &mut FieldSet, path: &str) {
    set.edit_children(|element, child| match follow(path, element) {
        Some("") => *child = FieldSet::default(),
        Some(rest) => remove(child, rest),
        None => {}
    });
}

fn keep(set: &mut FieldSet, paths: &[&str]) {
    set.edit_children(|element, child| {
        let rests: Vec<&str> = paths.iter().filter_map(|path| follow(path, element)).collect();
        if rests.is_empty() {
            *child = FieldSet::default();
        } else if !rests.contains(&"") {
            keep(child, &rests);
        }
    });
}
