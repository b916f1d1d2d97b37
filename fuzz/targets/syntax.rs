#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| oracle::syntax_agrees(bytes));
