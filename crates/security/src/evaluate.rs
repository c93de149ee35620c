//! The order of work: which rules are for the Pod, their fields, and then the standard.

use propagator_admission::targeting::{OverrideKeys, Overrides};
use propagator_admission::{Cluster, GroupKind, Malformed, Object};

use crate::decision::{Decision, Remark};
use crate::matching::Match;
use crate::namespace::Namespace;
use crate::pod::Pod;
use crate::settings::Settings;
use crate::{guards, rules, standard};

const OVERRIDES: OverrideKeys = OverrideKeys {
    enabled: "pod-security-defaults/enabled",
    failure_policy: "pod-security-defaults/failure-policy",
};

/// Decides what `pod` gets in `namespace`. A failed look-up is part of the decision.
///
/// # Errors
///
/// Fails if the Pod's metadata is malformed.
pub fn evaluate<'a>(
    settings: &'a Settings,
    pod: Pod<'a>,
    namespace: &str,
    cluster: &dyn Cluster,
) -> Result<Decision<'a>, Malformed> {
    let object = Object::from_json(pod.json, GroupKind::of("v1", "Pod"), &settings.projection)?;
    let mut decision = Decision {
        pod,
        remarks: Vec::new(),
        unmet_checks: Vec::new(),
        failure_policy: settings.failure_policy,
        tolerates_bad_ids: object.controller.is_some(),
        action: settings.action,
    };
    // The API server's copy of a static Pod would look compliant, while the real one stays as it is.
    if decision.pod.is_mirror {
        return Ok(decision);
    }
    let namespace = Namespace::new(namespace, cluster);
    let around = &mut &namespace;
    let mut overrides =
        Overrides::new(&OVERRIDES, settings.opt_in, &settings.allow_overrides, object.metadata());
    if overrides.enabled(around).unwrap_or(!settings.opt_in) {
        let matches: Vec<_> =
            settings.rules.iter().filter_map(|rule| Match::of(rule, &object, &namespace)).collect();
        rules::apply(&matches, &namespace, &mut decision);
        standard::apply(settings, &matches, &namespace, &mut decision);
        if !matches.is_empty() {
            warn_of_a_missing_uid(&mut decision);
        }
    }
    if let Some(failure) = namespace.failure() {
        decision.remarks.push(Remark::Unread(failure.clone()));
    }
    let is_failure =
        |remark: &Remark<'_>| matches!(remark, Remark::Unread(_) | Remark::BadId { .. });
    if decision.remarks.iter().any(is_failure) {
        decision.failure_policy =
            overrides.failure_policy(around).unwrap_or(settings.failure_policy);
    }
    decision.remarks.extend(overrides.unknown.into_iter().map(Remark::UnknownOverride));
    Ok(decision)
}

fn warn_of_a_missing_uid(decision: &mut Decision<'_>) {
    let pod = &decision.pod;
    // The reason why PSA refuses a debug container should not be buried under advice on starting it.
    if !pod.is_new && decision.obstacles().is_some() {
        return;
    }
    let mut indices = 0..pod.containers.len();
    if let Some(index) = indices.find(|index| guards::is_non_root_without_a_uid(pod, *index)) {
        let container = pod.containers[index].name.to_string();
        decision.remarks.push(Remark::NoUid { container, is_for_debugging: !pod.is_new });
    }
}
