//! On random clusters, `status`, `report`, the metrics, the Reports, the console and the static page
//! agree on every figure that they share.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use system_tests::console::Console;
use system_tests::dice::{Dice, seeds};
use system_tests::installation::Replica;
use system_tests::mock_api::{MockApi, Reply};
use system_tests::{eventually, until, yaml};

const SETTINGS: &str = "{
    rules: [
        {name: cost, match: {kinds: [workloads, Service]}, labels: [cost], exclude: {names: [debug]}},
        {name: team, labels: [team, {key: mail, fromAnnotation: mail}]}],
    namespaceLabels: [{key: cost, values: [retail, research]}],
    exceptions: [{namespace: n1, name: w0, keys: [cost], reason: its licence}]}";
const STANDINGS: [&str; 6] = ["correct", "missing", "wrong", "unassigned", "invalid", "excepted"];

fn draw_labels(dice: &mut Dice) -> Value {
    let mut labels = json!({});
    for (key, values) in
        [("cost", ["retail", "research", "odd", ""]), ("team", ["a", "b", "a", "b"])]
    {
        if !dice.one_in(4) {
            labels[key] = dice.pick(&values).into();
        }
    }
    labels
}

fn draw_pod(dice: &mut Dice, metadata: Value) -> Value {
    let mut requests =
        json!({"cpu": dice.pick(&["0", "250m", "4"]), "memory": dice.pick(&["0", "1Gi"])});
    if dice.one_in(5) {
        requests["example.com/gpu"] = "2".into();
    }
    let spec = json!({"containers": [{"name": "app", "resources": {"requests": requests}}]});
    let phase = dice.pick(&["Running", "Running", "Running", "Pending", "Succeeded"]);
    let mut pod =
        json!({"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": phase}});
    if dice.one_in(8) {
        pod["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
    }
    pod
}

fn draw_namespace(dice: &mut Dice, namespace: &str) -> Vec<Value> {
    let metadata = |name: &str, labels: &Value| json!({"name": name, "namespace": namespace, "labels": labels});
    let mut labels = draw_labels(dice);
    labels["kubernetes.io/metadata.name"] = namespace.into();
    // The second is no label's value, and so makes its rule fail.
    let annotations = json!({"mail": dice.pick(&["desk", "desk", "desk", "a@b"])});
    let mut objects = vec![
        json!({"kind": "Namespace", "metadata": {"name": namespace, "labels": labels, "annotations": annotations}}),
    ];
    for name in ["w0", "w1", "w2", "debug"].into_iter().take(dice.below(5)) {
        let mut labels = draw_labels(dice);
        labels["app"] = name.into();
        let selector = if dice.one_in(3) { labels.clone() } else { json!({"app": name}) };
        let spec = json!({"selector": {"matchLabels": selector}, "template": {"metadata": {"labels": labels}}});
        objects.push(json!({"kind": "StatefulSet", "metadata": metadata(name, &draw_labels(dice)), "spec": spec}));
        for number in 0..dice.below(5) {
            let mut own = metadata(&format!("{name}-{number}"), &labels);
            own["generateName"] = format!("{name}-").into();
            own["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name, "controller": true}]);
            objects.push(draw_pod(dice, own));
        }
        let service =
            json!({"type": dice.pick(&["ClusterIP", "LoadBalancer"]), "selector": {"app": name}});
        objects.push(json!({"kind": "Service", "metadata": metadata(name, &draw_labels(dice)), "spec": service}));
        let claim = json!({"resources": {"requests": {"storage": dice.pick(&["1Gi", "20Gi"])}}});
        objects.push(json!({"kind": "PersistentVolumeClaim", "metadata": metadata(name, &draw_labels(dice)), "spec": claim}));
    }
    let own = metadata("bare", &draw_labels(dice));
    objects.push(draw_pod(dice, own));
    objects
}

/// No write of the controller ever ends, so that all look at the same cluster. Its Reports are kept.
fn cluster(seed: u64) -> MockApi {
    let dice = &mut Dice::new(seed);
    let namespaces = ["n0", "n1", "n2", "n3", "n4", "kube-system"];
    let objects = namespaces.into_iter().flat_map(|name| draw_namespace(dice, name)).collect();
    let api = MockApi::start(
        objects,
        Box::new(|call, objects| {
            if call.url.contains("/reports") {
                if call.method == "GET" {
                    return Some(Reply::Status(200, json!({"items": []})));
                }
                let mut report = call.body.clone();
                report["metadata"]["namespace"] = call.url.split('/').nth(5).into();
                return Some(Reply::Text(objects.put(report).to_string()));
            }
            (call.method == "PATCH" && !call.url.contains("/leases")).then_some(Reply::Silence)
        }),
    );
    api.with(|objects| objects.page_size = None);
    api
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

fn metrics_of(controller: &Replica) -> BTreeMap<String, f64> {
    let text = controller.get("metrics").unwrap();
    let series =
        text.lines().filter_map(|line| line.strip_prefix("label_propagator_")?.rsplit_once(' '));
    series.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
}

fn embedded_in(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"id="data""#).unwrap();
    let (_, rest) = rest.split_once('>').unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn metrics_agree_with_status(metrics: &BTreeMap<String, f64>, status: &Value) {
    let totals = &status["totals"];
    assert_eq!(
        metrics["drifting_objects"],
        number(&totals["drifting"]) + number(&totals["failed"])
    );
    assert_eq!(metrics["held_objects"], number(&totals["withHeldKeys"]));
    for (reason, count) in status["holds"].as_object().unwrap() {
        assert_eq!(metrics[&format!(r#"holds{{reason="{reason}"}}"#)], number(count));
    }
    for key in list(&status["keys"]) {
        let series = |name: &str, state: &str| {
            metrics[&format!(r#"{name}{{key={},field="labels",state="{state}"}}"#, key["key"])]
        };
        for state in STANDINGS {
            assert_eq!(series("pods", state), number(&key["pods"][state]), "{state}: {key}");
            assert_eq!(
                series("workloads", state),
                number(&key["workloads"][state]),
                "{state}: {key}"
            );
        }
        for state in ["excluded", "terminating"] {
            assert_eq!(
                series("pods_left_out", state),
                number(&key["pods"][state]),
                "{state}: {key}"
            );
        }
    }
}

fn metrics_agree_with_report(metrics: &BTreeMap<String, f64>, key: &str, report: &Value) {
    let rows = list(&report["rows"]);
    let prefix = format!(r#"allocation_pods{{key="{key}""#);
    assert_eq!(metrics.keys().filter(|name| name.starts_with(&prefix)).count(), rows.len());
    for row in rows {
        let value = row["values"][key]
            .as_str()
            .map_or("", |value| if value.is_empty() { "(empty)" } else { value });
        let labels = format!(r#"key="{key}",value="{value}",state={}"#, row["state"]);
        for (name, field, unit) in [
            ("pods", "pods", 1.0),
            ("cpu_cores", "cpuMillis", 1000.0),
            ("memory_bytes", "memoryBytes", 1.0),
            ("storage_bytes", "storageBytes", 1.0),
            ("load_balancers", "loadBalancers", 1.0),
        ] {
            assert_eq!(
                metrics[&format!("allocation_{name}{{{labels}}}")] * unit,
                number(&row[field]),
                "{row}"
            );
        }
        let gpus =
            metrics.get(&format!(r#"allocation_extended{{{labels},resource="example.com/gpu"}}"#));
        assert_eq!(gpus.copied(), row["extended"]["example.com/gpu"].as_f64(), "{row}");
    }
}

fn page_agrees_with_status(page: &Value, status: &Value) {
    let agree = |census: &Value, counts: &Value| {
        for state in ["failed", "drifting"] {
            assert_eq!(
                number(&census["worst"][state]),
                number(&counts[state]),
                "{state}: {census} {counts}"
            );
        }
        for (state, count) in [("held", "withHeldKeys"), ("pendingRollout", "withPendingRollout")] {
            assert_eq!(
                number(&census["states"][state]),
                number(&counts[count]),
                "{state}: {census} {counts}"
            );
        }
    };
    agree(&page["census"], &status["totals"]);
    for group in ["rules", "namespaces"] {
        for counted in list(&status[group]) {
            let shown = list(&page[group]).iter().find(|shown| shown["name"] == counted["name"]);
            agree(&shown.unwrap()["census"], counted);
        }
    }
    assert_eq!(list(&page["keys"]).len(), list(&status["keys"]).len());
    for (shown, counted) in list(&page["keys"]).iter().zip(list(&status["keys"])) {
        for field in ["key", "pods", "workloads", "others", "namespacesWithout"] {
            assert_eq!(shown[field], counted[field]);
        }
    }
    assert_eq!(list(&page["governance"]["breaches"]).len(), status["invalidNamespaces"]);
    assert_eq!(page["skipped"], status["skipped"]);
}

/// Returns each namespace and workload with a hold or an error, and the word that a Report has for that.
fn troubles_in(status: &Value) -> BTreeSet<(String, String, &'static str)> {
    let mut troubles = BTreeSet::new();
    for object in list(&status["objects"]).iter().filter(|object| object["kind"] != "Namespace") {
        let namespace = object["namespace"].as_str().unwrap();
        let workload = object["name"].as_str().unwrap().split('-').next().unwrap();
        let is_held =
            list(&object["findings"]).iter().any(|finding| finding["difference"] == "held");
        for (word, holds) in [("warn", is_held), ("error", !list(&object["errors"]).is_empty())] {
            troubles.extend(holds.then(|| (namespace.to_owned(), workload.to_owned(), word)));
        }
    }
    troubles
}

fn troubles_in_reports(reports: &[Value]) -> BTreeSet<(String, String, &'static str)> {
    let mut troubles = BTreeSet::new();
    for result in reports.iter().flat_map(|report| list(&report["results"])) {
        assert!(
            result["severity"].is_string() && result["timestamp"]["seconds"].as_i64() > Some(0),
            "{result}"
        );
        let resource = &result["resources"][0];
        let text = |field: &str| resource[field].as_str().unwrap_or_default().to_owned();
        let word = ["warn", "error"]
            .into_iter()
            .find(|word| result["result"] == *word && resource["kind"] != "Namespace");
        troubles.extend(word.map(|word| (text("namespace"), text("name"), word)));
    }
    troubles
}

/// The sheets of two runs differ in their time.
fn without_times(sheet: &str) -> Vec<&str> {
    sheet.split([',', '\n']).filter(|cell| !cell.ends_with('Z')).collect()
}

#[test]
fn every_report_gives_the_same_answer() {
    let mut states_met = BTreeSet::new();
    let mut troubles_met = BTreeSet::new();
    for seed in seeds(1..7) {
        println!("SEEDS={seed}..{seed}");
        let api = cluster(seed);
        let status = api.run("status -A -o json", SETTINGS).json()["clusters"][0].take();
        let page = embedded_in(&api.run("status -A -o html", SETTINGS).stdout);
        let controller =
            api.controller("--allocate-by cost,app --reports labels", SETTINGS).leading();
        let metrics = eventually("the controller's figures", || {
            Some(metrics_of(&controller))
                .filter(|metrics| metrics.keys().any(|name| name.starts_with("pods{")))
        });
        let console = Console::start(
            &format!("--qps 0 -A --settings {}", api.settings_file().display()),
            &api.kubeconfig(),
        );
        until("the console's figures", || console.has_a_report());

        metrics_agree_with_status(&metrics, &status);
        let live = console.call("overview", None).1["clusters"][0]["report"].take();
        assert_eq!(live, page["overview"]["clusters"][0]["report"]);
        page_agrees_with_status(&live, &status);

        for by in ["cost", "app", "cost,mail,team,namespace"] {
            let report = api.run(&format!("report -A --by {by} -o json"), SETTINGS).exits(0).json();
            let sheet = api.run(&format!("report -A --by {by} -o csv"), SETTINGS).stdout;
            let table = api.run(&format!("report -A --by {by}"), SETTINGS).stdout;
            for shown in [
                &console.call(&format!("allocation?by={by}&csv=true"), None).1,
                &page["allocations"][by],
            ] {
                for field in ["rows", "waiting"] {
                    assert_eq!(shown[field], report[field], "{by}");
                }
                assert_eq!(shown["headline"], table.lines().next().unwrap());
                assert_eq!(without_times(shown["csv"].as_str().unwrap()), without_times(&sheet));
            }
            if !by.contains(',') {
                metrics_agree_with_report(&metrics, by, &report);
            }
            let pods: f64 =
                status["keys"][0]["pods"].as_object().unwrap().values().map(number).sum();
            assert_eq!(pods, number(&report["total"]["pods"]) + number(&report["waiting"]["pods"]));
            states_met.extend(
                list(&report["rows"]).iter().map(|row| row["state"].as_str().unwrap().to_owned()),
            );
        }

        let reports = eventually("a Report for each namespace", || {
            Some(api.list("reports")).filter(|reports| reports.len() == 5)
        });
        assert_eq!(troubles_in_reports(&reports), troubles_in(&status));
        troubles_met.extend(troubles_in(&status).into_iter().map(|(_, _, word)| word));
    }
    // Or the clusters would be too tame to prove anything.
    if std::env::var("SEEDS").is_err() {
        assert_eq!(
            json!(states_met),
            yaml("[allocated, excepted, excluded, invalid, unallocated, waiting, wrong]")
        );
        assert_eq!(troubles_met.len(), 2);
    }
}
