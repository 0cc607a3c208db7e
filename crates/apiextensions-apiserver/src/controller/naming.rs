//! Which of the names that a definition asks for it gets: within a group, the first to claim a name keeps it.

use std::collections::HashSet;

use keelson_api::apiextensions::v1::CustomResourceDefinitionNames as Names;
use keelson_apimachinery::go_format::quote;
use keelson_apiserver::join_messages;

use crate::definition::conditions::{self, Condition, NAMES_ACCEPTED};

/// The names that the other definitions of a group hold.
#[derive(Default)]
pub(super) struct Claims<'a> {
    resources: HashSet<&'a str>,
    kinds: HashSet<&'a str>,
}

impl<'a> FromIterator<&'a Names> for Claims<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Names>>(accepted: I) -> Self {
        let mut claims = Self::default();
        for names in accepted {
            let resources = [&names.plural, &names.singular].into_iter().chain(&names.short_names);
            claims.resources.extend(resources.map(String::as_str));
            claims.kinds.extend([names.kind.as_str(), &names.list_kind]);
        }
        claims
    }
}

impl Claims<'_> {
    /// Moves each name that is free from `requested` into `accepted`. The condition names the last conflict.
    pub(super) fn grant(&self, requested: &Names, accepted: &mut Names) -> Condition {
        let in_use = |name: &str| format!("{} is already in use", quote(name));
        let grant = |reason, taken: &HashSet<&str>, requested: &String, accepted: &mut String| {
            if requested != accepted && taken.contains(requested.as_str()) {
                return Some((reason, in_use(requested)));
            }
            accepted.clone_from(requested);
            None
        };
        let held: HashSet<_> = accepted.short_names.iter().collect();
        let is_taken = |name: &&String| !held.contains(name) && self.resources.contains(name.as_str());
        let taken: Vec<_> = requested.short_names.iter().filter(is_taken).map(|name| in_use(name)).collect();
        let short_names = (!taken.is_empty()).then(|| join_messages(&taken));
        if short_names.is_none() {
            accepted.short_names.clone_from(&requested.short_names);
        }
        accepted.categories.clone_from(&requested.categories);
        let conflicts = [
            grant("PluralConflict", &self.resources, &requested.plural, &mut accepted.plural),
            grant("SingularConflict", &self.resources, &requested.singular, &mut accepted.singular),
            short_names.map(|message| ("ShortNamesConflict", message)),
            grant("KindConflict", &self.kinds, &requested.kind, &mut accepted.kind),
            grant("ListKindConflict", &self.kinds, &requested.list_kind, &mut accepted.list_kind),
        ];
        match conflicts.into_iter().flatten().next_back() {
            Some((reason, message)) => conditions::new(NAMES_ACCEPTED, false, reason, message),
            None => conditions::new(NAMES_ACCEPTED, true, "NoConflicts", "no conflicts found"),
        }
    }
}
