//! NetworkPolicies.

use keelson_api::networking::v1::{IPBlock, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::IntOrString;
use keelson_apimachinery::names;
use keelson_apimachinery::selector::format_label_selector;
use keelson_apimachinery::validation::{SelectorOptions, label_selector};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;
use crate::checks::network;

const SPEC: FieldPath<'static> = FieldPath::root("spec");

pub(super) fn resource() -> Resource {
    let selector = |policy: &NetworkPolicy| format_label_selector(Some(&policy.spec.pod_selector));
    Resource::new("networkpolicies", Main)
        .name_rule_on_update()
        .short_names(&["netpol"])
        .table(Table::named().text("Pod-Selector", "The pods to which it applies.", selector).age())
}

struct Main;

impl Strategy for Main {
    type Object = NetworkPolicy;

    fn prepare_create(&self, new: &mut NetworkPolicy, _: &Context) {
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut NetworkPolicy, old: &NetworkPolicy, _: &Context) {
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &NetworkPolicy, old: Option<&NetworkPolicy>, _: &Context, errors: &mut FieldErrors) {
        let (spec, options) = (&new.spec, SelectorOptions::for_update(old.map(|old| &old.spec.pod_selector)));
        label_selector(SPEC.child("podSelector"), &spec.pod_selector, options, errors);
        each_rule(spec, |ports_path, ports, peers_path, peers| {
            each(ports_path, ports, |path, entry| port(path, entry, errors));
            each(peers_path, peers, |path, entry| peer(path, entry, options, errors));
        });
        let (path, types) = (SPEC.child("policyTypes"), &spec.policy_types);
        match types.len() {
            ..=2 => each(path, types, |path, type_| errors.one_of(path, type_, &["Ingress", "Egress"])),
            _ => errors.invalid(path, types, "may not specify more than two policyTypes"),
        }
    }

    fn warn(&self, new: &NetworkPolicy, _: Option<&NetworkPolicy>, context: &Context) {
        let warn = |path: FieldPath<'_>, range: &String| context.warn_all(names::cidr_warnings(path, range));
        each_rule(&new.spec, |_, _, path, peers| {
            each(path, peers, |path, peer| {
                let Some(block) = &peer.ip_block else { return };
                warn(path.child("ipBlock.cidr"), &block.cidr);
                each(path.child("ipBlock.except"), &block.except, warn);
            });
        });
    }
}

/// Visits the ports and the peers of each rule, in both directions.
fn each_rule(
    spec: &NetworkPolicySpec,
    mut visit: impl FnMut(FieldPath<'_>, &[NetworkPolicyPort], FieldPath<'_>, &[NetworkPolicyPeer]),
) {
    each(SPEC.child("ingress"), &spec.ingress, |path, rule| {
        visit(path.child("ports"), &rule.ports, path.child("from"), &rule.from);
    });
    each(SPEC.child("egress"), &spec.egress, |path, rule| {
        visit(path.child("ports"), &rule.ports, path.child("to"), &rule.to);
    });
}

fn port(path: FieldPath<'_>, port: &NetworkPolicyPort, errors: &mut FieldErrors) {
    errors.optional_one_of(path.child("protocol"), port.protocol.as_deref(), &["TCP", "UDP", "SCTP"]);
    match &port.port {
        None => {}
        Some(IntOrString::Int(number)) => network::port_number(path.child("port"), *number, errors),
        Some(IntOrString::String(name)) => errors.format(path.child("port"), name, names::port_name),
    }
    let (path, Some(end)) = (path.child("endPort"), port.end_port) else { return };
    match port.port {
        None => errors.invalid(path, end, "may not be specified when `port` is not specified"),
        Some(IntOrString::String(_)) => errors.invalid(path, end, "may not be specified when `port` is non-numeric"),
        Some(IntOrString::Int(start)) => {
            if end < start {
                errors.invalid(path, start, "must be greater than or equal to `port`");
            }
            network::port_number(path, end, errors);
        }
    }
}

fn peer(path: FieldPath<'_>, peer: &NetworkPolicyPeer, options: SelectorOptions, errors: &mut FieldErrors) {
    for (name, selector) in [("podSelector", &peer.pod_selector), ("namespaceSelector", &peer.namespace_selector)] {
        if let Some(selector) = selector {
            label_selector(path.child(name), selector, options, errors);
        }
    }
    let selects = peer.pod_selector.is_some() || peer.namespace_selector.is_some();
    match &peer.ip_block {
        None if selects => {}
        None => errors.required(path, "must specify a peer"),
        Some(block) => {
            ip_block(path.child("ipBlock"), block, errors);
            if selects {
                errors.forbidden(path, "may not specify both ipBlock and another peer");
            }
        }
    }
}

fn ip_block(path: FieldPath<'_>, block: &IPBlock, errors: &mut FieldErrors) {
    errors.required_format(path.child("cidr"), &block.cidr, names::legacy_cidr);
    let Some(whole) = names::parse_legacy_cidr(&block.cidr) else { return };
    each(path.child("except"), &block.except, |path, text| match names::parse_legacy_cidr(text) {
        None => errors.format(path, text, names::legacy_cidr),
        Some(part) if whole.contains(&part) && part.prefix_len() > whole.prefix_len() => {}
        Some(_) => errors.invalid(path, text, "must be a strict subset of `cidr`"),
    });
}
