//! The annotations by which an object opts in or out, or chooses its failure policy.

use serde_json::Value;

use crate::support::*;

const ENABLED: &str = "label-propagator/enabled";
const FAILURE_POLICY: &str = "label-propagator/failure-policy";

#[test]
fn the_objects_annotation_beats_its_workloads_which_beats_the_namespaces() {
    let [deployment, replica_set, pod] = lineage();
    let said = |object: &Value, word: &str| {
        if word.is_empty() { object.clone() } else { object.annotated(ENABLED, word) }
    };
    for (on_pod, on_workload, on_namespace, is_served) in [
        ("true", "false", "false", Some(true)),
        ("false", "true", "true", Some(false)),
        ("", "true", "false", Some(true)),
        ("", "false", "true", Some(false)),
        ("", "", "true", Some(true)),
        ("", "", "false", Some(false)),
        ("", "", "", None),
    ] {
        let mut case = Case::create(&said(&pod, on_pod))
            .with(&[&replica_set, &said(&deployment, on_workload)]);
        case.cluster[0] = said(&case.cluster[0], on_namespace);
        assert!(case.run().is_mutated, "overrides are off unless they are allowed");
        assert_eq!(
            case.clone().option("allowOverrides", "[enabled]").run().is_mutated,
            is_served.unwrap_or(true)
        );
        assert_eq!(case.option("optIn", "true").run().is_mutated, is_served.unwrap_or(false));
    }
}

#[test]
fn another_word_is_ignored_with_a_warning() {
    Case::create(&pod("{}").annotated(ENABLED, "yes"))
        .option("optIn", "true")
        .run()
        .is_untouched()
        .warns(&[ENABLED, "\"yes\""]);
}

#[test]
fn failure_policy_counts_only_if_allowed_and_beside_enabled() {
    let alone = pod("{}").annotated(FAILURE_POLICY, "ignore");
    let beside = alone.annotated(ENABLED, "true");
    let run = |object, allowed| {
        Case::create(object)
            .option("allowOverrides", allowed)
            .failing("Namespace", UNREACHABLE)
            .run()
    };
    run(&beside, "[failure-policy]").is_untouched();
    run(&alone, "[failure-policy]").is_rejected(&["cannot read"]);
    run(&beside, "[enabled]").is_rejected(&["cannot read"]);
}

#[test]
fn a_namespace_can_tighten_the_failure_policy() {
    let case = Case::create(&pod("{}"))
        .rule("labels: [{key: owner, fromAnnotation: owner}]")
        .option("failurePolicy", "ignore");
    let case = case.namespace(
        "annotations",
        &format!("{{owner: no label, {ENABLED}: 'true', {FAILURE_POLICY}: fail}}"),
    );
    case.option("allowOverrides", "[failure-policy]").run().is_rejected(&["no label"]);
}
