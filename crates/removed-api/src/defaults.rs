//! Where a removed version's defaults differ from today's, and the defaults of the kinds that are gone.

use std::collections::BTreeSet;

use keelson_api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use keelson_api::apiextensions::v1::CustomResourceDefinition;
use keelson_api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use keelson_api::certificates::v1::{CertificateSigningRequest, CertificateSigningRequestSpec};
use keelson_api::core::v1::{Container, PodTemplate, PodTemplateSpec};
use keelson_api::networking::v1::Ingress;
use keelson_apimachinery::meta::{LabelSelector, ObjectMeta};
use keelson_apimachinery::scheme::Defaults;
use x509_parser::pem::parse_x509_pem;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509CertificationRequest};

use crate::admissionregistration::v1alpha1::InitializerConfiguration;
use crate::policy::v1beta1::PodSecurityPolicy;
use crate::settings::v1alpha1::PodPreset;

/// The signer of a request that names none and is no kubelet's. Today's version refuses it.
pub(crate) const LEGACY_SIGNER: &str = "kubernetes.io/legacy-unknown";
const APPROVAL: &str = "api-approved.kubernetes.io";
const ROLLING_UPDATE: &str = "RollingUpdate";
const ON_DELETE: &str = "OnDelete";

fn default_text(field: &mut String, value: &str) {
    if field.is_empty() {
        value.clone_into(field);
    }
}

/// The template's labels serve as the selector, and as the workload's own labels.
fn take_labels(metadata: &mut ObjectMeta, selector: &mut Option<Box<LabelSelector>>, template: &PodTemplateSpec) {
    let labels = &template.metadata.labels;
    if !labels.is_empty() {
        selector.get_or_insert_with(|| LabelSelector { match_labels: labels.clone(), ..Default::default() }.into());
    }
    if metadata.labels.is_empty() {
        metadata.labels.clone_from(labels);
    }
}

pub(crate) fn extensions_deployment(Deployment { metadata, spec, .. }: &mut Deployment) {
    take_labels(metadata, &mut spec.selector, &spec.template);
    // The largest number stands for no limit.
    spec.revision_history_limit.get_or_insert(i32::MAX);
    spec.progress_deadline_seconds.get_or_insert(i32::MAX);
    default_text(&mut spec.strategy.type_, ROLLING_UPDATE);
    if spec.strategy.type_ == ROLLING_UPDATE {
        let rolling = spec.strategy.rolling_update.get_or_insert_default();
        rolling.max_unavailable.get_or_insert(1.into());
        rolling.max_surge.get_or_insert(1.into());
    }
}

pub(crate) fn apps_deployment(Deployment { metadata, spec, .. }: &mut Deployment) {
    take_labels(metadata, &mut spec.selector, &spec.template);
    spec.revision_history_limit.get_or_insert(2);
}

pub(crate) fn daemon_set(DaemonSet { metadata, spec, .. }: &mut DaemonSet) {
    take_labels(metadata, &mut spec.selector, &spec.template);
    default_text(&mut spec.update_strategy.type_, ON_DELETE);
}

pub(crate) fn replica_set(ReplicaSet { metadata, spec, .. }: &mut ReplicaSet) {
    take_labels(metadata, &mut spec.selector, &spec.template);
}

pub(crate) fn stateful_set(StatefulSet { metadata, spec, .. }: &mut StatefulSet) {
    take_labels(metadata, &mut spec.selector, &spec.template);
    default_text(&mut spec.update_strategy.type_, ON_DELETE);
}

pub(crate) fn ingress(ingress: &mut Ingress) {
    let rules = ingress.spec.rules.iter_mut().filter_map(|rule| rule.ingress_rule_value.http.as_mut());
    for path in rules.flat_map(|http| &mut http.paths) {
        path.path_type.get_or_insert_with(|| "ImplementationSpecific".into());
    }
}

/// The two kinds of webhook spell these fields alike, in types of their own.
macro_rules! webhooks {
    ($name:ident, $configuration:ty) => {
        pub(crate) fn $name(configuration: &mut $configuration) {
            for webhook in &mut configuration.webhooks {
                webhook.failure_policy.get_or_insert_with(|| "Ignore".into());
                webhook.match_policy.get_or_insert_with(|| "Exact".into());
                webhook.side_effects.get_or_insert_with(|| "Unknown".into());
                webhook.timeout_seconds.get_or_insert(30);
                if webhook.admission_review_versions.is_empty() {
                    webhook.admission_review_versions.push("v1beta1".into());
                }
            }
        }
    };
}

webhooks!(mutating_webhooks, MutatingWebhookConfiguration);
webhooks!(validating_webhooks, ValidatingWebhookConfiguration);

pub(crate) fn signing_request(CertificateSigningRequest { spec, status, .. }: &mut CertificateSigningRequest) {
    if spec.usages.is_empty() {
        spec.usages = vec!["digital signature".into(), "key encipherment".into()];
    }
    if spec.signer_name.is_empty() {
        spec.signer_name = kubelet_signer(spec).unwrap_or(LEGACY_SIGNER).into();
    }
    status.conditions.iter_mut().for_each(|condition| default_text(&mut condition.status, "True"));
}

/// The signer for a request that is exactly what a kubelet asks for, as a client or as a server.
fn kubelet_signer(spec: &CertificateSigningRequestSpec) -> Option<&'static str> {
    let (_, pem) = parse_x509_pem(&spec.request).ok()?;
    let (_, request) = X509CertificationRequest::from_der(&pem.contents).ok()?;
    let subject = &request.certification_request_info.subject;
    let is_node = subject.iter_organization().map(|name| name.as_str().ok()).eq([Some("system:nodes")])
        && subject.iter_common_name().last()?.as_str().ok()?.starts_with("system:node:");
    let names = request.requested_extensions().into_iter().flatten().flat_map(|extension| match extension {
        ParsedExtension::SubjectAlternativeName(names) => names.general_names.as_slice(),
        _ => &[],
    });
    let are_hosts: Vec<_> =
        names.map(|name| matches!(name, GeneralName::DNSName(_) | GeneralName::IPAddress(_))).collect();
    let usages: BTreeSet<_> = spec.usages.iter().map(String::as_str).filter(|it| *it != "key encipherment").collect();
    let (purpose, signer) = match are_hosts.is_empty() {
        true => ("client auth", "kubernetes.io/kube-apiserver-client-kubelet"),
        false => ("server auth", "kubernetes.io/kubelet-serving"),
    };
    (is_node && !are_hosts.contains(&false) && usages == [purpose, "digital signature"].into()).then_some(signer)
}

/// Today a definition in a group of the Kubernetes project must state its approval, or that it has none.
pub(crate) fn waive_approval(definition: &mut CustomResourceDefinition) {
    let group = format!(".{}", definition.spec.group);
    if group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io") {
        let waiver = || "unapproved, written before approval was required".into();
        definition.metadata.annotations.entry(APPROVAL.into()).or_insert_with(waiver);
    }
}

impl Defaults for InitializerConfiguration {}

impl Defaults for PodSecurityPolicy {
    fn set_defaults(&mut self) {
        self.spec.allow_privilege_escalation.get_or_insert(true);
    }
}

/// Its volumes and variables get the defaults that they would have in a pod.
impl Defaults for PodPreset {
    fn set_defaults(&mut self) {
        let mut pod = PodTemplate::default();
        pod.template.spec.volumes = std::mem::take(&mut self.spec.volumes);
        pod.template.spec.containers.push(Container { env: std::mem::take(&mut self.spec.env), ..Default::default() });
        pod.set_defaults();
        self.spec.volumes = pod.template.spec.volumes;
        self.spec.env = pod.template.spec.containers.into_iter().flat_map(|container| container.env).collect();
    }
}
