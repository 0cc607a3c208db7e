//! Nothing is created in a namespace that is missing or on its way out.

use async_trait::async_trait;
use keelson_apimachinery::meta::Object;

use super::{Admission, Attributes, Operation};
use crate::Result;

const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

/// The plugin `NamespaceLifecycle`.
#[derive(Debug, Default)]
pub struct NamespaceLifecycle;

#[async_trait]
impl Admission for NamespaceLifecycle {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        match request.operation {
            Operation::Delete => request.targets("", "namespaces", ""),
            Operation::Connect => false,
            // A review must not give away which namespaces exist.
            _ if request.targets("authorization.k8s.io", "localsubjectaccessreviews", "") => false,
            _ => !request.context.namespace().is_empty(),
        }
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        if request.operation == Operation::Delete {
            return match IMMORTAL.contains(&request.name) {
                true => Err(request.forbidden(None, "this namespace may not be deleted")),
                false => Ok(()),
            };
        }
        let name = request.context.namespace();
        let namespace = super::find_namespace(request.context, name).await?;
        if request.operation == Operation::Create && namespace.status.phase == "Terminating" {
            let why = format!("unable to create new content in namespace {name} because it is being terminated");
            let cause = format!("namespace {name} is being terminated");
            let refusal = request.forbidden(object.map(|object| &**object), why);
            return Err(refusal.with_cause("NamespaceTerminating", "metadata.namespace", cause));
        }
        Ok(())
    }
}
