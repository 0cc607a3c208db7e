//! A binding: where a policy is enforced, how, and with which parameters.

use std::sync::Arc;

use keelson_api::admissionregistration::v1::{ParamRef, ValidatingAdmissionPolicyBinding};
use keelson_apimachinery::meta::Object;
use keelson_apimachinery::selector::Selector;

use crate::admission::dynamic::{Case, Configuration, Scope};
use crate::registry::Endpoint;

pub(crate) struct Binding {
    pub(super) name: String,
    pub(super) policy: String,
    pub(super) scope: Scope,
    pub(super) actions: Vec<String>,
    reference: Option<Box<ParamRef>>,
}

impl Configuration for ValidatingAdmissionPolicyBinding {
    type Prepared = Binding;

    fn prepare(self) -> Binding {
        Binding {
            name: self.metadata.name,
            policy: self.spec.policy_name,
            scope: Scope::new(*self.spec.match_resources.unwrap_or_default()),
            actions: self.spec.validation_actions,
            reference: self.spec.param_ref,
        }
    }
}

impl Binding {
    /// The values of `params`, for each of which the policy is evaluated once.
    pub(super) async fn parameters(
        &self,
        source: Option<Arc<Endpoint>>,
        case: &Case<'_>,
    ) -> Result<Vec<Option<Box<dyn Object>>>, String> {
        let (Some(source), Some(reference)) = (source, &self.reference) else { return Ok(vec![None]) };
        let namespace = match (source.namespaced, reference.namespace.as_str(), case.namespace_name()) {
            (true, "", "") => {
                Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
            }
            (true, "", namespace) | (true, namespace, _) | (false, namespace @ "", _) => Ok(namespace),
            (false, ..) => Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"),
        }?;
        let api = case.request.context.client().dynamic(source).cached();
        let found = match &reference.selector {
            Some(selector) => {
                let selector = Selector::try_from(&**selector).map_err(|error| error.to_string())?;
                api.labelled(selector).list(namespace).await
            }
            None => api.find(namespace, &reference.name).await.map(Vec::from_iter),
        };
        let found = found.map_err(|error| error.to_string())?;
        if found.is_empty() && reference.parameter_not_found_action.as_deref() == Some("Deny") {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction".into());
        }
        Ok(found.into_iter().map(Some).collect())
    }
}
