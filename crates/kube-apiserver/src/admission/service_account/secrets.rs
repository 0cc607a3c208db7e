//! Which secrets a pod may refer to.

use std::collections::HashSet;

use keelson_api::core::v1::{EnvFromSource, EnvVar, Pod, PodSpec, ServiceAccount};

use crate::core::pod::references;

/// A kubelet creates mirror pods, and must not gain access to anything by doing so.
pub(super) fn check_mirror(pod: &Pod) -> Result<(), String> {
    let what = if !pod.spec.service_account_name.is_empty() {
        "reference service accounts"
    } else if references::secrets(&pod.spec).any(|name| !name.is_empty()) {
        "reference secrets"
    } else if references::projections(&pod.spec).any(|source| source.service_account_token.is_some()) {
        "use ServiceAccountToken volume projections"
    } else {
        return Ok(());
    };
    Err(format!("a mirror pod may not {what}"))
}

pub(super) fn check_pod(spec: &PodSpec, account: &ServiceAccount) -> Result<(), String> {
    let Some(mountable) = Mountable::of(account) else { return Ok(()) };
    for volume in spec.volumes.iter().filter_map(|volume| volume.volume_source.secret.as_ref()) {
        mountable.require(&volume.secret_name, || "volume with".into())?;
    }
    for (role, containers) in [("init container", &spec.init_containers), ("container", &spec.containers)] {
        containers.iter().try_for_each(|it| mountable.environment(role, &it.name, &it.env, &it.env_from))?;
    }
    let listed: HashSet<_> = account.image_pull_secrets.iter().map(|secret| &secret.name).collect();
    match spec.image_pull_secrets.iter().enumerate().find(|(_, secret)| !listed.contains(&secret.name)) {
        Some((index, secret)) => {
            Err(mountable.refusal(&format!("imagePullSecrets[{index}].name"), &secret.name, "imagePullSecret"))
        }
        None => Ok(()),
    }
}

pub(super) fn check_ephemeral_containers(spec: &PodSpec, account: &ServiceAccount) -> Result<(), String> {
    let Some(mountable) = Mountable::of(account) else { return Ok(()) };
    let mut containers = spec.ephemeral_containers.iter().map(|container| &container.ephemeral_container_common);
    containers.try_for_each(|it| mountable.environment("ephemeral container", &it.name, &it.env, &it.env_from))
}

/// The secrets of an account that keeps its pods to those that it lists.
struct Mountable<'a> {
    account: &'a str,
    secrets: HashSet<&'a str>,
}

impl<'a> Mountable<'a> {
    fn of(account: &'a ServiceAccount) -> Option<Self> {
        let setting = account.metadata.annotations.get("kubernetes.io/enforce-mountable-secrets")?;
        matches!(setting.as_str(), "1" | "t" | "T" | "true" | "True" | "TRUE").then(|| Self {
            account: &account.metadata.name,
            secrets: account.secrets.iter().map(|secret| secret.name.as_str()).collect(),
        })
    }

    fn environment(
        &self,
        role: &str,
        name: &str,
        variables: &[EnvVar],
        sources: &[EnvFromSource],
    ) -> Result<(), String> {
        for variable in variables {
            if let Some(key) = variable.value_from.as_ref().and_then(|source| source.secret_key_ref.as_ref()) {
                let user = || format!("{role} {name} with envVar {} referencing", variable.name);
                self.require(&key.local_object_reference.name, user)?;
            }
        }
        sources.iter().filter_map(|source| source.secret_ref.as_ref()).try_for_each(|secret| {
            self.require(&secret.local_object_reference.name, || format!("{role} {name} with envFrom referencing"))
        })
    }

    fn require(&self, secret: &str, user: impl FnOnce() -> String) -> Result<(), String> {
        if self.secrets.contains(secret) {
            return Ok(());
        }
        Err(self.refusal(&format!("{} secret.secretName", user()), secret, "secret"))
    }

    fn refusal(&self, field: &str, name: &str, noun: &str) -> String {
        format!(
            "{field}=\"{name}\" is not allowed because service account {} does not reference that {noun}",
            self.account
        )
    }
}
