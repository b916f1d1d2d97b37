#![no_main]

#[allow(dead_code)]
#[path = "../../crates/ocpcheck-files/tests/writers/properties/mod.rs"]
mod properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::any_bytes::any_bytes(bytes));
