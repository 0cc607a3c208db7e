//! The `EncryptionConfiguration`. No message quotes anything that could be a secret.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use keelson_apimachinery::meta::GroupResource;
use serde::Deserialize;
use serde_json::Value;

use super::PREFIX;
use super::cipher::Cipher;
use super::kms::Kms;
use super::providers::{Provider, Providers};
use crate::options::{flags, of_kind, only_document};

const KIND: &str = "EncryptionConfiguration";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    resources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    resources: Vec<String>,
    providers: Vec<ProviderEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProviderEntry {
    aesgcm: Option<Keys>,
    aescbc: Option<Keys>,
    secretbox: Option<Keys>,
    identity: Option<Identity>,
    kms: Option<KmsEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    /// Read by hand, since a slip of the keyboard can make a secret part of a field's name.
    keys: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct KmsEntry {
    api_version: String,
    name: String,
    endpoint: String,
    timeout: Option<String>,
    cachesize: Option<i64>,
}

/// The providers of each resource.
pub(super) struct Rules {
    /// A group or a resource may be `*`.
    named: HashMap<GroupResource, Arc<Providers>>,
    others: Arc<Providers>,
    pub(super) plugins: Vec<Arc<Kms>>,
}

impl Rules {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut document = only_document(text)?;
        // Upstream still reads the name under which early guides showed the file.
        if document["kind"] == "EncryptionConfig" && document["apiVersion"] == "v1" {
            (document["kind"], document["apiVersion"]) = (KIND.into(), "apiserver.config.k8s.io/v1".into());
        }
        let file: File = of_kind(document, KIND).map_err(without_value)?;
        let others = Arc::new(Providers(vec![Provider::Identity]));
        let mut rules = Self { named: HashMap::new(), others, plugins: Vec::new() };
        each("resources", &file.resources, |entry| rules.add(entry))?;
        Ok(rules)
    }

    /// The providers that the file gives a resource, if it does.
    pub(super) fn find(&self, resource: &GroupResource) -> Option<&Arc<Providers>> {
        self.named.get(resource).or_else(|| wildcards(resource).iter().find_map(|wildcard| self.named.get(wildcard)))
    }

    pub(super) fn providers(&self, resource: &GroupResource) -> Arc<Providers> {
        Arc::clone(self.find(resource).unwrap_or(&self.others))
    }

    pub(super) async fn health(&self) -> Result<(), String> {
        futures::future::try_join_all(self.plugins.iter().map(|plugin| plugin.health())).await.map(drop)
    }

    fn add(&mut self, entry: &Entry) -> Result<(), String> {
        let mut providers = Vec::new();
        each("providers", &entry.providers, |provider| self.provider(provider).map(|some| providers.extend(some)))
            .map_err(|fault| format!(".{fault}"))?;
        let listed: Vec<_> = entry.resources.iter().map(|name| group_resource(name)).collect();
        each("resources", &entry.resources, |name| {
            let resource = group_resource(name);
            if let Some(fault) = name_fault(name, &resource) {
                return Err(format!(": {name:?} {fault}"));
            }
            let covering = wildcards(&resource);
            if listed.iter().filter(|other| **other == resource || covering.contains(other)).count() > 1 {
                return Err(format!(": {name:?} is covered by another name in the same list"));
            }
            if covering.iter().any(|wildcard| self.named.contains_key(wildcard)) {
                return Err(format!(": {name:?} is masked by an earlier wildcard"));
            }
            Arc::make_mut(self.named.entry(resource).or_default()).0.extend(providers.iter().cloned());
            Ok(())
        })
        .map_err(|fault| format!(".{fault}"))
    }

    /// One provider for each key.
    fn provider(&mut self, entry: &ProviderEntry) -> Result<Vec<Provider>, String> {
        let ciphers =
            [(Cipher::AesGcm, &entry.aesgcm), (Cipher::AesCbc, &entry.aescbc), (Cipher::Secretbox, &entry.secretbox)];
        let ciphers: Vec<_> = ciphers.into_iter().filter_map(|(cipher, keys)| Some((cipher, keys.as_ref()?))).collect();
        match (&ciphers[..], &entry.identity, &entry.kms) {
            ([(cipher, Keys { keys })], None, None) => {
                let mut providers = Vec::new();
                each("keys", keys, |entry| key(*cipher, entry).map(|provider| providers.push(provider)))
                    .map_err(|fault| format!(".{}.{fault}", cipher.name()))?;
                Ok(providers)
            }
            ([], Some(_), None) => Ok(vec![Provider::Identity]),
            ([], None, Some(kms)) => Ok(vec![self.plugin(kms).map_err(|fault| format!(".kms.{fault}"))?]),
            _ => Err(": it must have exactly one of aesgcm, aescbc, secretbox, kms and `identity: {}`".into()),
        }
    }

    fn plugin(&mut self, entry: &KmsEntry) -> Result<Provider, String> {
        if entry.api_version != "v2" {
            return Err("apiVersion: it must be v2; KMS v1 is not supported".into());
        }
        if entry.cachesize.is_some() {
            return Err("cachesize: KMS v2 has none".into());
        }
        if entry.name.is_empty() || entry.name.contains(':') {
            return Err("name: it is required, and must have no ':'".into());
        }
        let timeout = entry.timeout.as_deref().map_or(Ok(DEFAULT_TIMEOUT), flags::duration).ok();
        let timeout =
            timeout.filter(|timeout| !timeout.is_zero()).ok_or("timeout: it must be a duration such as 3s")?;
        let socket = entry.endpoint.strip_prefix("unix:").map(|rest| rest.strip_prefix("//").unwrap_or(rest));
        let socket =
            socket.filter(|path| path.starts_with('/')).ok_or("endpoint: it must have the form unix:///PATH")?;
        let plugin = Arc::new(Kms::new(&entry.name, socket, timeout));
        if self.plugins.iter().any(|other| other.prefix == plugin.prefix) {
            return Err(format!("name: another plugin is called {:?}", entry.name));
        }
        self.plugins.push(Arc::clone(&plugin));
        Ok(Provider::Kms(plugin))
    }
}

/// Reads a list that must not be empty. A fault of an item begins with the rest of its path, or else with `: `.
fn each<T>(field: &str, items: &[T], mut read: impl FnMut(&T) -> Result<(), String>) -> Result<(), String> {
    if items.is_empty() {
        return Err(format!("{field}: there must be at least one"));
    }
    items.iter().enumerate().try_for_each(|(at, item)| read(item).map_err(|fault| format!("{field}[{at}]{fault}")))
}

fn key(cipher: Cipher, entry: &Value) -> Result<Provider, String> {
    if !entry.as_object().is_some_and(|fields| fields.keys().all(|field| field == "name" || field == "secret")) {
        return Err(": it must have just a name and a secret".into());
    }
    let text = |field| {
        entry[field].as_str().filter(|text| !text.is_empty()).ok_or_else(|| format!(".{field}: text is required"))
    };
    let prefix = format!("{PREFIX}{}:v1:{}:", cipher.name(), text("name")?);
    // As in Go, line breaks do not count, so a block scalar will do.
    let secret = BASE64_STANDARD.decode(text("secret")?.replace(['\r', '\n'], ""));
    let (secret, lengths) = (secret.map_err(|_| ".secret: it is not base64")?, cipher.secret_lengths());
    match lengths.contains(&secret.len()) {
        true => Ok(Provider::Key { prefix, cipher, secret }),
        false => Err(format!(".secret: it has {} bytes, and must have one of {lengths:?}", secret.len())),
    }
}

fn group_resource(name: &str) -> GroupResource {
    let (resource, group) = name.split_once('.').unwrap_or((name, ""));
    GroupResource::new(group, resource)
}

/// The wildcards that cover a resource, the narrower first.
fn wildcards(resource: &GroupResource) -> [GroupResource; 2] {
    [GroupResource::new(&resource.group, "*"), GroupResource::new("*", "*")]
}

fn name_fault(name: &str, GroupResource { group, resource }: &GroupResource) -> Option<&'static str> {
    Some(match (name, group.as_str()) {
        _ if name.contains(char::is_uppercase) => "must be in lower case",
        _ if resource.is_empty() || name.contains([' ', ',', '/']) => "must have the form RESOURCE or RESOURCE.GROUP",
        ("*", _) => "is ambiguous: `*.` is the core group, and `*.*` everything",
        ("apiserveripinfo" | "serviceipallocations" | "servicenodeportallocations", _) => "cannot be encrypted",
        (_, "events.k8s.io") => "is stored as `events`, which is the name to give",
        (_, "extensions") => "is of a group that nothing is stored under",
        (_, "*") if resource != "*" => "must name its group",
        _ => return None,
    })
}

/// Takes the value out of a message such as `keys: invalid type: string "…", expected a sequence`.
fn without_value(fault: String) -> String {
    let parts = fault.split_once("invalid type: ").and_then(|(path, rest)| Some((path, rest.rsplit_once(", ")?.1)));
    parts.map(|(path, expected)| format!("{path}invalid type, {expected}")).unwrap_or(fault)
}
