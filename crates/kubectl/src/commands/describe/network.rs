//! Services and their endpoints, ingresses and network policies.

use serde_json::Value;

use super::page::{Page, is_set};
use super::{LABELS, NAME, NAMES, Related, namespace};
use crate::error::Result;
use crate::object::ObjectExt;

const MAX_LISTED_ENDPOINTS: usize = 3;

async fn slices(service: &str, related: Related<'_>) -> Result<Vec<Value>> {
    related.list("discovery.k8s.io/v1", "endpointslices", &format!("kubernetes.io/service-name={service}")).await
}

/// The first addresses that are ready behind a service's port.
fn ready_addresses(slices: &[Value], port_name: &str) -> String {
    let mut found = Vec::new();
    for slice in slices {
        let port = slice.list("/ports").iter().find(|port| port.text("/name") == port_name);
        for endpoint in slice.list("/endpoints").iter().filter(|endpoint| endpoint["conditions"]["ready"] != false) {
            match (endpoint.text("/addresses/0"), port) {
                (host, Some(port)) if host.contains(':') => found.push(format!("[{host}]:{}", port["port"])),
                (host, Some(port)) => found.push(format!("{host}:{}", port["port"])),
                (host, None) if slice.list("/ports").is_empty() => found.push(host.to_owned()),
                _ => {}
            }
        }
    }
    match found.split_at_checked(MAX_LISTED_ENDPOINTS) {
        _ if slices.is_empty() => "<none>".to_owned(),
        Some((first, more @ [_, ..])) => format!("{} + {} more...", first.join(","), more.len()),
        _ => found.join(","),
    }
}

pub(super) async fn service(page: &mut Page, object: &Value, related: Related<'_>) {
    let (spec, slices) = (&object["spec"], slices(object.name(), related).await.unwrap_or_default());
    page.add(object, &[NAMES, LABELS].join("\n"));
    page.add(
        spec,
        "Selector:\t{/selector:pairs}\nType:\t{/type}\nIP Family Policy:\t{/ipFamilyPolicy?}\n\
         IP Families:\t{/ipFamilies:commas|<none>}\nIP:\t{/clusterIP}\nIPs:\t{/clusterIPs:commas|<none>}\n\
         External IPs:\t{/externalIPs:commas?}\nDesired LoadBalancer IP:\t{/loadBalancerIP?}\nExternal Name:\t{/externalName?}",
    );
    let address = |ingress| {
        ["{/ip?} ({/ipMode?})", "{/ip?}", "{/hostname}"].iter().find_map(|template| page.fill(ingress, template))
    };
    let balancers: Value = object.list("/status/loadBalancer/ingress").iter().filter_map(address).collect();
    page.add(&balancers, "LoadBalancer Ingress:\t{:series?}");
    for port in spec.list("/ports") {
        page.add(
            port,
            "Port:\t{/name|<unset>}\t{/port}/{/protocol}\nTargetPort:\t{/targetPort}/{/protocol}\n\
             NodePort:\t{/name|<unset>}\t{/nodePort?}/{/protocol}",
        );
        page.line(format!("Endpoints:\t{}", ready_addresses(&slices, port.text("/name"))));
    }
    page.add(
        spec,
        "Session Affinity:\t{/sessionAffinity}\nExternal Traffic Policy:\t{/externalTrafficPolicy?}\n\
         Internal Traffic Policy:\t{/internalTrafficPolicy?}\nHealthCheck NodePort:\t{/healthCheckNodePort?}\n\
         LoadBalancer Source Ranges:\t{/loadBalancerSourceRanges:commas?}\nTraffic Distribution:\t{/trafficDistribution?}",
    );
}

fn ports(page: &mut Page, object: &Value) {
    let heading = "Ports:\n  Name\tPort\tProtocol\n  ----\t----\t--------";
    page.section(heading, object.list("/ports"), "  {/name|<unset>}\t{/port|<unset>}\t{/protocol}");
}

pub(super) fn endpoints(page: &mut Page, object: &Value) {
    page.add(object, &[NAMES, LABELS, "Subsets:"].join("\n"));
    for subset in object.list("/subsets") {
        for (label, pointer) in [("  Addresses", "/addresses"), ("  NotReadyAddresses", "/notReadyAddresses")] {
            let addresses: Vec<_> = subset.list(pointer).iter().map(|address| address.text("/ip")).collect();
            page.column(label, (!addresses.is_empty()).then(|| addresses.join(",")));
        }
        page.indented(2, |page| ports(page, subset));
        page.line("");
    }
}

pub(super) fn endpoint_slice(page: &mut Page, object: &Value) {
    page.add(object, &[NAMES, LABELS, "AddressType:\t{/addressType}"].join("\n"));
    if !is_set(&object["ports"]) {
        page.line("Ports: <unset>");
    }
    ports(page, object);
    page.line(if is_set(&object["endpoints"]) { "Endpoints:" } else { "Endpoints: <none>" });
    page.each(
        object.list("/endpoints"),
        "  - Addresses:\t{/addresses:series|<none>}\n    Conditions:\n      Ready:\t{/conditions/ready|<unset>}\n    \
         Hostname:\t{/hostname|<unset>}\n    TargetRef:\t{/targetRef/kind}/{/targetRef/name?}\n    \
         NodeName:\t{/nodeName|<unset>}\n    Zone:\t{/zone|<unset>}",
    );
}

async fn backend(page: &Page, backend: &Value, related: Related<'_>) -> String {
    let Some(target) = page.fill(backend, "{/service/name?}:{/service/port/number}{/service/port/name}") else {
        let resource = page.fill(&backend["resource"], "APIGroup: {/apiGroup|<none>}, Kind: {/kind?}, Name: {/name}");
        return resource.unwrap_or_else(|| "<default>".into());
    };
    let (name, wanted) = (backend.text("/service/name"), &backend["service"]["port"]);
    let addresses = async {
        let service = related.get("v1", "services", name).await?;
        let is_it = |port: &&Value| port["port"] == wanted["number"] || wanted.get("name") == Some(&port["name"]);
        let port = service.list("/spec/ports").iter().find(is_it).map_or("", |port| port.text("/name"));
        Result::<_>::Ok(ready_addresses(&slices(name, related).await?, port))
    };
    format!("{target} ({})", addresses.await.unwrap_or_else(|error| format!("<error: {error}>")))
}

pub(super) async fn ingress(page: &mut Page, object: &Value, related: Related<'_>) {
    let spec = &object["spec"];
    page.add(object, "Name:\t{/metadata/name}\nLabels:\t{/metadata/labels:labels}\nNamespace:\t{/metadata/namespace}");
    let balancers = object.list("/status/loadBalancer/ingress").iter();
    let mut addresses: Vec<_> =
        balancers.map(|found| found["ip"].as_str().unwrap_or(found.text("/hostname"))).collect();
    addresses.sort_unstable();
    page.line(format!("Address:\t{}", addresses.join(",")));
    page.add(spec, "Ingress Class:\t{/ingressClassName|<none>}");
    let default = backend(page, &spec["defaultBackend"], related).await;
    page.line(format!("Default backend:\t{default}"));
    page.with(spec, "/tls", "TLS:");
    for tls in spec.list("/tls") {
        let has_secret = is_set(&tls["secretName"]);
        page.add(
            tls,
            if has_secret { "  {/secretName} terminates {/hosts:commas}" } else { "  SNI routes {/hosts:commas}" },
        );
    }
    page.line("Rules:");
    page.headers("  Host\tPath\tBackends");
    let rules: Vec<_> = spec.list("/rules").iter().filter(|rule| is_set(&rule["http"])).collect();
    for rule in &rules {
        page.add(rule, "  {/host|*}\t");
        for path in rule.list("/http/paths") {
            page.line(format!("    \t{} \t{}", path.text("/path"), backend(page, &path["backend"], related).await));
        }
    }
    if rules.is_empty() {
        page.line(format!("  *\t*\t{default}"));
    }
    page.add(object, "Annotations:\t{/metadata/annotations:annotations}");
}

pub(super) fn ingress_class(page: &mut Page, object: &Value) {
    page.add(object, &[NAME, LABELS, "Controller:\t{/spec/controller}"].join("\n"));
    page.with(object, "/spec/parameters", "Parameters:\n  APIGroup:\t{/apiGroup?}\n  Kind:\t{/kind}\n  Name:\t{/name}");
}

pub(super) fn address(page: &mut Page, object: &Value) {
    page.add(object, &[NAME, LABELS].join("\n"));
    let parent =
        "Parent Reference:\n  Group:\t{/group}\n  Resource:\t{/resource}\n  Namespace:\t{/namespace}\n  Name:\t{/name}";
    page.with(object, "/spec/parentRef", parent);
}

pub(super) fn range(page: &mut Page, object: &Value) {
    page.add(object, &[NAME, LABELS, "CIDRs:\t{/spec/cidrs:series}"].join("\n"));
    page.with(object, "/status/conditions", "Status:");
    namespace::conditions(page, object);
}

pub(super) fn policy(page: &mut Page, object: &Value) {
    let spec = &object["spec"];
    page.add(object, &[NAMES, "Created on:\t{/metadata/creationTimestamp:date}", LABELS, "Spec:"].join("\n"));
    match page.fill(spec, "{/podSelector:selector}").unwrap_or_default().as_str() {
        "<none>" => {
            page.line("  PodSelector:     <none> (Allowing the specific traffic to all pods in this namespace)")
        }
        selector => page.line(format!("  PodSelector:     {selector}")),
    }
    for (direction, peers, end) in [("ingress", "From", "source"), ("egress", "To", "destination")] {
        if !spec.list("/policyTypes").iter().any(|kind| kind.text("").eq_ignore_ascii_case(direction)) {
            page.line(format!("  Not affecting {direction} traffic"));
            continue;
        }
        page.line(format!("  Allowing {direction} traffic:"));
        if !is_set(&spec[direction]) {
            page.line(format!("    <none> (Selected pods are isolated for {direction} connectivity)"));
        }
        for (index, rule) in spec[direction].list("").iter().enumerate() {
            if index > 0 {
                page.line("    ----------");
            }
            page.indented(4, |page| policy_rule(page, rule, peers, end));
        }
    }
    page.add(spec, "  Policy Types: {/policyTypes:series|<none>}");
}

fn policy_rule(page: &mut Page, rule: &Value, heading: &str, end: &str) {
    if !is_set(&rule["ports"]) {
        page.line("To Port: <any> (traffic allowed to all ports)");
    }
    for port in rule.list("/ports") {
        let is_range = is_set(&port["endPort"]);
        page.add(
            port,
            if is_range {
                "To Port Range: {/port}-{/endPort}/{/protocol}"
            } else {
                "To Port: {/port|<nil>}/{/protocol}"
            },
        );
    }
    let peers = rule[heading.to_lowercase()].list("");
    if peers.is_empty() {
        page.line(format!("{heading}: <any> (traffic not restricted by {end})"));
    }
    for peer in peers {
        page.line(format!("{heading}:"));
        page.add(peer, "  NamespaceSelector: {/namespaceSelector:selector?}\n  PodSelector: {/podSelector:selector?}");
        page.with(peer, "/ipBlock", "  IPBlock:\n    CIDR: {/cidr}\n    Except: {/except:series}");
    }
}
