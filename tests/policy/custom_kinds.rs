//! Custom kinds, whose templates are found by the paths in the settings.

use serde_json::Value;

use crate::support::*;

fn thing(spec: &str) -> Value {
    yaml(&format!("{{apiVersion: example.com/v1, kind: Thing, spec: {spec}}}"))
}

fn configured(case: Case, fields: &str) -> Case {
    case.option("customKinds", &format!("[{{group: example.com, kind: thing, {fields}}}]"))
}

#[test]
fn paths_lead_through_lists_and_maps_and_create_only_their_last_step() {
    let case =
        Case::create(&thing("{groups: [{template: {}}, {}], roles: {a: {}, b: null}, driver: {}}"));
    let case =
        case.option("propagatedAnnotations", "[note]").namespace("annotations", "{note: hi}");
    let paths = "templates: ['spec.groups[*].template'], metadata: ['spec.roles.*.podMetadata'], labelMaps: [spec.driver.labels, spec.executor.labels]";
    let metadata = "{labels: {team: new}, annotations: {note: hi}}";
    configured(case, paths).run().has("/spec", &format!(
        "{{groups: [{{template: {{metadata: {metadata}}}}}, {{}}], roles: {{a: {{podMetadata: {metadata}}}, b: null}}, driver: {{labels: {{team: new}}}}}}"
    ));
}

#[test]
fn the_selector_pins_wherever_it_is_configured_and_by_default_at_spec_selector() {
    let template = "template: {metadata: {labels: {team: old}}}";
    for (selector, path) in [
        ("selector: {team: old}", ""),
        ("pods: {matchLabels: {team: old}}", ", selector: spec.pods"),
    ] {
        let case = Case::create(&thing(&format!("{{{template}, {selector}}}")));
        configured(case, &format!("templates: [spec.template]{path}"))
            .run()
            .has(TEMPLATE, "{team: old}")
            .warns(&["selector"]);
    }
}

#[test]
fn immutable_templates_are_treated_like_a_jobs() {
    let stored = thing("{template: {metadata: {labels: {team: old}}}}");
    let case = configured(
        Case::update(&stored, &thing("{template: {}}")),
        "templates: [spec.template], immutable: true",
    );
    case.run().has(TEMPLATE, "{team: old}").warns(&["immutable"]);
}

#[test]
fn on_rollout_judges_each_template_by_itself() {
    let old = thing("{groups: [{spec: {image: one}}, {spec: {image: one}}]}");
    let case = configured(
        Case::update(&old, &old.set("/spec/groups/1/spec/image", "two")),
        "templates: ['spec.groups[*]']",
    );
    case.option("templates", "onRollout")
        .run()
        .has("/spec/groups/0/metadata", "null")
        .has("/spec/groups/1/metadata", "{labels: {team: new}}");
}

#[test]
fn a_template_of_the_wrong_shape_is_left_alone_with_a_warning() {
    let reply =
        configured(Case::create(&thing("{template: by-name}")), "templates: [spec.template]").run();
    reply
        .has(OWN, "{team: new}")
        .has("/spec/template", "by-name")
        .warns(&["spec.template", "customKinds"]);
}
