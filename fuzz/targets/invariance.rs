#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| oracle::report_is_invariant(bytes));
