//! The plugin's `PodSecurityConfiguration`.

use std::collections::BTreeMap;

use keelson_api::core::v1::PodSpec;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use serde::Deserialize;

use super::PodSecurity;
use super::policy::{Policy, Standard};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::admission) struct Configuration {
    defaults: BTreeMap<String, String>,
    exemptions: Exemptions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Exemptions {
    usernames: Vec<String>,
    pub(super) namespaces: Vec<String>,
    runtime_classes: Vec<String>,
}

impl Exemptions {
    /// Why a pod is not judged, if it is not.
    pub(super) fn reason(&self, namespace: &str, user: &str, spec: &PodSpec) -> Option<&'static str> {
        let lists = |list: &[String], name: &str| list.iter().any(|listed| listed == name);
        let grounds = [
            ("namespace", lists(&self.namespaces, namespace)),
            ("user", lists(&self.usernames, user)),
            ("runtimeClass", self.cover_runtime_class(spec)),
        ];
        grounds.into_iter().find_map(|(reason, holds)| holds.then_some(reason))
    }

    pub(super) fn cover_runtime_class(&self, spec: &PodSpec) -> bool {
        spec.runtime_class_name.as_ref().is_some_and(|name| self.runtime_classes.contains(name))
    }
}

impl TryFrom<Configuration> for PodSecurity {
    type Error = FieldErrors;

    fn try_from(Configuration { mut defaults, exemptions }: Configuration) -> Result<Self, FieldErrors> {
        let (path, mut errors) = (FieldPath::root("defaults"), FieldErrors::new());
        let [enforce, audit, warn] = ["enforce", "audit", "warn"].map(|mode| Standard {
            level: take(&mut defaults, path, mode, &mut errors),
            version: take(&mut defaults, path, &format!("{mode}-version"), &mut errors),
        });
        defaults.keys().for_each(|name| errors.forbidden(path.child(name), "unknown field"));

        let path = FieldPath::root("exemptions");
        each(path.child("usernames"), &exemptions.usernames, |path, name| {
            errors.non_empty(path, name);
        });
        each(path.child("namespaces"), &exemptions.namespaces, |path, name| {
            errors.format(path, name, names::dns1123_label)
        });
        each(path.child("runtimeClasses"), &exemptions.runtime_classes, |path, name| {
            errors.format(path, name, names::dns1123_subdomain);
        });
        errors.into_result().map(|()| Self { defaults: Policy { enforce, audit, warn }, exemptions })
    }
}

fn take<T: Default + std::str::FromStr<Err = &'static str>>(
    settings: &mut BTreeMap<String, String>,
    path: FieldPath<'_>,
    name: &str,
    errors: &mut FieldErrors,
) -> T {
    let Some(text) = settings.remove(name).filter(|text| !text.is_empty()) else { return T::default() };
    text.parse().inspect_err(|why| errors.invalid(path.child(name), &text, why)).unwrap_or_default()
}
