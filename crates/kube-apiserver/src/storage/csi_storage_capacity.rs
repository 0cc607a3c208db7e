//! CSIStorageCapacity.

use keelson_api::storage::v1::CSIStorageCapacity;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apimachinery::validation::{self, SelectorOptions};
use keelson_apiserver::Context;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::fields::FieldChecks;
use crate::checks::resources;
use crate::checks::scheduling::deprecated_node_label;

pub(super) fn resource() -> Resource {
    Resource::new("csistoragecapacities", Main).name_rule_on_update().versioned_updates()
}

struct Main;

impl Strategy for Main {
    type Object = CSIStorageCapacity;

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (topology, class) = (FieldPath::root("nodeTopology"), FieldPath::root("storageClassName"));
        if let Some(selector) = &new.node_topology {
            let options = SelectorOptions::for_update(old.and_then(|old| old.node_topology.as_deref()));
            validation::label_selector(topology, selector, options, errors);
        }
        errors.format(class, &new.storage_class_name, names::dns1123_subdomain);
        new.capacity.iter().for_each(|amount| resources::non_negative(FieldPath::root("capacity"), amount, errors));
        if let Some(old) = old {
            errors.unchanged(topology, &new.node_topology, &old.node_topology);
            errors.unchanged(class, &new.storage_class_name, &old.storage_class_name);
        }
    }

    fn warn(&self, new: &Self::Object, _: Option<&Self::Object>, context: &Context) {
        let Some(selector) = &new.node_topology else { return };
        for (index, key) in selector.match_expressions.iter().map(|expression| &expression.key).enumerate() {
            if let Some(advice) = deprecated_node_label(key) {
                context.warn(format!("nodeTopology.matchExpressions[{index}].key: {key} is {advice}"));
            }
        }
        for key in selector.match_labels.keys() {
            if let Some(advice) = deprecated_node_label(key) {
                context.warn(format!("nodeTopology.matchLabels.{key}: {advice}"));
            }
        }
    }
}
