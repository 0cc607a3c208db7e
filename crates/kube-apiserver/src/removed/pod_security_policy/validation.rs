//! The rules for a PodSecurityPolicy itself.

use keelson_api::core::v1::VolumeSource;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apimachinery::reflect::Struct;
use keelson_removed_api::policy::v1beta1::{IDRange, PodSecurityPolicy, PodSecurityPolicySpec as Rules};

use super::checks::covers_sysctl;
use super::{MAY_RUN_AS, MUST_RUN_AS, NON_ROOT, RUN_AS_ANY, profiles};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::paths::no_backsteps;

const SPEC: FieldPath<'_> = FieldPath::root("spec");
const GROUP_RULES: [&str; 3] = [MAY_RUN_AS, MUST_RUN_AS, RUN_AS_ANY];
/// Each allowed pattern is compared with each forbidden one.
const MAX_SYSCTLS: usize = 256;

pub(super) fn validate(policy: &PodSecurityPolicy, errors: &mut FieldErrors) {
    let rules = &policy.spec;
    profiles::validate(policy, errors);
    identities(rules, errors);
    privileges(rules, errors);
    volumes(rules, errors);
    sysctls(rules, errors);
    if let Some(classes) = &rules.runtime_class {
        let (path, allowed) =
            (SPEC.child("runtimeClass.allowedRuntimeClassNames"), &classes.allowed_runtime_class_names);
        if *allowed != ["*"] {
            each(path, allowed, |path, name| errors.format(path, name, names::dns1123_subdomain));
            if let Some(default) = classes.default_runtime_class_name.as_ref().filter(|it| !allowed.contains(it)) {
                errors.required(path, format_args!("default {default:?} must be allowed"));
            }
        }
    }
}

fn identities(rules: &Rules, errors: &mut FieldErrors) {
    errors.one_of(SPEC.child("seLinux.rule"), &rules.se_linux.rule, &[MUST_RUN_AS, RUN_AS_ANY]);
    let (users, fs, more) = (&rules.run_as_user, &rules.fs_group, &rules.supplemental_groups);
    ids(SPEC.child("runAsUser"), &users.rule, &[MUST_RUN_AS, NON_ROOT, RUN_AS_ANY], &users.ranges, errors);
    ids(SPEC.child("fsGroup"), &fs.rule, &GROUP_RULES, &fs.ranges, errors);
    ids(SPEC.child("supplementalGroups"), &more.rule, &GROUP_RULES, &more.ranges, errors);
    if let Some(groups) = &rules.run_as_group {
        let path = SPEC.child("runAsGroup");
        ids(path, &groups.rule, &GROUP_RULES, &groups.ranges, errors);
        if groups.ranges.is_empty() != (groups.rule == RUN_AS_ANY) {
            errors.invalid(path.child("ranges"), &groups.ranges, "must be empty for RunAsAny, and only for that");
        }
    }
}

fn ids(path: FieldPath<'_>, rule: &str, supported: &[&str], ranges: &[IDRange], errors: &mut FieldErrors) {
    errors.one_of(path.child("rule"), rule, supported);
    each(path.child("ranges"), ranges, |path, range| {
        errors.non_negative(path.child("min"), range.min);
        errors.non_negative(path.child("max"), range.max);
        if range.min > range.max {
            errors.invalid(path.child("min"), range.min, "min cannot be greater than max");
        }
    });
}

fn privileges(rules: &Rules, errors: &mut FieldErrors) {
    let dropped: Seen<_> = rules.required_drop_capabilities.iter().collect();
    for (field, names) in [
        ("defaultAddCapabilities", &rules.default_add_capabilities),
        ("allowedCapabilities", &rules.allowed_capabilities),
    ] {
        let is_dropped =
            |name: &&String| dropped.contains(name) || *name == "*" && !rules.required_drop_capabilities.is_empty();
        for name in names.iter().filter(is_dropped) {
            errors.invalid(SPEC.child(field), name, "may not include what requiredDropCapabilities drops");
        }
    }
    if rules.default_allow_privilege_escalation == Some(true) && rules.allow_privilege_escalation == Some(false) {
        errors.invalid(
            SPEC.child("defaultAllowPrivilegeEscalation"),
            true,
            "needs allowPrivilegeEscalation to be true",
        );
    }
    each(SPEC.child("allowedProcMountTypes"), &rules.allowed_proc_mount_types, |path, type_| {
        errors.one_of(path, type_, &["Default", "Unmasked"]);
    });
}

fn volumes(rules: &Rules, errors: &mut FieldErrors) {
    let fields = VolumeSource::default().info().fields.iter().map(|field| field.name);
    let types: Vec<_> = fields.map(|name| if name == "cephfs" { "cephFS" } else { name }).chain(["*"]).collect();
    rules.volumes.iter().for_each(|type_| errors.one_of(SPEC.child("volumes"), type_, &types));
    each(SPEC.child("allowedHostPaths"), &rules.allowed_host_paths, |path, allowed| {
        errors.non_empty(path, &allowed.path_prefix);
        no_backsteps(path, &allowed.path_prefix, errors);
    });
    each(SPEC.child("allowedFlexVolumes"), &rules.allowed_flex_volumes, |path, allowed| {
        errors.non_empty(path.child("driver"), &allowed.driver);
    });
    each(SPEC.child("allowedCSIDrivers"), &rules.allowed_csi_drivers, |path, allowed| {
        errors.non_empty(path.child("name"), &allowed.name);
    });
}

fn sysctls(rules: &Rules, errors: &mut FieldErrors) {
    let (allowed, forbidden) = (&rules.allowed_unsafe_sysctls, &rules.forbidden_sysctls);
    for (field, patterns, others) in
        [("allowedUnsafeSysctls", allowed, forbidden), ("forbiddenSysctls", forbidden, allowed)]
    {
        if patterns.len() > MAX_SYSCTLS {
            return errors.too_many(SPEC.child(field), patterns.len(), MAX_SYSCTLS);
        }
        each(SPEC.child(field), patterns, |path, pattern| {
            let is_legal = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '.' | '/' | '-' | '_');
            if pattern.is_empty() || !pattern.strip_suffix('*').unwrap_or(pattern).chars().all(is_legal) {
                errors.invalid(path, pattern, "must be the name of a sysctl, or the start of one followed by '*'");
            } else if let Some(other) = others.iter().take(MAX_SYSCTLS).find(|other| covers_sysctl(other, pattern)) {
                errors.invalid(path, pattern, format_args!("sysctl overlaps with {other}"));
            }
        });
    }
}
