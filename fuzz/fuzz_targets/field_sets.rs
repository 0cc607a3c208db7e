//! An object with any `fieldsV1` can be updated and applied to, and its entries are well-formed afterwards.
#![no_main]

use std::sync::{Arc, LazyLock};

use futures::executor::block_on;
use keelson_api::core::v1::Service;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::managed_fields::{FieldManager, ResetFields, is_decodable};
use keelson_apimachinery::meta::Time;
use keelson_apimachinery::scheme::TypedKind;

static MANAGER: LazyLock<FieldManager> =
    LazyLock::new(|| FieldManager::new(Arc::new(TypedKind::new::<Service>()), "v1", "", ResetFields::None));

libfuzzer_sys::fuzz_target!(|input: &str| {
    let live = format!(
        r#"{{"apiVersion": "v1", "kind": "Service", "spec": {{"ports": [{{"port": 80, "protocol": "TCP"}}]}},
            "metadata": {{"name": "a", "uid": "1", "finalizers": ["x"], "managedFields": [
              {{"manager": "a", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {input}}}
            ]}}}}"#
    );
    let Ok(live) = json::from_slice::<Service>(live.as_bytes()) else { return };

    let mut updated = live.clone();
    updated.metadata.labels.insert("a".into(), "b".into());
    block_on(MANAGER.update(Some(&live), &mut updated, "updater", Time::default()));
    assert!(is_decodable(&updated.metadata.managed_fields));

    let configuration = serde_json::json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"},
                                           "spec": {"ports": [{"port": 80, "name": "web"}]}});
    for manager in ["a", "other"] {
        match block_on(MANAGER.apply(Some(&live), &configuration, manager, false, Time::default())) {
            Ok(applied) => assert!(is_decodable(&applied.meta().managed_fields)),
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
});
