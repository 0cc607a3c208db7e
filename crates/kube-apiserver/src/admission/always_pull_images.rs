//! A pod may use an image only if it can pull it, even if the node already has it.

use async_trait::async_trait;
use keelson_api::core::v1::Pod;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes};
use std::collections::HashSet;

use super::request::{images, typed, typed_mut, writes};
use crate::checks::lists::each;

const ALWAYS: &str = "Always";

pub(super) struct AlwaysPullImages;

#[async_trait]
impl Admission for AlwaysPullImages {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        writes(request, "", "pods")
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(Pod { spec, .. }) = typed_mut(object).filter(|pod| has_new_image(pod, request)) else { return Ok(()) };
        let containers =
            spec.init_containers.iter_mut().chain(&mut spec.containers).map(|it| &mut it.image_pull_policy);
        let ephemeral =
            spec.ephemeral_containers.iter_mut().map(|it| &mut it.ephemeral_container_common.image_pull_policy);
        let volumes = spec.volumes.iter_mut().filter_map(|it| Some(&mut it.volume_source.image.as_mut()?.pull_policy));
        containers.chain(ephemeral).chain(volumes).for_each(|policy| ALWAYS.clone_into(policy));
        Ok(())
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let Some(Pod { spec, .. }) = typed(object).filter(|pod| has_new_image(pod, request)) else { return Ok(()) };
        let mut errors = FieldErrors::new();
        let mut check =
            |path: FieldPath<'_>, policy: &str| errors.one_of(path.child("imagePullPolicy"), policy, &[ALWAYS]);
        each(FieldPath::root("spec.initContainers"), &spec.init_containers, |path, it| {
            check(path, &it.image_pull_policy)
        });
        each(FieldPath::root("spec.containers"), &spec.containers, |path, it| check(path, &it.image_pull_policy));
        each(FieldPath::root("spec.ephemeralContainers"), &spec.ephemeral_containers, |path, it| {
            check(path, &it.ephemeral_container_common.image_pull_policy);
        });
        errors.into_result().map_err(|errors| request.forbidden(object, errors))
    }
}

/// A pod from before the plugin must stay updatable, and its pull policy cannot change.
fn has_new_image(pod: &Pod, request: &Attributes<'_>) -> bool {
    let Some(old) = request.old_as::<Pod>() else { return true };
    let known: HashSet<_> = images(&old.spec).collect();
    images(&pod.spec).any(|image| !known.contains(image))
}
