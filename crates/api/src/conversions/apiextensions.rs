//! CustomResourceDefinitions between `v1`, which is served, and `v1beta1`, which is stored. The stored form states once,
//! in the spec, whatever all versions have in common.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::TypeMeta;
use keelson_apimachinery::reflect::{Reflect, View, ViewMut};
use keelson_apimachinery::scheme::Convert;

use crate::apiextensions::{v1, v1beta1};

impl Convert<v1::CustomResourceDefinition> for v1beta1::CustomResourceDefinition {
    fn into_hub(self) -> v1::CustomResourceDefinition {
        let spec = self.spec;
        let mut versions: Vec<v1::CustomResourceDefinitionVersion> = twin(&spec.versions);
        for version in &mut versions {
            copy(&spec.validation, &mut version.schema);
            copy(&spec.subresources, &mut version.subresources);
            copy(&spec.additional_printer_columns, &mut version.additional_printer_columns);
            copy(&spec.selectable_fields, &mut version.selectable_fields);
        }
        let conversion = spec.conversion.map(|conversion| {
            let webhook = v1::WebhookConversion {
                client_config: twin(&conversion.webhook_client_config),
                conversion_review_versions: conversion.conversion_review_versions,
            };
            let webhook = (webhook != v1::WebhookConversion::default()).then(|| Box::new(webhook));
            Box::new(v1::CustomResourceConversion { strategy: conversion.strategy, webhook })
        });
        v1::CustomResourceDefinition {
            types: TypeMeta::default(),
            metadata: self.metadata,
            spec: v1::CustomResourceDefinitionSpec {
                group: spec.group,
                names: twin(&spec.names),
                scope: spec.scope,
                versions,
                conversion,
                preserve_unknown_fields: spec.preserve_unknown_fields.unwrap_or_default(),
            },
            status: twin(&self.status),
        }
    }

    fn from_hub(hub: v1::CustomResourceDefinition) -> Self {
        let mut spec = hub.spec;
        let versions = &mut spec.versions;
        let conversion = spec.conversion.map(|conversion| {
            let webhook = conversion.webhook.unwrap_or_default();
            Box::new(v1beta1::CustomResourceConversion {
                strategy: conversion.strategy,
                webhook_client_config: twin(&webhook.client_config),
                conversion_review_versions: webhook.conversion_review_versions,
            })
        });
        let spec = v1beta1::CustomResourceDefinitionSpec {
            group: spec.group,
            version: versions.first().map(|first| first.name.clone()).unwrap_or_default(),
            names: twin(&spec.names),
            scope: spec.scope,
            validation: twin(&take_common(versions, |version| &mut version.schema)),
            subresources: twin(&take_common(versions, |version| &mut version.subresources)),
            additional_printer_columns: twin(&take_common(versions, |version| &mut version.additional_printer_columns)),
            selectable_fields: twin(&take_common(versions, |version| &mut version.selectable_fields)),
            versions: twin(versions),
            conversion,
            preserve_unknown_fields: Some(spec.preserve_unknown_fields),
        };
        Self { types: TypeMeta::default(), metadata: hub.metadata, spec, status: twin(&hub.status) }
    }
}

/// Takes a field out of all the versions, if it is the same in each.
fn take_common<T: Default + PartialEq>(
    versions: &mut [v1::CustomResourceDefinitionVersion],
    field: fn(&mut v1::CustomResourceDefinitionVersion) -> &mut T,
) -> T {
    let values: Vec<&mut T> = versions.iter_mut().map(field).collect();
    if !values.iter().all(|value| Some(value) == values.first()) {
        return T::default();
    }
    values.into_iter().fold(T::default(), |_, value| std::mem::take(value))
}

/// The same value in the other version's type, which has the same fields in the same order.
fn twin<T: Reflect + Default>(value: &dyn Reflect) -> T {
    let mut twin = T::default();
    copy(value, &mut twin);
    twin
}

/// Adds what is set in `from` to `to`. Going by reflection keeps the frames small, however large a schema's struct is.
fn copy(from: &dyn Reflect, to: &mut dyn Reflect) {
    match (from.view(), to.view_mut()) {
        (View::Bool(from), ViewMut::Bool(to)) => *to = from,
        (View::Int(from), ViewMut::Int32(to)) => *to = i32::try_from(from).unwrap_or_default(),
        (View::Int(from), ViewMut::Int64(to)) => *to = from,
        (View::Float(from), ViewMut::Float(to)) => *to = from,
        (View::String(from), ViewMut::String(to)) => from.clone_into(to),
        (View::Bytes(from), ViewMut::Bytes(to)) => from.clone_into(to),
        (View::Pointer(from), ViewMut::Pointer(to)) => copy(from, to.fill()),
        (View::List(from), ViewMut::List(to)) => {
            for element in (0..from.count()).filter_map(|index| from.element(index)) {
                copy(element, to.append_zero());
            }
        }
        (View::Map(from), ViewMut::Map(to)) => {
            for (key, value) in from.entries() {
                copy(value, to.insert_zero(key.to_owned()));
            }
        }
        (View::Struct(from), ViewMut::Struct(to)) => {
            for index in 0..from.info().fields.len() {
                if let (Some(from), Some(to)) = (from.get(index), to.get_mut(index)) {
                    copy(from, to);
                }
            }
        }
        // Both sides have the same type, which reads whatever it writes.
        (View::Opaque(_), ViewMut::Opaque(to)) => drop(to.read_json(&json::to_string(from))),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn definition(schemas: [Value; 2]) -> v1::CustomResourceDefinition {
        let columns = json!([{"name": "A", "type": "string", "jsonPath": ".a", "priority": 1}]);
        let versions = ["v1", "v2"].into_iter().zip(schemas).map(|(name, schema)| {
            json!({"name": name, "served": true, "schema": {"openAPIV3Schema": schema}, "additionalPrinterColumns": columns})
        });
        let webhook =
            json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://a", "caBundle": "YQ=="}});
        json::from_value(&json!({
            "spec": {"versions": versions.collect::<Value>(), "conversion": {"strategy": "Webhook", "webhook": webhook}},
            "status": {"conditions": [{"type": "Established", "lastTransitionTime": "2020-01-01T00:00:00Z"}]},
        }))
        .unwrap()
    }

    #[test]
    fn what_versions_share_is_stored_once_and_comes_back() {
        let rich = json!({"maximum": 1.5, "default": {"a": [1]}, "properties": {"a": {"items": {"maxLength": 3}}}});
        for (second, shared) in [(rich.clone(), true), (json!({"additionalProperties": false}), false)] {
            let hub = definition([rich.clone(), second]);
            let stored = v1beta1::CustomResourceDefinition::from_hub(hub.clone());
            let spec = &json::to_value(&stored)["spec"];
            assert_eq!(spec["validation"]["openAPIV3Schema"] == rich, shared);
            assert_eq!(spec["versions"][0]["schema"]["openAPIV3Schema"] == rich, !shared);
            assert_eq!(spec["additionalPrinterColumns"][0]["JSONPath"], ".a");
            assert_eq!((&spec["version"], &spec["preserveUnknownFields"]), (&json!("v1"), &json!(false)));
            assert_eq!(stored.into_hub(), hub);
        }
    }
}
