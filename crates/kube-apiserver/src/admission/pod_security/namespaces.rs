//! A namespace's labels must be readable, and whoever tightens them is told which pods would no longer get in.

use std::collections::BTreeMap;

use keelson_api::core::v1::{Namespace, Pod};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::admission::Attributes;

use super::policy::{Policy, Standard, label};
use super::subject::plural;
use super::{PodSecurity, controls};
use crate::admission::request::list;

const MAX_CHECKED_PODS: usize = 3000;

impl PodSecurity {
    pub(super) async fn check_namespace(&self, namespace: &Namespace, request: &Attributes<'_>) -> Result<()> {
        let name = &namespace.metadata.name;
        let (policy, errors) = self.defaults.with_labels(&namespace.metadata.labels);
        let old = request.old_as::<Namespace>().map(|old| self.defaults.with_labels(&old.metadata.labels));
        if !errors.is_empty() && old.as_ref().is_none_or(|(_, known)| *known != errors) {
            return Err(ApiError::invalid("", "Namespace", name, &errors));
        }
        if old.as_ref().is_some_and(|(old, _)| policy.enforce.is_within(old.enforce)) {
            return Ok(());
        }
        let warnings = match old {
            _ if self.exemptions.namespaces.contains(name) => {
                self.ignored_policy(namespace, policy).into_iter().collect()
            }
            None => Vec::new(),
            Some(_) => match list(request, name).await {
                Ok(pods) => self.existing_violations(name, policy.enforce, &pods),
                Err(_) => vec!["failed to list pods while checking new PodSecurity enforce level".into()],
            },
        };
        warnings.into_iter().for_each(|warning| request.context.warn(warning));
        Ok(())
    }

    fn ignored_policy(&self, namespace: &Namespace, policy: Policy) -> Option<String> {
        let labels = &namespace.metadata.labels;
        let is_labelled =
            |mode: &str| label(labels, mode).or_else(|| label(labels, &format!("{mode}-version"))).is_some();
        let asked =
            policy.modes().into_iter().filter(|(mode, standard)| !standard.allows_anything() && is_labelled(mode));
        let asked: Vec<_> = asked.map(|(mode, standard)| format!("{mode}={standard}")).collect();
        (!asked.is_empty() && policy != self.defaults).then(|| {
            let name = quote(&namespace.metadata.name);
            format!(
                "namespace {name} is exempt from Pod Security, and the policy ({}) will be ignored",
                asked.join(", ")
            )
        })
    }

    fn existing_violations(&self, namespace: &str, standard: Standard, pods: &[Pod]) -> Vec<String> {
        let pods: Vec<_> = pods.iter().filter(|pod| !self.exemptions.cover_runtime_class(&pod.spec)).collect();
        let mut by_reasons = BTreeMap::<_, Vec<_>>::new();
        for pod in pods.iter().take(MAX_CHECKED_PODS) {
            let reasons: Vec<_> =
                controls::violations(standard, &pod.metadata, &pod.spec).iter().map(|it| it.reason).collect();
            if !reasons.is_empty() {
                by_reasons.entry(reasons.join(", ")).or_default().push(pod.metadata.name.as_str());
            }
        }
        let mut warnings: Vec<_> =
            by_reasons.iter().map(|(reasons, names)| format!("{}: {reasons}", summary(names))).collect();
        warnings.sort_unstable();
        if !warnings.is_empty() {
            let namespace = quote(namespace);
            let heading = format!(
                "existing pods in namespace {namespace} violate the new PodSecurity enforce level \"{standard}\""
            );
            warnings.insert(0, heading);
        }
        if pods.len() > MAX_CHECKED_PODS {
            let checked = format!("the first {MAX_CHECKED_PODS} of {} existing pods", pods.len());
            warnings.insert(0, format!("new PodSecurity enforce level only checked against {checked}"));
        }
        warnings
    }
}

fn summary(names: &[&str]) -> String {
    match names {
        [first, others @ ..] if !others.is_empty() => {
            format!("{first} (and {} other {})", others.len(), plural("pod", others.len()))
        }
        _ => names.concat(),
    }
}
