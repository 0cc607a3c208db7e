//! RBAC rules as a table: a row for each resource and name, and one for each URL and verb.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::object::{ObjectExt, qualified};

pub(crate) const HEADERS: [&str; 4] = ["Resources", "Non-Resource URLs", "Resource Names", "Verbs"];

/// The rows, ordered by their verbs as kubectl's are.
pub(crate) fn rows<'a>(rules: impl IntoIterator<Item = &'a Value>) -> Vec<[String; 4]> {
    let mut verbs_of: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    let mut rows = Vec::new();
    for rule in rules {
        let texts = |pointer| rule.list(pointer).iter().map(|item| item.text(""));
        let names = || texts("/resourceNames").chain(rule.list("/resourceNames").is_empty().then_some(""));
        for group in texts("/apiGroups") {
            for (resource, name) in texts("/resources").flat_map(|resource| names().map(move |name| (resource, name))) {
                let known = verbs_of.entry((group, resource, name)).or_default();
                for verb in texts("/verbs") {
                    known.extend((!known.contains(&verb)).then_some(verb));
                }
            }
        }
        for url in texts("/nonResourceURLs") {
            rows.extend(texts("/verbs").map(|verb| [verb, "", "", "", url].map(str::to_owned)));
        }
    }
    let of_resources = verbs_of.into_iter().filter(|(_, verbs)| !verbs.is_empty());
    rows.extend(
        of_resources
            .map(|((group, resource, name), verbs)| [&verbs.join(" "), group, resource, name, ""].map(str::to_owned)),
    );
    // kubectl compares the rules' texts, in which a bracket ends each list.
    rows.sort_by_cached_key(|fields| fields.join("]") + "]");
    let row = |[verbs, group, resource, name, url]: [String; 5]| {
        let resource = match resource.split_once('/') {
            Some((resource, subresource)) => format!("{}/{subresource}", qualified(resource, &group)),
            None => qualified(&resource, &group),
        };
        [resource, format!("[{url}]"), format!("[{name}]"), format!("[{verbs}]")]
    };
    rows.into_iter().map(row).collect()
}
