//! What is billed, to whom, and how that is told.

use serde_json::{Value, json};
use system_tests::mock_api::{MockApi, Reply};
use system_tests::{documents, yaml};

const SETTINGS: &str = "rules: [{name: cost, labels: [cost-center], onConflict: keep}]";
const SHOP: &str =
    "{kind: Namespace, metadata: {name: shop, labels: {cost-center: retail, product: shoes}}}";

/// The cluster has both kinds of claims.
fn mock(objects: impl IntoIterator<Item = Value>) -> MockApi {
    let discovery =
        "{items: [{metadata: {name: resource.k8s.io}, versions: [{version: v1, resources: [
        {resource: resourceclaims, responseKind: {kind: ResourceClaim}, scope: Namespaced}]}]},
        {versions: [{version: v1, resources: [
        {resource: persistentvolumeclaims, responseKind: {kind: PersistentVolumeClaim}, scope: Namespaced, verbs: [list, patch]}]}]}]}";
    let script = move |call: &system_tests::mock_api::Call, _: &mut _| {
        (call.url == "/apis").then(|| Reply::Status(200, yaml(discovery)))
    };
    let api = MockApi::start([yaml(SHOP)].into_iter().chain(objects).collect(), Box::new(script));
    api.with(|objects| objects.page_size = None);
    api
}

fn pod(name: &str, labels: &str, requests: Value) -> Value {
    let spec = json!({"nodeName": "one", "containers": [{"name": "app", "resources": {"requests": requests}}]});
    json!({"kind": "Pod", "metadata": {"name": name, "namespace": "shop", "labels": yaml(labels)}, "spec": spec})
}

fn queued(mut pod: Value) -> Value {
    pod["spec"]["nodeName"].take();
    pod["status"] = json!({"phase": "Pending"});
    pod
}

fn total_of(api: &MockApi) -> Value {
    api.run("report --by cost-center -o json", SETTINGS).exits(0).json()["total"].take()
}

#[test]
fn an_empty_value_is_told_from_none() {
    let api = mock([
        pod("empty", "{cost-center: ''}", json!({"cpu": "2"})),
        pod("bare", "{}", json!({"cpu": "1"})),
    ]);
    let settings = "propagatedLabels: [product]";
    let sheet = api.run("report --by cost-center -o csv", settings).stdout;
    assert!(
        sheet.contains("\n(empty),allocated,1,2000,") && sheet.contains("\n,unallocated,1,1000,"),
        "{sheet}"
    );
    api.run("status -o csv", SETTINGS).says("cost-center,(empty),1,").says("cost-center,,1,");
}

#[test]
fn a_pod_that_waits_for_a_node_has_a_row_of_its_own_and_no_share() {
    let api = mock([
        pod("web", "{cost-center: retail}", json!({"cpu": "4"})),
        queued(pod("batch", "{}", json!({"cpu": "96"}))),
    ]);
    assert_eq!(total_of(&api)["cpuMillis"], 4000);
    let table =
        api.run("report --by cost-center", SETTINGS).says("Not allocated: 0% of CPU").stdout;
    let has_row = |row: &str| table.lines().any(|line| line.split_whitespace().eq(row.split(' ')));
    assert!(
        has_row("retail allocated 1 4 100% 0.00Gi -") && has_row("<none> waiting 1 96 - 0.00Gi -"),
        "{table}"
    );
}

#[test]
fn made_up_resources_neither_hide_the_gpus_nor_swell_the_sheet() {
    let odd = |number: usize| {
        let requests = (0..10).map(|index| (format!("a.example.com/r{number}-{index}"), "900"));
        queued(pod(
            &format!("odd-{number}"),
            &format!("{{cost-center: c{number}}}"),
            Value::from_iter(requests),
        ))
    };
    let training = pod("training", "{cost-center: retail}", json!({"example.com/gpu": "8"}));
    let api = mock((0..300).map(odd).chain([training]));
    assert_eq!(total_of(&api)["extended"], json!({"example.com/gpu": 8}));
    let sheet = api.run("report --by cost-center -o csv", SETTINGS).stdout;
    let header: Vec<&str> = sheet.lines().next().unwrap().split(',').collect();
    assert_eq!(header.len(), 1 + 13 + 11, "{header:?}");
    assert!(header.contains(&"(other)"));
}

#[test]
fn only_the_first_line_of_the_status_sheet_has_the_settings() {
    let api = mock((0..3).map(|number| {
        pod(&format!("p{number}"), &format!("{{cost-center: c{number}}}"), json!({}))
    }));
    let sheet = api.run("status -o csv", SETTINGS).stdout;
    assert_eq!(
        sheet.lines().map(|line| line.contains("onConflict")).collect::<Vec<_>>(),
        [false, true, false, false]
    );
}

#[test]
fn storage_is_in_the_headline_and_the_sheet_has_shares() {
    let claim = |name: &str, labels: &str, size: &str| {
        let metadata = json!({"name": name, "namespace": "shop", "labels": yaml(labels)});
        json!({"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"resources": {"requests": {"storage": size}}}})
    };
    let api =
        mock([claim("ours", "{cost-center: retail}", "31Gi"), claim("nobodys", "{}", "69Gi")]);
    let settings =
        "rules: [{name: cost, match: {kinds: [PersistentVolumeClaim]}, labels: [cost-center]}]";
    api.run("report --by cost-center", settings).says("69.0% of storage");
    api.run("report --by cost-center -o csv", settings)
        .says(",storagePercent\n")
        .says(",69.0000\n")
        .says(",31.0000\n");
}

#[test]
fn a_key_that_nothing_has_gets_its_cause() {
    let api = mock([pod("web", "{}", json!({}))]);
    api.run("report --by product", SETTINGS)
        .says("no rule copies it. Add product to propagatedLabels");
    api.run("report --by prodcut", SETTINGS).says("Did you mean product?");
}

#[test]
fn ingresses_count_once_they_have_an_address_and_devices_once_they_are_allocated() {
    let api = mock(documents(
        "
{kind: Ingress, metadata: {name: public, namespace: shop}, spec: {}, status: {loadBalancer: {ingress: [{hostname: a.example}]}}}
---
{kind: Ingress, metadata: {name: new, namespace: shop}, spec: {}, status: {loadBalancer: {}}}
---
kind: ResourceClaim
metadata: {name: held, namespace: shop}
spec: {devices: {requests: [
  {name: two, exactly: {deviceClassName: gpu.example.com, count: 2}},
  {name: any, firstAvailable: [{name: large, deviceClassName: gpu.example.com}, {name: small, deviceClassName: slice.example.com}]}]}}
status: {allocation: {devices: {results: [{request: two}, {request: two}, {request: any/small}, {request: two, adminAccess: true}]}}}
---
{kind: ResourceClaim, metadata: {name: asked, namespace: shop}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu.example.com}}]}}, status: {}}",
    ));
    let total = total_of(&api);
    assert_eq!(total["ingresses"], 1);
    let devices = "{gpu.example.com.deviceclass.resource.k8s.io/devices: 2, slice.example.com.deviceclass.resource.k8s.io/devices: 1}";
    assert_eq!(total["extended"], yaml(devices));
}

#[test]
fn during_a_resize_of_the_whole_pod_the_larger_figure_counts_unless_it_cannot_be_met() {
    for (asked, granted, reason, counted) in
        [("2", "6", "Deferred", 6000), ("8", "6", "Deferred", 8000), ("8", "6", "Infeasible", 6000)]
    {
        let mut resized = pod("web", "{}", json!({"cpu": "1"}));
        resized["spec"]["resources"] = json!({"requests": {"cpu": asked}});
        let conditions = json!([{"type": "PodResizePending", "reason": reason}]);
        resized["status"] =
            json!({"resources": {"requests": {"cpu": granted}}, "conditions": conditions});
        assert_eq!(total_of(&mock([resized]))["cpuMillis"], counted);
    }
}

#[test]
fn status_names_a_key_that_exporters_take_for_ours() {
    let api = mock([
        pod("a", "{cost-center: retail, cost_center: old}", json!({})),
        pod("b", "{costCenter: old, costcenter: other}", json!({})),
    ]);
    let ran = api
        .run("status", SETTINGS)
        .says("take cost_center and cost-center for one label")
        .says("take costCenter and");
    assert!(!ran.stdout.contains("costcenter"));
}

#[test]
fn our_record_is_no_cause() {
    let mut stale = pod("web", "{cost-center: retail}", json!({}));
    stale["metadata"]["annotations"] = json!({"label-propagator/managed": "{}"});
    let ran = mock([stale]).run("status", SETTINGS).says("only renews our record: 1");
    assert!(!ran.stdout.contains("label-propagator/managed"));
}

#[test]
fn a_key_for_other_kinds_than_workloads_has_a_coverage() {
    let services = "
{kind: Service, metadata: {name: a, namespace: shop, labels: {cost-center: retail}}, spec: {}}
---
{kind: Service, metadata: {name: b, namespace: shop}, spec: {}}";
    let settings = "rules: [{name: cost, match: {kinds: [Service]}, labels: [cost-center]}]";
    let table = mock(documents(services)).run("status --fail-on missing", settings).exits(1).stdout;
    assert!(
        table.lines().nth(1).unwrap().split_whitespace().rev().take(3).eq(["1/2", "0/0", "50%"]),
        "{table}"
    );
}
