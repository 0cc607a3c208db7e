//! `-o go-template`.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gotmpl::{MissingKey, Template, TemplateError, Value as Data};
use serde_json::Value;

use crate::error::{Error, Result};

pub(super) struct GoTemplate(Template);

impl GoTemplate {
    pub(super) fn parse(text: &str, allow_missing_keys: bool) -> Result<Self> {
        let template = Template::new("output")
            .missing_key(if allow_missing_keys { MissingKey::Invalid } else { MissingKey::Error })
            .func("exists", |arguments| Ok(Data::Bool(exists(arguments).is_some())))
            .func("base64decode", base64_decode);
        template.parse(text).map(Self).map_err(|error| Error::new(format!("error parsing template {text}, {error}")))
    }

    pub(super) fn render(&self, object: &Value) -> Result<String> {
        self.0
            .execute_to_string(&data(object))
            .map_err(|error| Error::new(format!("error executing template: {error}")))
    }
}

/// The readers of objects bound their depth, and so this recursion.
fn data(value: &Value) -> Data {
    match value {
        Value::Null => Data::Nil,
        Value::Bool(value) => Data::Bool(*value),
        Value::Number(number) => number.as_i64().map_or(Data::Float(number.as_f64().unwrap_or_default()), Data::Int),
        Value::String(text) => Data::String(text.as_str().into()),
        Value::Array(items) => Data::List(items.iter().map(data).collect()),
        Value::Object(members) => {
            Data::Map(Arc::new(members.iter().map(|(key, value)| (key.as_str().into(), data(value))).collect()))
        }
    }
}

/// What `index` would find, given a value and then the keys and positions that lead into it.
fn exists(arguments: &[Data]) -> Option<&Data> {
    let (root, steps) = arguments.split_first()?;
    steps.iter().try_fold(root, |value, step| match (value, step) {
        (Data::Map(members), Data::String(key)) => members.get(key),
        (Data::List(items), Data::Int(position)) => items.get(usize::try_from(*position).ok()?),
        _ => None,
    })
}

fn base64_decode(arguments: &[Data]) -> Result<Data, TemplateError> {
    let failed = |cause: &str| TemplateError::Exec(format!("base64decode: {cause}"));
    let [Data::String(text)] = arguments else { return Err(failed("needs one string")) };
    let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(|error| failed(&error.to_string()))?;
    match String::from_utf8(bytes) {
        Ok(text) => Ok(Data::String(text.into())),
        Err(_) => Err(failed("the content is not text: print it encoded, and pipe that to `base64 -d`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_functions_are_there() {
        let object = serde_json::json!({"data": {"pin": "MTIzNA==", "key": "//4="}, "ports": [80]});
        let render = |text| GoTemplate::parse(text, true).unwrap().render(&object);
        let text = r#"{{.data.pin | base64decode}} {{exists . "ports" 0}} {{exists . "ports" 1}} {{.nothing}}"#;
        assert_eq!(render(text).unwrap(), "1234 true false <no value>");
        assert!(render("{{base64decode .data.key}}").unwrap_err().to_string().contains("not text"));
    }
}
