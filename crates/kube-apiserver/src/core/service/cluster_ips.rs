//! The rules of `clusterIP`, `clusterIPs`, `ipFamilies` and `ipFamilyPolicy`, which constrain one another.

use keelson_api::core::v1::ServiceSpec;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::spec::{NO_IP, Needs, PREFER_DUAL_STACK, REQUIRE_DUAL_STACK, SINGLE_STACK};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::network::{IPV4, IPV6, family_of};

pub(super) const IPS: FieldPath<'static> = FieldPath::root("spec.clusterIPs");
const FAMILIES: FieldPath<'static> = FieldPath::root("spec.ipFamilies");
const POLICY: FieldPath<'static> = FieldPath::root("spec.ipFamilyPolicy");
const FIXED: &str = "may not change once set";

pub(super) fn validate(spec: &ServiceSpec, old: Option<&ServiceSpec>, errors: &mut FieldErrors) {
    if !spec.needs_cluster_ip() {
        return;
    }
    let ips = &spec.cluster_ips;
    match (spec.cluster_ip.as_str(), ips.first()) {
        ("", None) => {}
        ("", Some(_)) => errors.invalid(IPS, ips, "must be empty when `clusterIP` is not specified"),
        (_, None) => errors.required(IPS, ""),
        (ip, Some(first)) if ip != first => errors.invalid(IPS, ips, "first value must match `clusterIP`"),
        _ => {}
    }
    let mut seen = Seen::new();
    each(FAMILIES, &spec.ip_families, |path, family| {
        errors.one_of(path, family, &[IPV4, IPV6]);
        if !seen.insert(family) {
            errors.duplicate(path, family);
        }
    });
    let policies = [PREFER_DUAL_STACK, REQUIRE_DUAL_STACK, SINGLE_STACK];
    errors.optional_one_of(POLICY, spec.ip_family_policy.as_deref(), &policies);
    if !spec.is_headless() {
        addresses(spec, old, errors);
    }
}

fn addresses(spec: &ServiceSpec, old: Option<&ServiceSpec>, errors: &mut FieldErrors) {
    let ips = &spec.cluster_ips;
    for (index, ip) in ips.iter().enumerate() {
        match (index, ip.as_str()) {
            (0, NO_IP) => errors.invalid(IPS, ips, "'None' must be the first and only value"),
            _ if old.is_some_and(|old| old.cluster_ips.contains(ip)) => {}
            _ => errors.format(IPS.index(index), ip, names::legacy_ip),
        }
    }
    if ips.len() > 2 {
        errors.invalid(IPS, ips, "may only hold up to 2 values");
    }
    let Some(families) = ips.iter().map(|ip| family_of(ip)).collect::<Option<Vec<_>>>() else { return };
    if ips.len() > 1 && !(families.contains(&IPV4) && families.contains(&IPV6)) {
        errors.invalid(IPS, ips, "may specify no more than one IP for each IP family");
    }
    for (index, ((ip, actual), stated)) in ips.iter().zip(families).zip(&spec.ip_families).enumerate() {
        if stated != actual && [IPV4, IPV6].contains(&stated.as_str()) {
            let detail = format!("expected an {stated} value as indicated by `ipFamilies[{index}]`");
            errors.invalid(IPS.index(index), ip, detail);
        }
    }
}

/// A second address and family may come and go. The first ones stay, unless the service is or was an ExternalName.
pub(super) fn validate_change(new: &ServiceSpec, old: &ServiceSpec, errors: &mut FieldErrors) {
    if !new.needs_cluster_ip() || !old.needs_cluster_ip() {
        return;
    }
    let lost_primary = |now: &[String], before: &[String]| now.len() < before.len() && new.cluster_ips.is_empty();
    let check_release = |now: &[String], before: &[String], noun: &str, errors: &mut FieldErrors| {
        if now.len() == 1 && before.len() > 1 && !new.is_single_stack() {
            let detail = format!("must be set to 'SingleStack' when releasing the secondary {noun}");
            errors.invalid(POLICY, &new.ip_family_policy, detail);
        }
    };
    if lost_primary(&new.cluster_ips, &old.cluster_ips) {
        errors.invalid(IPS.index(0), &new.cluster_ips, "primary clusterIP can not be unset");
    }
    for index in replaced(&new.cluster_ips, &old.cluster_ips) {
        errors.invalid(IPS.index(index), &new.cluster_ips, FIXED);
    }
    check_release(&new.cluster_ips, &old.cluster_ips, "clusterIP", errors);
    if new.is_headless() || old.is_headless() {
        return;
    }
    if lost_primary(&new.ip_families, &old.ip_families) {
        errors.invalid(FAMILIES.index(0), &new.ip_families, "primary ipFamily can not be unset");
    }
    if replaced(&new.ip_families, &old.ip_families).next().is_some() {
        errors.invalid(FAMILIES.index(0), &new.ip_families, FIXED);
    }
    check_release(&new.ip_families, &old.ip_families, "ipFamily", errors);
}

fn replaced(new: &[String], old: &[String]) -> impl Iterator<Item = usize> {
    new.iter().zip(old).enumerate().filter(|(_, (new, old))| new != old).map(|(index, _)| index)
}

/// Settles the policy and the families of a service, on a cluster that has the families `available`, the default first.
pub(super) fn choose_families(
    spec: &mut ServiceSpec,
    old: Option<&ServiceSpec>,
    available: &[&str],
) -> Result<(), FieldErrors> {
    if !spec.needs_cluster_ip() || old.is_some_and(|old| keeps_preference(spec, old)) {
        return Ok(());
    }
    // Nothing is allocated for such a service, so it may have families that the cluster lacks.
    let is_only_a_name = spec.cluster_ip == NO_IP && spec.selector.is_empty();
    spec.ip_family_policy.get_or_insert_with(|| {
        let inferred = if is_only_a_name { REQUIRE_DUAL_STACK } else { SINGLE_STACK };
        old.and_then(|old| old.ip_family_policy.clone()).unwrap_or_else(|| inferred.into())
    });

    let mut errors = FieldErrors::new();
    validate(spec, old, &mut errors);
    std::mem::take(&mut errors).into_result()?;
    apply_policy(spec, old, &mut errors);
    infer_families(spec, available, &mut errors);
    std::mem::take(&mut errors).into_result()?;
    if !is_only_a_name {
        require_available(spec, available, &mut errors);
        errors.into_result()?;
    }

    if spec.ip_families.is_empty() {
        spec.ip_families.extend(available.first().map(|family| (*family).to_owned()));
    }
    if let [only] = spec.ip_families.as_slice()
        && !spec.is_single_stack()
        && (is_only_a_name || available.len() > 1)
    {
        spec.ip_families.push(if only == IPV4 { IPV6 } else { IPV4 }.into());
    }
    Ok(())
}

/// A service that merely prefers two stacks neither gains nor loses one just because the cluster did.
fn keeps_preference(new: &ServiceSpec, old: &ServiceSpec) -> bool {
    [new, old].iter().all(|spec| spec.ip_family_policy.as_deref() == Some(PREFER_DUAL_STACK))
        && (&new.type_, &new.cluster_ips, &new.ip_families) == (&old.type_, &old.cluster_ips, &old.ip_families)
}

/// Only the policy `SingleStack` gives up a second stack, and it does so by itself.
fn apply_policy(spec: &mut ServiceSpec, old: Option<&ServiceSpec>, errors: &mut FieldErrors) {
    let (is_single, policy) = (spec.is_single_stack(), &spec.ip_family_policy);
    for (values, old_values, one, several) in [
        (&mut spec.cluster_ips, old.map(|old| &old.cluster_ips), "cluster IP", "cluster IPs"),
        (&mut spec.ip_families, old.map(|old| &old.ip_families), "IP family", "IP families"),
    ] {
        if is_single && old_values == Some(values) {
            values.truncate(1);
        } else if is_single && values.len() == 2 {
            let detail =
                format!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {several} are specified");
            errors.invalid(POLICY, policy, detail);
        } else if !is_single && old_values.is_some_and(|old| (1..old.len()).contains(&values.len())) {
            errors.invalid(POLICY, policy, format_args!("must be 'SingleStack' to release the secondary {one}"));
        }
    }
}

fn infer_families(spec: &mut ServiceSpec, available: &[&str], errors: &mut FieldErrors) {
    let families = spec.cluster_ips.iter().map_while(|ip| family_of(ip));
    for (index, family) in families.enumerate().skip(spec.ip_families.len()) {
        if available.contains(&family) {
            spec.ip_families.push(family.into());
        } else if !errors.is_full() {
            // Each fault repeats the whole list.
            let detail = format!("{family} is not configured on this cluster");
            errors.invalid(IPS.index(index), &spec.cluster_ips, detail);
        }
    }
}

fn require_available(spec: &ServiceSpec, available: &[&str], errors: &mut FieldErrors) {
    if spec.ip_family_policy.as_deref() == Some(REQUIRE_DUAL_STACK) && available.len() < 2 {
        errors.invalid(POLICY, REQUIRE_DUAL_STACK, "this cluster is not configured for dual-stack services");
    }
    each(FAMILIES, &spec.ip_families, |path, family| {
        if !available.contains(&family.as_str()) {
            errors.invalid(path, family, "not configured on this cluster");
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_of_addresses_is_not_repeated_for_each_of_them() {
        let mut spec = ServiceSpec { cluster_ips: vec!["::1".into(); 10_000], ..ServiceSpec::default() };
        let mut errors = FieldErrors::new();
        infer_families(&mut spec, &[IPV4], &mut errors);
        assert!((1..50).contains(&errors.len()), "{}", errors.len());
    }
}
