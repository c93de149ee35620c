//! `kubectl propagate diff` shows what new settings would do.

use serde_json::{Value, json};
use system_tests::installation::Release;
use system_tests::program::Ran;
use system_tests::sandbox::Sandbox;
use system_tests::workloads::{label, objects, populated};
use system_tests::yaml;

const OLD: &str = "{prune: true, templates: onRollout,
    propagatedLabels: [team], rules: [{name: tier, labels: [{key: tier, value: one}]}]}";
const NEW: &str = "{prune: true, templates: onRollout,
    propagatedLabels: [region], retired: [team], rules: [{name: tier, labels: [{key: tier, value: two}]}]}";

/// The policy's selector keeps `-A` to the sandbox.
fn diff(sandbox: &Sandbox<'_>, flags: &str, settings: &str) -> Ran {
    let line = format!("kubectl propagate diff --settings - --policy {} -A {flags}", sandbox.name);
    sandbox.run(&line, settings)
}

/// Counts what has become of a label, in the form of an entry of `effect.keys`.
fn what_became_of(key: &str, before: &[Value], after: &[Value]) -> Value {
    let mut gain = 0;
    let mut change = 0;
    let mut lose = 0;
    for (old, new) in before.iter().zip(after) {
        match (label(old, key), label(new, key)) {
            (None, Some(_)) => gain += 1,
            (Some(_), None) => lose += 1,
            (old, new) if old != new => change += 1,
            _ => {}
        }
    }
    json!({"field": "labels", "key": key, "gain": gain, "change": change, "lose": lose})
}

#[test]
fn it_changes_nothing_and_foretells_what_a_sync_then_does() {
    let sandbox = populated("foretold", 2);
    sandbox.create("Pod");
    sandbox.patch_namespace(&yaml("labels: {region: eu}"));
    let release = Release::install(&sandbox, OLD);
    let sync = || sandbox.kubectl("propagate sync --policy foretold -A -o json").json();
    sync();
    sandbox.service("pin", &json!({"app": "pod", "tier": "one"})).exits(0);
    let before = objects(&sandbox);

    diff(&sandbox, "", OLD).exits(0);
    diff(&sandbox, "", NEW)
        .exits(1)
        .says("5 objects")
        .says("tier: one → two")
        .says("Service foretold/pin");
    let report = diff(&sandbox, "-o json", NEW).exits(1).json();
    assert_eq!(report["version"], 1);
    let cluster = &report["clusters"][0];
    assert_eq!(cluster["context"], "admin");
    assert_eq!(cluster["error"], Value::Null);
    assert_eq!(cluster["complete"], true);
    let effect = &cluster["effect"];
    assert_eq!(effect["restarts"], 2);
    assert_eq!(effect["restartsOnAnyUpdate"], false);
    assert!(effect["selecting"].to_string().contains("pin"), "{effect}");
    for (old, new) in before.iter().zip(objects(&sandbox)) {
        assert_eq!(new["metadata"]["labels"], old["metadata"]["labels"]);
    }

    release.upgrade(NEW);
    let done = sync()["clusters"][0].take();
    for (foretold, counted, expected) in
        [("changes", "changed", 5), ("holds", "held", 1), ("failures", "failed", 0)]
    {
        assert_eq!(effect[foretold]["count"], expected, "{effect}");
        assert_eq!(done[counted], expected, "{done}");
    }
    let after = objects(&sandbox);
    let keys = ["region", "team", "tier"].map(|key| what_became_of(key, &before, &after));
    assert_eq!(effect["keys"], json!(keys));
    diff(&sandbox, "", NEW).exits(0);

    let strict = "rules: [{name: owner, labels: [owner], onMissing: reject}]";
    let effect = diff(&sandbox, "-o json", strict).json()["clusters"][0]["effect"].take();
    assert!(effect["rejections"]["count"].as_u64().unwrap() > 0, "{effect}");
    assert_eq!(effect["leftBehind"], 5);
}
