#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| toxiagent::fuzz::units(input));
