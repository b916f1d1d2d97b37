#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    oracle::scanner_agrees(bytes);
    oracle::headers_agree(bytes);
});
