//! CustomResourceDefinition, which is still stored as `v1beta1`. What a client sends may contradict itself, though.

use keelson_api::apiextensions::{v1, v1beta1};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::scheme::{Convert, Defaults};

use super::{Converted, Shape};

impl Shape for v1beta1::CustomResourceDefinition {
    type Hub = v1::CustomResourceDefinition;

    fn prepare(&mut self) {
        self.set_defaults();
    }

    fn to_hub(&self) -> Converted<Self::Hub> {
        let (path, spec, mut errors) = (FieldPath::root("spec"), &self.spec, FieldErrors::new());
        if spec.versions.first().is_some_and(|first| !spec.version.is_empty() && first.name != spec.version) {
            errors.invalid(path.child("version"), &spec.version, "must match the first version in spec.versions");
        }
        let any = |has: fn(&v1beta1::CustomResourceDefinitionVersion) -> bool| spec.versions.iter().any(has);
        for (field, is_set_twice) in [
            ("validation", spec.validation.is_some() && any(|it| it.schema.is_some())),
            ("subresources", spec.subresources.is_some() && any(|it| it.subresources.is_some())),
            ("selectableFields", !spec.selectable_fields.is_empty() && any(|it| !it.selectable_fields.is_empty())),
            (
                "additionalPrinterColumns",
                !spec.additional_printer_columns.is_empty() && any(|it| !it.additional_printer_columns.is_empty()),
            ),
        ] {
            if is_set_twice {
                errors.forbidden(path.child(field), "top-level and per-version values are mutually exclusive");
            }
        }
        errors.into_result().map(|()| self.clone().into_hub())
    }

    fn from_hub(hub: Self::Hub) -> Converted<Self> {
        Ok(Convert::from_hub(hub))
    }
}
