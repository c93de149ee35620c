//! The Pod security policy: waPC entry points around its engine.

pub use propagator_guest::Host;
use propagator_guest::{HostCluster, malformed, response};
use propagator_security::{Settings, admit};

/// Only in the module, so that one program can link both policies.
#[cfg(target_family = "wasm")]
#[expect(unsafe_code, reason = "the host finds this function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    propagator_guest::register(
        |payload| Ok(validate(payload, &propagator_guest::Wapc)),
        |payload| Ok(validate_settings(payload)),
    );
}

/// Answers `{"request": …, "settings": …}`. Whatever the bytes are, the answer is a response.
pub fn validate(payload: &[u8], host: &dyn Host) -> Vec<u8> {
    propagator_guest::respond(payload, |request, settings| {
        let settings = settings.ok_or("invalid settings: none were given. Set rules")?;
        let settings =
            Settings::read(settings).map_err(|cause| format!("invalid settings: {cause}"))?;
        let cluster = HostCluster::new(host, &settings.projection, false);
        Ok(response::of(
            admit(&settings, request, &cluster).map_err(|cause| malformed(&cause))?,
            "changed-fields",
        ))
    })
}

pub fn validate_settings(payload: &[u8]) -> Vec<u8> {
    propagator_guest::respond_to_settings(payload, |json| Settings::read(json).err())
}
