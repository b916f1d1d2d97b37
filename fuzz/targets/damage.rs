#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    oracle::damage_is_passed(bytes);
});
