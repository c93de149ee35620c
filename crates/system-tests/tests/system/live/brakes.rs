//! What holds back the controller's removals, set through the chart's values.

use system_tests::installation::Release;
use system_tests::workloads::{all_have, converges, populated};
use system_tests::yaml;

const TOO_MANY_REMOVALS: &str = r#"braking{reason="TooManyRemovals"}"#;

#[test]
fn nothing_is_removed_while_more_objects_than_the_limit_would_lose_a_key() {
    let sandbox = populated("limited", 3);
    let settings = "{prune: true, propagatedLabels: [team, tier]}";
    let values = yaml("controller: {maxRemovals: 4}");
    let release = Release::install_with(&sandbox, settings, values);
    let controller = release.leader("");
    converges(&sandbox, "team", Some("old"));

    // Each of the five objects is written, and keeps the key all the same.
    sandbox.patch_namespace(&yaml("labels: {team: null, tier: gold}"));
    converges(&sandbox, "tier", Some("gold"));
    controller.reports(TOO_MANY_REMOVALS, 1);
    controller.reports(r#"holds{reason="TooManyRemovals"}"#, 5);
    controller.rest();
    all_have(&sandbox, "team", Some("old"));
    let event = release.policy_event("TooManyRemovals");
    assert!(event.contains("5 objects"), "{event}");

    sandbox.kubectl("scale deployment/web --replicas=2");
    converges(&sandbox, "team", None);
    controller.reports(TOO_MANY_REMOVALS, 0);
    controller.terminate();
}
