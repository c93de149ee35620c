//! `standard`: adds what PSA demands, if and only if the Pod then passes.

use propagator_admission::Map;

use crate::checks::{self, Level, Profile, failed_by};
use crate::context::{Field, Value};
use crate::decision::{Decision, Remark};
use crate::guards;
use crate::matching::Match;
use crate::namespace::Namespace;
use crate::obstacles::Attempt;
use crate::pod::Pod;
use crate::settings::{Settings, Standard};

/// What a namespace with these labels enforces. Like PSA, it takes the strictest for what it cannot read.
pub fn enforced_in(labels: &Map<'_>, settings: &Settings) -> Profile {
    let level = match labels.get("pod-security.kubernetes.io/enforce") {
        None => settings.default_level,
        Some("privileged") => Level::Privileged,
        Some("baseline") => Level::Baseline,
        Some(_) => Level::Restricted,
    };
    let label = labels.get("pod-security.kubernetes.io/enforce-version");
    let pinned = label.and_then(minor_version).unwrap_or(u32::MAX);
    Profile { level, version: settings.latest_version().min(pinned) }
}

/// Reads a version such as `v1.30` as PSA does, which allows no sign and no leading zero.
fn minor_version(label: &str) -> Option<u32> {
    let minor = label.strip_prefix("v1.")?;
    let is_plain = minor == "0" || !minor.starts_with(['0', '+']);
    minor.parse().ok().filter(|_| is_plain)
}

pub(crate) fn apply<'a>(
    settings: &Settings,
    matches: &[Match<'a>],
    namespace: &Namespace<'_>,
    decision: &mut Decision<'a>,
) {
    let has_a_say = |matched: &&Match<'_>| {
        matched.rule.standard.is_some() && matched.reaches_any(&decision.pod)
    };
    let Some(matched) = matches.iter().find(has_a_say) else { return };
    let profile = match matched.rule.standard {
        Some(Standard::Restricted) => {
            Some(Profile { level: Level::Restricted, version: settings.latest_version() })
        }
        _ => namespace.metadata().ok().map(|metadata| enforced_in(&metadata.labels, settings)),
    };
    let Some(profile) = profile else { return };
    // The baseline only forbids values, so no addition can help with it. A debug container is still
    // judged, because PSA's refusal does not say which of kubectl's profiles would pass.
    if profile.level != Level::Restricted && decision.pod.is_new {
        return;
    }
    let failed = failed_by(&decision.pod, profile);
    if failed.is_empty() {
        return;
    }
    let mut trial = Trial { pod: decision.pod.clone(), matched, remarks: Vec::new() };
    for check in failed {
        match check {
            checks::ESCALATION => trial.add(Field::AllowPrivilegeEscalation, Value::Flag(false)),
            checks::NON_ROOT => trial.add(Field::RunAsNonRoot, Value::Flag(true)),
            checks::SECCOMP => {
                trial.add(Field::SeccompProfile, Value::seccomp("RuntimeDefault", None))
            }
            checks::CAPABILITIES => trial.drop_all(),
            _ => {}
        }
    }
    let unmet = failed_by(&trial.pod, profile);
    // A Pod that exists may have got its additions before a sidecar that fails was injected.
    if unmet.is_empty() || trial.pod.was_admitted {
        decision.pod = trial.pod;
        return;
    }
    let attempt = Attempt { before: &decision.pod, after: &trial.pod, matched, profile };
    let obstacles = attempt.obstacles(&unmet);
    // Most held fields follow from an obstacle, as allowPrivilegeEscalation does from privileged.
    if obstacles.is_empty() {
        decision.remarks.append(&mut trial.remarks);
    }
    decision.remarks.extend(obstacles.into_iter().map(Remark::Obstacle));
    decision.unmet_checks = unmet;
}

struct Trial<'t, 'a> {
    pod: Pod<'a>,
    matched: &'t Match<'a>,
    remarks: Vec<Remark<'a>>,
}

impl Trial<'_, '_> {
    fn may_write(&mut self, index: usize, field: Field, value: &Value) -> bool {
        let container = &self.pod.containers[index];
        if !self.matched.reaches(container) {
            return false;
        }
        let guard = guards::windows(&self.pod, field, true)
            .or_else(|| guards::on_container(&self.pod, index, field, value));
        let rule = self.matched.rule.targeting.name.as_str();
        self.remarks.extend(guard.map(|guard| Remark::Held {
            rule,
            container: Some(container.name.to_string()),
            field,
            guard,
        }));
        guard.is_none()
    }

    fn add(&mut self, field: Field, default: Value) {
        let pod = &self.pod;
        let is_inherited = field.is_inherited() && pod.context.get(field).is_some();
        let lacks_it =
            |index: &usize| !is_inherited && pod.containers[*index].context.get(field).is_none();
        let lacking: Vec<_> = (0..pod.containers.len()).filter(lacks_it).collect();
        // An old seccomp annotation has said which profile the author wants.
        let value_for = |index: &usize| pod.effective(*index, field).unwrap_or(&default).clone();
        let values: Vec<_> = lacking.iter().map(value_for).collect();
        let for_pod = pod
            .annotated_seccomp
            .clone()
            .filter(|_| field == Field::SeccompProfile)
            .unwrap_or(default);
        // The Pod's value would reach a held container too.
        if !lacking.iter().zip(&values).all(|(index, value)| self.may_write(*index, field, value)) {
            return;
        }
        for (index, value) in lacking.into_iter().zip(values) {
            if field.is_inherited() && self.pod.is_new && value == for_pod {
                self.pod.context.set(field, value);
            } else {
                self.pod.containers[index].context.set(field, value);
            }
        }
    }

    fn drop_all(&mut self) {
        for index in 0..self.pod.containers.len() {
            let context = &self.pod.containers[index].context;
            let value = Value::Words([context.words(Field::Drop), &["ALL".to_owned()]].concat());
            if !checks::drops_all(context) && self.may_write(index, Field::Drop, &value) {
                self.pod.containers[index].context.set(Field::Drop, value);
            }
        }
    }
}
