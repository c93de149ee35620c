//! PSA's nineteen checks, under its own names. Versions are the minor versions of Kubernetes.

use std::borrow::Cow;

use propagator_admission::choices;
use propagator_admission::json::Json;

use crate::context::{Context, Field, Value};
use crate::pod::{Os, Pod, text};

choices!(Level { Privileged = "privileged", Baseline = "baseline", Restricted = "restricted" });

/// The version from which PSA lets a Pod with `hostUsers: false` run as root.
pub const SPARES_USER_NAMESPACES: u32 = 35;

/// What a namespace enforces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Profile {
    pub level: Level,
    pub version: u32,
}

struct Check {
    name: &'static str,
    level: Level,
    since: u32,
    waiver: Waiver,
    passes: fn(&Pod<'_>, u32) -> bool,
}

#[derive(Clone, Copy)]
enum Waiver {
    Never,
    /// From 1.25, for `spec.os.name: windows`.
    Windows,
    /// From 1.35, for `hostUsers: false`.
    UserNamespace,
}

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
/// Each with the version from which it is allowed.
const SELINUX_TYPES: [(&str, u32); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];
const SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

pub(crate) const ESCALATION: &str = "allowPrivilegeEscalation";
pub(crate) const CAPABILITIES: &str = "capabilities_restricted";
pub(crate) const NON_ROOT: &str = "runAsNonRoot";
pub(crate) const SECCOMP: &str = "seccompProfile_restricted";

const fn baseline(name: &'static str, passes: fn(&Pod<'_>, u32) -> bool) -> Check {
    Check { name, level: Level::Baseline, since: 0, waiver: Waiver::Never, passes }
}

const fn restricted(
    name: &'static str,
    since: u32,
    waiver: Waiver,
    passes: fn(&Pod<'_>, u32) -> bool,
) -> Check {
    Check { name, level: Level::Restricted, since, waiver, passes }
}

/// Under `restricted`, PSA drops the baseline's checks that a stricter one replaces. That differs
/// only where the stricter one is waived, which [`is_replaced`] sees to.
static CHECKS: [Check; 19] = [
    baseline("appArmorProfile", app_armor),
    baseline("capabilities_baseline", |pod, _| adds_only_allowed(pod, "capabilities_baseline")),
    baseline("hostNamespaces", |pod, _| !pod.shares_host_namespaces),
    baseline("hostPathVolumes", |pod, _| host_path_volumes(pod).next().is_none()),
    baseline("hostPorts", no_host_ports),
    Check { since: 34, ..baseline("hostProbesAndHostLifecycle", names_no_host) },
    baseline("privileged", is_unprivileged),
    Check { waiver: Waiver::UserNamespace, ..baseline("procMount", default_proc_mount) },
    baseline("seLinuxOptions", se_linux),
    baseline("seccompProfile_baseline", seccomp_baseline),
    baseline("sysctls", |pod, version| forbidden_sysctl(pod, version).is_none()),
    baseline("windowsHostProcess", no_host_process),
    restricted(ESCALATION, 8, Waiver::Windows, forbids_escalation),
    restricted(CAPABILITIES, 22, Waiver::Windows, restricts_capabilities),
    restricted("procMount_restricted", 35, Waiver::Never, default_proc_mount),
    restricted("restrictedVolumes", 0, Waiver::Never, |pod, _| {
        unrestricted_volumes(pod).next().is_none()
    }),
    restricted(NON_ROOT, 0, Waiver::UserNamespace, |pod, _| {
        is_set_for_all(pod, Field::RunAsNonRoot, |value| *value == Value::Flag(true))
    }),
    restricted("runAsUser", 23, Waiver::UserNamespace, |pod, _| {
        pod.contexts().all(|context| context.get(Field::RunAsUser) != Some(&Value::Id(0)))
    }),
    restricted(SECCOMP, 19, Waiver::Windows, |pod, _| {
        is_set_for_all(pod, Field::SeccompProfile, is_confined)
    }),
];

/// Returns the names of the checks that `pod` fails.
pub fn failed_by(pod: &Pod<'_>, Profile { level, version }: Profile) -> Vec<&'static str> {
    let is_waived = |waiver| match waiver {
        Waiver::Never => false,
        Waiver::Windows => version >= 25 && pod.os == Os::Windows,
        Waiver::UserNamespace => version >= SPARES_USER_NAMESPACES && pod.has_user_namespace,
    };
    let applies = |check: &&Check| {
        check.level as u8 <= level as u8
            && check.since <= version
            && !is_waived(check.waiver)
            && !(level == Level::Restricted && is_replaced(check.name, version))
    };
    CHECKS
        .iter()
        .filter(applies)
        .filter(|check| !(check.passes)(pod, version))
        .map(|check| check.name)
        .collect()
}

/// Whether `pod` passes the check of that name, whatever would waive it.
pub(crate) fn passes(name: &str, pod: &Pod<'_>, version: u32) -> bool {
    CHECKS.iter().filter(|check| check.name == name).all(|check| (check.passes)(pod, version))
}

fn is_replaced(name: &str, version: u32) -> bool {
    const REPLACED_SINCE: [(&str, u32); 4] = [
        ("hostPathVolumes", 0),
        ("seccompProfile_baseline", 19),
        ("capabilities_baseline", 22),
        ("procMount", 35),
    ];
    is_listed(&REPLACED_SINCE, name, version)
}

fn is_listed(table: &[(&str, u32)], name: &str, version: u32) -> bool {
    table.iter().any(|(listed, since)| *listed == name && *since <= version)
}

fn items(list: Option<Json<'_>>) -> impl Iterator<Item = Json<'_>> {
    list.into_iter().flat_map(Json::items)
}

/// Whether nobody has a bad value, and every container has a value of its own or the Pod's.
fn is_set_for_all(pod: &Pod<'_>, field: Field, is_good: fn(&Value) -> bool) -> bool {
    let mut values = pod.contexts().filter_map(|context| context.get(field));
    if !values.all(is_good) {
        return false;
    }
    let has_value = |context: &Context<'_>| context.get(field).is_some();
    has_value(&pod.context) || pod.containers.iter().all(|container| has_value(&container.context))
}

fn no_host_ports(pod: &Pod<'_>, _: u32) -> bool {
    let ports = pod.containers.iter().flat_map(|container| items(container.ports));
    let mut host_ports = ports.filter_map(|port| port.get("hostPort"));
    host_ports.all(|host_port| host_port.as_i64() == Some(0))
}

fn is_unprivileged(pod: &Pod<'_>, _: u32) -> bool {
    !pod.containers.iter().any(|container| container.context.is(Field::Privileged, true))
}

fn no_host_process(pod: &Pod<'_>, _: u32) -> bool {
    let options = pod.contexts().filter_map(|context| context.other("windowsOptions"));
    let mut flags = options.filter_map(|options| options.get("hostProcess"));
    flags.all(|flag| flag.as_bool() != Some(true))
}

fn forbids_escalation(pod: &Pod<'_>, _: u32) -> bool {
    let mut contexts = pod.containers.iter().map(|container| &container.context);
    contexts.all(|context| context.is(Field::AllowPrivilegeEscalation, false))
}

fn restricts_capabilities(pod: &Pod<'_>, _: u32) -> bool {
    let all_drop_all = pod.containers.iter().all(|container| drops_all(&container.context));
    all_drop_all && adds_only_allowed(pod, CAPABILITIES)
}

fn adds_only_allowed(pod: &Pod<'_>, check: &str) -> bool {
    pod.containers
        .iter()
        .all(|container| forbidden_capabilities(check, &container.context).next().is_none())
}

/// Returns what a container adds against `check`, which is one of the two checks of capabilities.
pub(crate) fn forbidden_capabilities<'c>(
    check: &str,
    context: &'c Context<'_>,
) -> impl Iterator<Item = &'c str> {
    let allowed: &[&str] =
        if check == CAPABILITIES { &["NET_BIND_SERVICE"] } else { &BASELINE_CAPABILITIES };
    context.words(Field::Add).iter().map(String::as_str).filter(move |name| !allowed.contains(name))
}

pub(crate) fn host_path_volumes<'a>(pod: &Pod<'a>) -> impl Iterator<Item = Json<'a>> {
    items(pod.volumes).filter(|volume| volume.get("hostPath").is_some())
}

/// Returns the volumes of a type that `restricted` forbids. One without a source is an emptyDir.
pub(crate) fn unrestricted_volumes<'a>(pod: &Pod<'a>) -> impl Iterator<Item = Json<'a>> {
    items(pod.volumes).filter(|volume| {
        volume.members().any(|(key, value)| {
            key != "name" && !RESTRICTED_VOLUMES.contains(&&*key) && value.non_null().is_some()
        })
    })
}

pub(crate) fn forbidden_sysctl<'a>(pod: &Pod<'a>, version: u32) -> Option<Cow<'a, str>> {
    let mut names = items(pod.context.other("sysctls")).map(|sysctl| text(sysctl.get("name")));
    names.find(|name| !is_listed(&SYSCTLS, name, version))
}

pub(crate) fn drops_all(context: &Context<'_>) -> bool {
    context.words(Field::Drop).iter().any(|name| name == "ALL")
}

fn is_confined(profile: &Value) -> bool {
    matches!(profile.member("type"), "RuntimeDefault" | "Localhost")
}

fn seccomp_baseline(pod: &Pod<'_>, version: u32) -> bool {
    if version >= 19 {
        let mut profiles = pod.contexts().filter_map(|context| context.get(Field::SeccompProfile));
        return profiles.all(is_confined);
    }
    let of_containers = pod.containers.iter().map(|container| &container.annotated_seccomp);
    let mut profiles = of_containers.chain([&pod.annotated_seccomp]).flatten();
    profiles.all(is_confined)
}

fn app_armor(pod: &Pod<'_>, _: u32) -> bool {
    for (key, value) in pod.annotations.into_iter().flat_map(Json::members) {
        if !key.starts_with("container.apparmor.security.beta.kubernetes.io/") {
            continue;
        }
        let profile = text(Some(value));
        let is_allowed =
            profile.is_empty() || profile == "runtime/default" || profile.starts_with("localhost/");
        if !is_allowed {
            return false;
        }
    }
    let mut profiles = pod.contexts().filter_map(|context| context.other("appArmorProfile"));
    profiles.all(|profile| matches!(&*text(profile.get("type")), "RuntimeDefault" | "Localhost"))
}

fn se_linux(pod: &Pod<'_>, version: u32) -> bool {
    let mut all_options = pod.contexts().filter_map(|context| context.get(Field::SeLinuxOptions));
    all_options.all(|options| {
        options.member("user").is_empty()
            && options.member("role").is_empty()
            && is_listed(&SELINUX_TYPES, options.member("type"), version)
    })
}

fn default_proc_mount(pod: &Pod<'_>, _: u32) -> bool {
    let contexts = pod.containers.iter().map(|container| &container.context);
    let mut mounts = contexts.filter_map(|context| context.other("procMount"));
    mounts.all(|mount| text(Some(mount)) == "Default")
}

fn names_no_host(pod: &Pod<'_>, _: u32) -> bool {
    for container in &pod.containers {
        let [probes @ .., lifecycle] = container.handlers;
        let hooks = lifecycle.map(|lifecycle| lifecycle.pick(["postStart", "preStop"]));
        let mut handlers = probes.into_iter().chain(hooks.unwrap_or_default()).flatten();
        if handlers.any(names_a_host) {
            return false;
        }
    }
    true
}

fn names_a_host(handler: Json<'_>) -> bool {
    let mut actions = handler.pick(["httpGet", "tcpSocket"]).into_iter().flatten();
    actions.any(|action| !text(action.get("host")).is_empty())
}
