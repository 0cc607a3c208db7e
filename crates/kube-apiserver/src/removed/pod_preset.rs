//! A PodPreset adds variables and volumes to the new pods that it selects.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use keelson_api::core::v1::{Container, Pod, PodSpec};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_apimachinery::selector::Selector;
use keelson_apimachinery::validation::{self, SelectorOptions};
use keelson_apiserver::admission::{Admission, Attributes};
use keelson_apiserver::options::RuntimeConfig;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Result};
use keelson_removed_api::settings::v1alpha1::{PodPreset, PodPresetSpec};

use crate::admission::request::{creates, list, typed_mut};
use crate::core::pod::annotations::MIRROR;
use crate::core::pod::spec::validate_parts;

const PLURAL: &str = "podpresets";
const EXCLUDE: &str = "podpreset.admission.kubernetes.io/exclude";
/// Followed by the name of a preset that was applied. The value is that preset's `resourceVersion`.
const APPLIED: &str = "podpreset.admission.kubernetes.io/podpreset-";
/// A preset is copied into each container, so two small objects could otherwise fill the memory.
const MAX_ADDED_BYTES: usize = 8 << 20;

pub(super) fn is_served(config: &RuntimeConfig) -> bool {
    config.serves_removed(PodPreset::API_VERSION, PLURAL)
}

pub(super) fn resource() -> Resource {
    let successor = "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration";
    Resource::new(PLURAL, Main).removed(super::gone::<PodPreset>("1.20", successor))
}

struct Main;

impl Strategy for Main {
    type Object = PodPreset;

    fn prepare_create(&self, new: &mut PodPreset, _: &Context) {
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut PodPreset, old: &PodPreset, _: &Context) {
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &PodPreset, _: Option<&PodPreset>, _: &Context, errors: &mut FieldErrors) {
        let (path, PodPresetSpec { selector, env, env_from, volumes, volume_mounts }) =
            (FieldPath::root("spec"), new.spec.clone());
        validation::label_selector(path.child("selector"), &selector, SelectorOptions::default(), errors);
        let container = Container { env, env_from, volume_mounts, ..Container::default() };
        if volumes.is_empty() && container == Container::default() {
            errors.required(path, "must specify at least one of volumes, env, envFrom and volumeMounts");
        }
        validate_parts(path, &volumes, &container, errors);
    }
}

/// The admission plugin.
pub(crate) struct Injection;

#[async_trait]
impl Admission for Injection {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "", "pods")
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(Pod { metadata, spec, .. }) = typed_mut(object) else { return Ok(()) };
        let annotations = &mut metadata.annotations;
        if annotations.contains_key(MIRROR) || annotations.get(EXCLUDE).is_some_and(|value| value == "true") {
            return Ok(());
        }
        let mut presets = list::<PodPreset>(request, request.context.namespace()).await?;
        presets.retain(|it| Selector::try_from(&it.spec.selector).is_ok_and(|it| it.matches_labels(&metadata.labels)));
        if presets.is_empty() {
            return Ok(());
        }
        if adds_too_much(&presets, spec) {
            return Err(request.forbidden(None, format_args!("its PodPresets add more than {MAX_ADDED_BYTES} bytes")));
        }
        let mut injected = spec.clone();
        for preset in &presets {
            if let Err(what) = inject(&preset.spec, &mut injected) {
                let name = &preset.metadata.name;
                request.context.warn(format!("no PodPreset was applied, because {name} has a conflict on {what}"));
                return Ok(());
            }
        }
        *spec = injected;
        let applied = presets.into_iter().map(|preset| preset.metadata);
        annotations.extend(applied.map(|preset| (format!("{APPLIED}{}", preset.name), preset.resource_version)));
        Ok(())
    }
}

fn adds_too_much(presets: &[PodPreset], pod: &PodSpec) -> bool {
    let bytes: usize = presets.iter().map(|preset| json::to_vec(&preset.spec).len()).sum();
    bytes.saturating_mul(pod.init_containers.len() + pod.containers.len()) > MAX_ADDED_BYTES
}

/// The error is the name or path that the pod already uses for something else.
fn inject(preset: &PodPresetSpec, pod: &mut PodSpec) -> Result<(), String> {
    merge(&mut pod.volumes, &preset.volumes, |volume| &volume.name)?;
    for container in pod.init_containers.iter_mut().chain(&mut pod.containers) {
        merge(&mut container.env, &preset.env, |variable| &variable.name)?;
        missing(&container.volume_mounts, &preset.volume_mounts, |mount| &mount.name)?;
        merge(&mut container.volume_mounts, &preset.volume_mounts, |mount| &mount.mount_path)?;
        let own: HashSet<_> = container.env_from.iter().map(|source| json::to_vec(source)).collect();
        container.env_from.extend(preset.env_from.iter().filter(|it| !own.contains(&json::to_vec(*it))).cloned());
    }
    Ok(())
}

fn merge<T: Clone + PartialEq>(own: &mut Vec<T>, added: &[T], key: fn(&T) -> &String) -> Result<(), String> {
    let missing = missing(own, added, key)?;
    own.extend(missing.into_iter().cloned());
    Ok(())
}

/// Those of `added` whose keys are new. Each of the others must be there already, exactly.
fn missing<'a, T: PartialEq>(own: &[T], added: &'a [T], key: fn(&T) -> &String) -> Result<Vec<&'a T>, String> {
    let mut by_key = HashMap::<_, Vec<_>>::new();
    own.iter().for_each(|item| by_key.entry(key(item)).or_default().push(item));
    let judged = added.iter().filter_map(|item| match by_key.get(key(item)) {
        None => Some(Ok(item)),
        Some(same_key) => (!same_key.contains(&item)).then(|| Err(key(item).clone())),
    });
    judged.collect()
}

#[cfg(test)]
mod tests {
    use keelson_api::core::v1::EnvVar;

    use super::*;

    #[test]
    fn a_large_preset_is_not_copied_into_many_containers() {
        let mut presets = [PodPreset::default()];
        presets[0].spec.env.push(EnvVar { name: "A".into(), value: "x".repeat(100_000), ..EnvVar::default() });
        for (count, is_refused) in [(10, false), (100, true)] {
            let pod = PodSpec { containers: vec![Container::default(); count], ..PodSpec::default() };
            assert_eq!(adds_too_much(&presets, &pod), is_refused, "{count}");
        }
    }
}
