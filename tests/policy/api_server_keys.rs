//! Annotations that the API server validates or freezes.

use crate::support::*;

const APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io/app";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

fn refusal_of(entry: &str) -> Option<String> {
    refusal(&yaml(&format!("rules: [{{name: only, annotations: [{entry}]}}]")))
}

#[test]
fn a_key_that_must_fit_its_object_is_refused_in_every_form() {
    for key in [APPARMOR, "kubernetes.io/config.mirror", "volume.beta.kubernetes.io/storage-class"]
    {
        for entry in [
            key.to_owned(),
            format!("{{key: {key}, value: x}}"),
            format!("{{key: {key}, fromLabel: team}}"),
        ] {
            assert!(refusal_of(&entry).unwrap().contains("neither made nor edited"), "{entry}");
        }
    }
    let pattern = yaml("propagatedAnnotations: [container.apparmor.security.beta.kubernetes.io/*]");
    assert!(refusal(&pattern).unwrap().starts_with("propagatedAnnotations: "));
    let as_record = yaml(&format!("{{propagatedLabels: [team], recordAnnotation: {APPARMOR}}}"));
    assert!(refusal(&as_record).unwrap().contains("already has a meaning"));
}

#[test]
fn a_key_with_a_syntax_takes_only_a_constant() {
    assert!(refusal_of(DELETION_COST).unwrap().contains("give it a constant"));
    let constant = |value| refusal_of(&format!("{{key: {DELETION_COST}, value: '{value}'}}"));
    for valid in ["0", "-100", "2147483647"] {
        assert_eq!(constant(valid), None);
    }
    for invalid in ["", "low", "+1", "007", "2147483648"] {
        assert!(constant(invalid).unwrap().contains("whole number"), "{invalid}");
    }
}

#[test]
fn the_same_name_is_free_as_a_label_and_as_a_source() {
    assert_eq!(refusal(&yaml(&format!("propagatedLabels: [{APPARMOR}]"))), None);
    assert_eq!(refusal_of(&format!("{{key: profile, fromAnnotation: {APPARMOR}}}")), None);
}

#[test]
fn a_pattern_skips_them_even_if_it_names_their_domain() {
    Case::create(&pod("{}"))
        .settings("propagatedAnnotations: [kubernetes.io/*]")
        .namespace(
            "annotations",
            "{kubernetes.io/config.mirror: hash, kubernetes.io/description: shop}",
        )
        .run()
        .has("/metadata/annotations", "{kubernetes.io/description: shop}");
}

#[test]
fn prune_leaves_a_frozen_key_that_an_earlier_record_lists() {
    let record = format!(r#"{{"v":1,"places":{{"metadata":{{"annotations":["{APPARMOR}"]}}}}}}"#);
    let stored = pod("{}").annotated(APPARMOR, "runtime/default").annotated(RECORD, &record);
    let reply = Case::touch(&stored).option("prune", "true").run();
    assert_eq!(reply.object["metadata"]["annotations"][APPARMOR], "runtime/default");
}
