//! ThirdPartyResource, the forerunner of CustomResourceDefinition. No Go module that `api/removed/` reads has it.

use keelson_api::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionVersion, CustomResourceValidation, JSONSchemaProps,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{ObjectMeta, TypeMeta, TypedObject};
use keelson_apimachinery::names;
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Defaults;

use crate::defaults::waive_approval;

/// Declares a namespaced kind without a schema. The name `gift-card.shop.example` spells the kind `GiftCard` in the
/// group `shop.example`.
#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object, package = "io.k8s.api.extensions.v1beta1")]
#[reflect(api_version = "extensions/v1beta1", kind = "ThirdPartyResource")]
pub struct ThirdPartyResource {
    /// Its `apiVersion` and `kind`.
    #[reflect(inline)]
    pub types: TypeMeta,
    /// Its `metadata`.
    #[reflect(name = "metadata", tag = 1, omit_empty)]
    pub metadata: ObjectMeta,
    /// What the kind is for.
    #[reflect(name = "description", tag = 2, omit_empty)]
    pub description: String,
    /// The kind's versions.
    #[reflect(name = "versions", tag = 3, omit_empty)]
    pub versions: Vec<APIVersion>,
}

/// A version of a [`ThirdPartyResource`].
#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(package = "io.k8s.api.extensions.v1beta1")]
pub struct APIVersion {
    /// Such as `v1`.
    #[reflect(name = "name", tag = 1, omit_empty)]
    pub name: String,
}

impl Defaults for ThirdPartyResource {}

impl ThirdPartyResource {
    /// The definition that declares the same kind, and stores it at the first version.
    pub fn definition(&self) -> Result<CustomResourceDefinition, FieldErrors> {
        let (words, group) = self.metadata.name.split_once('.').unwrap_or_default();
        let kind: String = words.split('-').flat_map(capitalized).collect();
        let plural = plural_of(&kind.to_ascii_lowercase());
        self.validate(&plural, group).into_result()?;

        let mut definition = CustomResourceDefinition::named(format!("{plural}.{group}"));
        let spec = &mut definition.spec;
        (spec.group, spec.scope, spec.names.kind, spec.names.plural) =
            (group.into(), "Namespaced".into(), kind, plural);
        let anything = JSONSchemaProps {
            type_: "object".into(),
            description: self.description.clone(),
            x_kubernetes_preserve_unknown_fields: Some(true),
            ..JSONSchemaProps::default()
        };
        let schema = CustomResourceValidation { open_api_v3_schema: Some(anything.into()) };
        spec.versions.extend(self.versions.iter().enumerate().map(|(index, version)| {
            CustomResourceDefinitionVersion {
                name: version.name.clone(),
                served: true,
                storage: index == 0,
                schema: Some(schema.clone().into()),
                ..CustomResourceDefinitionVersion::default()
            }
        }));
        waive_approval(&mut definition);
        Ok(definition)
    }

    fn validate(&self, plural: &str, group: &str) -> FieldErrors {
        let (mut errors, versions) = (FieldErrors::new(), FieldPath::root("versions"));
        if !group.contains('.') || !names::dns1035_label(plural).is_empty() {
            let rule = "must be of the form <kind>.<domain>.<tld>, and begin with a letter";
            errors.invalid(FieldPath::root("metadata.name"), &self.metadata.name, rule);
        }
        if self.versions.is_empty() {
            errors.required(versions, "must specify at least one version");
        }
        let mut seen = std::collections::HashSet::new();
        for (index, APIVersion { name }) in self.versions.iter().enumerate() {
            errors.check(versions.index(index).child("name"), name, names::dns1035_label(name));
            if !seen.insert(name) {
                errors.duplicate(versions.index(index).child("name"), name);
            }
        }
        errors
    }
}

fn capitalized(word: &str) -> impl Iterator<Item = char> {
    word.chars().enumerate().map(|(index, letter)| if index == 0 { letter.to_ascii_uppercase() } else { letter })
}

/// The guess that clients made too, so that `elasticsearch` becomes `elasticsearchs`.
fn plural_of(singular: &str) -> String {
    match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if singular.ends_with("endpoints") => singular.into(),
        None if singular.ends_with('s') => format!("{singular}es"),
        None => format!("{singular}s"),
    }
}
