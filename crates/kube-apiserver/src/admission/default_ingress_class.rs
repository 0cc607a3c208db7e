//! An Ingress that names no class gets the default one.

use async_trait::async_trait;
use keelson_api::networking::v1::{Ingress, IngressClass};
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes};

use super::request::{creates, default_class, typed_mut};

pub(super) struct DefaultIngressClass;

#[async_trait]
impl Admission for DefaultIngressClass {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "networking.k8s.io", "ingresses")
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(Ingress { metadata, spec, .. }) = typed_mut(object) else { return Ok(()) };
        if spec.ingress_class_name.is_none() && !metadata.annotations.contains_key("kubernetes.io/ingress.class") {
            spec.ingress_class_name = default_class(request, is_default).await?;
        }
        Ok(())
    }
}

fn is_default(class: &IngressClass) -> bool {
    class.metadata.annotations.get("ingressclass.kubernetes.io/is-default-class").is_some_and(|value| value == "true")
}
