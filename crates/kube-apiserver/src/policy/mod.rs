//! The group `policy`: PodDisruptionBudget. Eviction is a subresource of pods.

use keelson_api::policy::v1::PodDisruptionBudget;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::IntOrString;
use keelson_apimachinery::validation::{self, SelectorOptions};
use keelson_apiserver::registry::ResetFields;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Server};

use crate::checks::fields::FieldChecks;
use crate::checks::workloads::{at_most_100_percent, int_or_percent};

pub(crate) fn install(server: &Server) {
    let budgets = Resource::new("poddisruptionbudgets", Main)
        .short_names(&["pdb"])
        .name_rule(validation::path_segment_name)
        .any_finalizers()
        .versioned_updates()
        .subresource("status", Status)
        .table(table());
    server.install(budgets);
}

struct Main;

impl Strategy for Main {
    type Object = PodDisruptionBudget;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        new.status = Default::default();
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.status.clone_from(&old.status);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        if spec.min_available.is_some() && spec.max_unavailable.is_some() {
            errors.invalid(path, spec, "minAvailable and maxUnavailable cannot be both set");
        }
        for (name, amount) in [("minAvailable", &spec.min_available), ("maxUnavailable", &spec.max_unavailable)] {
            if let Some(amount) = amount {
                int_or_percent(path.child(name), amount, errors);
                at_most_100_percent(path.child(name), amount, errors);
            }
        }
        if let Some(selector) = &spec.selector {
            let options = SelectorOptions::for_update(old.and_then(|old| old.spec.selector.as_deref()));
            validation::label_selector(path.child("selector"), selector, options, errors);
        }
        let policy = spec.unhealthy_pod_eviction_policy.as_deref();
        errors.optional_one_of(path.child("unhealthyPodEvictionPolicy"), policy, &["AlwaysAllow", "IfHealthyBudget"]);
    }
}

struct Status;

impl Strategy for Status {
    type Object = PodDisruptionBudget;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, status) = (FieldPath::root("status"), &new.status);
        validation::conditions(path.child("conditions"), &status.conditions, errors);
        errors.non_negative(path.child("disruptionsAllowed"), status.disruptions_allowed);
        errors.non_negative(path.child("currentHealthy"), status.current_healthy);
        errors.non_negative(path.child("desiredHealthy"), status.desired_healthy);
        errors.non_negative(path.child("expectedPods"), status.expected_pods);
    }
}

fn table() -> Table<PodDisruptionBudget> {
    fn amount(amount: Option<&IntOrString>) -> String {
        amount.map_or_else(|| "N/A".into(), IntOrString::to_string)
    }
    Table::<PodDisruptionBudget>::named()
        .text("Min Available", "How many pods must stay available.", |it| amount(it.spec.min_available.as_ref()))
        .text("Max Unavailable", "How many pods may be unavailable.", |it| amount(it.spec.max_unavailable.as_ref()))
        .integer("Allowed Disruptions", "How many pods may be evicted now.", |it| it.status.disruptions_allowed.into())
        .age()
}
