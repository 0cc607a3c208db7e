//! A pod as the standards look at it, and the words in which they name what is at fault.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use keelson_api::core::v1::{
    AppArmorProfile, Container, PodSpec, SELinuxOptions, SeccompProfile, SecurityContext, WindowsSecurityContextOptions,
};
use keelson_apimachinery::meta::ObjectMeta;

use super::policy::Version;

/// One control of a standard that a pod fails.
pub(super) struct Violation {
    pub(super) reason: &'static str,
    pub(super) detail: String,
}

pub(super) fn violation(reason: &'static str, detail: impl Into<String>) -> Option<Violation> {
    Some(Violation { reason, detail: detail.into() })
}

/// The settings that a pod makes for all its containers, and that each may override.
#[derive(Clone, Copy, Default)]
pub(super) struct Settings<'a> {
    pub(super) app_armor: Option<&'a AppArmorProfile>,
    pub(super) run_as_non_root: Option<bool>,
    pub(super) run_as_user: Option<i64>,
    pub(super) se_linux: Option<&'a SELinuxOptions>,
    pub(super) seccomp: Option<&'a SeccompProfile>,
    pub(super) windows: Option<&'a WindowsSecurityContextOptions>,
}

/// The two kinds of security context spell these fields alike, but share no type.
macro_rules! settings {
    ($context:expr) => {
        $context.map_or_else(Settings::default, |context| Settings {
            app_armor: context.app_armor_profile.as_deref(),
            run_as_non_root: context.run_as_non_root,
            run_as_user: context.run_as_user,
            se_linux: context.se_linux_options.as_deref(),
            seccomp: context.seccomp_profile.as_deref(),
            windows: context.windows_options.as_deref(),
        })
    };
}

#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) metadata: &'a ObjectMeta,
    pub(super) spec: &'a PodSpec,
    pub(super) version: Version,
}

impl<'a> Subject<'a> {
    /// Whether the standard is that of release 1.`minor` or a later one.
    pub(super) fn since(self, minor: u64) -> bool {
        self.version >= Version::Minor(minor)
    }

    /// Every container's name and security context, ephemeral ones included.
    pub(super) fn contexts(self) -> impl Iterator<Item = (&'a str, Option<&'a SecurityContext>)> {
        let ephemeral = self.spec.ephemeral_containers.iter().map(|container| &container.ephemeral_container_common);
        (self.spec.init_containers.iter().chain(&self.spec.containers))
            .map(|container| (container.name.as_str(), container.security_context.as_deref()))
            .chain(ephemeral.map(|container| (container.name.as_str(), container.security_context.as_deref())))
    }

    /// The containers whose security context, or lack of one, `is_bad`.
    pub(super) fn containers_where(self, mut is_bad: impl FnMut(Option<&'a SecurityContext>) -> bool) -> Culprits<'a> {
        let containers = self.contexts().filter(|(_, context)| is_bad(*context)).map(|(name, _)| name).collect();
        Culprits { pod: false, containers }
    }

    /// The pod and the containers whose own settings are bad.
    pub(super) fn setters_where(self, mut is_bad: impl FnMut(Settings<'a>) -> bool) -> Culprits<'a> {
        let pod = is_bad(settings!(self.spec.security_context.as_deref()));
        Culprits { pod, ..self.containers_where(|context| is_bad(settings!(context))) }
    }

    /// The containers for which neither they nor the pod make a setting.
    pub(super) fn containers_without(self, is_set: impl Fn(Settings<'a>) -> bool) -> Culprits<'a> {
        let pod_sets_it = is_set(settings!(self.spec.security_context.as_deref()));
        self.containers_where(|context| !pod_sets_it && !is_set(settings!(context)))
    }

    /// The containers that have any of what `find` finds, and all that it found. Ephemeral containers are left out,
    /// as they may have no ports, probes or lifecycle.
    pub(super) fn containers_with(self, find: impl Fn(&Container) -> Vec<String>) -> (Culprits<'a>, BTreeSet<String>) {
        let mut found = BTreeSet::new();
        let containers = self.spec.init_containers.iter().chain(&self.spec.containers);
        let containers = containers.filter(|container| gather(&mut found, find(container))).map(|it| it.name.as_str());
        (Culprits { pod: false, containers: containers.collect() }, found)
    }
}

/// Adds `values` to `all`, and tells whether there were any.
pub(super) fn gather<T: Ord>(all: &mut BTreeSet<T>, values: impl IntoIterator<Item = T>) -> bool {
    values.into_iter().map(|value| all.insert(value)).count() > 0
}

/// Who is at fault. It displays as `pod and containers "a", "b"`.
pub(super) struct Culprits<'a> {
    pod: bool,
    containers: Vec<&'a str>,
}

impl Culprits<'_> {
    pub(super) fn any(self) -> Option<Self> {
        (self.pod || !self.containers.is_empty()).then_some(self)
    }

    pub(super) fn verb(&self) -> &'static str {
        uses(self.containers.len())
    }
}

impl Display for Culprits<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.pod, self.containers.is_empty()) {
            (_, true) => f.write_str("pod"),
            (true, false) => write!(f, "pod and {}", named("container", &self.containers)),
            (false, false) => f.write_str(&named("container", &self.containers)),
        }
    }
}

pub(super) fn uses(subjects: usize) -> &'static str {
    if subjects == 1 { "uses" } else { "use" }
}

pub(super) fn plural(noun: &str, count: usize) -> String {
    format!("{noun}{}", if count == 1 { "" } else { "s" })
}

/// `"a", "b"`.
pub(super) fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("\"{item}\"")).collect::<Vec<_>>().join(", ")
}

/// `volumes "a", "b"`.
pub(super) fn named(noun: &str, items: impl IntoIterator<Item = impl Display, IntoIter: ExactSizeIterator>) -> String {
    let items = items.into_iter();
    format!("{} {}", plural(noun, items.len()), quoted(items))
}
