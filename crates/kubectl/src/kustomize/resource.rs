//! An object on its way through kustomizations, which remembers what it was called.

use std::collections::HashSet;
use std::fmt;

use serde_json::{Map, Value};

use crate::error::{Result, bail};
use crate::object::{ObjectExt, take_items};

/// The kinds that kustomize knows to have no namespace. It takes all others to have one, since it asks no server.
const CLUSTER_WIDE: [&str; 21] = [
    "APIService",
    "CSIDriver",
    "CSINode",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "ComponentStatus",
    "CustomResourceDefinition",
    "FlowSchema",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PodSecurityPolicy",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub(super) api_version: String,
    pub(super) kind: String,
    /// `default` if the object names none, and empty if its kind has none.
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Id {
    pub(super) fn of(object: &Value) -> Self {
        let is_built_in = matches!(object.group(), "" | "policy") || object.group().ends_with(".k8s.io");
        let namespace = match object.namespace() {
            _ if is_built_in && CLUSTER_WIDE.contains(&object.kind()) => "",
            "" => "default",
            namespace => namespace,
        };
        Self {
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            namespace: namespace.into(),
            name: object.name().into(),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?}", self.api_version, self.kind, self.name)?;
        match self.namespace.as_str() {
            "" | "default" => Ok(()),
            namespace => write!(f, " in namespace {namespace:?}"),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Resource {
    pub(super) object: Value,
    /// The oldest first.
    pub(super) earlier_ids: Vec<Id>,
    /// What has been put before and after its name, the innermost first.
    pub(super) affixes: [Vec<String>; 2],
    pub(super) needs_hash: bool,
}

impl Resource {
    pub(super) fn from_documents(documents: Vec<Value>, source: &str) -> Result<Vec<Self>> {
        let (mut pending, mut resources) = (documents, Vec::new());
        while let Some(mut object) = pending.pop() {
            if object.kind().ends_with("List") && object.get("items").is_some() {
                pending.append(&mut take_items(&mut object));
            } else if object.kind().is_empty() || object.name().is_empty() {
                bail!("{source}: an object lacks its kind or its metadata.name");
            } else {
                resources.push(Self { object, ..Self::default() });
            }
        }
        resources.reverse();
        Ok(resources)
    }

    pub(super) fn id(&self) -> Id {
        Id::of(&self.object)
    }

    /// All that it has been called, the present one last.
    pub(super) fn ids(&self) -> impl Iterator<Item = Id> {
        self.earlier_ids.iter().cloned().chain([self.id()])
    }

    pub(super) fn original_id(&self) -> Id {
        self.earlier_ids.first().cloned().unwrap_or_else(|| self.id())
    }

    /// To be called before anything that may change its name or its namespace.
    pub(super) fn remember_id(&mut self) {
        self.earlier_ids.push(self.id());
    }

    /// Whether it is there only for the build.
    pub(super) fn is_local_config(&self) -> bool {
        let mark = self.object["metadata"]["annotations"]["config.kubernetes.io/local-config"].as_str();
        mark.is_some_and(|mark| mark != "false")
    }

    /// Annotations are text, also where a number or a boolean was written without quotes.
    pub(super) fn finish(mut self) -> Value {
        if self.object["metadata"]["annotations"].as_object().is_none_or(Map::is_empty) {
            self.object.unset(&["metadata", "annotations"]);
        } else {
            let values = self.object.map_mut(&["metadata", "annotations"]).values_mut();
            values
                .filter(|value| value.is_boolean() || value.is_number())
                .for_each(|value| *value = value.to_string().into());
        }
        self.object
    }
}

/// Where the resource is that is, or once was, called `id`.
pub(super) fn find(resources: &[Resource], id: &Id) -> Result<Option<usize>> {
    let mut found = resources.iter().enumerate().filter(|(_, resource)| resource.ids().any(|own| own == *id));
    match (found.next(), found.next()) {
        (first, None) => Ok(first.map(|(index, _)| index)),
        _ => bail!("more than one resource has been {id}"),
    }
}

pub(super) fn check_distinct(resources: &[Resource]) -> Result {
    let mut seen = HashSet::new();
    match resources.iter().find(|resource| !seen.insert(resource.id())) {
        Some(resource) => bail!("{} is there twice", resource.id()),
        None => Ok(()),
    }
}
