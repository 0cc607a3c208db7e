pub(crate) fn pod_template(_: &serde_json::Value) -> String { "TEMP".into() }
