//! Whatever is read from JSON can be written and read again, as JSON and as protobuf.
#![no_main]

use keelson_api::apiextensions::v1::CustomResourceDefinition;
use keelson_api::core::v1::Pod;
use keelson_apimachinery::codec::{json, protobuf};
use keelson_apimachinery::meta::Unstructured;
use keelson_apimachinery::reflect::{Reflect, Struct};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    reread::<Value>(input);
    reread::<Unstructured>(input);
    store::<Pod>(input);
    store::<CustomResourceDefinition>(input);
});

fn reread<T: Reflect + Default>(input: &[u8]) -> Option<T> {
    let read = json::from_slice::<T>(input).ok()?;
    let text = json::to_string(&read);
    json::from_slice::<T>(&json::indent(text.as_bytes())).unwrap_or_else(|error| panic!("{error}: {text}"));
    Some(read)
}

fn store<T: Struct + Default>(input: &[u8]) {
    let Some(read) = reread::<T>(input) else { return };
    let mut stored = Vec::new();
    protobuf::write(&read, &mut stored);
    protobuf::read(&stored, &mut T::default()).expect("what was stored can be loaded");
}
