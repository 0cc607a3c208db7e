//! The order of the output, in which an object follows what it may need.

use keelson_apimachinery::meta::split_api_version;

use super::file::{Order, SortOptions};
use super::resource::Resource;
use crate::object::ObjectExt;

/// `*` stands for all other kinds.
const KINDS: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount PodSecurityPolicy \
    Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints Service LimitRange PriorityClass \
    PersistentVolume PersistentVolumeClaim Deployment StatefulSet CronJob PodDisruptionBudget \
    * MutatingWebhookConfiguration ValidatingWebhookConfiguration";

pub(super) fn sort(resources: &mut [Resource], options: &SortOptions) {
    if options.order == Order::Fifo {
        return;
    }
    let rank = |kind: &str| KINDS.split(' ').position(|known| known == kind);
    resources.sort_by_cached_key(|Resource { object, .. }| {
        let (group, version) = split_api_version(object.api_version());
        let [group, namespace] = [group, object.namespace()].map(|part| if part.is_empty() { "~" } else { part });
        let (kind, name) = (object.kind(), object.name());
        // The separators take part in the comparison, as they do in kustomize.
        (rank(kind).or_else(|| rank("*")), format!("{group}_{version}_{kind}"), format!("{namespace}|{name}"))
    });
}
