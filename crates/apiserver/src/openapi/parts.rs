//! The parts of the API. Version 3 has a document for each, and version 2 one for all.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_apimachinery::meta::{APIGroup, APIGroupList, APIResourceList, APIVersions, split_api_version};
use keelson_apimachinery::reflect::{Described, Type};

use super::definitions::Definitions;
use super::operation::Operation;
use super::paths::{self, FORMATS, capitalized, group_tag, root_of};
use crate::negotiation::JSON;
use crate::registry::SchemaForm;
use crate::version::Info;
use crate::{GroupVersion, Server};

pub(super) enum Part {
    Page(Page),
    Resources(Arc<GroupVersion>),
}

/// A path that can only be read.
pub(super) struct Page {
    tag: String,
    operation: String,
    produces: &'static [&'static str],
    returns: Type,
}

/// The mounted paths that OpenAPI describes: path, tag, operation, formats and type.
const MOUNTED: [(&str, &str, &str, &[&str], Type); 3] = [
    ("/version", "version", "getCodeVersion", &[JSON], Info::TYPE),
    ("/openid/v1/jwks", "openid", "getServiceAccountIssuerOpenIDKeyset", &["application/jwk-set+json"], Type::String),
    (
        "/.well-known/openid-configuration",
        "WellKnown",
        "getServiceAccountIssuerOpenIDConfiguration",
        &[JSON],
        Type::String,
    ),
];

/// What the chain itself serves, by its path without the leading slash.
pub(super) fn of_chain(head: &Server) -> BTreeMap<String, Part> {
    let discovery = |tag: &str, operation: String, returns| {
        Part::Page(Page { tag: tag.into(), operation, produces: FORMATS, returns })
    };
    let mut parts = BTreeMap::from([("apis".into(), discovery("apis", "getAPIVersions".into(), APIGroupList::TYPE))]);
    let mounted = head.mounted_paths();
    for (path, tag, operation, produces, returns) in MOUNTED.into_iter().filter(|(path, ..)| mounted.contains(path)) {
        let page = Page { tag: tag.into(), operation: operation.into(), produces, returns };
        parts.insert(path.trim_start_matches('/').into(), Part::Page(page));
    }
    for served in head.group_versions() {
        let group = split_api_version(&served.api_version).0;
        let tag = group_tag(group);
        if group.is_empty() {
            parts.insert("api".into(), discovery(&tag, "getCoreAPIVersions".into(), APIVersions::TYPE));
        } else if !served.is_custom() {
            let operation = format!("get{}APIGroup", capitalized(&tag));
            parts.insert(format!("apis/{group}"), discovery(&tag, operation, APIGroup::TYPE));
        }
        parts.insert(root_of(&served.api_version), Part::Resources(served));
    }
    parts
}

impl Part {
    /// Its resources, if it has any.
    pub(super) fn served(&self) -> Option<&Arc<GroupVersion>> {
        match self {
            Self::Page(_) => None,
            Self::Resources(served) => Some(served),
        }
    }

    /// Its paths, each with its operations.
    pub(super) fn paths(
        &self,
        name: &str,
        definitions: &mut Definitions<'_>,
        form: SchemaForm,
    ) -> Vec<(String, Vec<Operation>)> {
        let served = match self {
            Self::Page(page) => return vec![page.path(name, definitions)],
            Self::Resources(served) => served,
        };
        let mut all = Vec::new();
        for endpoint in &served.endpoints {
            all.extend(paths::of_endpoint(endpoint, served, definitions, form));
        }
        if !served.is_custom() {
            let (group, version) = split_api_version(&served.api_version);
            let page = Page {
                tag: format!("{}_{version}", group_tag(group)),
                operation: format!("get{}{}APIResources", capitalized(&group_tag(group)), capitalized(version)),
                produces: FORMATS,
                returns: APIResourceList::TYPE,
            };
            all.push(page.path(name, definitions));
        }
        all
    }
}

impl Page {
    fn path(&self, name: &str, definitions: &mut Definitions<'_>) -> (String, Vec<Operation>) {
        let read = Operation {
            method: "get",
            id: self.operation.clone(),
            tag: self.tag.clone(),
            parameters: Vec::new(),
            consumes: self.produces,
            body: None,
            produces: self.produces,
            codes: &[200],
            returns: definitions.of_type(self.returns),
            subject: None,
        };
        (format!("/{name}/"), vec![read])
    }
}
