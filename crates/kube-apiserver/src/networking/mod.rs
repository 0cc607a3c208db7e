//! The group `networking.k8s.io`.

mod ingress;
mod ingress_class;
mod ip_address;
mod network_policy;
mod service_cidr;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Server;

use crate::checks::fields::FieldChecks;

pub(crate) fn install(server: &Server) {
    server.install(ingress::resource());
    server.install(ingress_class::resource());
    server.install(ip_address::resource());
    server.install(network_policy::resource());
    server.install(service_cidr::resource());
}

/// A reference to an object of any kind.
fn typed_reference(path: FieldPath<'_>, group: Option<&str>, kind: &str, name: &str, errors: &mut FieldErrors) {
    if let Some(group) = group {
        errors.format(path.child("apiGroup"), group, names::dns1123_subdomain);
    }
    errors.required_format(path.child("kind"), kind, names::path_segment_name);
    errors.required_format(path.child("name"), name, names::path_segment_name);
}
