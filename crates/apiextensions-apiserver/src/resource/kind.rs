//! A custom kind: its versions, and how its objects are pruned, defaulted and converted.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::apiextensions::v1::CustomResourceDefinition;
use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::meta::{Object, TypeMeta, Unstructured};
use keelson_apimachinery::schema::Schema;
use keelson_apimachinery::scheme::Kind;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;

use super::packed::PackedSchema;
use super::webhook::Converter;
use crate::definition::structural_violations;
use crate::schema::{Malformed, source};

pub(super) struct CustomKind {
    name: String,
    /// Each `apiVersion`, served or not, with its schema.
    versions: Vec<(String, Arc<PackedSchema>)>,
    /// Without one, versions differ only in their `apiVersion` and in what they prune.
    webhook: Option<Converter>,
}

impl CustomKind {
    pub(super) fn new(definition: &CustomResourceDefinition, client: &Client) -> Self {
        let spec = &definition.spec;
        let prunes = !spec.preserve_unknown_fields;
        let is_structural = prunes || structural_violations(spec).is_empty();
        let mut versions: Vec<(String, Arc<PackedSchema>)> = Vec::new();
        let mut last = None;
        for version in &spec.versions {
            let schema = source::of_version(version);
            let packed = match versions.last() {
                Some((_, packed)) if last == Some(schema) => Arc::clone(packed),
                _ => Arc::new(PackedSchema::new(schema, prunes, is_structural)),
            };
            versions.push((super::api_version(spec, version), packed));
            last = Some(schema);
        }
        Self { name: definition.status.accepted_names.kind.clone(), versions, webhook: Converter::of(spec, client) }
    }

    /// The schemas, in the order of the definition's versions.
    pub(super) fn schemas(&self) -> impl Iterator<Item = &Arc<PackedSchema>> {
        self.versions.iter().map(|(_, schema)| schema)
    }

    pub(super) fn has_webhook(&self) -> bool {
        self.webhook.is_some()
    }

    fn schema_of(&self, api_version: &str) -> Option<&PackedSchema> {
        self.versions.iter().find(|(known, _)| known == api_version).map(|(_, schema)| &**schema)
    }

    /// `None` for an object of another kind, which is left for validation to refuse.
    fn own<'a>(&self, object: &'a mut dyn Object) -> Option<(&'a mut Unstructured, &PackedSchema)> {
        let object = object.downcast_mut::<Unstructured>().filter(|object| object.types.kind == self.name)?;
        let schema = self.schema_of(&object.types.api_version)?;
        Some((object, schema))
    }

    fn complete(&self, object: &mut dyn Object, malformed: Malformed) -> Result<Vec<String>> {
        let Some((own, schema)) = self.own(object) else { return Ok(Vec::new()) };
        let unknown = clean(own, schema, malformed)?;
        self.set_defaults(object)?;
        Ok(unknown)
    }

    fn require_version(&self, api_version: &str, direction: &str) -> Result<&PackedSchema> {
        self.schema_of(api_version).ok_or_else(|| {
            ApiError::unclassified(format_args!(
                "request to convert CR {direction} an invalid group/version: {api_version}"
            ))
        })
    }
}

/// Drops what the schema does not know, and returns the paths of that.
fn clean(object: &mut Unstructured, schema: &PackedSchema, malformed: Malformed) -> Result<Vec<String>> {
    let (compiled, content) = (schema.compiled(), &mut object.content);
    let mut unknown = if schema.prunes { compiled.prune_fields(content) } else { Vec::new() };
    compiled.coerce_resources(FieldPath::empty(), content, malformed, &mut unknown).map_err(ApiError::bad_request)?;
    Ok(unknown)
}

#[async_trait]
impl Kind for CustomKind {
    fn name(&self) -> &str {
        &self.name
    }

    fn new_object(&self, api_version: &str) -> Option<Box<dyn Object>> {
        self.schema_of(api_version)?;
        Some(Box::new(Unstructured { types: TypeMeta::new(api_version, &self.name), ..Unstructured::default() }))
    }

    fn normalize(&self, object: &mut dyn Object) -> Result<Vec<String>> {
        self.complete(object, Malformed::Refuse)
    }

    fn set_defaults(&self, object: &mut dyn Object) -> Result<()> {
        let Some((object, schema)) = self.own(object) else { return Ok(()) };
        schema.compiled().default_fields(&mut object.content).map_err(ApiError::too_large)
    }

    fn normalize_stored(&self, object: &mut dyn Object) -> Result<()> {
        let generation = &mut object.meta_mut().generation;
        *generation = (*generation).max(1);
        self.complete(object, Malformed::Drop).map(drop)
    }

    async fn convert(&self, object: Box<dyn Object>, api_version: &str) -> Result<Box<dyn Object>> {
        if object.types().api_version == api_version {
            return Ok(object);
        }
        let converted = self.convert_all(vec![object], api_version).await?.pop();
        converted.ok_or_else(|| ApiError::internal("a conversion lost its object"))
    }

    async fn convert_all(&self, mut objects: Vec<Box<dyn Object>>, api_version: &str) -> Result<Vec<Box<dyn Object>>> {
        let schema = self.require_version(api_version, "to")?;
        let all = objects.iter_mut().filter_map(|object| object.downcast_mut::<Unstructured>());
        let mut pending: Vec<_> = all.filter(|object| object.types.api_version != api_version).collect();
        for object in &pending {
            self.require_version(&object.types.api_version, "from")?;
        }
        if let Some(webhook) = &self.webhook {
            webhook.convert(&mut pending, api_version).await?;
        }
        for object in pending {
            api_version.clone_into(&mut object.types.api_version);
            clean(object, schema, Malformed::Drop)?;
        }
        Ok(objects)
    }

    fn schema(&self, api_version: &str) -> Option<Schema> {
        Some(self.schema_of(api_version)?.for_merging().clone())
    }
}
