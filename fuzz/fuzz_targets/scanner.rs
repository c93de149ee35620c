//! Compares the JSON scanner with serde_json on any bytes.
#![no_main]

#[path = "../../crates/admission/tests/support/oracle.rs"]
mod oracle;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| oracle::assert_agrees(bytes));
