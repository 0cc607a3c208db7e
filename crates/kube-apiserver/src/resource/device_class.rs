//! DeviceClass.

use keelson_api::resource::v1::DeviceClass;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::common::{MAX_ITEMS, Origin, configuration, list, selectors};

pub(super) fn resource() -> Resource {
    Resource::stored_under_alias("deviceclasses", super::STORED_AS, Main)
        .name_rule_on_update()
        .cluster_scoped()
        .table(Table::<DeviceClass>::named().age())
}

struct Main;

impl Strategy for Main {
    type Object = DeviceClass;

    fn prepare_create(&self, new: &mut DeviceClass, _: &Context) {
        drop_disabled(new);
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut DeviceClass, old: &DeviceClass, _: &Context) {
        drop_disabled(new);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &DeviceClass, old: Option<&DeviceClass>, _: &Context, errors: &mut FieldErrors) {
        let origin = Origin::of(&new.spec.selectors, old.map(|old| &old.spec.selectors));
        selectors(FieldPath::root("spec.selectors"), &new.spec.selectors, origin, errors);
        let origin = Origin::of(&new.spec.config, old.map(|old| &old.spec.config));
        list(FieldPath::root("spec.config"), &new.spec.config, MAX_ITEMS, errors, |path, config, errors| {
            configuration(path, &config.device_configuration, origin, errors);
        });
    }
}

/// The feature gate of extended resources is off.
fn drop_disabled(class: &mut DeviceClass) {
    class.spec.extended_resource_name = None;
}
