//! A type that the server serves, and its URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::error::{Result, bail};
use crate::object::qualified;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// One resource at one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resource {
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) plural: String,
    pub(crate) singular: String,
    pub(crate) kind: String,
    pub(crate) namespaced: bool,
    pub(crate) verbs: Vec<String>,
    pub(crate) short_names: Vec<String>,
    pub(crate) categories: Vec<String>,
    pub(crate) subresources: Vec<String>,
}

impl Resource {
    /// A resource that is known without discovery, enough to make its URLs.
    pub(crate) fn known(api_version: &str, plural: &str, kind: &str, namespaced: bool) -> Self {
        let (group, version) = keelson_apimachinery::meta::split_api_version(api_version);
        Self {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            singular: kind.to_lowercase(),
            kind: kind.into(),
            namespaced,
            ..Self::default()
        }
    }

    pub(crate) fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Such as `deployment.apps`.
    pub(crate) fn qualified_kind(&self) -> String {
        qualified(&self.kind.to_lowercase(), &self.group)
    }

    /// Such as `deployments.apps`.
    pub(crate) fn qualified_plural(&self) -> String {
        qualified(&self.plural, &self.group)
    }

    /// The path of the collection: of all namespaces, if `namespace` is empty.
    pub(crate) fn collection_path(&self, namespace: &str) -> Result<String> {
        let mut path = format!("/{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version());
        if self.namespaced && !namespace.is_empty() {
            path.push_str("/namespaces");
            push_segment(&mut path, "namespace", namespace)?;
        }
        Ok(format!("{path}/{}", self.plural))
    }

    /// The path of an object, or of its subresource unless that is empty.
    pub(crate) fn object_path(&self, namespace: &str, name: &str, subresource: &str) -> Result<String> {
        let mut path = self.collection_path(namespace)?;
        push_segment(&mut path, "resource name", name)?;
        if !subresource.is_empty() {
            push_segment(&mut path, "subresource", subresource)?;
        }
        Ok(path)
    }
}

fn push_segment(path: &mut String, what: &str, segment: &str) -> Result {
    match segment {
        "" => bail!("{what} may not be empty"),
        "." | ".." => bail!("invalid {what} {segment:?}: [may not be '{segment}']"),
        _ if segment.contains(['/', '%']) => bail!("invalid {what} {segment:?}: [may not contain '/' or '%']"),
        _ => path.extend(["/"].into_iter().chain(utf8_percent_encode(segment, SEGMENT))),
    }
    Ok(())
}
