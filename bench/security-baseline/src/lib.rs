//! The four additions for a restricted namespace, written the way the SDK's template suggests. It has
//! no checks and no guards: never deploy it.

use k8s_openapi::api::core::v1::{Namespace, Pod, SeccompProfile};
use kubewarden_policy_sdk::host_capabilities::kubernetes::{GetResourceRequest, get_resource};
use kubewarden_policy_sdk::request::ValidationRequest;
use kubewarden_policy_sdk::{accept_request, mutate_request};
use serde::Deserialize;
use wapc_guest::{CallResult, register_function};

#[derive(Deserialize, Default)]
struct Settings {}

#[expect(unsafe_code, reason = "the host finds this function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    register_function("validate", validate);
}

fn validate(payload: &[u8]) -> CallResult {
    let request = ValidationRequest::<Settings>::new(payload)?.request;
    let (api_version, kind, name) = ("v1".into(), "Namespace".into(), request.namespace);
    let namespace: Namespace = get_resource(&GetResourceRequest {
        api_version,
        kind,
        name,
        namespace: None,
        disable_cache: false,
        field_masks: None,
    })?;
    if namespace
        .metadata
        .labels
        .unwrap_or_default()
        .get("pod-security.kubernetes.io/enforce")
        .is_none_or(|level| level != "restricted")
    {
        return accept_request();
    }
    let mut pod: Pod = serde_json::from_value(request.object)?;
    let spec = pod.spec.get_or_insert_default();
    let context = spec.security_context.get_or_insert_default();
    let mut is_changed = context.run_as_non_root.is_none() || context.seccomp_profile.is_none();
    context.run_as_non_root.get_or_insert(true);
    context
        .seccomp_profile
        .get_or_insert(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None });
    for container in spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten()) {
        let context = container.security_context.get_or_insert_default();
        is_changed |=
            context.allow_privilege_escalation.is_none() || context.capabilities.is_none();
        context.allow_privilege_escalation.get_or_insert(false);
        context.capabilities.get_or_insert_default().drop.get_or_insert_with(|| vec!["ALL".into()]);
    }
    if is_changed { mutate_request(serde_json::to_value(pod)?) } else { accept_request() }
}
