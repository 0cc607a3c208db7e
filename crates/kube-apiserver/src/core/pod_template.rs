//! PodTemplate, and the templates inside the kinds that run pods.

use keelson_api::core::v1::{Container, PodTemplate, PodTemplateSpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{Object, ObjectMeta};
use keelson_apimachinery::selector::format_labels;
use keelson_apimachinery::validation;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::{Column, Table};
use keelson_apiserver::registry::{Resource, Strategy};

use super::pod::{PodPolicy, annotations, gates, spec, warnings};
use crate::checks::fields::new_faults;

/// What a workload's name becomes part of.
pub(crate) const IN_POD_NAMES: &str = "Pod names and hostnames";

pub(super) fn resource(policy: PodPolicy) -> Resource {
    let table = container_columns(Table::named(), false, |it: &PodTemplate| &it.template.spec.containers).text(
        "Pod Labels",
        "The labels that its pods get.",
        |it| format_labels(&it.template.metadata.labels),
    );
    Resource::new("podtemplates", PodTemplateStrategy(policy)).returns_deleted().table(table)
}

struct PodTemplateStrategy(PodPolicy);

impl Strategy for PodTemplateStrategy {
    type Object = PodTemplate;

    fn prepare_create(&self, new: &mut PodTemplate, _: &Context) {
        new.metadata.generation = 1;
        prepare(&mut new.template, None);
    }

    fn prepare_update(&self, new: &mut PodTemplate, old: &PodTemplate, _: &Context) {
        prepare(&mut new.template, Some(&old.template));
        new.metadata.generation += i64::from(new.template != old.template);
    }

    fn validate(&self, new: &PodTemplate, old: Option<&PodTemplate>, _: &Context, errors: &mut FieldErrors) {
        validate(FieldPath::empty(), &new.template, old.map(|old| &old.template), self.0, errors);
    }

    fn warn(&self, new: &PodTemplate, old: Option<&PodTemplate>, context: &Context) {
        if is_new_generation(&new.metadata, old.map(|old| &old.metadata)) {
            warn(FieldPath::empty(), &new.template, context);
        }
    }
}

/// Drops the fields of disabled features.
pub(crate) fn prepare(new: &mut PodTemplateSpec, old: Option<&PodTemplateSpec>) {
    gates::drop_disabled(&mut new.spec, old.map(|old| &old.spec));
}

/// Checks the field `template` of `parent`.
pub(crate) fn validate(
    parent: FieldPath<'_>,
    new: &PodTemplateSpec,
    old: Option<&PodTemplateSpec>,
    policy: PodPolicy,
    errors: &mut FieldErrors,
) {
    let path = parent.child("template");
    new_faults(new, old, errors, |PodTemplateSpec { metadata, spec }, errors| {
        validation::labels(path.child("labels"), &metadata.labels, errors);
        validation::annotations(path.child("annotations"), &metadata.annotations, errors);
        annotations::validate(path.child("annotations"), &metadata.annotations, spec, errors);
        spec::validate(path.child("spec"), spec, None, policy, errors);
        annotations::agree_with_fields(path.child("spec"), &metadata.annotations, spec, errors);
        if !spec.ephemeral_containers.is_empty() {
            errors
                .forbidden(path.child("spec.ephemeralContainers"), "ephemeral containers not allowed in pod template");
        }
    });
}

/// Whether a write creates the object or changes its spec, and so deserves the warnings about it.
pub(crate) fn is_new_generation(new: &ObjectMeta, old: Option<&ObjectMeta>) -> bool {
    old.is_none_or(|old| old.generation != new.generation)
}

/// Warns about the field `template` of `parent`.
pub(crate) fn warn(parent: FieldPath<'_>, template: &PodTemplateSpec, context: &Context) {
    warnings::of_pod(parent.child("template"), &template.metadata, &template.spec, context);
}

/// The warnings of a kind that has its template at `spec.template`, and names its pods after itself.
pub(crate) fn warn_of_workload(
    new: &ObjectMeta,
    old: Option<&ObjectMeta>,
    template: &PodTemplateSpec,
    context: &Context,
) {
    if old.is_none() {
        warnings::of_name(&new.name, IN_POD_NAMES, context);
    }
    if is_new_generation(new, old) {
        warn(FieldPath::root("spec"), template, context);
    }
}

/// Adds the columns `Containers` and `Images`. If `wide`, they and those after them appear only in wide output.
pub(crate) fn container_columns<T: Object>(
    table: Table<T>,
    wide: bool,
    containers: fn(&T) -> &[Container],
) -> Table<T> {
    let add = |table: Table<T>, name: &str, description: &str, field: fn(&Container) -> &str| {
        let (name, description, priority) = (name.into(), description.into(), wide.into());
        let column = Column { name, type_: "string".into(), description, priority, ..Column::default() };
        table.column(column, move |object| containers(object).iter().map(field).collect::<Vec<_>>().join(",").into())
    };
    let table = add(table.wide(wide), "Containers", "The names of the template's containers.", |it| &it.name);
    add(table, "Images", "The images of the template's containers.", |it| &it.image)
}
