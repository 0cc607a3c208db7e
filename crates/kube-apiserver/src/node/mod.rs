//! The group `node.k8s.io`: RuntimeClass.

use keelson_api::node::v1::{RuntimeClass, Scheduling};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::{names, validation};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Server};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::{resources, scheduling};

pub(crate) fn install(server: &Server) {
    let table = Table::<RuntimeClass>::named()
        .text("Handler", "The runtime's name for it.", |class| class.handler.clone())
        .age();
    let classes = Resource::new("runtimeclasses", Main).name_rule_on_update().cluster_scoped().any_finalizers();
    server.install(classes.create_on_update().versioned_updates().table(table));
}

struct Main;

impl Strategy for Main {
    type Object = RuntimeClass;

    fn validate(&self, new: &RuntimeClass, old: Option<&RuntimeClass>, _: &Context, errors: &mut FieldErrors) {
        errors.format(FieldPath::root("handler"), &new.handler, names::dns1123_label);
        if let Some(overhead) = &new.overhead {
            resources::overhead(FieldPath::root("overhead"), &overhead.pod_fixed, errors);
        }
        if let Some(scheduling) = &new.scheduling {
            placement(scheduling, errors);
        }
        if let Some(old) = old {
            errors.unchanged(FieldPath::root("handler"), &new.handler, &old.handler);
        }
    }

    fn warn(&self, new: &RuntimeClass, _: Option<&RuntimeClass>, context: &Context) {
        let keys = new.scheduling.iter().flat_map(|scheduling| scheduling.node_selector.keys());
        for advice in keys.filter_map(|key| scheduling::deprecated_node_label(key)) {
            context.warn(format!("scheduling.nodeSelector: {advice}"));
        }
    }
}

fn placement(placement: &Scheduling, errors: &mut FieldErrors) {
    validation::labels(FieldPath::root("scheduling.nodeSelector"), &placement.node_selector, errors);
    let path = FieldPath::root("scheduling.tolerations");
    // The doubled name is upstream's.
    scheduling::tolerations(path.child("tolerations"), &placement.tolerations, errors);
    let mut seen = Seen::new();
    each(path, &placement.tolerations, |path, it| {
        if !seen.insert([&it.key, &it.operator, &it.value, &it.effect]) {
            errors.duplicate(path, it);
        }
    });
}
