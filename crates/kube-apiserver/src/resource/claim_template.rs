//! ResourceClaimTemplate.

use keelson_api::resource::v1::ResourceClaimTemplate;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::admin_access::TemplateGuard;
use super::common::Origin;
use super::requests;
use crate::checks::metadata::only_labels_and_annotations;

pub(super) fn resource() -> Resource {
    Resource::stored_under_alias("resourceclaimtemplates", super::STORED_AS, Main)
        .name_rule_on_update()
        .hooks(TemplateGuard)
        .table(Table::<ResourceClaimTemplate>::named().age())
}

struct Main;

impl Strategy for Main {
    type Object = ResourceClaimTemplate;

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        requests::drop_disabled(&mut new.spec.spec.devices);
    }

    fn prepare_update(&self, new: &mut Self::Object, _: &Self::Object, context: &Context) {
        self.prepare_create(new, context);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, old) = (FieldPath::root("spec"), old.map(|old| &old.spec));
        only_labels_and_annotations(path.child("metadata"), &new.spec.metadata, errors);
        requests::validate(path.child("spec.devices"), &new.spec.spec.devices, Origin::of(&new.spec, old), errors);
        errors.unchanged(path, &new.spec, old.unwrap_or(&new.spec));
    }
}
