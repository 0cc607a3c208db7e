//! Services.

mod allocation;
mod carry_over;
mod cluster_ips;
mod spec;
mod validation;

use keelson_api::core::v1::{Service, ServicePort};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::selector::format_labels;
use keelson_apimachinery::validation::dns1035_name;
use keelson_apiserver::registry::table::{Table, or_none};
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};
use keelson_apiserver::{Context, Environment};
use spec::{EXTERNAL_NAME, LOAD_BALANCER, Needs};

use super::CoreConfig;
use crate::cells;

/// The resource. This also starts the repair of its allocations.
pub(super) fn resource(environment: &Environment, config: &CoreConfig) -> Resource {
    Resource::new("services", Main)
        .short_names(&["svc"])
        .categories(&["all"])
        .stored_in("services/specs")
        .name_rule(dns1035_name)
        .create_on_update()
        .returns_deleted()
        .hooks(allocation::Allocation::start(environment, config))
        .subresource("status", Status)
        .field("spec.clusterIP", |service: &Service| service.spec.cluster_ip.clone())
        .field("spec.type", |service: &Service| service.spec.type_.clone())
        .table(table())
}

struct Main;

impl Strategy for Main {
    type Object = Service;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Service, _: &Context) {
        new.status = Default::default();
    }

    fn prepare_update(&self, new: &mut Service, old: &Service, _: &Context) {
        new.status.clone_from(&old.status);
        carry_over::shed_unneeded(&mut new.spec, &old.spec);
        if !new.spec.is_load_balancer() {
            new.status.load_balancer = Default::default();
        }
    }

    fn validate(&self, new: &Service, old: Option<&Service>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, errors);
    }

    fn warn(&self, new: &Service, _: Option<&Service>, context: &Context) {
        context.warn_all(validation::warnings(new));
    }

    /// No traffic passes through an ExternalName.
    fn canonicalize(&self, new: &mut Service) {
        new.spec.internal_traffic_policy.take_if(|_| new.spec.type_ == EXTERNAL_NAME);
    }
}

struct Status;

impl Strategy for Status {
    type Object = Service;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Service, old: &Service, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Service, _: Option<&Service>, _: &Context, errors: &mut FieldErrors) {
        validation::validate_status(new, errors);
    }

    fn warn(&self, new: &Service, _: Option<&Service>, context: &Context) {
        context.warn_all(validation::status_warnings(new));
    }
}

fn table() -> Table<Service> {
    Table::<Service>::named()
        .text("Type", "How it is exposed.", |service| service.spec.type_.clone())
        .text("Cluster-IP", "Its first address inside the cluster.", |service| or_none(&service.spec.cluster_ip))
        .text("External-IP", "Where it is reached from outside.", external_places)
        .text("Port(s)", "Its ports, each with its node port.", |service| {
            or_none(service.spec.ports.iter().map(port_cell).collect::<Vec<_>>().join(","))
        })
        .age()
        .wide(true)
        .text("Selector", "The labels of its pods.", |service| or_none(format_labels(&service.spec.selector)))
}

fn external_places(service: &Service) -> String {
    match service.spec.type_.as_str() {
        EXTERNAL_NAME => service.spec.external_name.clone(),
        LOAD_BALANCER => {
            let entries = service.status.load_balancer.ingress.iter();
            let mut places = cells::balancers(entries.map(|entry| [&*entry.ip, &*entry.hostname]));
            places.extend(service.spec.external_ips.iter().map(String::as_str));
            cells::or(&places.join(","), "<pending>")
        }
        _ => or_none(service.spec.external_ips.join(",")),
    }
}

fn port_cell(ServicePort { port, node_port, protocol, .. }: &ServicePort) -> String {
    if *node_port > 0 { format!("{port}:{node_port}/{protocol}") } else { format!("{port}/{protocol}") }
}
