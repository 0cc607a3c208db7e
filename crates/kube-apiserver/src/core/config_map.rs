//! ConfigMaps.

use keelson_api::core::v1::ConfigMap;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::data;

pub(super) fn resource() -> Resource {
    let keys = |map: &ConfigMap| (map.data.len() + map.binary_data.len()).into();
    Resource::new("configmaps", Main)
        .name_rule_on_update()
        .short_names(&["cm"])
        .table(Table::named().typed("Data", "string", "The number of keys.", keys).age())
}

struct Main;

impl Strategy for Main {
    type Object = ConfigMap;

    fn validate(&self, new: &ConfigMap, old: Option<&ConfigMap>, _: &Context, errors: &mut FieldErrors) {
        if let Some(old) = old.filter(|old| old.immutable == Some(true)) {
            let changes = [
                ("immutable", new.immutable != old.immutable),
                ("data", new.data != old.data),
                ("binaryData", new.binary_data != old.binary_data),
            ];
            data::frozen(&changes, errors);
        }
        let text = FieldPath::root("data");
        let size = data::entries(text, &new.data, errors)
            + data::entries(FieldPath::root("binaryData"), &new.binary_data, errors);
        for key in new.binary_data.keys().filter(|key| new.data.contains_key(*key)) {
            errors.invalid(text.key(key), key, "duplicate of key present in binaryData");
        }
        if size > data::MAX_BYTES {
            errors.too_long(FieldPath::root(""), data::MAX_BYTES);
        }
    }
}
