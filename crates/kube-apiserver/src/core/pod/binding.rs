//! `pods/binding` and `bindings`, through which a scheduler gives a pod its node.

use async_trait::async_trait;
use keelson_api::core::v1::{Binding, Pod, PodCondition};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{GroupResource, ObjectMeta};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::registry::Action;
use keelson_apiserver::{Context, Result};

use super::{names_its_pod, set_condition};

pub(super) struct Bind;

#[async_trait]
impl Action for Bind {
    type Object = Binding;

    fn check(&self, Binding { metadata, target, .. }: &Binding, context: &Context) -> Result<()> {
        names_its_pod("Binding", &metadata.name, context)?;
        let mut errors = FieldErrors::new();
        if !matches!(target.kind.as_str(), "" | "Node") {
            errors.not_supported(FieldPath::root("target.kind"), &target.kind, &["Node", "<empty>"]);
        }
        errors.non_empty(FieldPath::root("target.name"), &target.name);
        errors.into_result().map_err(ApiError::unclassified)
    }

    async fn run(&self, binding: Binding, context: &Context) -> Result<Option<Binding>> {
        let pods = context.client().api::<Pod>().dry_run(context.is_dry_run());
        pods.overwrite(context.namespace(), &binding.metadata.name, |pod| bind(pod, &binding)).await?;
        Ok(None)
    }
}

fn bind(pod: &mut Pod, binding: &Binding) -> Result<()> {
    is_meant(&pod.metadata, &binding.metadata)?;
    if let Some(obstacle) = obstacle(pod) {
        let (resource, name) = (GroupResource::new("", "pods/binding"), &pod.metadata.name);
        return Err(ApiError::conflict(&resource, name, format_args!("pod {name} {obstacle}")));
    }
    pod.spec.node_name.clone_from(&binding.target.name);
    pod.metadata.annotations.extend(binding.metadata.annotations.clone());
    let scheduled = PodCondition { type_: "PodScheduled".into(), status: "True".into(), ..PodCondition::default() };
    set_condition(&mut pod.status, scheduled);
    Ok(())
}

/// A binding's `uid` and `resourceVersion`, if set, are those that the pod must have.
fn is_meant(pod: &ObjectMeta, binding: &ObjectMeta) -> Result<()> {
    for (field, wanted, actual) in
        [("UID", &binding.uid, &pod.uid), ("ResourceVersion", &binding.resource_version, &pod.resource_version)]
    {
        if !wanted.is_empty() && wanted != actual {
            let why = format_args!(
                "Precondition failed: {field} in precondition: {wanted}, {field} in object meta: {actual}"
            );
            return Err(ApiError::conflict(&GroupResource::new("", "pods"), &pod.name, why));
        }
    }
    Ok(())
}

fn obstacle(pod: &Pod) -> Option<String> {
    if pod.metadata.deletion_timestamp.is_some() {
        Some("is being deleted, cannot be assigned to a host".into())
    } else if !pod.spec.node_name.is_empty() {
        Some(format!("is already assigned to node {}", quote(&pod.spec.node_name)))
    } else {
        (!pod.spec.scheduling_gates.is_empty()).then(|| "has non-empty .spec.schedulingGates".into())
    }
}
