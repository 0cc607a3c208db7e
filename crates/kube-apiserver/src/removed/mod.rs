//! The versions and kinds that Kubernetes has removed. Nothing here is built unless `--runtime-config` asks for it.

mod initializers;
mod leniency;
mod plugins;
mod pod_preset;
mod pod_security_policy;
mod rollback;
mod third_party;

use async_trait::async_trait;
use keelson_apimachinery::meta::{GroupResource, Object, TypedObject, split_api_version};
use keelson_apiserver::options::RuntimeConfig;
use keelson_apiserver::registry::{RemovedVersion, Resource, View};
use keelson_apiserver::{Context, Result, Server};
use keelson_removed_api::{History, ReplicationControllerDummy, histories, scale_history};

pub(crate) use self::initializers::Initialization;
pub(crate) use self::plugins::{INITIALIZERS, POD_PRESET, POD_SECURITY_POLICY};
pub(crate) use self::pod_preset::Injection;
pub(crate) use self::pod_security_policy::Enforcement;

const EXTENSIONS: &str = "extensions/v1beta1";
const CONTROLLERS: &str = "replicationcontrollers";
/// Deleted at a removed version, these left their dependents unless told otherwise.
const ORPHANING: [&str; 5] = ["CronJob", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"];

/// Adds the removed versions that `config` switches on to the server of the built-in resources, and to its delegates.
pub fn serve_removed(server: &Server, config: &RuntimeConfig) {
    if !config.may_serve_removed() {
        return;
    }
    install_gone_kinds(server, config);
    let scale = scale_history();
    for history in histories() {
        let (plural, only) = history.resource.split_once('/').map_or((history.resource, None), |it| (it.0, Some(it.1)));
        let resource = GroupResource::new(split_api_version(history.hub).0, plural);
        let served = history.versions.iter().filter(|version| config.serves_removed(version.api_version, plural));
        let versions: Vec<_> =
            served.map(|version| removed(&history, version.api_version, version.removed_in)).collect();
        if versions.is_empty() {
            continue;
        }
        let endpoints = match only {
            Some(subresource) => vec![(subresource, &history)],
            None => vec![("", &history), ("status", &history), ("approval", &history), ("scale", &scale)],
        };
        for (subresource, kind) in endpoints {
            let with_versions = |today| kind.added_to(today);
            server.chain().for_each(|server| server.serve_removed(&resource, subresource, &with_versions, &versions));
        }
    }
    if config.serves_removed(EXTENSIONS, CONTROLLERS) {
        let warning = warning(EXTENSIONS, "Scale", "1.16", "the scale of a v1 ReplicationController");
        let parent = Resource::view::<ReplicationControllerDummy>(CONTROLLERS, NoObjects).removed(&warning);
        server.install(parent.without_verb("", "get").without_verb("", "list"));
        let version = RemovedVersion { api_version: EXTENSIONS, warning, orphans: false, amend: Some };
        server.serve_removed(&GroupResource::new("", CONTROLLERS), "scale", &|today| scale.added_to(today), &[version]);
    }
}

/// A kind that had two versions is installed at its last one, which is withheld if only the other is wanted.
fn install_gone_kinds(server: &Server, config: &RuntimeConfig) {
    let either = |last, plural| [last, EXTENSIONS].iter().any(|version| config.serves_removed(version, plural));
    if either("apps/v1beta1", "deployments") {
        server.install(rollback::resource());
    }
    if either("policy/v1beta1", pod_security_policy::PLURAL) {
        server.install(pod_security_policy::resource());
    }
    if pod_preset::is_served(config) {
        server.install(pod_preset::resource());
    }
    if initializers::is_served(config) {
        server.install(initializers::resource());
    }
    if config.serves_removed(EXTENSIONS, third_party::PLURAL) {
        third_party::install(server);
    }
}

fn removed(history: &History, api_version: &'static str, removed_in: &str) -> RemovedVersion {
    let successor = match history.kind {
        "DeploymentRollback" => rollback::SUCCESSOR.to_owned(),
        "PodSecurityPolicy" => pod_security_policy::SUCCESSOR.to_owned(),
        kind => format!("{} {kind}", history.hub),
    };
    RemovedVersion {
        api_version,
        warning: warning(api_version, history.kind, removed_in, &successor),
        orphans: ORPHANING.contains(&history.kind),
        amend: leniency::of(api_version, history.kind),
    }
}

fn warning(api_version: &str, kind: &str, removed_in: &str, successor: &str) -> String {
    format!("{api_version} {kind} is deprecated, unavailable in v{removed_in}+; use {successor}")
}

/// The warning for a kind that has no version today.
fn gone<T: TypedObject>(removed_in: &str, successor: &str) -> String {
    warning(T::API_VERSION, T::KIND, removed_in, successor)
}

/// Clients find a subresource only below a resource, even one without verbs.
struct NoObjects;

#[async_trait]
impl View for NoObjects {
    async fn objects(&self, _: &Context) -> Result<Vec<Box<dyn Object>>> {
        Ok(Vec::new())
    }
}
