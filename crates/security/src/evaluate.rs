//! The order of work: which rules are for the Pod, their fields, and then the standard.

use std::cell::OnceCell;

use propagator_engine::targeting::{Fit, OverrideKeys, Overrides, Surroundings};
use propagator_engine::{
    Cluster, GroupKind, LookupFailure, Malformed, Metadata, Object, Reference, Shared,
};

use crate::decision::{Decision, Remark};
use crate::guards;
use crate::pod::Pod;
use crate::rules::{self, Match};
use crate::settings::Settings;
use crate::standard;

const OVERRIDES: OverrideKeys = OverrideKeys {
    enabled: "pod-security-defaults/enabled",
    failure_policy: "pod-security-defaults/failure-policy",
};

/// Read when it is first needed.
pub(crate) struct Namespace<'a> {
    name: &'a str,
    cluster: &'a dyn Cluster,
    found: OnceCell<Result<Shared, LookupFailure>>,
}

impl Namespace<'_> {
    pub fn metadata(&self) -> Result<&Metadata<'static>, &LookupFailure> {
        let found = self.found.get_or_init(|| {
            let target = Reference::core("Namespace", None, self.name);
            self.cluster.get(&target).map_err(|cause| LookupFailure { target, cause })
        });
        found.as_ref().map(|it| it.metadata())
    }
}

impl<'a> Surroundings<'a> for &'a Namespace<'_> {
    fn namespace_name(&self) -> Option<&'a str> {
        Some(self.name)
    }

    fn namespace(&self) -> Option<Result<&'a Metadata<'a>, &'a LookupFailure>> {
        Some(self.metadata())
    }

    fn owners(&mut self) -> &'a [Shared] {
        &[]
    }
}

pub fn evaluate<'a>(
    settings: &'a Settings,
    pod: Pod<'a>,
    namespace: &str,
    cluster: &dyn Cluster,
) -> Result<Decision<'a>, Malformed> {
    let object = Object::from_json(pod.json, GroupKind::of("v1", "Pod"), &settings.projection)?;
    let (failure_policy, action) = (settings.failure_policy, settings.action);
    let mut decision = Decision {
        pod,
        remarks: Vec::new(),
        unmet_checks: Vec::new(),
        failure_policy,
        tolerates_bad_ids: object.controller.is_some(),
        action,
    };
    // The API server's copy of a static Pod would look compliant, while the real one stays as it is.
    if decision.pod.is_mirror {
        return Ok(decision);
    }
    let namespace = Namespace { name: namespace, cluster, found: OnceCell::new() };
    let (around, mut overrides) = (
        &mut &namespace,
        Overrides::new(&OVERRIDES, settings.opt_in, &settings.allow_overrides, object.metadata()),
    );
    if overrides.enabled(around).unwrap_or(!settings.opt_in) {
        let mut matches = Vec::new();
        for rule in &settings.rules {
            if rule.targeting.fit(&object, around) == Fit::Yes {
                let excluded = rule
                    .excluded
                    .as_ref()
                    .filter(|(pods, _)| !matches!(pods.fit(&object, around), Fit::No(_)));
                matches.push(Match { rule, excluded: excluded.map(|(_, containers)| containers) });
            }
        }
        rules::apply(&matches, &namespace, &mut decision);
        standard::apply(settings, &matches, &namespace, &mut decision);
        if !matches.is_empty() {
            warn_of_a_missing_uid(&mut decision);
        }
    }
    if let Some(Err(failure)) = namespace.found.get() {
        decision.remarks.push(Remark::Unread(failure.clone()));
    }
    if decision.remarks.iter().any(|it| matches!(it, Remark::Unread(_) | Remark::BadId { .. })) {
        decision.failure_policy = overrides.failure_policy(around).unwrap_or(failure_policy);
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
