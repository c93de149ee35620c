//! `report`, and the same figures as metrics. `live::quota` has Kubernetes judge the sums.

use serde_json::{Value, json};
use system_tests::mock_api::{MockApi, refusal};
use system_tests::{documents, yaml};

const SETTINGS: &str = "{
    rules: [{name: cost, labels: [cost-center, unit], exclude: {names: [debug]}}],
    namespaceLabels: [{key: cost-center, values: [retail]}],
    exceptions: [{namespace: shop, name: erp, reason: its licence}]}";

fn pod(namespace: &str, name: &str, labels: &str, cpu: &str) -> Value {
    let container =
        json!({"name": "app", "resources": {"requests": {"cpu": cpu, "memory": "1Gi"}}});
    let metadata = json!({"name": name, "namespace": namespace, "labels": yaml(labels)});
    json!({"kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}})
}

fn objects() -> Vec<Value> {
    let right = "{cost-center: retail, unit: web}";
    let mut objects = documents(
        "
{kind: Namespace, metadata: {name: shop, labels: {cost-center: retail, unit: web}}}
---
{kind: Namespace, metadata: {name: lab}}
---
{kind: Namespace, metadata: {name: odd, labels: {cost-center: made-up}}}
---
{kind: Pod, metadata: {name: idle, namespace: lab}, spec: {containers: [{name: app}]}}
---
{kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop, labels: {cost-center: retail}}, spec: {resources: {requests: {storage: 5Gi}}}}
---
{kind: Service, metadata: {name: front, namespace: shop}, spec: {type: LoadBalancer}}
---
{kind: Service, metadata: {name: back, namespace: shop}, spec: {}}",
    );
    let mut leaving = pod("shop", "leaving", right, "1");
    leaving["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
    let mut finished = pod("shop", "finished", right, "64");
    finished["status"] = json!({"phase": "Succeeded"});
    let mut training = pod("lab", "training", "{}", "8");
    training["spec"]["containers"][0]["resources"]["requests"]["example.com/gpu"] = "2".into();
    objects.extend([leaving, finished, training]);
    objects.extend([
        pod("shop", "web", right, "4"),
        pod("shop", "miner", "{cost-center: research, unit: web}", "2"),
        pod("shop", "debug", "{}", "500m"),
        pod("shop", "erp", "{}", "400m"),
        pod("odd", "job", "{}", "100m"),
    ]);
    objects
}

fn mock() -> MockApi {
    MockApi::start(objects(), Box::new(|_, _| None))
}

#[test]
fn every_pod_that_is_not_finished_stands_in_one_row() {
    let report = mock().run("report -A --by cost-center,unit -o json", SETTINGS).exits(0).json();
    let rows = report["rows"].as_array().unwrap().iter();
    let rows: Value = rows
        .map(|row| {
            json!([
                row["values"]["cost-center"],
                row["values"]["unit"],
                row["state"],
                row["pods"],
                row["cpuMillis"]
            ])
        })
        .collect();
    let expected = "[
        [null, null, unallocated, 2, 8000], [retail, web, allocated, 2, 5000], [research, web, wrong, 1, 2000],
        [null, null, excluded, 1, 500], [null, null, excepted, 1, 400], [null, null, invalid, 1, 100],
        [retail, null, excluded, 0, 0]]";
    assert_eq!(rows, yaml(expected));
    let total = "{complete: true, pods: 8, cpuMillis: 16000, memoryBytes: 7516192768, extended: {example.com/gpu: 2},
        podsWithoutRequests: 1, storageBytes: 5368709120, loadBalancers: 1, ingresses: 0}";
    assert_eq!(report["total"], yaml(total));
}

#[test]
fn the_table_leads_with_the_share_that_is_not_allocated() {
    let table =
        mock().run("report -A --by cost-center", SETTINGS).exits(0).says("all namespaces").stdout;
    assert!(
        table.starts_with(
            "Not allocated: 68.8% of CPU, 71.4% of memory, 100% of storage, 6 of 8 Pods"
        ),
        "{table}"
    );
    mock()
        .run("report --by cost-centre", SETTINGS)
        .says("Did you mean cost-center?")
        .says("only the namespace shop");
    mock().run("report --by a=b", SETTINGS).exits(2).says("not the key of a label");
}

#[test]
fn the_sheet_has_keys_side_by_side_and_no_settings() {
    let sheet =
        mock().run("report -A --by cluster,namespace,unit -o csv", SETTINGS).exits(0).stdout;
    let lines: Vec<&str> = sheet.lines().collect();
    let header = "cluster,namespace,unit,state,pods,cpuMillis,memoryBytes,podsWithoutRequests,storageBytes,\
        loadBalancers,complete,generatedAt,ingresses,cpuPercent,memoryPercent,storagePercent,example.com/gpu";
    assert_eq!(lines[0], header);
    assert!(lines[1].starts_with("up,lab,,unallocated,2,8000,1073741824,1,0,0,true,20"), "{sheet}");
    assert!(
        lines[1].ends_with("Z,0,50.0000,14.2857,0.0000,2") && !sheet.contains("rules"),
        "{sheet}"
    );
}

#[test]
fn a_total_says_that_it_is_incomplete_in_every_format() {
    let without_claims = MockApi::start(
        objects(),
        Box::new(|call, _| {
            refusal(403, "forbidden").filter(|_| call.url.contains("persistentvolumeclaims"))
        }),
    );
    for (api, flags) in [(mock(), "--context up --context down"), (without_claims, "")] {
        let report = |format| {
            api.run(&format!("report -A --by cost-center {flags} -o {format}"), SETTINGS).exits(2)
        };
        let total = report("json").json()["total"].take();
        assert_eq!((&total["complete"], &total["pods"]), (&json!(false), &json!(8)));
        assert!(report("table").says("TOTAL (incomplete)").stdout.starts_with("INCOMPLETE"));
        assert!(report("csv").stdout.lines().skip(1).all(|line| line.contains(",false,")));
    }
}

#[test]
fn the_controllers_figures_follow_a_resize_and_a_deletion() {
    let api = mock();
    let controller = api.controller("--allocate-by cost-center", SETTINGS).leading();
    let reports = |metric: &str, value: &str, state: &str, amount: &str| {
        let series = format!(
            r#"allocation_{metric}{{key="cost-center",value="{value}",state="{state}"}} {amount}"#
        );
        system_tests::until(&series, || {
            controller.get("metrics").unwrap().lines().any(|line| line.ends_with(&series))
        });
    };
    // The controller corrects the Pod with a value of its own.
    reports("cpu_cores", "retail", "allocated", "7.0");
    reports("pods", "", "unallocated", "2.0");
    reports("storage_bytes", "retail", "excluded", "5368709120.0");
    reports("load_balancers", "", "excluded", "1.0");
    let resized = pod("shop", "web", "{}", "1500m");
    api.with(|objects| objects.merge("pods/shop/web", &json!({"spec": resized["spec"]})));
    reports("cpu_cores", "retail", "allocated", "4.5");
    api.with(|objects| objects.remove("pods/shop/leaving"));
    reports("cpu_cores", "retail", "allocated", "3.5");
}

#[test]
fn made_up_values_cannot_flood_the_metrics_and_stay_in_the_sum() {
    let mut objects = vec![yaml("{kind: Namespace, metadata: {name: lab}}")];
    objects.extend(
        (0..150)
            .map(|number| pod("lab", &format!("p{number}"), &format!("{{unit: u{number}}}"), "1")),
    );
    let api = MockApi::start(objects, Box::new(|_, _| None));
    api.with(|objects| objects.page_size = None);
    let controller = api.controller("--allocate-by unit", SETTINGS).leading();
    controller.has_seen_pods(150, "unit", "unassigned");
    let metrics = controller.get("metrics").unwrap();
    let series =
        metrics.lines().filter(|line| line.starts_with("label_propagator_allocation_cpu_cores"));
    assert_eq!(series.count(), 101);
    assert!(
        metrics.contains(r#"cpu_cores{key="unit",value="(other)",state="wrong"} 50.0"#),
        "{metrics}"
    );
}
