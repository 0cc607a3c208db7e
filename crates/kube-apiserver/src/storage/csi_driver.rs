//! CSIDriver.

use keelson_api::storage::v1::{CSIDriver, TokenRequest};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::table::or_none;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

pub(super) fn resource() -> Resource {
    Resource::new("csidrivers", Main).cluster_scoped().versioned_updates().returns_deleted().table(table())
}

struct Main;

impl Strategy for Main {
    type Object = CSIDriver;

    fn prepare_create(&self, new: &mut CSIDriver, _: &Context) {
        // Its feature gate is off.
        new.spec.node_allocatable_update_period_seconds = None;
    }

    fn prepare_update(&self, new: &mut CSIDriver, old: &CSIDriver, context: &Context) {
        self.prepare_create(new, context);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &CSIDriver, old: Option<&CSIDriver>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        let policies = ["File", "None", "ReadWriteOnceWithFSType"];
        errors.optional_one_of(path.child("fsGroupPolicy"), spec.fs_group_policy.as_deref(), &policies);
        token_requests(path.child("tokenRequests"), &spec.token_requests, errors);
        let modes = path.child("volumeLifecycleModes");
        spec.volume_lifecycle_modes.iter().for_each(|mode| errors.one_of(modes, mode, &["Persistent", "Ephemeral"]));
        if let Some(old) = old {
            // The misspelling is upstream's.
            errors.unchanged(path.child("attachedRequired"), &spec.attach_required, &old.spec.attach_required);
            errors.unchanged(modes, &spec.volume_lifecycle_modes, &old.spec.volume_lifecycle_modes);
        }
    }
}

fn token_requests(path: FieldPath<'_>, requests: &[TokenRequest], errors: &mut FieldErrors) {
    let mut audiences = Seen::new();
    each(path, requests, |path, request| {
        if !audiences.insert(&request.audience) {
            return errors.duplicate(path.child("audience"), &request.audience);
        }
        let rule = match request.expiration_seconds {
            Some(..600) => "may not specify a duration less than 10 minutes",
            Some(seconds) if seconds > 1 << 32 => "may not specify a duration larger than 2^32 seconds",
            _ => return,
        };
        errors.invalid(path.child("expirationSeconds"), request.expiration_seconds, rule);
    });
}

fn table() -> Table<CSIDriver> {
    Table::<CSIDriver>::named()
        .typed("AttachRequired", "boolean", "Whether volumes are attached first.", |it| it.spec.attach_required.into())
        .typed("PodInfoOnMount", "boolean", "Whether it is told of the pod.", |it| it.spec.pod_info_on_mount.into())
        .typed("StorageCapacity", "boolean", "Whether it reports capacity.", |it| it.spec.storage_capacity.into())
        .text("TokenRequests", "The audiences of the tokens that it gets.", |it| {
            let audiences: Vec<_> = it.spec.token_requests.iter().map(|request| request.audience.as_str()).collect();
            if audiences.is_empty() { "<unset>".into() } else { audiences.join(",") }
        })
        .typed("RequiresRepublish", "boolean", "Whether volumes are refreshed.", |it| it.spec.requires_republish.into())
        .text("Modes", "The kinds of volume that it offers.", |it| or_none(it.spec.volume_lifecycle_modes.join(",")))
        .age()
}
