//! The group `coordination.k8s.io`: Lease.

use keelson_api::coordination::v1::Lease;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Server};

pub(crate) fn install(server: &Server) {
    let table = Table::<Lease>::named()
        .text("Holder", "Who holds the lease.", |lease| lease.spec.holder_identity.clone().unwrap_or_default())
        .age();
    server.install(Resource::new("leases", Main).any_finalizers().create_on_update().versioned_updates().table(table));
}

struct Main;

impl Strategy for Main {
    type Object = Lease;

    fn prepare_create(&self, new: &mut Lease, _: &Context) {
        // The feature gate of coordinated leader election is off.
        new.spec.strategy = None;
        new.spec.preferred_holder = None;
    }

    fn prepare_update(&self, new: &mut Lease, _: &Lease, context: &Context) {
        self.prepare_create(new, context);
    }

    fn validate(&self, new: &Lease, _: Option<&Lease>, _: &Context, errors: &mut FieldErrors) {
        if let Some(seconds) = new.spec.lease_duration_seconds.filter(|seconds| *seconds <= 0) {
            errors.invalid(FieldPath::root("spec.leaseDurationSeconds"), seconds, "must be greater than 0");
        }
        errors.non_negative(FieldPath::root("spec.leaseTransitions"), new.spec.lease_transitions.unwrap_or(0));
    }
}
