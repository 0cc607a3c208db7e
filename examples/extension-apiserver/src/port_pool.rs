//! The kind's rules and its registration. The generic server supplies every verb.

use std::sync::Arc;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::scheme::TypedKind;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Server};

use crate::v1::PortPool;
use crate::v1beta1;

const LAST_PORT: i64 = 65535;

pub(crate) fn install(server: &Server) {
    let kind = TypedKind::new::<PortPool>().with_version::<v1beta1::PortPool, _>();
    let table = Table::<PortPool>::named()
        .text("Ports", "The first and the last port.", |pool| format!("{}-{}", pool.spec.first, pool.spec.last))
        .age();
    let pools =
        Resource::of_kind(Arc::new(kind), PortPool::API_VERSION, "portpools", Rules).cluster_scoped().table(table);
    server.install(pools.clone());
    server.install(pools.served_as(v1beta1::PortPool::API_VERSION));
}

struct Rules;

impl Strategy for Rules {
    type Object = PortPool;

    fn validate(&self, new: &PortPool, old: Option<&PortPool>, _: &Context, errors: &mut FieldErrors) {
        let spec = FieldPath::root("spec");
        errors.in_range(spec.child("first"), new.spec.first, 1, LAST_PORT);
        errors.in_range(spec.child("last"), new.spec.last, new.spec.first.into(), LAST_PORT);
        errors.one_of(spec.child("protocol"), &new.spec.protocol, &["TCP", "UDP"]);
        if let Some(old) = old {
            errors.unchanged(spec.child("protocol"), &new.spec.protocol, &old.spec.protocol);
        }
    }
}
