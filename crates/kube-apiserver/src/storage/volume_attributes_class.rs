//! VolumeAttributesClass.

use keelson_api::storage::v1::VolumeAttributesClass;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::provisioning::{forbid_changes, parameters, provisioner};

pub(super) fn resource() -> Resource {
    let table = Table::<VolumeAttributesClass>::named()
        .text("DriverName", "The driver that understands it.", |class| class.driver_name.clone())
        .age();
    Resource::stored_under_alias("volumeattributesclasses", "storage.k8s.io/v1beta1", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .short_names(&["vac"])
        .returns_deleted()
        .table(table)
}

struct Main;

impl Strategy for Main {
    type Object = VolumeAttributesClass;

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        provisioner(FieldPath::root("driverName"), &new.driver_name, errors);
        parameters(&new.parameters, errors);
        if new.parameters.is_empty() {
            errors.required(FieldPath::root("parameters"), "must contain at least one key/value pair");
        }
        if let Some(old) = old {
            let changes =
                [("driverName", new.driver_name != old.driver_name), ("parameters", new.parameters != old.parameters)];
            forbid_changes(&changes, errors);
        }
    }
}
