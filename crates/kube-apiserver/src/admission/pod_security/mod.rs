//! Pods must meet the Pod Security Standard that their namespace's labels name.

use async_trait::async_trait;
use keelson_api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use keelson_api::batch::v1::{CronJob, Job};
use keelson_api::core::v1::{Namespace, Pod, PodSpec, PodTemplate, PodTemplateSpec, ReplicationController};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Object;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes, Operation};

pub(super) use self::configuration::Configuration;
use self::configuration::Exemptions;
use self::policy::{LABEL_PREFIX, Policy};
use super::request::{find_shared, images, typed};

mod baseline;
mod configuration;
mod controls;
mod namespaces;
mod policy;
mod restricted;
mod subject;

#[derive(Default)]
pub(super) struct PodSecurity {
    /// For what a namespace's labels leave open.
    defaults: Policy,
    exemptions: Exemptions,
}

#[async_trait]
impl Admission for PodSecurity {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let endpoint = request.context.endpoint();
        let is_write = matches!(request.operation, Operation::Create | Operation::Update);
        match (endpoint.resource.group.as_str(), endpoint.resource.resource.as_str(), endpoint.subresource.as_str()) {
            ("", "pods", "binding" | "eviction" | "status") => false,
            ("", "pods", _) | ("" | "apps" | "batch", _, "") => is_write,
            _ => false,
        }
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        if let Some(pod) = typed::<Pod>(object) {
            // Nothing else that an update may change can break a standard, or run new code under an old one.
            let is_harmless = request.old_as::<Pod>().is_some_and(|old| images(&pod.spec).eq(images(&old.spec)));
            if is_harmless && !request.context.is_initializing() {
                return Ok(());
            }
            self.judge(request, &pod.metadata, &pod.spec, true).await
        } else if let Some(template) = template(object) {
            self.judge(request, &template.metadata, &template.spec, false).await
        } else if let Some(namespace) = typed::<Namespace>(object) {
            self.check_namespace(namespace, request).await
        } else {
            Ok(())
        }
    }
}

impl PodSecurity {
    /// A template is never refused, as its pods will be judged after mutation.
    async fn judge(&self, request: &Attributes<'_>, metadata: &ObjectMeta, spec: &PodSpec, is_pod: bool) -> Result<()> {
        let (context, name) = (request.context, request.context.namespace());
        let annotate = |key: &str, value: String| context.notes().annotate(format!("{LABEL_PREFIX}{key}"), value);
        if let Some(reason) = self.exemptions.reason(name, &context.user().name, spec) {
            annotate("exempt", reason.into());
            return Ok(());
        }
        let Some(namespace) = find_shared::<Namespace>(request, "", name).await? else {
            let error = ApiError::internal(format_args!("failed to lookup namespace {}", quote(name)));
            return if is_pod { Err(error) } else { Ok(()) };
        };
        let (policy, errors) = self.defaults.with_labels(&namespace.metadata.labels);
        if !errors.is_empty() {
            annotate("error", format!("Failed to parse policy: {errors}"));
        }
        if let Some(report) = controls::report(policy.audit, metadata, spec) {
            annotate("audit-violations", format!("would violate {report}"));
        }
        if is_pod {
            annotate("enforce-policy", policy.enforce.to_string());
            if let Some(report) = controls::report(policy.enforce, metadata, spec) {
                return Err(request.forbidden(None, format_args!("violates {report}")));
            }
        }
        if let Some(report) = controls::report(policy.warn, metadata, spec) {
            context.warn(format!("would violate {report}"));
        }
        Ok(())
    }
}

fn template(object: Option<&dyn Object>) -> Option<&PodTemplateSpec> {
    (typed::<Deployment>(object).map(|it| &it.spec.template))
        .or_else(|| typed::<ReplicaSet>(object).map(|it| &it.spec.template))
        .or_else(|| typed::<StatefulSet>(object).map(|it| &it.spec.template))
        .or_else(|| typed::<DaemonSet>(object).map(|it| &it.spec.template))
        .or_else(|| typed::<Job>(object).map(|it| &it.spec.template))
        .or_else(|| typed::<CronJob>(object).map(|it| &it.spec.job_template.spec.template))
        .or_else(|| typed::<PodTemplate>(object).map(|it| &it.template))
        .or_else(|| typed::<ReplicationController>(object)?.spec.template.as_deref())
}
