//! What a policy fills in where a pod says nothing.

use std::collections::BTreeSet;

use keelson_api::core::v1::{Capabilities, Pod, PodSecurityContext, SecurityContext};
use keelson_removed_api::policy::v1beta1::{IDRange, PodSecurityPolicy, PodSecurityPolicySpec};

use super::{MUST_RUN_AS, NON_ROOT, profiles};

/// The pod with the policy's defaults.
pub(super) fn applied(policy: &PodSecurityPolicy, pod: &Pod) -> Pod {
    let (rules, mut pod) = (&policy.spec, pod.clone());
    profiles::set_defaults(policy, &mut pod);
    if pod.spec.runtime_class_name.is_none() {
        pod.spec.runtime_class_name = rules.runtime_class.as_ref().and_then(|it| it.default_runtime_class_name.clone());
    }
    let shared = pod.spec.security_context.get_or_insert_default();
    shared.fs_group = shared.fs_group.or(first_id(&rules.fs_group.rule, &rules.fs_group.ranges));
    if shared.supplemental_groups.is_empty() {
        shared.supplemental_groups.extend(first_id(&rules.supplemental_groups.rule, &rules.supplemental_groups.ranges));
    }
    if shared.se_linux_options.is_none() && rules.se_linux.rule == MUST_RUN_AS {
        shared.se_linux_options.clone_from(&rules.se_linux.se_linux_options);
    }
    let shared = shared.clone();
    pod.spec.update_containers(|container| {
        let mut own = container.security_context.clone().unwrap_or_default();
        confine(rules, &shared, &mut own);
        if *own != SecurityContext::default() {
            container.security_context = Some(own);
        }
    });
    pod
}

fn first_id(rule: &str, ranges: &[IDRange]) -> Option<i64> {
    ranges.first().filter(|_| rule == MUST_RUN_AS).map(|range| range.min)
}

fn confine(rules: &PodSecurityPolicySpec, shared: &PodSecurityContext, own: &mut SecurityContext) {
    if own.run_as_user.or(shared.run_as_user).is_none() {
        own.run_as_user = first_id(&rules.run_as_user.rule, &rules.run_as_user.ranges);
        if rules.run_as_user.rule == NON_ROOT && shared.run_as_non_root.is_none() {
            own.run_as_non_root.get_or_insert(true);
        }
    }
    if own.run_as_group.or(shared.run_as_group).is_none() {
        own.run_as_group = rules.run_as_group.as_ref().and_then(|group| first_id(&group.rule, &group.ranges));
    }
    if rules.read_only_root_filesystem {
        own.read_only_root_filesystem.get_or_insert(true);
    }
    let escalation = rules.default_allow_privilege_escalation.or(rules.allow_privilege_escalation.filter(|may| !may));
    own.allow_privilege_escalation = own.allow_privilege_escalation.or(escalation);

    let Capabilities { add, drop } = own.capabilities.as_deref().cloned().unwrap_or_default();
    let (add, drop) = (BTreeSet::from_iter(add), BTreeSet::from_iter(drop));
    let added = rules.default_add_capabilities.iter().filter(|name| !drop.contains(*name));
    let all_added: BTreeSet<_> = add.iter().chain(added).cloned().collect();
    let all_dropped: BTreeSet<_> = drop.iter().chain(&rules.required_drop_capabilities).cloned().collect();
    if all_added != add || all_dropped != drop {
        own.capabilities =
            Some(Capabilities { add: Vec::from_iter(all_added), drop: Vec::from_iter(all_dropped) }.into());
    }
}
