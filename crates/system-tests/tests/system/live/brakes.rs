//! What holds back the controller's removals, set through the chart's values.

use system_tests::cost::COST;
use system_tests::installation::Release;
use system_tests::workloads::{all_have, converges, populated};
use system_tests::yaml;

const TYPING_ERROR: &str = r#"braking{reason="TypingError"}"#;
const TOO_MANY_REMOVALS: &str = r#"braking{reason="TooManyRemovals"}"#;

#[test]
fn a_misspelt_key_is_named_and_prunes_nothing_until_it_is_corrected_or_forced() {
    let correct = "{prune: true, propagatedLabels: [cost-center, team]}";
    let misspelt = "{prune: true, propagatedLabels: [cost-centre, team]}";
    let sandbox = populated("misspelt", 2);
    sandbox.patch_namespace(&yaml("labels: {cost-center: retail}"));
    let mut release = Release::install(&sandbox, correct);
    let controller = release.leader("");
    converges(&sandbox, COST, Some("retail"));

    release.upgrade(misspelt);
    controller.reports(TYPING_ERROR, 1);
    let event = release.policy_event("TypingError");
    assert!(event.contains("cost-centre") && event.contains(COST), "{event}");
    // Each object is written, and keeps the key all the same.
    sandbox.label(Some("new"));
    converges(&sandbox, "team", Some("new"));
    controller.reports(r#"holds{reason="TypingError"}"#, 4);
    sandbox.run("kubectl-propagate sync --policy misspelt", "").exits(2).says("cost-centre");
    all_have(&sandbox, COST, Some("retail"));

    release.upgrade(correct);
    controller.reports(TYPING_ERROR, 0);
    controller.has_seen_pods(2, COST, "correct");
    assert_eq!(controller.metric("held_objects"), 0);
    controller.terminate();

    release.set("controller: {force: true}");
    release.upgrade(misspelt);
    let forced = release.leader("");
    converges(&sandbox, COST, None);
    assert_eq!(forced.metric(TYPING_ERROR), 0);
}

#[test]
fn nothing_is_removed_while_more_objects_than_the_limit_would_lose_a_key() {
    let sandbox = populated("limited", 3);
    let settings = "{prune: true, propagatedLabels: [team, tier]}";
    let values = yaml("controller: {maxRemovals: 4, force: true}");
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
