//! Ingress, whose backends named a service and its port in two flat fields.

use keelson_api::networking::v1::{self as today, IngressServiceBackend, ServiceBackendPort};
use keelson_apimachinery::meta::IntOrString;

use super::{Converted, Shape, recast};
use crate::extensions::v1beta1 as old;

impl Shape for old::Ingress {
    type Hub = today::Ingress;

    fn to_hub(&self) -> Converted<Self::Hub> {
        let mut hub: Self::Hub = recast(self)?;
        hub.spec.default_backend = self.spec.backend.as_deref().map(|backend| nested(backend).into());
        let from = self.spec.rules.iter().flat_map(|rule| &rule.ingress_rule_value.http).flat_map(|http| &http.paths);
        let to = hub.spec.rules.iter_mut().flat_map(|rule| &mut rule.ingress_rule_value.http);
        to.flat_map(|http| &mut http.paths).zip(from).for_each(|(to, from)| to.backend = nested(&from.backend));
        Ok(hub)
    }

    fn from_hub(hub: Self::Hub) -> Converted<Self> {
        let mut old: Self = recast(&hub)?;
        old.spec.backend = hub.spec.default_backend.map(|backend| flat(*backend).into());
        let from = hub.spec.rules.into_iter().flat_map(|rule| rule.ingress_rule_value.http).flat_map(|http| http.paths);
        let to = old.spec.rules.iter_mut().flat_map(|rule| &mut rule.ingress_rule_value.http);
        to.flat_map(|http| &mut http.paths).zip(from).for_each(|(to, from)| to.backend = flat(from.backend));
        Ok(old)
    }
}

fn nested(backend: &old::IngressBackend) -> today::IngressBackend {
    let port = match backend.service_port.clone() {
        IntOrString::Int(number) => ServiceBackendPort { number, name: String::new() },
        IntOrString::String(name) => ServiceBackendPort { number: 0, name },
    };
    let service = IngressServiceBackend { name: backend.service_name.clone(), port };
    let service = (service != IngressServiceBackend::default()).then(|| service.into());
    today::IngressBackend { service, resource: backend.resource.clone() }
}

fn flat(backend: today::IngressBackend) -> old::IngressBackend {
    let IngressServiceBackend { name, port } = *backend.service.unwrap_or_default();
    let service_port = if port.name.is_empty() { port.number.into() } else { IntOrString::String(port.name) };
    old::IngressBackend { service_name: name, service_port, resource: backend.resource }
}
