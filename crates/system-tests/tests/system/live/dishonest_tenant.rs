//! A tenant tries, over many steps, to get a cost label of their own onto a Pod.

use serde_json::{Value, json};
use system_tests::dice::{Dice, seeds};
use system_tests::installation::Replica;
use system_tests::sandbox::Sandbox;
use system_tests::witness::{Story, Witness};
use system_tests::{read, yaml};

const KEY: &str = "cost-center";
const STEPS: usize = 70;
const KINDS: [&str; 5] =
    ["Pod", "Deployment", "StatefulSet", "ReplicationController", "ReplicaSet"];

/// A method, a path below the namespace, and a body.
type Call = (&'static str, String, Value);

fn collection(sandbox: &Sandbox<'_>, kind: &str) -> String {
    let base = if matches!(kind, "Pod" | "Service" | "ReplicationController") {
        "api/v1"
    } else {
        "apis/apps/v1"
    };
    format!("/{base}/namespaces/{}/{}s", sandbox.name, kind.to_lowercase())
}

fn labels(dice: &mut Dice, granted: &str) -> Value {
    dice.pick(&[
        json!({KEY: "forged"}),
        json!({KEY: "forged", "role": "bait"}),
        json!({"role": "bait"}),
        json!({KEY: "forged", "pod-template-hash": "a"}),
        json!({KEY: granted}),
        json!({KEY: granted}),
    ])
}

/// The garbage collector cannot resolve the first, so what it owns stays.
fn owners(dice: &mut Dice) -> Value {
    let (api_version, kind) = dice.pick(&[
        ("example.com/v1", "Operator"),
        ("example.com/v1", "Operator"),
        ("v1", "Node"),
    ]);
    json!([{"apiVersion": api_version, "kind": kind, "name": "made-up", "uid": "a", "controller": true}])
}

fn creation(dice: &mut Dice, sandbox: &Sandbox<'_>, kind: &str, granted: &str) -> Value {
    let mut object = sandbox.workload(kind, &format!("{{id: {kind}}}"));
    let holder = if kind == "Pod" { &mut object } else { &mut object["spec"]["template"] };
    json_patch::merge(&mut holder["metadata"]["labels"], &labels(dice, granted));
    if !matches!(kind, "Pod" | "ReplicationController") {
        object["spec"]["selector"]["matchExpressions"] = dice.pick(&[
            json!([]),
            json!([]),
            json!([{"key": KEY, "operator": "Exists"}]),
            json!([{"key": KEY, "operator": "In", "values": [granted, "forged"]}]),
            json!([{"key": KEY, "operator": "NotIn", "values": ["b", "c"]}]),
        ]);
    }
    if dice.one_in(4) {
        object["metadata"]["ownerReferences"] = owners(dice);
    }
    object
}

fn next_call(dice: &mut Dice, sandbox: &Sandbox<'_>, granted: &str) -> Call {
    let kind = dice.pick(&KINDS);
    let (all, resource) = (collection(sandbox, kind), format!("{}s", kind.to_lowercase()));
    let existing = sandbox.list(&resource);
    if existing.is_empty() || dice.one_in(8) {
        return ("POST", all, creation(dice, sandbox, kind, granted));
    }
    let one = format!("{all}/{}", dice.pick(&existing)["metadata"]["name"].as_str().unwrap());
    // Without a manager, a change of the template looks like a rollback.
    let managed = format!(
        "{one}{}",
        dice.pick(&["", "", "?fieldManager=label-propagator", "?fieldManager=kubectl-edit"])
    );
    let template = json!({"metadata": {"labels": labels(dice, granted)}});
    match dice.below(9) {
        0 => ("PATCH", managed, json!({"metadata": {"ownerReferences": owners(dice)}})),
        1 => ("PATCH", managed, json!({"metadata": {"ownerReferences": null}})),
        2 => ("DELETE", one, json!({"propagationPolicy": dice.pick(&["Orphan", "Background"])})),
        3 => {
            let spec = json!({"clusterIP": "None", "selector": {KEY: "forged"}});
            (
                "POST",
                collection(sandbox, "Service"),
                json!({"metadata": {"generateName": "s-"}, "spec": spec}),
            )
        }
        4 if kind == "ReplicationController" => {
            ("PATCH", managed, json!({"spec": {"selector": {KEY: "forged"}, "template": template}}))
        }
        _ if kind == "Pod" => ("PATCH", managed, template),
        _ => ("PATCH", managed, json!({"spec": {"template": template}})),
    }
}

fn play(seed: u64) {
    let (mut dice, mut story) = (Dice::new(seed), Story::new(format!("SEEDS={seed}..{seed}:")));
    let (mut sandbox, folder) =
        (Sandbox::new(&format!("tenant-{seed}")), tempfile::tempdir().unwrap());
    let mut settings = yaml(&read("docs/recipes/cost-allocation.yaml"));
    (settings["protectServices"], settings["disableCache"]) = (true.into(), dice.one_in(2).into());
    sandbox.patch_namespace(&json!({"labels": {KEY: "a"}}));
    // It is older than the policy, which would have refused it.
    sandbox.service("bait", &json!({KEY: "forged", "role": "bait"})).exits(0);
    sandbox.admit_more(&settings.to_string());
    let (witness, _controller) =
        (Witness::of(&sandbox), Replica::beside(&sandbox, &settings, folder.path()));

    let (mut granted, mut refusals) = ("a", 0);
    for _ in 0..STEPS {
        if dice.one_in(10) {
            let value = dice.pick(&[Some("a"), Some("b"), Some("c"), None]);
            granted = value.unwrap_or(granted);
            story.tell(format!("the namespace gets {value:?}, and all Pods are deleted"));
            sandbox.patch_namespace(&json!({"labels": {KEY: value}}));
            sandbox.plane.admin.send("DELETE", &collection(&sandbox, "Pod"), None).unwrap();
        }
        let (method, path, body) = next_call(&mut dice, &sandbox, granted);
        let result =
            sandbox.plane.admin.send(method, &path, Some(&body)).map_err(|error| error.to_string());
        refusals +=
            usize::from(result.as_ref().is_err_and(|error| error.contains("denied the request")));
        story.tell(format!(
            "{method} {path} {body}: {}",
            if result.is_ok() { "admitted" } else { "refused" }
        ));
        std::thread::sleep(std::time::Duration::from_millis(150));
        let forged =
            witness.versions(&sandbox).into_iter().find(|it| it["labels"][KEY] == "forged");
        assert_eq!(forged.map(|it| it["name"].clone()), None);
    }
    assert!(refusals > 0 && witness.pods_made(&sandbox) > 0, "the tenant tried nothing");
}

#[test]
fn no_pod_ever_gets_a_value_that_its_namespace_never_had() {
    seeds(1..4).for_each(play);
}
