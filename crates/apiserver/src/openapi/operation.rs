//! Paths and their operations, and how each version of OpenAPI spells them.

use crate::registry::SchemaForm;
use serde_json::{Map, Value, json};

/// A query or path parameter.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Parameter {
    pub(super) name: &'static str,
    pub(super) in_path: bool,
    /// `string`, `integer` or `boolean`.
    pub(super) ty: &'static str,
}

#[derive(Clone)]
pub(super) struct Operation {
    pub(super) method: &'static str,
    pub(super) id: String,
    pub(super) tag: String,
    pub(super) parameters: Vec<Parameter>,
    pub(super) consumes: &'static [&'static str],
    /// The schema of the request's body, and whether one is required.
    pub(super) body: Option<(Value, bool)>,
    pub(super) produces: &'static [&'static str],
    /// The status codes of success, which all come with the body `returns`.
    pub(super) codes: &'static [u16],
    pub(super) returns: Value,
    /// For an operation on a resource, its action and its kind.
    pub(super) subject: Option<(&'static str, Value)>,
}

/// The entry for one path. Parameters that all of its operations have are listed once.
pub(super) fn path_item(mut operations: Vec<Operation>, form: SchemaForm) -> Value {
    let mut shared = operations.first().map(|first| first.parameters.clone()).unwrap_or_default();
    shared.retain(|parameter| operations.iter().all(|operation| operation.parameters.contains(parameter)));
    let mut item = Map::new();
    for operation in &mut operations {
        operation.parameters.retain(|parameter| !shared.contains(parameter));
        item.insert(operation.method.into(), operation.spell(form));
    }
    if !shared.is_empty() {
        item.insert("parameters".into(), spell_parameters(&mut shared, form).collect());
    }
    item.into()
}

fn spell_parameters(parameters: &mut [Parameter], form: SchemaForm) -> impl Iterator<Item = Value> {
    parameters.sort_unstable_by_key(|parameter| (parameter.name, !parameter.in_path));
    parameters.iter().map(move |parameter| {
        let schema = json!({"type": parameter.ty, "uniqueItems": true});
        let mut spelled = if form == SchemaForm::V2 { schema } else { json!({"schema": schema}) };
        spelled["name"] = parameter.name.into();
        spelled["in"] = if parameter.in_path { "path" } else { "query" }.into();
        if parameter.in_path {
            spelled["required"] = true.into();
        }
        spelled
    })
}

impl Operation {
    fn spell(&mut self, form: SchemaForm) -> Value {
        let mut spelled = json!({"operationId": self.id, "tags": [self.tag]});
        let mut parameters: Vec<Value> = spell_parameters(&mut self.parameters, form).collect();
        let payload = |media_types: &[&str], schema: &Value| match form {
            SchemaForm::V2 => json!({"schema": schema}),
            SchemaForm::V3 => {
                json!({"content": Value::from_iter(media_types.iter().map(|name| (*name, json!({"schema": schema}))))})
            }
        };
        if let Some((schema, required)) = &self.body {
            let mut body = payload(self.consumes, schema);
            if *required {
                body["required"] = true.into();
            }
            if form == SchemaForm::V2 {
                (body["name"], body["in"]) = ("body".into(), "body".into());
                parameters.insert(0, body);
            } else {
                spelled["requestBody"] = body;
            }
        }
        if !parameters.is_empty() {
            spelled["parameters"] = parameters.into();
        }
        for &code in self.codes {
            let mut response = payload(self.produces, &self.returns);
            let status = http::StatusCode::from_u16(code).ok().and_then(|status| status.canonical_reason());
            response["description"] = status.unwrap_or_default().into();
            spelled["responses"][code.to_string()] = response;
        }
        spelled["responses"]["401"] = json!({"description": "Unauthorized"});
        if form == SchemaForm::V2 {
            spelled["consumes"] = self.consumes.into();
            spelled["produces"] = self.produces.into();
            spelled["schemes"] = json!(["https"]);
        }
        if let Some((action, kind)) = self.subject.take() {
            spelled["x-kubernetes-action"] = action.into();
            spelled["x-kubernetes-group-version-kind"] = kind;
        }
        spelled
    }
}
