//! Any template is refused or rendered, in bounded time.
#![no_main]

use std::sync::LazyLock;

use keelson_apimachinery::jsonpath::JsonPath;
use serde_json::{Value, json};

static OBJECT: LazyLock<Value> =
    LazyLock::new(|| json!({"a": [{"n": 1, "s": "é"}, {"n": 2.5, "b": true}, [], null], "m": {"x.y": "z"}}));

libfuzzer_sys::fuzz_target!(|input: &str| {
    for path in [input.parse(), JsonPath::relaxed(input)].into_iter().flatten() {
        let _ = path.render(&OBJECT);
        let _ = path.allow_missing_keys(true).render(&OBJECT);
    }
});
