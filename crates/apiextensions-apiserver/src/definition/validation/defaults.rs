//! A default must itself be valid under its schema.

use std::ops::ControlFlow;

use keelson_api::apiextensions::v1::JSONSchemaProps;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::reflect::Node;
use serde_json::{Map, Value, json};

use crate::schema::{Malformed, Previous, RESOURCE_FIELDS, RuleRun, Structural, Subject, source};

pub(super) fn validate(path: FieldPath<'_>, root: &JSONSchemaProps, compiled: &Structural, errors: &mut FieldErrors) {
    let mut check = Check { rules: RuleRun::strict(), errors };
    // A break has left an error behind.
    let _ = check.level(path, root, compiled, Place::Root);
}

/// Where in a resource a schema is.
#[derive(Clone, Copy)]
enum Place<'a> {
    Root,
    Content,
    /// Under `apiVersion`, `kind` or `metadata`. The function puts a value in its place among a resource's fields.
    Meta(&'a dyn Fn(Value) -> Value),
}

struct Check<'a> {
    rules: RuleRun,
    errors: &'a mut FieldErrors,
}

impl Check<'_> {
    /// As upstream, this does not look under `additionalProperties`.
    fn level(
        &mut self,
        path: FieldPath<'_>,
        schema: &JSONSchemaProps,
        compiled: &Structural,
        place: Place<'_>,
    ) -> ControlFlow<()> {
        let place = if schema.x_kubernetes_embedded_resource { Place::Root } else { place };
        if let Some(default) = &schema.default {
            self.default(path.child("default"), default.value(), compiled, place)?;
        }
        let outer = |value| if let Place::Meta(wrap) = place { wrap(value) } else { value };
        if let Some((items, compiled)) = source::items(schema).zip(compiled.items()) {
            let wrap = |item| outer(Value::Array(vec![item]));
            let place = if matches!(place, Place::Meta(_)) { Place::Meta(&wrap) } else { Place::Content };
            self.level(path.child("items"), items, compiled, place)?;
        }
        for (name, property) in &schema.properties {
            let Some(compiled) = compiled.property(name) else { continue };
            let wrap = |value: Value| outer(json!({name: value}));
            let place = match place {
                Place::Root if RESOURCE_FIELDS.contains(&name.as_str()) => Place::Meta(&wrap),
                Place::Meta(_) => Place::Meta(&wrap),
                _ => Place::Content,
            };
            self.level(path.child("properties").key(name), property, compiled, place)?;
        }
        ControlFlow::Continue(())
    }

    fn default(
        &mut self,
        path: FieldPath<'_>,
        default: &Value,
        schema: &Structural,
        place: Place<'_>,
    ) -> ControlFlow<()> {
        if self.errors.is_full() {
            return ControlFlow::Break(());
        }
        let mut value = default.clone();
        if !matches!(place, Place::Meta(_)) && schema.has_unknown_fields(default) {
            self.errors.invalid(path, default, "must not have unknown fields");
        }
        let before = self.errors.len();
        if let Place::Meta(wrap) = place {
            self.as_metadata(path, default, wrap(default.clone()));
        } else if let Err(error) = schema.coerce_value(path, &mut value, Malformed::Refuse, &mut Vec::new()) {
            self.errors.push(error);
        } else {
            schema.validate_resource_value(path, &value, self.errors);
        }
        let node = Node::from(&value);
        if self.errors.len() == before {
            schema.validate_value(path, &node, None, Subject::Default, self.errors);
        }
        // A default is met both by an update that leaves it alone and by a create.
        for previous in [Some(&Previous::new(schema, node.clone())), None] {
            if self.errors.len() == before {
                let flow = self.rules.run(schema, path, &node, previous);
                self.errors.extend(std::mem::take(&mut self.rules.errors));
                flow?;
            }
        }
        ControlFlow::Continue(())
    }

    fn as_metadata(&mut self, path: FieldPath<'_>, default: &Value, resource: Value) {
        let mut fields: Map<_, _> = [("apiVersion", "v1"), ("kind", "Kind")]
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect();
        if let Value::Object(given) = resource {
            fields.extend(given);
        }
        let mut faults = FieldErrors::new();
        Structural::validate_as_resource(FieldPath::empty(), &fields, &mut faults);
        if !faults.is_empty() {
            self.errors.invalid(path, default, format_args!("must result in valid metadata: {faults}"));
        }
    }
}
