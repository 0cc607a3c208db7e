//! ControllerRevision.

use keelson_api::apps::v1::ControllerRevision;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::split_api_version;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::{Table, or_none};
use keelson_apiserver::registry::{Resource, Strategy};

pub(super) fn resource() -> Resource {
    let table = Table::named()
        .text("Controller", "The object whose history it is part of.", controller)
        .typed("Revision", "string", "Its place in that history.", |it| it.revision.into())
        .age();
    Resource::new("controllerrevisions", RevisionStrategy).name_rule_on_update().table(table)
}

struct RevisionStrategy;

impl Strategy for RevisionStrategy {
    type Object = ControllerRevision;

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let data = FieldPath::root("data");
        errors.non_negative(FieldPath::root("revision"), new.revision);
        match old {
            Some(old) => errors.unchanged(data, &new.data, &old.data),
            None if new.data.is_null() => errors.required(data, "data is mandatory"),
            None if !new.data.text().starts_with('{') => errors.required(data, "data must be a valid JSON object"),
            None => {}
        }
    }
}

/// Such as `statefulset.apps/web`.
fn controller(revision: &ControllerRevision) -> String {
    let owner = revision.metadata.owner_references.iter().find(|owner| owner.controller == Some(true));
    or_none(owner.map_or_else(String::new, |owner| match split_api_version(&owner.api_version).0 {
        "" => format!("{}/{}", owner.kind.to_lowercase(), owner.name),
        group => format!("{}.{}/{}", owner.kind.to_lowercase(), group.to_lowercase(), owner.name),
    }))
}
