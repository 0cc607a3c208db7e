//! Secrets. No message here may quote a value.

mod key_pair;

use keelson_api::core::v1::Secret;
use keelson_apimachinery::codec;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use serde_json::Value;

use crate::checks::data;

const DATA: FieldPath<'static> = FieldPath::root("data");
const TLS: &str = "kubernetes.io/tls";
const TLS_KEYS: [&str; 2] = ["tls.crt", "tls.key"];
const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";

pub(super) fn resource() -> Resource {
    let type_ = |secret: &Secret| secret.type_.clone();
    let table = Table::named()
        .text("Type", "What the secret is for.", type_)
        .typed("Data", "string", "The number of keys.", |secret| secret.data.len().into())
        .age();
    Resource::new("secrets", Main).name_rule_on_update().field("type", type_).table(table)
}

struct Main;

impl Strategy for Main {
    type Object = Secret;

    fn validate(&self, new: &Secret, old: Option<&Secret>, _: &Context, errors: &mut FieldErrors) {
        if let Some(old) = old {
            errors.unchanged(FieldPath::root("type"), &new.type_, &old.type_);
            if old.immutable == Some(true) {
                data::frozen(&[("immutable", new.immutable != old.immutable), ("data", new.data != old.data)], errors);
            }
        }
        if data::entries(DATA, &new.data, errors) > data::MAX_BYTES {
            errors.too_long(DATA, data::MAX_BYTES);
        }
        contents(new, errors);
    }

    fn warn(&self, new: &Secret, _: Option<&Secret>, context: &Context) {
        if new.type_ == TLS
            && let [Some(certificate), Some(key)] = TLS_KEYS.map(|key| new.data.get(key))
            && let Err(fault) = key_pair::check(certificate, key)
        {
            context.warn(fault);
        }
    }
}

/// What the secret's type promises.
fn contents(secret: &Secret, errors: &mut FieldErrors) {
    let lacks = |key: &&str| !secret.data.contains_key(*key);
    match secret.type_.as_str() {
        "kubernetes.io/service-account-token" => {
            let account = secret.metadata.annotations.get(ACCOUNT_ANNOTATION).map_or("", String::as_str);
            errors.non_empty(FieldPath::root("metadata.annotations").key(ACCOUNT_ANNOTATION), account);
        }
        "kubernetes.io/dockercfg" => json_object(secret, ".dockercfg", errors),
        "kubernetes.io/dockerconfigjson" => json_object(secret, ".dockerconfigjson", errors),
        "kubernetes.io/basic-auth" => {
            let keys = ["username", "password"];
            if keys.iter().all(lacks) {
                keys.iter().for_each(|key| errors.required(DATA.key(key), ""));
            }
        }
        "kubernetes.io/ssh-auth" if secret.data.get("ssh-privatekey").is_none_or(Vec::is_empty) => {
            errors.required(DATA.key("ssh-privatekey"), "");
        }
        TLS => TLS_KEYS.into_iter().filter(lacks).for_each(|key| errors.required(DATA.key(key), "")),
        _ => {}
    }
}

fn json_object(secret: &Secret, key: &str, errors: &mut FieldErrors) {
    let Some(text) = secret.data.get(key) else { return errors.required(DATA.key(key), "") };
    let wrong_type = |found| format!("json: cannot unmarshal {found} into Go value of type map[string]interface {{}}");
    let fault = match codec::json::from_slice(text) {
        Ok(Value::Object(_) | Value::Null) => return,
        Ok(Value::Array(_)) => wrong_type("array"),
        Ok(Value::String(_)) => wrong_type("string"),
        Ok(Value::Number(_)) => wrong_type("number"),
        Ok(Value::Bool(_)) => wrong_type("bool"),
        Err(error) => error.to_string(),
    };
    errors.invalid(DATA.key(key), "<secret contents redacted>", fault);
}
