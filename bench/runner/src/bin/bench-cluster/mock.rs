//! The sizes and the faults for which it takes a mock API server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use serde_json::{Value, json};
use system_tests::console::Console;
use system_tests::installation::Replica;
use system_tests::mock_api::{MockApi, refusal};

use crate::measure::{SETTINGS, Usage, median, plugin, run, seconds_until, target, usage};
use crate::mix::{Mix, WRITES_PER_NAMESPACE, network_policy};

const FIRST_SCREEN: &str =
    "`ui`: from the end of its list to the first screen, with the CPU of both";
const REPORT: &str = "`report --by cost-center,team`";
const INIT: &str = "`init`";
const LIMIT_MIB: u64 = 128;

fn empty() -> MockApi {
    let api = MockApi::start(
        Vec::new(),
        Box::new(|call, _| call.url.contains("/failing/pods/").then(|| refusal(500, "no"))?),
    );
    api.with(|objects| objects.page_size = None);
    api
}

fn relabel(api: &MockApi, namespace: &str) {
    api.with(|objects| {
        objects.merge(
            &format!("namespaces//{namespace}"),
            &json!({"metadata": {"labels": {"team": "second"}}}),
        )
    });
}

pub fn is_at_rest(controller: &Replica) -> bool {
    ["ready", "leader", "queued_objects"].map(|name| controller.metric(name)) == [1, 1, 0]
}

/// Replaces 100 Pods a second, as rollouts and Jobs do, until `stop`.
fn churn(api: &MockApi, namespaces: usize, stop: &AtomicBool) {
    for round in (0..).take_while(|_| !stop.load(Ordering::Relaxed)) {
        let number = 1 + round % (namespaces - 1);
        let path = format!("pods/bench-{number}/app-{number}-{}-5d8f7c9b2-x0000", round % 10);
        api.with(|objects| {
            let mut pod = objects.get(&path).unwrap_or_default();
            objects.remove(&path);
            pod["metadata"]["uid"] = format!("churned-{round}").into();
            objects.put(pod)
        });
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns a mock with so many namespaces of the [`Mix`].
pub fn filled(namespaces: usize) -> anyhow::Result<MockApi> {
    let (api, mix, mut made) = (empty(), Mix::new(), 0_u64);
    for number in 0..namespaces {
        mix.fill(number, |mut object| {
            made += 1;
            object["metadata"]["uid"] = format!("00000000-0000-4000-8000-{made:012x}").into();
            api.with(|objects| objects.put(object.clone()));
            Ok(object)
        })?;
    }
    Ok(api)
}

pub fn at_size(namespaces: usize) -> anyhow::Result<Vec<(&'static str, Usage)>> {
    let api = filled(namespaces)?;
    let mut rows = Vec::new();
    for (name, format) in [
        ("`status`", "table"),
        ("`status -o json`", "json"),
        ("`status -o csv`", "csv"),
        ("`status -o html`", "html"),
    ] {
        rows.push((name, plugin(&format!("status -A --qps 0 -o {format}"), &api.kubeconfig(), 1)?));
    }
    rows.push((REPORT, plugin("report -A --qps 0 --by cost-center,team", &api.kubeconfig(), 0)?));
    rows.push((INIT, run("kubectl-propagate init --qps 0", &api.kubeconfig(), 0)?));
    let (start, listed) = (Instant::now(), api.calls("GET").len());
    let console = Console::start(
        &format!("--qps 0 --settings {}", api.settings_file().display()),
        &api.kubeconfig(),
    );
    seconds_until(|| {}, || console.has_a_report())?;
    let last_page = api.calls("GET")[listed..]
        .iter()
        .rfind(|call| call.url.contains("limit="))
        .context("no list")?
        .at;
    rows.push((
        FIRST_SCREEN,
        Usage {
            seconds: last_page.elapsed().as_secs_f64(),
            ..usage(console.id(), start).context("the console has ended")?
        },
    ));
    drop(console);
    // Or the console's would be counted with the controller's.
    api.with(|objects| objects.expire_watches());

    let start = Instant::now();
    let controller = api.controller("--qps 0 --allocate-by cost-center", SETTINGS);
    let used = |since| usage(controller.id(), since).context("the controller has ended");
    seconds_until(
        || {},
        || {
            // A scrape costs the controller CPU, and no Prometheus asks fifty times a second.
            std::thread::sleep(Duration::from_secs(1));
            is_at_rest(&controller)
                && controller.metric("writes_total") >= (namespaces * WRITES_PER_NAMESPACE) as i64
        },
    )?;
    rows.push(("The controller's first run, which writes every object", used(start)?));
    let mut phase = |name, act: &dyn Fn() -> anyhow::Result<f64>| {
        let before = used(start)?;
        let (seconds, after) = (act()?, used(start)?);
        rows.push((
            name,
            Usage { seconds, cpu_seconds: after.cpu_seconds - before.cpu_seconds, ..after },
        ));
        anyhow::Ok(())
    };
    phase("Then every watch expires, and it lists again", &|| {
        let watched = || api.with(|objects| objects.watched_resources());
        let watched_before = watched();
        let expire = || api.with(|objects| objects.expire_watches());
        seconds_until(expire, || watched() == watched_before)
    })?;
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| churn(&api, namespaces, &stop));
        let measured = phase("Then 100 Pods a second are replaced", &|| {
            seconds_until(|| std::thread::sleep(Duration::from_secs(10)), || true)
        })
        .and_then(|()| {
            let wanted = controller.metric("writes_total") + WRITES_PER_NAMESPACE as i64;
            phase("Meanwhile, from a relabel to the last write", &|| {
                seconds_until(
                    || relabel(&api, "bench-0"),
                    || controller.metric("writes_total") >= wanted,
                )
            })
        });
        stop.store(true, Ordering::Relaxed);
        measured
    })?;
    Ok(rows)
}

pub fn sizes() -> anyhow::Result<()> {
    let (small, large) = (at_size(100)?, at_size(1000)?);
    println!("| | 15,000 Pods | 150,000 Pods | Growth of CPU |\n|---|---|---|--:|");
    for ((name, small), (_, large)) in small.iter().zip(&large) {
        println!(
            "| {name} | {small} | {large} | {:.1} |",
            large.cpu_seconds / small.cpu_seconds.max(0.01)
        );
    }
    println!("\n| Target | Measured | |\n|---|---|---|");
    let row = |name: &str| {
        large
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, usage)| *usage)
            .context("no such row")
    };
    let status = row("`status`")?;
    let report = row(REPORT)?;
    let console = row(FIRST_SCREEN)?;
    let init = row(INIT)?;
    let (_, controller) = large.last().context("no controller")?;
    for (name, peak) in [("`status`", status.peak_mib), ("The controller", controller.peak_mib)] {
        target(
            &format!("{name} at 150,000 Pods: at most {LIMIT_MIB} MiB"),
            format!("{peak} MiB"),
            peak <= LIMIT_MIB,
        );
    }
    let is_lean = init.seconds < 2.0 * status.seconds && init.peak_mib < 2 * status.peak_mib;
    target("`init` takes under twice the time and memory of `status`", init, is_lean);
    let ratio = report.seconds / status.seconds;
    target(
        "`report` takes at most 1.2 times as long as `status`",
        format!("{ratio:.2}"),
        ratio <= 1.2,
    );
    target(
        "The console's first screen within 2 s of the list",
        format!("{:.1} s", console.seconds),
        console.seconds <= 2.0,
    );
    Ok(())
}

/// Namespaces of ten Pods with a wrong `team`, each with what `beside` makes of its name.
fn small_namespaces(count: usize, beside: impl Fn(&str) -> Value) -> MockApi {
    let api = empty();
    (0..count)
        .map(|number| format!("n{number}"))
        .for_each(|name| add_namespace(&api, &name, 10, beside(&name)));
    api
}

fn add_namespace(api: &MockApi, name: &str, pods: usize, beside: Value) {
    let pod = |at| json!({"kind": "Pod", "metadata": {"name": format!("p{at}"), "namespace": name, "labels": {"app": "web", "team": "old"}}});
    let namespace =
        json!({"kind": "Namespace", "metadata": {"name": name, "labels": {"team": "first"}}});
    api.with(|objects| {
        [namespace, beside]
            .into_iter()
            .chain((0..pods).map(pod))
            .for_each(|object| drop(objects.put(object)))
    });
}

pub fn hard_cases() -> anyhow::Result<()> {
    let service = |namespace: &str| json!({"kind": "Service", "metadata": {"name": "web", "namespace": namespace}, "spec": {"selector": {"app": "web"}}});
    let status = |api: MockApi| {
        median(|usage| usage.cpu_seconds, || plugin("status -A --qps 0", &api.kubeconfig(), 1))
    };
    let [small, large] =
        [status(small_namespaces(500, service))?, status(small_namespaces(5000, service))?]
            .map(|usage| usage.cpu_seconds);
    let what = "A Service in each of 500, then 5,000 namespaces: at most 12 times the CPU";
    target(what, format!("{small:.2} s to {large:.2} s"), large <= 12.0 * small);

    let policy = |namespace: &str| {
        network_policy(namespace, "peers", &json!({"team": "old", "app": namespace}))
    };
    let (small, large) =
        (status(small_namespaces(400, policy))?, status(small_namespaces(4000, policy))?);
    let what = "A NetworkPolicy for all namespaces in each of 400, then 4,000: linear";
    target(
        what,
        format!("{small}; then {large}"),
        large.peak_mib <= 12 * small.peak_mib && large.cpu_seconds <= 12.0 * small.cpu_seconds,
    );

    let with_exceptions = |count: usize| {
        let api = small_namespaces(count, service);
        let exceptions = (0..count).map(
            |number| json!({"namespace": format!("n{number}"), "name": "p0", "reason": "old"}),
        );
        let settings =
            json!({"propagatedLabels": ["team"], "exceptions": Value::from_iter(exceptions)});
        std::fs::write(api.settings_file(), settings.to_string())?;
        let line = format!(
            "kubectl-propagate status -A --qps 0 --settings {}",
            api.settings_file().display()
        );
        anyhow::Ok(
            median(|usage| usage.cpu_seconds, || run(&line, &api.kubeconfig(), 1))?.cpu_seconds,
        )
    };
    let small = with_exceptions(500)?;
    let large = with_exceptions(5000)?;
    let what = "An exception in each of 500, then 5,000 namespaces: at most 12 times the CPU";
    target(what, format!("{small:.2} s to {large:.2} s"), large <= 12.0 * small);

    let api = small_namespaces(3000, service);
    plugin("sync -A --qps 0 -o json", &api.kubeconfig(), 0)?;
    let controller = api.controller("", SETTINGS);
    seconds_until(|| {}, || is_at_rest(&controller))?;
    let add_policy = |name| {
        drop(api.with(|objects| {
            objects.put(network_policy("n0", name, &json!({"app": "web", "team": "other"})))
        }))
    };
    let corrected = |namespace, writes| {
        seconds_until(
            || relabel(&api, namespace),
            || {
                api.with(|objects| objects.list("pods", namespace))
                    .iter()
                    .filter(|pod| pod["metadata"]["labels"]["team"] == "second")
                    .count()
                    == writes
            },
        )
    };
    add_policy("first");
    let seconds = corrected("n1", 10)?;
    target(
        "3,000 namespaces and a new NetworkPolicy: a relabel within 2 s",
        format!("{seconds:.2} s"),
        seconds <= 2.0,
    );
    add_namespace(&api, "failing", 1000, service("failing"));
    std::thread::sleep(Duration::from_secs(3));
    let beside_failures = corrected("n2", 10)?;
    target(
        "The same while 1,000 writes in another namespace get 500",
        format!("{beside_failures:.2} s"),
        beside_failures <= 2.0,
    );
    add_policy("second");
    let seconds = seconds_until(|| controller.terminate(), || true)?;
    target(
        "SIGTERM after another new NetworkPolicy: within 2 s",
        format!("{seconds:.2} s"),
        seconds <= 2.0,
    );

    let errors = |count: usize| {
        let (file, pod) = (
            api.kubeconfig().with_file_name("list.yaml"),
            "- {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: unknown}}\n",
        );
        std::fs::write(
            &file,
            format!("apiVersion: v1\nkind: List\nitems:\n{}", pod.repeat(count)),
        )?;
        median(
            |usage| usage.seconds,
            || plugin(&format!("preview -f {}", file.display()), &file.with_file_name("none"), 2),
        )
    };
    let (small, large) = (errors(2000)?.seconds, errors(20_000)?.seconds);
    target(
        "A List of 2,000, then 20,000 objects that each give an error: linear",
        format!("{small:.2} s to {large:.2} s"),
        large <= 12.0 * small,
    );
    Ok(())
}
