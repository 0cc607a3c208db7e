//! Every plugin, in the order in which they run.

use std::path::PathBuf;
use std::sync::Arc;

use keelson_apiserver::Environment;
use keelson_apiserver::admission::{
    Admission, MutatingWebhooks, NamespaceLifecycle, ValidatingPolicies, ValidatingWebhooks,
};
use keelson_apiserver::outgoing::WebhookCredentials;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::AdmissionOptions;
use super::always_pull_images::AlwaysPullImages;
use super::certificates::{CertificateApproval, CertificateSigning, CertificateSubjectRestriction};
use super::configuration::DocumentType;
use super::default_ingress_class::DefaultIngressClass;
use super::limit_ranger::LimitRanger;
use super::node_restriction::NodeRestriction;
use super::pod_security::{self, PodSecurity};
use super::priority::Priority;
use super::resource_quota::{self, ResourceQuota};
use super::runtime_class::RuntimeClass;
use super::service_account::ServiceAccount;
use super::storage::{DefaultStorageClass, PersistentVolumeClaimResize, StorageObjectInUseProtection};
use super::taints::{DefaultTolerationSeconds, TaintNodesByCondition};
use crate::removed;

pub(super) const PLUGINS: &[Plugin] = &[
    default("NamespaceLifecycle", |_| ready(NamespaceLifecycle)),
    optional(removed::INITIALIZERS, |_| ready(removed::Initialization)),
    optional(removed::POD_PRESET, |_| ready(removed::Injection)),
    default("LimitRanger", |_| ready(LimitRanger)),
    default("ServiceAccount", |_| ready(ServiceAccount)),
    optional("NodeRestriction", |_| ready(NodeRestriction)),
    default("TaintNodesByCondition", |_| ready(TaintNodesByCondition)),
    optional("AlwaysPullImages", |_| ready(AlwaysPullImages)),
    optional(removed::POD_SECURITY_POLICY, |_| ready(removed::Enforcement)),
    default("PodSecurity", pod_security),
    default("Priority", |_| ready(Priority)),
    default("DefaultTolerationSeconds", toleration_seconds),
    default("DefaultStorageClass", |_| ready(DefaultStorageClass)),
    default("StorageObjectInUseProtection", |_| ready(StorageObjectInUseProtection)),
    default("PersistentVolumeClaimResize", |_| ready(PersistentVolumeClaimResize)),
    default("RuntimeClass", |_| ready(RuntimeClass)),
    default("CertificateApproval", |_| ready(CertificateApproval)),
    default("CertificateSigning", |_| ready(CertificateSigning)),
    default("CertificateSubjectRestriction", |_| ready(CertificateSubjectRestriction)),
    default("DefaultIngressClass", |_| ready(DefaultIngressClass)),
    default("MutatingAdmissionWebhook", |setup| {
        ready(MutatingWebhooks::new(setup.environment.client(), webhook_credentials(setup)?))
    }),
    default("ValidatingAdmissionPolicy", |setup| ready(ValidatingPolicies::new(setup.environment.client()))),
    default("ValidatingAdmissionWebhook", |setup| {
        ready(ValidatingWebhooks::new(setup.environment.client(), webhook_credentials(setup)?))
    }),
    // Last, so that nothing is charged for what another plugin refuses.
    default("ResourceQuota", resource_quota),
];

/// Default plugins of upstream that do nothing while their feature gates are off. The flags may name them.
pub(super) const GATED_OFF: [&str; 3] = ["ClusterTrustBundleAttest", "MutatingAdmissionPolicy", "PodTopologyLabels"];

pub(super) struct Plugin {
    pub(super) name: &'static str,
    pub(super) is_default: bool,
    pub(super) build: fn(&mut Setup<'_>) -> Built,
}

/// A plugin, or what is wrong with its configuration.
type Built = Result<Arc<dyn Admission>, String>;

/// What a plugin is built from.
pub(super) struct Setup<'a> {
    pub(super) options: &'a AdmissionOptions,
    pub(super) environment: &'a Arc<Environment>,
    /// Left in place by a plugin that takes none, which is then an error.
    pub(super) configuration: Option<Value>,
}

impl Setup<'_> {
    fn take<T: DeserializeOwned + Default>(&mut self, type_: &DocumentType) -> Result<T, String> {
        self.configuration.take().map_or_else(|| Ok(T::default()), |document| type_.read(document))
    }
}

const fn default(name: &'static str, build: fn(&mut Setup<'_>) -> Built) -> Plugin {
    Plugin { name, is_default: true, build }
}

const fn optional(name: &'static str, build: fn(&mut Setup<'_>) -> Built) -> Plugin {
    Plugin { name, is_default: false, build }
}

fn ready(plugin: impl Admission + 'static) -> Built {
    Ok(Arc::new(plugin))
}

fn toleration_seconds(setup: &mut Setup<'_>) -> Built {
    ready(DefaultTolerationSeconds {
        not_ready: setup.options.default_not_ready_toleration_seconds,
        unreachable: setup.options.default_unreachable_toleration_seconds,
    })
}

fn pod_security(setup: &mut Setup<'_>) -> Built {
    let configuration: pod_security::Configuration = setup.take(&DocumentType {
        kind: "PodSecurityConfiguration",
        api_versions: &["pod-security.admission.config.k8s.io/v1", "pod-security.admission.config.k8s.io/v1beta1"],
    })?;
    ready(PodSecurity::try_from(configuration).map_err(|errors| errors.to_string())?)
}

fn resource_quota(setup: &mut Setup<'_>) -> Built {
    let configuration: resource_quota::Configuration = setup
        .take(&DocumentType { kind: "ResourceQuotaConfiguration", api_versions: &["apiserver.config.k8s.io/v1"] })?;
    ready(ResourceQuota::try_from(configuration).map_err(|errors| errors.to_string())?)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WebhookConfiguration {
    kube_config_file: Option<PathBuf>,
}

fn webhook_credentials(setup: &mut Setup<'_>) -> Result<WebhookCredentials, String> {
    let is_alpha = setup.configuration.as_ref().is_some_and(|document| document["kind"] == "WebhookAdmission");
    let configuration: WebhookConfiguration = setup.take(&match is_alpha {
        true => DocumentType { kind: "WebhookAdmission", api_versions: &["apiserver.config.k8s.io/v1alpha1"] },
        false => DocumentType { kind: "WebhookAdmissionConfiguration", api_versions: &["apiserver.config.k8s.io/v1"] },
    })?;
    match configuration.kube_config_file {
        None => Ok(WebhookCredentials::default()),
        Some(path) if path.is_relative() => Err("kubeConfigFile must be an absolute path".into()),
        Some(path) => {
            WebhookCredentials::read("admission-control-config-file", &path).map_err(|error| error.to_string())
        }
    }
}
