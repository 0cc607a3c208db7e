//! StorageClass.

use keelson_api::core::v1::TopologySelectorTerm;
use keelson_api::storage::v1::StorageClass;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use std::collections::{BTreeMap, BTreeSet};

use super::provisioning::{forbid_changes, parameters, provisioner};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::scheduling::deprecated_node_label;

pub(super) fn resource() -> Resource {
    Resource::new("storageclasses", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .short_names(&["sc"])
        .returns_deleted()
        .table(table())
}

/// Whether claims that name no class get this one.
pub(crate) fn is_default(class: &StorageClass) -> bool {
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"]
        .iter()
        .any(|key| class.metadata.annotations.get(*key).is_some_and(|value| value == "true"))
}

struct Main;

impl Strategy for Main {
    type Object = StorageClass;

    fn validate(&self, new: &StorageClass, old: Option<&StorageClass>, _: &Context, errors: &mut FieldErrors) {
        provisioner(FieldPath::root("provisioner"), &new.provisioner, errors);
        parameters(&new.parameters, errors);
        let policy = new.reclaim_policy.as_deref().filter(|policy| !policy.is_empty());
        errors.optional_one_of(FieldPath::root("reclaimPolicy"), policy, &["Delete", "Retain"]);
        let mode = FieldPath::root("volumeBindingMode");
        errors.optional_one_of(mode, new.volume_binding_mode.as_deref(), &["Immediate", "WaitForFirstConsumer"]);
        topologies(&new.allowed_topologies, errors);

        let Some(old) = old else { return };
        let changes = [
            ("parameters", new.parameters != old.parameters),
            ("provisioner", new.provisioner != old.provisioner),
            ("reclaimPolicy", new.reclaim_policy != old.reclaim_policy),
        ];
        forbid_changes(&changes, errors);
        errors.unchanged(mode, &new.volume_binding_mode, &old.volume_binding_mode);
    }

    fn warn(&self, new: &StorageClass, _: Option<&StorageClass>, context: &Context) {
        each(FieldPath::root("allowedTopologies"), &new.allowed_topologies, |path, term| {
            each(path.child("matchLabelExpressions"), &term.match_label_expressions, |path, expression| {
                if let Some(advice) = deprecated_node_label(&expression.key) {
                    context.warn(format!("{path}.key: {advice}"));
                }
            });
        });
    }
}

fn topologies(terms: &[TopologySelectorTerm], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(FieldPath::root("allowedTopologies"), terms, |path, term| {
        let path = path.child("matchLabelExpressions");
        let mut labels = BTreeMap::new();
        each(path, &term.match_label_expressions, |path, expression| {
            if expression.values.is_empty() {
                errors.required(path.child("values"), "");
            }
            let mut values = BTreeSet::new();
            each(path.child("values"), &expression.values, |path, value| {
                if !values.insert(value) {
                    errors.duplicate(path, value);
                }
            });
            errors.format(path.child("key"), &expression.key, names::qualified_name);
            if labels.insert(&expression.key, values).is_some() {
                errors.duplicate(path.child("key"), &expression.key);
            }
        });
        // Upstream takes an empty term for a repeat too.
        if labels.is_empty() || !seen.insert(labels) {
            errors.duplicate(path, "");
        }
    });
}

fn table() -> Table<StorageClass> {
    Table::<StorageClass>::default()
        .text("Name", "The class's name.", |it| {
            it.metadata.name.clone() + if is_default(it) { " (default)" } else { "" }
        })
        .text("Provisioner", "What makes its volumes.", |it| it.provisioner.clone())
        .text("ReclaimPolicy", "What becomes of a released volume.", |it| it.reclaim_policy.clone().unwrap_or_default())
        .text("VolumeBindingMode", "When claims are bound.", |it| it.volume_binding_mode.clone().unwrap_or_default())
        .typed("AllowVolumeExpansion", "string", "Whether volumes may grow.", |it| {
            (it.allow_volume_expansion == Some(true)).into()
        })
        .age()
}
