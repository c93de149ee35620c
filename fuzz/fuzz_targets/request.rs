//! Sends any bytes to the label policy.
#![no_main]

mod policy;

use namespace_label_propagator::{validate, validate_settings};

libfuzzer_sys::fuzz_target!(|payload: &[u8]| policy::check(payload, validate, validate_settings));
