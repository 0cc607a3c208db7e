//! Defaults of `apiextensions.k8s.io`.

use keelson_apimachinery::meta::Json;
use keelson_apimachinery::scheme::Defaults;

use crate::apiextensions::{v1, v1beta1};

/// What both versions default alike. They spell these fields the same, in types of their own.
macro_rules! set_common_defaults {
    ($definition:ident) => {{
        let (spec, status) = (&mut $definition.spec, &mut $definition.status);
        if spec.names.singular.is_empty() {
            spec.names.singular = spec.names.kind.to_lowercase();
        }
        if spec.names.list_kind.is_empty() && !spec.names.kind.is_empty() {
            spec.names.list_kind = format!("{}List", spec.names.kind);
        }
        if spec.conversion.is_none() {
            spec.conversion.get_or_insert_default().strategy = "None".to_owned();
        }
        if status.stored_versions.is_empty() {
            let stored = spec.versions.iter().find(|version| version.storage);
            status.stored_versions.extend(stored.map(|version| version.name.clone()));
        }
    }};
}

const WEBHOOK_PORT: i32 = 443;

impl Defaults for v1::CustomResourceDefinition {
    fn set_defaults(&mut self) {
        set_common_defaults!(self);
        let conversion = self.spec.conversion.get_or_insert_default();
        conversion.webhook.take_if(|webhook| **webhook == v1::WebhookConversion::default());
        let client = conversion.webhook.as_mut().and_then(|webhook| webhook.client_config.as_mut());
        if let Some(service) = client.and_then(|client| client.service.as_mut()) {
            service.port.get_or_insert(WEBHOOK_PORT);
        }
        let validations = self.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut());
        validations.filter_map(|validation| validation.open_api_v3_schema.as_deref_mut()).for_each(canonicalize_values);
    }
}

impl Defaults for v1beta1::CustomResourceDefinition {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        if spec.scope.is_empty() {
            spec.scope = "Namespaced".to_owned();
        }
        match spec.versions.first() {
            Some(first) if spec.version.is_empty() => spec.version = first.name.clone(),
            None if !spec.version.is_empty() => spec.versions.push(v1beta1::CustomResourceDefinitionVersion {
                name: spec.version.clone(),
                served: true,
                storage: true,
                ..Default::default()
            }),
            _ => {}
        }
        spec.preserve_unknown_fields.get_or_insert(true);
        set_common_defaults!(self);
        let conversion = self.spec.conversion.get_or_insert_default();
        if conversion.strategy == "Webhook" && conversion.conversion_review_versions.is_empty() {
            conversion.conversion_review_versions.push("v1beta1".to_owned());
        }
        if let Some(service) = conversion.webhook_client_config.as_mut().and_then(|client| client.service.as_mut()) {
            service.port.get_or_insert(WEBHOOK_PORT);
        }
    }
}

/// Respells the values inside a schema, so that the order of their keys or a `1.0` for `1` is no change to the spec.
fn canonicalize_values(root: &mut v1::JSONSchemaProps) {
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        schema.default.take_if(|value| value.is_null());
        schema.example.take_if(|value| value.is_null());
        for value in schema.default.iter_mut().chain(&mut schema.example).chain(&mut schema.enum_) {
            *value = Json::of(value.value());
        }
        pending.extend(schema.properties.values_mut());
        pending.extend(schema.all_of.iter_mut().chain(&mut schema.any_of).chain(&mut schema.one_of));
        pending.extend(schema.not.as_deref_mut());
        pending.extend(schema.items.as_mut().and_then(|items| items.schema.as_deref_mut()));
        pending.extend(schema.additional_properties.as_mut().and_then(|values| values.schema.as_deref_mut()));
    }
}
