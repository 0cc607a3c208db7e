//! The schemas of an OpenAPI document, from field tables.

use std::collections::BTreeMap;

use keelson_apimachinery::meta::{ListMeta, ObjectMeta, split_api_version};
use keelson_apimachinery::reflect::{Described, FieldInfo, StructInfo, Type};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Descriptions, printed};
use crate::registry::SchemaForm;

const META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1";
const KINDS: &str = "x-kubernetes-group-version-kind";

/// Collects the schemas that a document refers to. Each is printed at once, since its tree takes ten times the room.
pub(super) struct Definitions<'a> {
    form: SchemaForm,
    descriptions: &'a Descriptions,
    /// The versions at which options and watch events are understood.
    api_versions: &'a [String],
    /// `None` while a schema is being built, for it may contain itself.
    schemas: BTreeMap<String, Option<Box<RawValue>>>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(form: SchemaForm, descriptions: &'a Descriptions, api_versions: &'a [String]) -> Self {
        Self { form, descriptions, api_versions, schemas: BTreeMap::new() }
    }

    pub(super) fn finish(self) -> BTreeMap<String, Box<RawValue>> {
        self.schemas.into_iter().filter_map(|(name, schema)| Some((name, schema?))).collect()
    }

    /// A reference to the schema `name`, which is built if it is new.
    fn named(&mut self, name: String, build: impl FnOnce(&mut Self, &str) -> Value) -> Value {
        let section = if self.form == SchemaForm::V2 { "definitions" } else { "components/schemas" };
        let reference = json!({"$ref": format!("#/{section}/{name}")});
        if !self.schemas.contains_key(&name) {
            self.schemas.insert(name.clone(), None);
            let mut schema = build(self, &name);
            self.describe(&mut schema, &name, "");
            self.schemas.insert(name, Some(printed(&schema)));
        }
        reference
    }

    fn describe(&self, schema: &mut Value, name: &str, field: &str) {
        if let Some(text) = self.descriptions.get(name).and_then(|fields| fields.get(field)) {
            schema["description"] = text.as_str().into();
        }
    }

    /// The schema of a body of this type.
    pub(super) fn of_type(&mut self, ty: Type) -> Value {
        match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::Int32 => json!({"type": "integer", "format": "int32"}),
            Type::Int64 => json!({"type": "integer", "format": "int64"}),
            Type::Float => json!({"type": "number", "format": "double"}),
            Type::String => json!({"type": "string"}),
            Type::Bytes => json!({"type": "string", "format": "byte"}),
            Type::Json => json!({}),
            Type::Pointer(inner) => self.of_type(*inner),
            Type::List(item) => json!({"type": "array", "items": self.element(*item)}),
            Type::Map(value) => json!({"type": "object", "additionalProperties": self.element(*value)}),
            Type::Struct(info) => self.of_struct(info()),
            Type::Opaque(name) => self.opaque(name),
        }
    }

    pub(super) fn of_struct(&mut self, info: &'static StructInfo) -> Value {
        self.named(format!("{}.{}", info.package, info.name), |this, name| {
            if info.untagged {
                return json!({});
            }
            let mut schema = json!({"type": "object"});
            this.add_fields(&mut schema, name, info);
            set_text(&mut schema, "x-kubernetes-map-type", info.map_type);
            if let Ok(unions) = serde_json::from_str(info.unions) {
                schema["x-kubernetes-unions"] = unions;
            }
            if info.package == META && matches!(info.name, "DeleteOptions" | "WatchEvent") {
                schema[KINDS] = this.api_versions.iter().map(|version| kind_of(version, info.name)).collect();
            } else if !info.kind.is_empty() {
                schema[KINDS] = json!([kind_of(info.api_version, info.kind)]);
            }
            schema
        })
    }

    /// A kind at one version. A removed version may have the type of another.
    pub(super) fn of_kind(&mut self, info: &'static StructInfo, api_version: &str) -> Value {
        if info.api_version == api_version {
            return self.of_struct(info);
        }
        let (group, version) = split_api_version(api_version);
        let group = group.split('.').next().unwrap_or_default();
        self.named(format!("io.k8s.api.{group}.{version}.{}", info.name), |this, _| {
            let mut schema = json!({"type": "object", KINDS: [kind_of(api_version, info.kind)]});
            this.add_fields(&mut schema, &format!("{}.{}", info.package, info.name), info);
            schema
        })
    }

    fn add_fields(&mut self, schema: &mut Value, name: &str, info: &'static StructInfo) {
        for field in info.fields {
            if field.inline {
                field.ty.struct_info().into_iter().for_each(|inner| self.add_fields(schema, name, inner));
                continue;
            }
            let mut property = self.property(field);
            self.describe(&mut property, name, field.name);
            // A reference is wrapped only to make room for other keywords, which a description usually is.
            if self.descriptions.contains_key(name) && property == json!({"allOf": [property["allOf"][0]]}) {
                property = property["allOf"][0].take();
            }
            schema["properties"][field.name] = property;
            if field.required {
                match &mut schema["required"] {
                    Value::Array(names) => names.push(field.name.into()),
                    none => *none = json!([field.name]),
                }
            }
        }
    }

    fn property(&mut self, field: &FieldInfo) -> Value {
        let default = serde_json::from_str(field.default).ok().or_else(|| struct_default(field.ty));
        let schema = self.of_type(field.ty);
        let mut schema = self.annotated(schema, default);
        if !field.one_of.is_empty() {
            let constrained = match field.ty.pointee() {
                Type::List(_) => &mut schema["items"],
                Type::Map(_) => &mut schema["additionalProperties"],
                _ => &mut schema,
            };
            constrained["enum"] = field.one_of.into();
        }
        if !field.list_map_keys.is_empty() {
            schema["x-kubernetes-list-map-keys"] = field.list_map_keys.into();
        }
        set_text(&mut schema, "x-kubernetes-list-type", field.list_type);
        set_text(&mut schema, "x-kubernetes-map-type", field.map_type);
        set_text(&mut schema, "x-kubernetes-patch-merge-key", field.patch_merge_key);
        set_text(&mut schema, "x-kubernetes-patch-strategy", field.patch_strategy);
        schema
    }

    /// An item of a list or a value of a map, whose default is its zero value.
    fn element(&mut self, ty: Type) -> Value {
        let default = match ty {
            Type::Bool => Some(false.into()),
            Type::Int32 | Type::Int64 | Type::Float => Some(0.into()),
            Type::String => Some("".into()),
            _ => struct_default(ty),
        };
        let schema = self.of_type(ty);
        if default.is_some() { self.annotated(schema, default) } else { schema }
    }

    /// Makes a schema ready for more keywords. Version 3 allows none beside a reference; version 2 has no defaults.
    fn annotated(&self, mut schema: Value, default: Option<Value>) -> Value {
        if self.form == SchemaForm::V3 {
            if schema.get("$ref").is_some() {
                schema = json!({"allOf": [schema]});
            }
            if let Some(default) = default {
                schema["default"] = default;
            }
        }
        schema
    }

    /// A type with an encoding of its own, or `Patch`.
    pub(super) fn opaque(&mut self, name: &str) -> Value {
        let either = |first, second| json!([{"type": first}, {"type": second}]);
        let (package, schema) = match (name, self.form) {
            ("Time" | "MicroTime", _) => (META, json!({"type": "string", "format": "date-time"})),
            ("Quantity", SchemaForm::V2) => ("io.k8s.apimachinery.pkg.api.resource", json!({"type": "string"})),
            ("Quantity", SchemaForm::V3) => {
                ("io.k8s.apimachinery.pkg.api.resource", json!({"oneOf": either("string", "number")}))
            }
            ("IntOrString", SchemaForm::V2) => {
                ("io.k8s.apimachinery.pkg.util.intstr", json!({"format": "int-or-string", "type": "string"}))
            }
            ("IntOrString", SchemaForm::V3) => (
                "io.k8s.apimachinery.pkg.util.intstr",
                json!({"format": "int-or-string", "oneOf": either("integer", "string")}),
            ),
            ("RawExtension", _) => ("io.k8s.apimachinery.pkg.runtime", json!({"type": "object"})),
            ("JSON", _) => ("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1", json!({})),
            _ => (META, json!({"type": "object"})),
        };
        self.named(format!("{package}.{name}"), |_, _| schema)
    }

    /// A kind that has no Rust type.
    pub(super) fn custom(&mut self, api_version: &str, kind: &str, schema: impl FnOnce() -> Value) -> Value {
        self.of_type(ObjectMeta::TYPE);
        self.named(custom_name(api_version, kind), |_, _| {
            let mut schema = match schema() {
                Value::Object(keywords) => keywords,
                _ => Map::new(),
            };
            schema.insert(KINDS.into(), json!([kind_of(api_version, kind)]));
            schema.into()
        })
    }

    /// The list type that goes with the referenced kind.
    pub(super) fn list(&mut self, item: &Value, api_version: &str, list_kind: &str, is_custom: bool) -> Value {
        let item_name = item["$ref"].as_str().and_then(|target| target.rsplit('/').next()).unwrap_or_default();
        let package = item_name.rsplit_once('.').map_or("", |(package, _)| package);
        self.named(format!("{package}.{list_kind}"), |this, name| {
            let default = Some(json!({})).filter(|_| !is_custom);
            let items = if is_custom { item.clone() } else { this.annotated(item.clone(), default.clone()) };
            let metadata = this.of_type(ListMeta::TYPE);
            let mut schema = json!({"type": "object", "required": ["items"], KINDS: [kind_of(api_version, list_kind)]});
            for (field, mut property) in [
                ("apiVersion", json!({"type": "string"})),
                ("kind", json!({"type": "string"})),
                ("metadata", this.annotated(metadata, default)),
                ("items", json!({"type": "array", "items": items})),
            ] {
                this.describe(&mut property, name, field);
                schema["properties"][field] = property;
            }
            schema
        })
    }
}

/// `com.example.v1.Widget` for a `Widget` of `example.com/v1`.
fn custom_name(api_version: &str, kind: &str) -> String {
    let (group, version) = split_api_version(api_version);
    Vec::from_iter(group.rsplit('.').chain([version, kind])).join(".")
}

pub(super) fn kind_of(api_version: &str, kind: &str) -> Value {
    let (group, version) = split_api_version(api_version);
    json!({"group": group, "kind": kind, "version": version})
}

fn struct_default(ty: Type) -> Option<Value> {
    matches!(ty, Type::Struct(info) if !info().untagged).then(|| json!({}))
}

fn set_text(schema: &mut Value, keyword: &str, text: &str) {
    if !text.is_empty() {
        schema[keyword] = text.into();
    }
}
