//! The devices, such as GPUs, that the scheduler has allocated to a ResourceClaim.

use std::borrow::Cow;
use std::collections::BTreeMap;

use propagator_admission::Object;
use propagator_admission::json::Json;

use super::Quantity;

/// The scheduler makes such a claim for a Pod's extended resources, which count with the Pod.
const FOR_EXTENDED_RESOURCES: &str = "resource.kubernetes.io/extended-resource-claim";

/// Counts them by class, under the names that a ResourceQuota has for them.
pub(super) fn held_by(
    claim: &Object<'_>,
    spec: Json<'_>,
    status: Json<'_>,
) -> Option<BTreeMap<String, Quantity>> {
    if claim.metadata().annotations.get(FOR_EXTENDED_RESOURCES) == Some("true") {
        return None;
    }
    let requests = spec.get("devices")?.get("requests")?;
    let mut devices = BTreeMap::<String, Quantity>::new();
    for device in status.get("allocation")?.get("devices")?.get("results")?.items() {
        // Such a claim monitors a device that belongs to another.
        if device.get("adminAccess").and_then(Json::as_bool) == Some(true) {
            continue;
        }
        let request = device.get("request").and_then(Json::as_str).unwrap_or_default();
        let class = class_of(&request, requests).unwrap_or("unknown".into());
        let count =
            devices.entry(format!("{class}.deviceclass.resource.k8s.io/devices")).or_default();
        *count = count.plus(Quantity::ONE);
    }
    (!devices.is_empty()).then_some(devices)
}

/// `path` is a request's name, and after a slash that of the alternative that was chosen.
fn class_of<'a>(path: &str, requests: Json<'a>) -> Option<Cow<'a, str>> {
    let chosen = match path.split_once('/') {
        Some((request, alternative)) => {
            named(named(requests, request)?.get("firstAvailable")?, alternative)?
        }
        None => {
            let request = named(requests, path)?;
            // Up to v1beta1, a request has its class itself.
            request.get("exactly").unwrap_or(request)
        }
    };
    chosen.get("deviceClassName")?.as_str()
}

fn named<'a>(list: Json<'a>, name: &str) -> Option<Json<'a>> {
    list.items().find(|item| item.get("name").and_then(Json::as_str).is_some_and(|own| own == name))
}
