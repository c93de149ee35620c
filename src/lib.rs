//! The label policy: waPC entry points around the engine.

pub use propagator_guest::Host;
use propagator_guest::{HostCluster, Wapc, malformed, response};
use propagator_labels::{Answer, Request, Settings, answer};

#[expect(unsafe_code, reason = "the host finds this function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    propagator_guest::register(
        |payload| Ok(validate(payload, &Wapc)),
        |payload| Ok(validate_settings(payload)),
    );
}

/// Answers `{"request": …, "settings": …}`. Whatever the bytes are, the answer is a response.
pub fn validate(payload: &[u8], host: &dyn Host) -> Vec<u8> {
    propagator_guest::respond(payload, |request, settings| {
        let Some(request) = Request::read(request).map_err(|cause| malformed(&cause))? else {
            return Ok(response::acceptance(&[], None));
        };
        let settings = settings.ok_or("invalid settings: none were given. Set propagatedLabels")?;
        let settings =
            Settings::read(settings).map_err(|cause| format!("invalid settings: {cause}"))?;
        let cluster = HostCluster::new(host, &settings.projection, settings.options.disable_cache);
        let Answer { verdict, status_code } =
            answer(&settings, &request, &cluster).map_err(|cause| malformed(&cause))?;
        Ok(response::with_status_code(verdict, "changed-keys", status_code))
    })
}

/// Answers the bare settings with `valid`, and with the cause where they are not.
pub fn validate_settings(payload: &[u8]) -> Vec<u8> {
    propagator_guest::respond_to_settings(payload, |json| Settings::validate(json).err())
}
