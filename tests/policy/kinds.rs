//! What plain settings do to each kind of object.

use serde_json::json;

use crate::support::*;

#[test]
fn plain_settings_cost_exactly_the_go_policys_one_call() {
    let reply = Case::create(&workload("Deployment")).run();
    let call = json!({"api_version": "v1", "kind": "Namespace", "name": "shop", "namespace": null, "disable_cache": false, "field_masks": null});
    assert_eq!(reply.calls, [call]);
}

#[test]
fn every_byte_outside_the_labels_comes_back() {
    let object = r#"{ "z" : 1.10e+400, "metadata":{"labels":{"b":"\u0041"} }, "big":123456789012345678901234567890 }"#;
    let payload = format!(
        r#"{{"request":{{"kind":{{"kind":"Pod"}},"namespace":"shop","object":{object}}},"settings":{{"propagatedLabels":["team"]}}}}"#
    );
    let response =
        namespace_label_propagator::validate(payload.as_bytes(), &Case::create(&pod("{}")));
    let record = json!({RECORD: r#"{"v":2,"labels":{"team":{"wrote":"new"}}}"#});
    let expected =
        object.replace(r#"0041"} "#, &format!(r#"0041","team":"new"}} ,"annotations":{record}"#));
    assert!(
        String::from_utf8(response)
            .unwrap()
            .ends_with(&format!(r#""mutated_object":{expected}}}"#))
    );
}

#[test]
fn absent_or_null_metadata_is_created_but_a_template_is_not() {
    let bare = yaml("{apiVersion: v1, kind: ReplicationController, spec: {}}");
    Case::create(&bare).run().has("/metadata", "{labels: {team: new}}").has("/spec", "{}");
    Case::create(&bare.set("/spec/template", "null")).run().has("/spec", "{template: null}");
    for template in ["{}", "{metadata: null}", "{metadata: {}}", "{metadata: {labels: null}}"] {
        Case::create(&bare.set("/spec/template", template))
            .run()
            .has("/spec/template", "{metadata: {labels: {team: new}}}");
    }
}

#[test]
fn hand_written_requests_may_leave_things_out() {
    for kind in ["{kind: deployment}", "{group: '', kind: DEPLOYMENT}", "null"] {
        let case = Case::create(&workload("Deployment"))
            .request("/kind", kind)
            .request("/options", "null");
        case.request("/operation", "null")
            .request("/oldObject", "null")
            .run()
            .has(TEMPLATE, "{app: web, team: new}");
    }
    let namespaced = pod("{}").set("/metadata/namespace", "shop");
    Case::create(&namespaced).request("/namespace", "null").run().has(OWN, "{team: new}");
}

#[test]
fn a_kind_of_the_same_name_in_another_group_is_not_the_built_in_one() {
    let foreign = workload("StatefulSet").set("/apiVersion", "apps.kruise.io/v1beta1");
    Case::create(&foreign).run().has(OWN, "{team: new}").has(TEMPLATE, "{app: web}");
}

#[test]
fn any_other_kind_gets_its_own_labels_and_a_cluster_wide_one_none() {
    let service = yaml("{apiVersion: v1, kind: Service, spec: {selector: {team: old}}}");
    Case::create(&service).run().has(OWN, "{team: new}").has("/spec/selector", "{team: old}");
    let volume = yaml("{apiVersion: v1, kind: PersistentVolume}");
    Case::create(&volume).request("/namespace", "null").run().is_untouched().read(&[]);
}

#[test]
fn an_empty_value_is_a_value() {
    Case::create(&pod("{team: old}")).namespace_labels("{team: ''}").run().has(OWN, "{team: ''}");
    Case::create(&pod("{team: old}")).namespace_labels("null").run().is_untouched().is_silent();
}

#[test]
fn the_audit_annotation_lists_each_changed_key_once() {
    let case = Case::create(&workload("CronJob"))
        .option("propagatedAnnotations", "[note]")
        .namespace("annotations", "{note: hi}");
    assert_eq!(
        case.run().response["audit_annotations"],
        json!({"changed-keys": "labels: team; annotations: label-propagator/managed, note"})
    );
}

#[test]
fn kubernetes_own_types_read_what_was_written_to_them() {
    use k8s_openapi::api::core::v1::PodTemplateSpec;
    use k8s_openapi::api::{apps::v1 as apps, batch::v1 as batch};

    let team = |template: &PodTemplateSpec| {
        template.metadata.clone().unwrap().labels.unwrap()["team"].clone()
    };
    let deployment = apps::Deployment { spec: Some(Default::default()), ..Default::default() };
    let admitted = Case::create(&serde_json::to_value(deployment).unwrap()).run().object;
    assert_eq!(
        team(&serde_json::from_value::<apps::Deployment>(admitted).unwrap().spec.unwrap().template),
        "new"
    );
    let admitted = Case::create(&workload("CronJob")).run().object;
    let job =
        serde_json::from_value::<batch::CronJob>(admitted).unwrap().spec.unwrap().job_template;
    assert_eq!(team(&job.spec.unwrap().template), "new");
}
