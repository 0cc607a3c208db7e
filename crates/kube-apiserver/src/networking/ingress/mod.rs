//! Ingresses.

mod validation;

use keelson_api::networking::v1::Ingress;
use keelson_apimachinery::field::FieldErrors;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use crate::cells;

pub(super) fn resource() -> Resource {
    let table = Table::<Ingress>::named()
        .text("Class", "Its class.", |ingress| ingress.spec.ingress_class_name.as_deref().unwrap_or("<none>").into())
        .text("Hosts", "The first few hosts that it serves.", hosts)
        .text("Address", "Where it is reached.", |ingress| {
            let entries = ingress.status.load_balancer.ingress.iter();
            cells::balancers(entries.map(|entry| [&*entry.ip, &*entry.hostname])).join(",")
        })
        .text("Ports", "The ports on which it is reached.", |ingress| {
            if ingress.spec.tls.is_empty() { "80" } else { "80, 443" }.into()
        })
        .age();
    Resource::new("ingresses", Main)
        .name_rule_on_update()
        .short_names(&["ing"])
        .stored_in("ingress")
        .subresource("status", Status)
        .table(table)
}

fn hosts(ingress: &Ingress) -> String {
    let rules = &ingress.spec.rules;
    let hosts = rules.iter().map(|rule| &rule.host).filter(|host| !host.is_empty());
    // Upstream counts rules without a host among the rest, but only if some rule follows the last host shown.
    let last_shown = rules.iter().enumerate().filter(|(_, rule)| !rule.host.is_empty()).nth(cells::SHOWN - 1);
    let has_more = last_shown.is_some_and(|(index, _)| index + 1 < rules.len());
    cells::or(&cells::abridged(hosts, if has_more { rules.len() } else { 0 }), "*")
}

struct Main;

impl Strategy for Main {
    type Object = Ingress;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Ingress, _: &Context) {
        new.status = Default::default();
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Ingress, old: &Ingress, _: &Context) {
        new.status.clone_from(&old.status);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Ingress, old: Option<&Ingress>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, errors);
    }

    fn warn(&self, new: &Ingress, old: Option<&Ingress>, context: &Context) {
        if old.is_none() {
            context.warn_all(validation::creation_warning(new));
        }
    }
}

struct Status;

impl Strategy for Status {
    type Object = Ingress;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Ingress, old: &Ingress, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Ingress, _: Option<&Ingress>, _: &Context, errors: &mut FieldErrors) {
        validation::validate_status(new, errors);
    }

    fn warn(&self, new: &Ingress, _: Option<&Ingress>, context: &Context) {
        context.warn_all(validation::status_warnings(new));
    }
}
