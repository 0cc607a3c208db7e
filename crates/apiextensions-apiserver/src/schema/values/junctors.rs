//! `allOf`, `anyOf`, `oneOf` and `not`.

use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::reflect::Node;

use super::{Checks, Verdict, name};
use crate::schema::Previous;

impl Verdict {
    pub(super) fn check_junctors(
        &mut self,
        checks: &Checks,
        path: FieldPath<'_>,
        value: &Node<'_>,
        previous: Option<&Previous<'_>>,
    ) {
        for (junctor, branches) in [
            (Junctor::Any, checks.any_of.as_slice()),
            (Junctor::One, &checks.one_of),
            (Junctor::All, &checks.all_of),
            (Junctor::Not, checks.not.as_deref().map_or(&[], std::slice::from_ref)),
        ] {
            let mut verdicts = Vec::new();
            for branch in branches {
                verdicts.push(self.apart(branch, path, value, previous));
            }
            if !verdicts.is_empty() {
                self.combine(junctor, path, verdicts);
            }
        }
    }

    fn combine(&mut self, junctor: Junctor, path: FieldPath<'_>, verdicts: Vec<Self>) {
        let (passed, failed): (Vec<_>, Vec<_>) = verdicts.into_iter().partition(|verdict| verdict.errors.is_empty());
        let demand = match (junctor, passed.len()) {
            (Junctor::Any, 0) => "must validate at least one schema (anyOf)".to_owned(),
            (Junctor::One, 0) => "must validate one and only one schema (oneOf). Found none valid".to_owned(),
            (Junctor::One, count @ 2..) => {
                format!("must validate one and only one schema (oneOf). Found {count} valid alternatives")
            }
            (Junctor::All, 0) => "must validate all the schemas (allOf). None validated".to_owned(),
            (Junctor::All, _) if !failed.is_empty() => "must validate all the schemas (allOf)".to_owned(),
            (Junctor::Not, 1) => "must not validate the schema (not)".to_owned(),
            _ => return self.progress += passed.first().map_or(0, |verdict| verdict.progress),
        };
        // Upstream blames the whole value for these, and names the field in the message only.
        let detail = format!("{} {demand}", quote(&name(path)));
        if matches!(junctor, Junctor::All) {
            failed.into_iter().for_each(|verdict| self.absorb(verdict));
            return self.errors.invalid(FieldPath::empty(), "", detail);
        }
        self.errors.invalid(FieldPath::empty(), "", detail);
        let furthest = failed.into_iter().rev().max_by_key(|verdict| verdict.progress);
        if let Some(furthest) = furthest.filter(|_| passed.is_empty()) {
            self.absorb(furthest);
        }
    }
}

#[derive(Clone, Copy)]
enum Junctor {
    Any,
    One,
    All,
    Not,
}
