//! kubectl's first server-side apply of an object is several writes. Just after a relabel, the
//! first can meet admission's cache with the old value, and the last with the new.

use serde_json::{Value, json};
use system_tests::sandbox::{Sandbox, team};
use system_tests::{eventually, until};

/// Applies a new image just after a relabel, and returns the number of rollouts. Nothing can make
/// the cache expire in the middle of a command, so the last write is sent again once it has.
fn rollouts_of_an_apply(sandbox: &Sandbox<'_>) -> usize {
    sandbox.kubectl("delete deployments --all --cascade=foreground");
    sandbox.relabel(Some("before"));
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    sandbox.send("apply", &deployment);
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2".into();
    sandbox.rolled_out();

    sandbox.label(Some("after"));
    sandbox.send("apply --server-side", &deployment);
    sandbox.rolled_out();
    sandbox.relabel(Some("after"));
    sandbox.send("apply --server-side", &deployment);
    sandbox.rolled_out();
    sandbox.list("replicasets").len() - 1
}

fn admitting(name: &str, mut settings: Value) -> Sandbox<'static> {
    let mut sandbox = Sandbox::new(name);
    settings["propagatedLabels"] = json!(["team"]);
    sandbox.admit(&settings.to_string());
    sandbox
}

#[test]
fn under_always_it_can_be_two_rollouts() {
    let sandbox = admitting("apply-always", json!({"templates": "always"}));
    // It is one if the cache happens to expire before the first write.
    let rollouts = eventually("the first write to meet the old value", || {
        Some(rollouts_of_an_apply(&sandbox)).filter(|rollouts| *rollouts != 1)
    });
    assert_eq!(rollouts, 2);
}

#[test]
fn under_on_rollout_it_is_one() {
    let sandbox = admitting("apply-on-rollout", json!({"templates": "onRollout"}));
    assert_eq!(rollouts_of_an_apply(&sandbox), 1);
}

#[test]
fn without_the_cache_it_is_one() {
    let sandbox = admitting("apply-uncached", json!({"templates": "always", "disableCache": true}));
    assert_eq!(rollouts_of_an_apply(&sandbox), 1);
    until("the old Pod to go", || sandbox.list("pods").len() == 1);
    assert_eq!(team(&sandbox.only("pods")), Some("after"));
}
