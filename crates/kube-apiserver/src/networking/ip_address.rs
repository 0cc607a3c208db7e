//! IPAddresses. Each is named after an address, and says what holds it.

use keelson_api::networking::v1::IPAddress;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::fields::FieldChecks;

pub(super) fn resource() -> Resource {
    Resource::new("ipaddresses", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .short_names(&["ip"])
        .name_rule(|name, _| names::ip(name))
        .name_generator(str::to_owned)
        .table(Table::named().text("ParentRef", "What holds the address.", holder).untitled_age())
}

fn holder(address: &IPAddress) -> String {
    let Some(parent) = &address.spec.parent_ref else { return "<none>".into() };
    let joined = |first: &str, separator, second: &str| {
        [first, second].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
    };
    let resource = joined(&parent.resource, ".", &parent.group).to_lowercase();
    format!("{resource}/{}", joined(&parent.namespace, "/", &parent.name))
}

struct Main;

impl Strategy for Main {
    type Object = IPAddress;

    fn validate(&self, new: &IPAddress, old: Option<&IPAddress>, _: &Context, errors: &mut FieldErrors) {
        let path = FieldPath::root("spec.parentRef");
        match &new.spec.parent_ref {
            None => errors.required(path, ""),
            Some(parent) => {
                errors.optional_format(path.child("group"), &parent.group, names::dns1123_subdomain);
                errors.required_format(path.child("resource"), &parent.resource, names::path_segment_name);
                errors.required_format(path.child("name"), &parent.name, names::path_segment_name);
                errors.optional_format(path.child("namespace"), &parent.namespace, names::path_segment_name);
            }
        }
        if let Some(old) = old {
            errors.unchanged(path, &new.spec.parent_ref, &old.spec.parent_ref);
        }
    }
}
