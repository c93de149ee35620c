//! The real API server judges the Pod security module, on generated Pods and settings.
//! `SEEDS=1..20000` tries more.

use std::sync::Arc;

use propagator_admission::Map;
use propagator_kubernetes::as_json;
use propagator_security::{Pod, Settings, checks, enforced_in};
use serde_json::{Value, json};
use system_tests::dice::{Dice, seeds};
use system_tests::sandbox::Sandbox;
use system_tests::{security_module, yaml};
use testhost::capabilities::Capabilities;
use testhost::cluster::LiveResources;
use testhost::review;

/// The level and the version of each namespace.
const PROFILES: [(&str, &str); 11] = [
    ("restricted", "latest"),
    ("restricted", "v1.7"),
    ("restricted", "v1.18"),
    ("restricted", "v1.22"),
    ("restricted", "v1.24"),
    ("restricted", "v1.25"),
    ("restricted", "v1.30"),
    ("restricted", "v1.99"),
    ("baseline", "latest"),
    ("baseline", "v1.18"),
    ("baseline", "v1.28"),
];

/// One of each line is merged into a `securityContext` now and then.
const ANY_CONTEXT: [&str; 6] = [
    "runAsNonRoot: true | runAsNonRoot: true | runAsNonRoot: false",
    "runAsUser: 1000 | runAsUser: 0 | runAsGroup: 5",
    "seccompProfile: {type: RuntimeDefault} | seccompProfile: {type: Localhost, localhostProfile: own} | seccompProfile: {type: Unconfined}",
    "seLinuxOptions: {type: container_t, level: s0} | seLinuxOptions: {type: container_engine_t} | seLinuxOptions: {user: u} | seLinuxOptions: {}",
    "appArmorProfile: {type: RuntimeDefault} | appArmorProfile: {type: Localhost, localhostProfile: own} | appArmorProfile: {type: Unconfined}",
    "windowsOptions: {hostProcess: false} | windowsOptions: {runAsUserName: a}",
];
const CONTAINER_CONTEXT: [&str; 4] = [
    "allowPrivilegeEscalation: false | allowPrivilegeEscalation: true | readOnlyRootFilesystem: false",
    "privileged: false | privileged: true | procMount: Default | procMount: Unmasked",
    "capabilities: {drop: [ALL]} | capabilities: {drop: [all, KILL]} | capabilities: {}",
    "capabilities: {add: [NET_BIND_SERVICE]} | capabilities: {add: [CHOWN]} | capabilities: {add: [SYS_ADMIN]} | capabilities: {add: [CAP_SYS_ADMIN]}",
];
const CONTAINER: [&str; 2] = [
    "ports: [{containerPort: 80}] | ports: [{containerPort: 80, hostPort: 80}] | livenessProbe: {tcpSocket: {port: 80}} | startupProbe: {httpGet: {port: 80, host: a}}",
    "lifecycle: {preStop: {httpGet: {port: 80, host: a}}} | {volumeMounts: [{name: data, mountPath: /a, mountPropagation: Bidirectional}], securityContext: {privileged: true}}",
];
const POD: [&str; 8] = [
    "spec: {hostNetwork: true} | spec: {hostPID: true} | spec: {hostIPC: true} | spec: {hostUsers: false} | spec: {hostUsers: false}",
    "spec: {volumes: [{name: data, hostPath: {path: /}}]} | spec: {volumes: [{name: data, nfs: {server: a, path: /}}]} | spec: {volumes: [{name: data, secret: {secretName: a}}]}",
    "spec: {securityContext: {fsGroup: 3}} | spec: {securityContext: {supplementalGroups: [4], fsGroupChangePolicy: Always}}",
    "spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}} | spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_fin_timeout, value: '1'}]}} | spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: '1'}]}}",
    "metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}} | metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/own}} | metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default}}",
    "metadata: {annotations: {container.seccomp.security.alpha.kubernetes.io/c0: unconfined}} | metadata: {annotations: {container.seccomp.security.alpha.kubernetes.io/c0: localhost/own}}",
    "metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c0: unconfined}} | metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c0: runtime/default}}",
    "spec: {nodeSelector: {kubernetes.io/os: windows}} | spec: {os: {name: linux}} | {metadata: {annotations: {kubernetes.io/config.mirror: a}}, spec: {nodeName: a}}",
];
const RULE_CONTEXT: [&str; 9] = [
    "allowPrivilegeEscalation: false | allowPrivilegeEscalation: true",
    "privileged: false | privileged: true",
    "capabilities: {drop: [ALL]} | capabilities: {drop: [SYS_ADMIN, NET_RAW]} | capabilities: {add: [CAP_SYS_ADMIN]} | capabilities: {add: [NET_RAW], drop: [CHOWN]}",
    "runAsNonRoot: true | runAsNonRoot: false",
    "runAsUser: 0 | runAsUser: 7 | runAsUser: {fromAnnotation: ids, default: 9}",
    "runAsGroup: 7 | readOnlyRootFilesystem: true | seLinuxOptions: {level: 's0:c1'}",
    "seccompProfile: {type: RuntimeDefault} | seccompProfile: {type: Localhost, localhostProfile: org} | seccompProfile: {type: Unconfined}",
    "fsGroup: 7 | fsGroupChangePolicy: Always",
    "supplementalGroups: [1, {fromAnnotation: ids}]",
];

fn varied(dice: &mut Dice, mut base: Value, lines: &[&str], one_in: usize) -> Value {
    for line in lines {
        if dice.one_in(one_in) {
            json_patch::merge(&mut base, &yaml(dice.pick(&Vec::from_iter(line.split(" | ")))));
        }
    }
    base
}

fn container(dice: &mut Dice, name: &str, rarity: usize, is_regular: bool) -> Value {
    let compliant = "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}";
    let base = yaml(dice.pick(&[compliant, "{}"]));
    let context = varied(dice, base, &[&ANY_CONTEXT[..], &CONTAINER_CONTEXT].concat(), 2 * rarity);
    let container = json!({"name": name, "image": "app", "securityContext": Some(context).filter(|context| *context != json!({}))});
    varied(dice, container, if is_regular { &CONTAINER } else { &[] }, 2 * rarity)
}

fn pod(dice: &mut Dice) -> Value {
    let rarity = dice.pick(&[4, 10, 25]);
    let containers = Value::from_iter(
        (0..1 + dice.below(2)).map(|at| container(dice, &format!("c{at}"), rarity, true)),
    );
    let init = Value::from_iter((0..dice.below(2)).map(|_| container(dice, "init", rarity, false)));
    let mut spec = json!({"containers": containers, "initContainers": init, "securityContext": varied(dice, json!({}), &ANY_CONTEXT, rarity)});
    if dice.one_in(10) {
        let context =
            dice.pick(&["{}", "{runAsNonRoot: true}", "{windowsOptions: {hostProcess: true}}"]);
        spec = yaml(&format!(
            "{{os: {{name: windows}}, hostNetwork: {}, securityContext: {context}, containers: [{{name: c0, image: app}}]}}",
            context.contains("host")
        ));
    }
    (spec["volumes"], spec["automountServiceAccountToken"]) =
        (yaml("[{name: data, emptyDir: {}}]"), false.into());
    varied(
        dice,
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "judged"}, "spec": spec}),
        &POD,
        rarity,
    )
}

fn any_settings(dice: &mut Dice) -> Value {
    let rule = |at| {
        let context = varied(dice, yaml("readOnlyRootFilesystem: true"), &RULE_CONTEXT, 2);
        let rule = json!({"name": format!("r{at}"), "priority": dice.below(2), "onConflict": dice.pick(&["keep", "overwrite", "overwrite"]), "securityContext": context});
        varied(
            dice,
            rule,
            &[
                "standard: restricted | standard: namespace",
                "exclude: {containers: [c0]} | match: {containers: [init, debug]}",
            ],
            3,
        )
    };
    json!({"rules": Value::from_iter((0..2).map(rule))})
}

struct Court {
    /// The first enforces nothing.
    sandboxes: Vec<Sandbox<'static>>,
    capabilities: Capabilities,
    version: String,
}

impl Court {
    fn new(name: &str) -> Self {
        let sandboxes =
            Vec::from_iter((0..=PROFILES.len()).map(|at| Sandbox::new(&format!("{name}-{at}"))));
        for (sandbox, (level, version)) in sandboxes[1..].iter().zip(PROFILES) {
            let labels = json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
            sandbox.patch_namespace(&json!({"labels": labels, "annotations": {"ids": "5000/100"}}));
        }
        let admin = &sandboxes[0].plane.admin;
        let capabilities = Capabilities::new(
            security_module().grants().unwrap(),
            Arc::new(LiveResources::new(admin.clone())),
        );
        let version = sandboxes[0].kubernetes_version();
        let court = Self { sandboxes, capabilities, version };
        let on_host =
            yaml("{metadata: {name: a}, spec: {hostPID: true, containers: [{name: a, image: a}]}}");
        system_tests::until("PSA to see the labels", || {
            (1..=PROFILES.len()).all(|at| court.dry_run(at, &on_host).is_err())
        });
        court
    }

    fn dry_run(&self, namespace: usize, pod: &Value) -> anyhow::Result<Value> {
        let sandbox = &self.sandboxes[namespace];
        Ok(serde_json::from_str(&sandbox.plane.admin.send(
            "POST",
            &format!("/api/v1/namespaces/{}/pods?dryRun=All", sandbox.name),
            Some(pod),
        )?)?)
    }

    /// The module's result, if it differs. A second pass must change nothing.
    fn mutated(&self, settings: &Value, mut request: Value) -> Option<Value> {
        let mut settings = settings.clone();
        settings["kubernetesVersion"] = self.version.as_str().into();
        let mut pass = || {
            let response =
                review::evaluate(&security_module(), &request, &settings, &self.capabilities);
            assert_eq!(response["allowed"], true, "{response}\n{settings}\n{request}");
            request["object"] = review::patched(&request["object"], &response).unwrap();
            response["patch"].is_string().then(|| request["object"].clone())
        };
        let changed = pass();
        assert_eq!(pass(), None, "a second pass under {settings} changed {changed:?}");
        changed
    }

    fn created(&self, namespace: usize, settings: &Value, pod: &Value) -> Option<Value> {
        self.mutated(settings, review::create_request(pod, &self.sandboxes[namespace].name))
    }

    fn passes_by_us(&self, namespace: usize, pod: &Value) -> bool {
        let (level, version) = PROFILES[namespace - 1];
        let labels = Map::from_iter([
            ("pod-security.kubernetes.io/enforce", level),
            ("pod-security.kubernetes.io/enforce-version", version),
        ]);
        let settings = as_json(
            &json!({"kubernetesVersion": self.version, "rules": standard()["rules"]}),
            Settings::read,
        )
        .unwrap()
        .unwrap();
        as_json(pod, |json| {
            checks::failed_by(&Pod::read(json).unwrap(), enforced_in(&labels, &settings)).is_empty()
        })
        .unwrap()
    }
}

/// Before 1.33 the API server drops the field, so PSA judges another Pod than we would.
fn keeps_proc_mount(sent: &Value, stored: &str) -> bool {
    stored.contains("Unmasked") || !sent.to_string().contains("Unmasked")
}

fn standard() -> Value {
    yaml("rules: [{name: it, standard: namespace}]")
}

#[test]
fn our_verdict_is_psas_and_no_settings_break_a_pod() {
    let court = Court::new("judged");
    let [mut passing, mut fixed, mut refused] = [0; 3];
    for seed in seeds(0..600) {
        let mut dice = Dice::new(seed);
        let (pod, namespace) = (pod(&mut dice), 1 + dice.below(PROFILES.len()));
        if !court.dry_run(0, &pod).is_ok_and(|stored| keeps_proc_mount(&pod, &stored.to_string())) {
            continue;
        }
        let (verdict, story) = (
            court.dry_run(namespace, &pod),
            format!("seed {seed}, {:?}: {pod}", PROFILES[namespace - 1]),
        );
        assert_eq!(
            court.passes_by_us(namespace, &pod),
            verdict.is_ok(),
            "{story}\n{:?}",
            verdict.err()
        );
        match court.created(namespace, &standard(), &pod) {
            Some(changed) => {
                assert!(verdict.is_err(), "it passed, and was changed. {story}");
                court.dry_run(namespace, &changed).expect(&story);
                fixed += 1;
            }
            None if verdict.is_ok() => passing += 1,
            None => refused += 1,
        }
        let settings = any_settings(&mut dice);
        if let Some(changed) = court.created(namespace, &settings, &pod) {
            court
                .dry_run(0, &changed)
                .unwrap_or_else(|error| panic!("{error}\n{settings}\n{story}"));
        }
    }
    println!("{passing} passed, {fixed} were fixed, {refused} could not be");
    assert!(
        passing.min(fixed).min(refused) > 30,
        "{passing} passed, {fixed} were fixed, {refused} could not be"
    );
}

#[test]
fn the_same_holds_for_debug_containers() {
    let (court, mut fixed) = (Court::new("judged-debug"), 0);
    let create = |(at, sandbox): (usize, &Sandbox<'_>)| {
        let mut pod = sandbox.workload("Pod", "{app: a}");
        pod["metadata"]["namespace"] = sandbox.name.as_str().into();
        let mut pod = sandbox
            .plane
            .admin
            .create(&court.created(at, &standard(), &pod).unwrap_or(pod))
            .unwrap();
        pod["metadata"]["resourceVersion"].take();
        pod
    };
    let pods = Vec::from_iter(court.sandboxes.iter().enumerate().map(create));
    for seed in seeds(0..150) {
        let mut dice = Dice::new(seed);
        let (namespace, container, settings) = (
            1 + dice.below(PROFILES.len()),
            container(&mut dice, "debug", 4, false),
            any_settings(&mut dice),
        );
        let with = |at: usize, container: &Value| {
            let mut pod = pods[at].clone();
            pod["spec"]["ephemeralContainers"] = json!([container]);
            pod
        };
        let dry_run = |at: usize, container: &Value| {
            let path = format!(
                "/api/v1/namespaces/{}/pods/pod/ephemeralcontainers?dryRun=All",
                court.sandboxes[at].name
            );
            court.sandboxes[at].plane.admin.send(
                "PATCH",
                &path,
                Some(&json!({"spec": {"ephemeralContainers": [container]}})),
            )
        };
        let mutated = |settings: &Value| {
            let mut request = review::create_request(
                &with(namespace, &container),
                &court.sandboxes[namespace].name,
            );
            json_patch::merge(
                &mut request,
                &json!({"operation": "UPDATE", "subResource": "ephemeralcontainers", "oldObject": pods[namespace]}),
            );
            let changed = court.mutated(settings, request)?;
            let container = changed["spec"]["ephemeralContainers"][0].clone();
            assert_eq!(changed, with(namespace, &container));
            Some(container)
        };
        if !dry_run(0, &container).is_ok_and(|stored| keeps_proc_mount(&container, &stored)) {
            continue;
        }
        let passes = dry_run(namespace, &container).is_ok();
        assert_eq!(
            court.passes_by_us(namespace, &with(namespace, &container)),
            passes,
            "seed {seed}: {container}"
        );
        if let Some(changed) = mutated(&standard()) {
            assert!(!passes && dry_run(namespace, &changed).is_ok(), "seed {seed}: {changed}");
            fixed += 1;
        }
        mutated(&settings)
            .inspect(|changed| assert!(dry_run(0, changed).is_ok(), "seed {seed}: {changed}"));
    }
    assert!(fixed > 15, "{fixed}");
}
