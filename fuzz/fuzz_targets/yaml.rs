//! Whatever is read from YAML is the same after it is written and read again.
#![no_main]

use keelson_apimachinery::yaml;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for document in yaml::documents(input).unwrap_or_default() {
        let text = yaml::to_string(&document.value);
        assert_eq!(yaml::from_slice(text.as_bytes()), Ok(document.value), "{text}");
    }
});
