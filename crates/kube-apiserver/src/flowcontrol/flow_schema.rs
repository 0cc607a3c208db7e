//! FlowSchema.

use keelson_api::flowcontrol::v1::{FlowSchema, FlowSchemaCondition};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::ResetFields;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::{built_in, condition_types, keep_all_metadata, schema_rules};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;

pub(super) const DANGLING: &str = "Dangling";

pub(super) fn resource() -> Resource {
    Resource::new("flowschemas", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .subresource("status", Status)
        .table(table())
}

/// The condition that tells whether the schema's priority level is missing.
pub(super) fn dangling(schema: &FlowSchema) -> Option<&FlowSchemaCondition> {
    schema.status.conditions.iter().find(|condition| condition.type_ == DANGLING)
}

struct Main;

impl Strategy for Main {
    type Object = FlowSchema;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut FlowSchema, _: &Context) {
        new.status = Default::default();
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut FlowSchema, old: &FlowSchema, _: &Context) {
        new.status.clone_from(&old.status);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &FlowSchema, _: Option<&FlowSchema>, _: &Context, errors: &mut FieldErrors) {
        let (path, name, spec) = (FieldPath::root("spec"), new.metadata.name.as_str(), &new.spec);
        let broken = match spec.matching_precedence {
            ..=0 => Some("must be a positive value"),
            1 if name != built_in::EXEMPT => Some("only the schema named 'exempt' may have matchingPrecedence 1"),
            10001.. => Some("must not be greater than 10000"),
            _ => None,
        };
        broken.iter().for_each(|rule| errors.invalid(path.child("matchingPrecedence"), spec.matching_precedence, rule));
        let method = spec.distinguisher_method.as_ref().map(|method| method.type_.as_str());
        errors.optional_one_of(path.child("distinguisherMethod.type"), method, &["ByNamespace", "ByUser"]);
        let (level_path, level) =
            (path.child("priorityLevelConfiguration.name"), &spec.priority_level_configuration.name);
        if level.is_empty() {
            errors.required(level_path, "must reference a priority level");
        }
        errors.optional_format(level_path, level, names::dns1123_subdomain);
        each(path.child("rules"), &spec.rules, |path, rule| schema_rules::rule(path, rule, errors));

        if built_in::is_mandatory(name) && !built_in::flow_schemas().iter().any(|it| (it.0, &it.1) == (name, spec)) {
            errors.invalid(path, spec, format_args!("spec of '{name}' must equal the fixed value"));
        }
    }
}

struct Status;

impl Strategy for Status {
    type Object = FlowSchema;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["metadata", "spec"])
    }

    fn prepare_update(&self, new: &mut FlowSchema, old: &FlowSchema, _: &Context) {
        keep_all_metadata(&mut new.metadata, &old.metadata);
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &FlowSchema, _: Option<&FlowSchema>, _: &Context, errors: &mut FieldErrors) {
        condition_types(new.status.conditions.iter().map(|condition| &condition.type_), errors);
    }
}

fn table() -> Table<FlowSchema> {
    Table::<FlowSchema>::named()
        .sorted_by(|it| it.spec.matching_precedence.into())
        .text("PriorityLevel", "Where its requests go.", |it| it.spec.priority_level_configuration.name.clone())
        .typed("MatchingPrecedence", "string", "Lower numbers are tried first.", |it| {
            it.spec.matching_precedence.into()
        })
        .text("DistinguisherMethod", "How its requests are split into flows.", |it| {
            it.spec.distinguisher_method.as_ref().map_or("<none>", |method| &method.type_).into()
        })
        .age()
        .text("MissingPL", "Whether its priority level is missing.", |it| {
            dangling(it).map_or("?", |it| &it.status).into()
        })
}
