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
    baseline("hostPathVolumes", |pod, _| host_path_volume(pod).is_none()),
    baseline("hostPorts", |pod, _| {
        pod.containers
            .iter()
            .flat_map(|it| items(it.ports))
            .all(|it| it.get("hostPort").is_none_or(|it| it.as_i64() == Some(0)))
    }),
    Check { since: 34, ..baseline("hostProbesAndHostLifecycle", names_no_host) },
    baseline("privileged", |pod, _| {
        !pod.containers.iter().any(|it| it.context.is(Field::Privileged, true))
    }),
    Check { waiver: Waiver::UserNamespace, ..baseline("procMount", default_proc_mount) },
    baseline("seLinuxOptions", se_linux),
    baseline("seccompProfile_baseline", seccomp_baseline),
    baseline("sysctls", |pod, version| forbidden_sysctl(pod, version).is_none()),
    baseline("windowsHostProcess", |pod, _| {
        pod.contexts().all(|it| {
            inner(it, "windowsOptions", "hostProcess").and_then(Json::as_bool) != Some(true)
        })
    }),
    restricted(ESCALATION, 8, Waiver::Windows, |pod, _| {
        pod.containers.iter().all(|it| it.context.is(Field::AllowPrivilegeEscalation, false))
    }),
    restricted(CAPABILITIES, 22, Waiver::Windows, |pod, _| {
        adds_only_allowed(pod, CAPABILITIES)
            && pod.containers.iter().all(|it| drops_all(&it.context))
    }),
    restricted("procMount_restricted", 35, Waiver::Never, default_proc_mount),
    restricted("restrictedVolumes", 0, Waiver::Never, |pod, _| unrestricted_volume(pod).is_none()),
    restricted(NON_ROOT, 0, Waiver::UserNamespace, |pod, _| {
        is_set_for_all(pod, Field::RunAsNonRoot, |it| *it == Value::Flag(true))
    }),
    restricted("runAsUser", 23, Waiver::UserNamespace, |pod, _| {
        pod.contexts().all(|it| it.get(Field::RunAsUser) != Some(&Value::Id(0)))
    }),
    restricted(SECCOMP, 19, Waiver::Windows, |pod, _| {
        is_set_for_all(pod, Field::SeccompProfile, is_confined)
    }),
];

/// The names of the checks that `pod` fails.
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
    is_listed(
        &[
            ("hostPathVolumes", 0),
            ("seccompProfile_baseline", 19),
            ("capabilities_baseline", 22),
            ("procMount", 35),
        ],
        name,
        version,
    )
}

fn is_listed(table: &[(&str, u32)], name: &str, version: u32) -> bool {
    table.iter().any(|(listed, since)| *listed == name && *since <= version)
}

fn items(list: Option<Json<'_>>) -> impl Iterator<Item = Json<'_>> {
    list.into_iter().flat_map(Json::items)
}

fn inner<'a>(context: &Context<'a>, member: &str, key: &str) -> Option<Json<'a>> {
    context.other(member)?.get(key)
}

/// Nobody has a bad value, and every container has a value of its own or the Pod's.
fn is_set_for_all(pod: &Pod<'_>, field: Field, is_good: fn(&Value) -> bool) -> bool {
    pod.contexts().filter_map(|it| it.get(field)).all(is_good)
        && (pod.context.get(field).is_some()
            || pod.containers.iter().all(|it| it.context.get(field).is_some()))
}

fn adds_only_allowed(pod: &Pod<'_>, check: &str) -> bool {
    pod.containers
        .iter()
        .all(|container| forbidden_capabilities(check, &container.context).next().is_none())
}

/// The capabilities that a container adds against `check`, which is one of the two about them.
pub(crate) fn forbidden_capabilities<'c>(
    check: &str,
    context: &'c Context<'_>,
) -> impl Iterator<Item = &'c str> {
    let allowed: &[&str] =
        if check == CAPABILITIES { &["NET_BIND_SERVICE"] } else { &BASELINE_CAPABILITIES };
    context.words(Field::Add).iter().map(String::as_str).filter(move |name| !allowed.contains(name))
}

pub(crate) fn host_path_volume<'a>(pod: &Pod<'a>) -> Option<Json<'a>> {
    items(pod.volumes).find(|volume| volume.get("hostPath").is_some())
}

/// The first volume of a type that `restricted` forbids. A volume without a source is an emptyDir.
pub(crate) fn unrestricted_volume<'a>(pod: &Pod<'a>) -> Option<Json<'a>> {
    items(pod.volumes).find(|volume| {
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
        return pod.contexts().filter_map(|it| it.get(Field::SeccompProfile)).all(is_confined);
    }
    pod.containers
        .iter()
        .map(|it| &it.annotated_seccomp)
        .chain([&pod.annotated_seccomp])
        .flatten()
        .all(is_confined)
}

fn app_armor(pod: &Pod<'_>, _: u32) -> bool {
    let annotations = pod.annotations.into_iter().flat_map(Json::members);
    let mut profiles = annotations
        .filter(|(key, _)| key.starts_with("container.apparmor.security.beta.kubernetes.io/"))
        .map(|(_, it)| text(Some(it)));
    profiles.all(|it| it.is_empty() || it == "runtime/default" || it.starts_with("localhost/"))
        && pod
            .contexts()
            .filter_map(|it| it.other("appArmorProfile"))
            .all(|it| matches!(&*text(it.get("type")), "RuntimeDefault" | "Localhost"))
}

fn se_linux(pod: &Pod<'_>, version: u32) -> bool {
    let mut options = pod.contexts().filter_map(|it| it.get(Field::SeLinuxOptions));
    options.all(|it| {
        it.member("user").is_empty()
            && it.member("role").is_empty()
            && is_listed(&SELINUX_TYPES, it.member("type"), version)
    })
}

fn default_proc_mount(pod: &Pod<'_>, _: u32) -> bool {
    pod.containers
        .iter()
        .filter_map(|it| it.context.other("procMount"))
        .all(|it| text(Some(it)) == "Default")
}

fn names_no_host(pod: &Pod<'_>, _: u32) -> bool {
    let has_host = |handler: Option<Json<'_>>| {
        handler.is_some_and(|it| {
            it.pick(["httpGet", "tcpSocket"])
                .iter()
                .flatten()
                .any(|it| !text(it.get("host")).is_empty())
        })
    };
    !pod.containers.iter().any(|container| {
        let [probes @ .., lifecycle] = container.handlers;
        probes.into_iter().any(has_host)
            || lifecycle
                .is_some_and(|it| it.pick(["postStart", "preStop"]).into_iter().any(has_host))
    })
}
