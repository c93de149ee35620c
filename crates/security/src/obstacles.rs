//! Why a Pod cannot be made to pass: what is in the way, where it is, and what to do about it.

use std::fmt::{self, Display};

use propagator_admission::json::Json;
use propagator_admission::text::Clipped;

use crate::checks::{self, Level, Profile};
use crate::context::{Context, Field};
use crate::matching::Match;
use crate::pod::{Pod, text};

/// These two keep the longest message within one warning.
const NAME_WIDTH: usize = 30;
const VALUE_WIDTH: usize = 40;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Obstacle {
    /// `None` stands for the Pod itself.
    container: Option<String>,
    level: Level,
    fault: Fault,
    remedy: Remedy,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Fault {
    /// `deed` follows the subject in a sentence, as in "adds SYS_PTRACE".
    Forbidden { check: &'static str, deed: String },
    /// The container lacks fields, and the standard may not add them.
    Incomplete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Remedy {
    Remove,
    /// `kubectl debug --copy-to` makes an ordinary Pod, which only its capability gives away.
    RemoveOrChangeProfile,
    ChangeProfile,
    ChangeRule(Field),
    AddFields,
    DebugACopy,
    ReplacePod,
}

/// One attempt to make a Pod pass, which has failed.
pub(crate) struct Attempt<'t, 'a> {
    /// The Pod after the rules, and before the standard.
    pub before: &'t Pod<'a>,
    /// The Pod with all that the standard could add.
    pub after: &'t Pod<'a>,
    pub matched: &'t Match<'a>,
    pub profile: Profile,
}

impl Attempt<'_, '_> {
    /// Returns the first obstacle for each of the `failed` checks. A field that a guard holds is
    /// not among them, because the guard gives its own reason.
    pub fn obstacles(&self, failed: &[&'static str]) -> Vec<Obstacle> {
        let mut obstacles = Vec::new();
        for obstacle in failed.iter().filter_map(|check| self.first_obstacle(check)) {
            if !obstacles.contains(&obstacle) {
                obstacles.push(obstacle);
            }
        }
        obstacles
    }

    /// Finds the culprit by running the check on the Pod without containers, and then with each alone.
    fn first_obstacle(&self, check: &'static str) -> Option<Obstacle> {
        let mut part = self.after.clone();
        let containers = std::mem::take(&mut part.containers);
        if !checks::passes(check, &part, self.profile.version) {
            return Some(self.forbidden(check, None));
        }
        // The annotations have passed, and need not be read again for each container.
        part.annotations = None;
        for (index, container) in containers.into_iter().enumerate() {
            let is_incomplete = only_lacks_a_field(check, &container.context);
            if is_incomplete && self.matched.reaches(&container) {
                continue;
            }
            part.containers = vec![container];
            if checks::passes(check, &part, self.profile.version) {
                continue;
            }
            return Some(match is_incomplete {
                true => self.incomplete(index),
                false => self.forbidden(check, Some(index)),
            });
        }
        None
    }

    fn incomplete(&self, index: usize) -> Obstacle {
        let container = &self.after.containers[index];
        let remedy = match (self.after.is_new, container.is_new) {
            (true, _) => Remedy::AddFields,
            (false, true) => Remedy::ChangeProfile,
            (false, false) => Remedy::DebugACopy,
        };
        Obstacle {
            container: Some(container.name.to_string()),
            level: self.profile.level,
            fault: Fault::Incomplete,
            remedy,
        }
    }

    /// `index` is `None` for the Pod itself.
    fn forbidden(&self, check: &'static str, index: Option<usize>) -> Obstacle {
        let container = index.map(|index| &self.before.containers[index]);
        let context = container.map_or(&self.before.context, |container| &container.context);
        let (deed, field) = deed(self.before, self.profile.version, check, context);
        let is_new = container.map_or(self.before.is_new, |container| container.is_new);
        let is_tracing = field == Some(Field::Add) && context.words(Field::Add) == ["SYS_PTRACE"];
        let remedy = match field {
            Some(field) if context.has_changed(field) => Remedy::ChangeRule(field),
            _ if !is_new => Remedy::ReplacePod,
            _ if !self.before.is_new => Remedy::ChangeProfile,
            _ if is_tracing => Remedy::RemoveOrChangeProfile,
            _ => Remedy::Remove,
        };
        Obstacle {
            container: container.map(|container| container.name.to_string()),
            level: self.profile.level,
            fault: Fault::Forbidden { check, deed },
            remedy,
        }
    }
}

/// Returns what the Pod or the container does to fail `check`, and the field through which a
/// rule could have caused that.
fn deed(
    pod: &Pod<'_>,
    version: u32,
    check: &str,
    context: &Context<'_>,
) -> (String, Option<Field>) {
    let (deed, field) = match check {
        checks::CAPABILITIES | "capabilities_baseline" => {
            let names: Vec<_> = checks::forbidden_capabilities(check, context).collect();
            let deed = format!("adds {}", Clipped(&names.join(" and "), VALUE_WIDTH));
            return (deed, Some(Field::Add));
        }
        "hostNamespaces" => return (format!("sets {}", host_namespaces(pod)), None),
        "hostPathVolumes" => return (volume(checks::host_path_volumes(pod).next()), None),
        "restrictedVolumes" => return (volume(checks::unrestricted_volumes(pod).next()), None),
        "sysctls" => {
            let name = checks::forbidden_sysctl(pod, version).unwrap_or_default();
            return (format!("sets the sysctl {}", Clipped(&name, VALUE_WIDTH)), None);
        }
        "appArmorProfile" => ("has an unconfined AppArmor profile", None),
        "hostPorts" => ("has a hostPort", None),
        "hostProbesAndHostLifecycle" => ("names a host in a probe or a hook", None),
        "privileged" => ("is privileged", Some(Field::Privileged)),
        "procMount" | "procMount_restricted" => ("sets procMount", None),
        "seLinuxOptions" => ("sets an SELinux user, role or type", Some(Field::SeLinuxOptions)),
        checks::SECCOMP | "seccompProfile_baseline" => {
            ("has an unconfined seccomp profile", Some(Field::SeccompProfile))
        }
        "windowsHostProcess" => ("sets hostProcess", None),
        checks::ESCALATION => {
            ("sets allowPrivilegeEscalation: true", Some(Field::AllowPrivilegeEscalation))
        }
        checks::NON_ROOT => ("sets runAsNonRoot: false", Some(Field::RunAsNonRoot)),
        "runAsUser" => ("sets runAsUser: 0", Some(Field::RunAsUser)),
        _ => ("has a setting", None),
    };
    (deed.to_owned(), field)
}

/// Names every container, volume and setting of the Pod by which it fails `check`. A warning has
/// room only for the first.
pub fn offenders(pod: &Pod<'_>, check: &str, version: u32) -> Vec<String> {
    let of_volume = |found| format!("the Pod {}", volume(Some(found)));
    match check {
        "hostPathVolumes" => return checks::host_path_volumes(pod).map(of_volume).collect(),
        "restrictedVolumes" => return checks::unrestricted_volumes(pod).map(of_volume).collect(),
        _ => {}
    }
    let mut offenders = Vec::new();
    let mut part = Pod { containers: Vec::new(), ..pod.clone() };
    if !checks::passes(check, &part, version) {
        offenders.push(format!("the Pod {}", deed(pod, version, check, &pod.context).0));
    }
    // Each container is judged as if the Pod had nothing of its own.
    part.annotations = None;
    part.annotated_seccomp = None;
    part.shares_host_namespaces = false;
    for container in &pod.containers {
        part.context = container.context.clone();
        part.containers = vec![container.clone()];
        if !checks::passes(check, &part, version) && !only_lacks_a_field(check, &container.context)
        {
            let (deed, _) = deed(pod, version, check, &container.context);
            offenders.push(format!("container {} {deed}", container.name));
        }
    }
    offenders
}

/// Whether a container that fails `check` does so for want of a field, and not for a value.
fn only_lacks_a_field(check: &str, context: &Context<'_>) -> bool {
    match check {
        checks::ESCALATION => context.get(Field::AllowPrivilegeEscalation).is_none(),
        checks::NON_ROOT => context.get(Field::RunAsNonRoot).is_none(),
        checks::SECCOMP => context.get(Field::SeccompProfile).is_none(),
        checks::CAPABILITIES => checks::forbidden_capabilities(check, context).next().is_none(),
        _ => false,
    }
}

fn host_namespaces(pod: &Pod<'_>) -> String {
    let spec = pod.context.holder;
    let is_set = |key: &&str| spec.get(key).and_then(Json::as_bool) == Some(true);
    let keys: Vec<_> = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(is_set).collect();
    keys.join(" and ")
}

fn volume(volume: Option<Json<'_>>) -> String {
    let name = text(volume.and_then(|volume| volume.get("name")));
    let mut members = volume.into_iter().flat_map(Json::members);
    let source = members.find(|(key, value)| key != "name" && value.non_null().is_some());
    let kind = source.map(|(key, _)| key).unwrap_or_default();
    format!("has the {} volume {}", Clipped(&kind, NAME_WIDTH), Clipped(&name, NAME_WIDTH))
}

impl Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // kubectl has a debugging profile of the same name for each of the two levels.
        let level = if self.level == Level::Baseline { "baseline" } else { "restricted" };
        match &self.container {
            Some(name) => write!(out, "Container {} ", Clipped(name, NAME_WIDTH))?,
            None => out.write_str("The Pod ")?,
        }
        match &self.fault {
            Fault::Forbidden { check, deed } => {
                write!(out, "{deed}, which the {level} level forbids (check {check}). ")?;
            }
            Fault::Incomplete => write!(out, "lacks fields that the {level} level demands. ")?,
        }
        match self.remedy {
            Remedy::Remove => {
                out.write_str("Remove that: until then, the Pod does not get the level's defaults")
            }
            Remedy::RemoveOrChangeProfile => {
                write!(out, "Remove that, or use kubectl debug --profile={level}")
            }
            Remedy::ChangeProfile => write!(out, "Use kubectl debug --profile={level}"),
            Remedy::ChangeRule(field) => {
                write!(out, "A rule of this policy has set {}: check that rule", field.name())
            }
            Remedy::AddFields => out.write_str(
                "The policy leaves it out, so no container gets them. Set them on this one yourself, or let the rule match it",
            ),
            Remedy::DebugACopy => write!(
                out,
                "A running Pod cannot get them, so debug a copy: kubectl debug --copy-to=NAME --profile={level}"
            ),
            Remedy::ReplacePod => {
                out.write_str("A running Pod cannot change, so make it again without that")
            }
        }
    }
}
