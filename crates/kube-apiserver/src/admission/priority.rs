//! A pod's priority comes from its class, and one class at most is the default.

use async_trait::async_trait;
use keelson_api::core::v1::Pod;
use keelson_api::scheduling::v1::PriorityClass;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes, Operation};

use super::request::{find, typed, typed_mut, writes};

pub(super) struct Priority;

#[async_trait]
impl Admission for Priority {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        writes(request, "", "pods") || writes(request, "scheduling.k8s.io", "priorityclasses")
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(pod) = typed_mut::<Pod>(object) else { return Ok(()) };
        if let Some(old) = request.old_as::<Pod>() {
            // The manifest that created the pod must be able to replace it.
            pod.spec.priority = pod.spec.priority.or(old.spec.priority);
            pod.spec.preemption_policy =
                pod.spec.preemption_policy.take().or_else(|| old.spec.preemption_policy.clone());
            return Ok(());
        }
        let class = match pod.spec.priority_class_name.as_str() {
            "" => default_class(request).await?.unwrap_or_default(),
            name => find(request, "", name).await?.ok_or_else(|| {
                request.forbidden(Some(&*pod), format_args!("no PriorityClass with name {name} was found"))
            })?,
        };
        let policy = class.preemption_policy.unwrap_or_else(|| "PreemptLowerPriority".into());
        let refuse = |what: &str, given: &str, computed: &str| {
            let rule = format!("the {what} ({given}) must not be provided in pod spec");
            let why =
                format!("{rule}; priority admission controller computed {computed} from the given PriorityClass name");
            Err(request.forbidden(Some(&*pod), why))
        };
        if let Some(given) = pod.spec.priority.filter(|given| *given != class.value) {
            return refuse("integer value of priority", &given.to_string(), &class.value.to_string());
        }
        if let Some(given) = pod.spec.preemption_policy.as_ref().filter(|given| **given != policy) {
            return refuse("string value of PreemptionPolicy", given, &policy);
        }
        pod.spec.priority_class_name = class.metadata.name;
        pod.spec.priority = Some(class.value);
        pod.spec.preemption_policy = Some(policy);
        Ok(())
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        if !typed::<PriorityClass>(object).is_some_and(|class| class.global_default) {
            return Ok(());
        }
        match default_class(request).await?.map(|class| class.metadata.name) {
            Some(name) if request.operation == Operation::Create || name != request.name => {
                let why = format!("PriorityClass {name} is already marked as default. Only one default can exist");
                Err(request.forbidden(object, why))
            }
            _ => Ok(()),
        }
    }
}

/// Two creates may race to be the default, and then the lower one counts.
async fn default_class(request: &Attributes<'_>) -> Result<Option<PriorityClass>> {
    let classes = request.context.client().peek_all::<PriorityClass>("").await?;
    Ok(classes
        .iter()
        .filter(|class| class.global_default)
        .min_by_key(|class| class.value)
        .map(|class| (**class).clone()))
}
