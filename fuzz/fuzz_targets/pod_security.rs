//! Sends any bytes to the Pod security policy.
#![no_main]

mod policy;

use pod_security_defaults::{validate, validate_settings};

libfuzzer_sys::fuzz_target!(|payload: &[u8]| policy::check(payload, validate, validate_settings));
