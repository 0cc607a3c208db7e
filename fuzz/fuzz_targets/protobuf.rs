//! Whatever is read from protobuf can be stored, read again, and answered as JSON by either route.
#![no_main]

use keelson_api::apiextensions::v1::CustomResourceDefinition;
use keelson_api::core::v1::Pod;
use keelson_apimachinery::codec::{json, protobuf};
use keelson_apimachinery::reflect::Struct;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let message = protobuf::Envelope::open(input).map_or(input, |envelope| envelope.message);
    // The same with one byte changed is a sibling, whose JSON is made by editing the first one's.
    let mut sibling = message.to_vec();
    if let [.., high, low, byte] = *message {
        sibling[usize::from(u16::from_be_bytes([high, low])) % message.len()] = byte;
    }
    let mut series = json::Transcoder::default();
    for check in [check::<Pod>, check::<CustomResourceDefinition>] {
        check(message, &mut series);
        check(&sibling, &mut series);
    }
});

fn check<T: Struct + Default>(message: &[u8], series: &mut json::Transcoder) {
    let (mut sent, mut loaded) = (T::default(), T::default());
    if protobuf::read(message, &mut sent).is_err() {
        return;
    }
    let stored = encode(&sent);
    protobuf::read(&stored, &mut loaded).expect("what was stored can be loaded");
    let text = json::to_string(&loaded);
    json::from_slice::<T>(text.as_bytes()).unwrap_or_else(|error| panic!("{error}: {text}"));

    let mut transcoded = Vec::new();
    if series.transcode(&stored, loaded.info(), &Default::default(), &mut transcoded) {
        assert_eq!(str::from_utf8(&transcoded), Ok(text.as_str()));
    }
}

fn encode(object: &dyn Struct) -> Vec<u8> {
    let mut message = Vec::new();
    protobuf::write(object, &mut message);
    message
}
