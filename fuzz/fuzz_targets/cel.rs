//! Any expression is refused, or is evaluated within its budget.
#![no_main]

use std::hint::black_box;
use std::sync::LazyLock;

use keelson_apimachinery::reflect::Node;
use keelson_cel::{AccessCheck, Bindings, Budget, Environment};
use serde_json::{Value, json};

static OBJECT: LazyLock<Value> = LazyLock::new(|| json!({"data": {"word": "héllo"}, "list": [1, 2.5, null, "a"]}));
static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| Environment::admission().with_authorizer().stored());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let outcome = ENVIRONMENT.compile(input, &[]).map(|program| {
        let (mut bindings, mut budget) = (Bindings::new(), Budget::VALIDATION);
        bindings.bind("object", Node::from(&*OBJECT));
        bindings.bind("oldObject", Node::Null);
        bindings.bind_authorizer(AccessCheck::default());
        (program.max_cost(), program.evaluate(&bindings, &mut budget).map_err(|error| error.to_string()))
    });
    let _ = black_box(outcome.map_err(|error| error.to_string()));
});
