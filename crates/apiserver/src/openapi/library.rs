//! Builds documents when they are asked for, and remembers them until what they describe changes.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::Descriptions;
use super::document::Document;
use super::parts::{self, Part};
use super::paths::root_of;
use crate::registry::SchemaForm;
use crate::{GroupVersion, Server, etag};

/// A document that is ready to send. Compressed, it takes a twentieth of the room.
#[derive(Clone)]
pub(super) struct Edition {
    pub(super) hash: String,
    pub(super) gzipped: Bytes,
}

/// What a document was built from. Any change to a group version puts it into a new `Arc`.
#[derive(Default)]
struct Sources {
    local: Vec<Weak<GroupVersion>>,
    remote: Vec<(String, Bytes)>,
}

#[derive(Default)]
pub(super) struct Library {
    /// By the name of a part, or by the media type of version 2.
    editions: HashMap<String, (Sources, Edition)>,
}

impl Library {
    /// The list of all documents of version 3. Each address holds a hash, so that clients can cache for good.
    pub(super) fn v3_index(&mut self, head: &Server) -> Value {
        let (parts, descriptions) = (parts::of_chain(head), LazyCell::new(|| head.descriptions()));
        self.editions.retain(|name, _| parts.contains_key(name) || name.starts_with("application/"));
        let mut urls = BTreeMap::new();
        for entry in &parts {
            let hash = self.of_part(entry, &parts, &|| &descriptions).hash;
            urls.insert(entry.0.clone(), format!("/openapi/v3/{}?hash={hash}", entry.0));
        }
        for (api_version, remote) in head.registrations().remotes() {
            urls.extend(remote.openapi_v3_url().map(|url| (root_of(api_version), url)));
        }
        json!({"paths": Value::from_iter(urls.into_iter().map(|(name, url)| (name, json!({"serverRelativeURL": url}))))})
    }

    pub(super) fn v3(&mut self, head: &Server, name: &str) -> Option<Edition> {
        let (parts, descriptions) = (parts::of_chain(head), LazyCell::new(|| head.descriptions()));
        Some(self.of_part(parts.get_key_value(name)?, &parts, &|| &descriptions))
    }

    fn of_part<'d>(
        &mut self,
        (name, part): (&String, &Part),
        all: &BTreeMap<String, Part>,
        descriptions: &dyn Fn() -> &'d Descriptions,
    ) -> Edition {
        let sources = Sources { local: part.served().map(Arc::downgrade).into_iter().collect(), remote: Vec::new() };
        self.edition(name, sources, |_| {
            Document::of([(name, part)].into_iter(), SchemaForm::V3, descriptions(), &built_in_versions(all)).to_v3()
        })
    }

    pub(super) fn v2(&mut self, head: &Server, media_type: &str, encode: fn(&Document) -> Vec<u8>) -> Edition {
        let (parts, registrations) = (parts::of_chain(head), head.registrations());
        let sources = Sources {
            local: parts.values().filter_map(Part::served).map(Arc::downgrade).collect(),
            remote: registrations
                .remotes()
                .filter_map(|(name, remote)| Some((name.into(), remote.openapi_v2()?)))
                .collect(),
        };
        self.edition(media_type, sources, |sources| {
            let mut document =
                Document::of(parts.iter(), SchemaForm::V2, &head.descriptions(), &built_in_versions(&parts));
            sources.remote.iter().for_each(|(api_version, remote)| document.include(api_version, remote));
            encode(&document)
        })
    }

    fn edition(&mut self, key: &str, sources: Sources, build: impl FnOnce(&Sources) -> Vec<u8>) -> Edition {
        if let Some((_, edition)) = self.editions.get(key).filter(|(earlier, _)| *earlier == sources) {
            return edition.clone();
        }
        let content = build(&sources);
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        // Writing to a Vec cannot fail.
        let gzipped = encoder.write_all(&content).and_then(|()| encoder.finish()).unwrap_or_default();
        let edition = Edition { hash: etag::hash(&content), gzipped: gzipped.into_boxed_slice().into() };
        self.editions.insert(key.into(), (sources, edition.clone()));
        edition
    }
}

impl PartialEq for Sources {
    fn eq(&self, other: &Self) -> bool {
        self.local.iter().map(Weak::as_ptr).eq(other.local.iter().map(Weak::as_ptr)) && self.remote == other.remote
    }
}

fn built_in_versions(parts: &BTreeMap<String, Part>) -> Vec<String> {
    let built_in = parts.values().filter_map(Part::served).filter(|served| !served.is_custom());
    built_in.map(|served| served.api_version.clone()).collect()
}
