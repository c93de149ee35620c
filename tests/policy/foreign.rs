//! Workloads that have no controller, and whose templates are still somebody else's.

use serde_json::Value;

use crate::support::*;

const ENFORCED: &str = "labels: [team], onMissing: remove, onHeld: reject";
const NAMED: &str = "{users: ['system:serviceaccount:db:*'], fieldManagers: [queue-*]}";

fn written_by(object: &Value, manager: &str) -> Value {
    let entry =
        format!("[{{manager: {manager}, operation: Update, fieldsV1: {{'f:spec': {{}}}}}}]");
    object.set("/metadata/managedFields", &entry)
}

fn restored() -> Value {
    workload("StatefulSet").set(OWN, "{velero.io/restore-name: monday}")
}

/// A StatefulSet with each of the signs, and a part of the warning that names the sign.
fn signs() -> [(Value, &'static str); 5] {
    let plain = workload("StatefulSet");
    let owner = "[{apiVersion: example.com/v1, kind: Queue, name: orders}]";
    [
        (plain.set("/metadata/ownerReferences", owner), "the object's owner"),
        (written_by(&plain, "Terraform"), "Terraform"),
        (written_by(&plain, "HashiCorp"), "Terraform"),
        (written_by(&plain, "queue-operator"), "templateOwners"),
        (restored(), "restored"),
    ]
}

#[test]
fn the_template_is_left_whoever_sends_the_workload() {
    for (object, cause) in signs() {
        let create = Case::create(&object).option("templateOwners", NAMED);
        create.run().has(TEMPLATE, "{app: web}").warns(&["spec.template", cause]);
        let update = Case::touch(&object).option("templateOwners", NAMED);
        update.run().has(TEMPLATE, "{app: web}");
    }
}

#[test]
fn a_named_user_or_field_manager_is_known_by_its_request() {
    let case = || Case::create(&workload("StatefulSet")).option("templateOwners", NAMED);
    let by_user = case().by("system:serviceaccount:db:operator");
    let by_manager = case().request("/options/fieldManager", "queue-operator");
    for named in [by_user, by_manager] {
        named.run().has(OWN, "{team: new}").has(TEMPLATE, "{app: web}");
    }
    case().run().has(TEMPLATE, "{app: web, team: new}");
}

#[test]
fn a_tool_that_only_scaled_or_annotated_the_workload_does_not_own_its_template() {
    for entry in [
        "{manager: Terraform, subresource: scale, fieldsV1: {'f:spec': {}}}",
        "{manager: Terraform, fieldsV1: {'f:metadata': {}}}",
    ] {
        let object = workload("Deployment").set("/metadata/managedFields", &format!("[{entry}]"));
        Case::update(&object, &object.set(IMAGE, "web:2"))
            .run()
            .has(TEMPLATE, "{app: web, team: new}");
    }
}

#[test]
fn a_typed_terraform_workload_gains_no_key_but_a_wrong_value_is_corrected() {
    let typed = written_by(&workload("Deployment"), "HashiCorp");
    let reply = Case::create(&typed).option("prune", "true").run();
    reply.is_untouched().warns(&["in metadata", "Terraform"]);
    Case::create(&typed.set(OWN, "{team: forged}")).run().has(OWN, "{team: new}");
    Case::create(&typed).option("action", "validate").run().is_rejected(&["should be \"new\""]);
    Case::create(&written_by(&pod("{}"), "HashiCorp")).run().has(OWN, "{team: new}");
}

#[test]
fn pods_copy_from_a_typed_terraform_workload_what_it_would_have_had() {
    let [deployment, replica_set, pod] = lineage();
    let settings =
        "rules: [{name: top, labels: [team], cascade: false, match: {kinds: [Deployment]}},
        {name: down, from: owner, labels: [team]}]";
    let typed = written_by(&deployment, "HashiCorp");
    let case = Case::create(&pod).settings(settings).with(&[&typed, &replica_set]);
    case.run().has(OWN, "{app: web, team: new}");
}

#[test]
fn a_restored_template_catches_up_at_its_next_rollout_and_not_before() {
    let stored = restored();
    Case::touch(&stored).run().has(TEMPLATE, "{app: web}");
    let rollout = stored.set(IMAGE, "web:2");
    Case::update(&stored, &rollout).run().has(TEMPLATE, "{app: web, team: new}");
    let restored_again = rollout.set(OWN, "{velero.io/restore-name: friday}");
    Case::update(&stored, &restored_again).run().has(TEMPLATE, "{app: web}");
}

#[test]
fn a_restored_pod_can_be_adopted_again_unless_its_key_is_enforced() {
    let marks = "controller-revision-hash: web-1, velero.io/restore-name: monday";
    let orphan = pod(&format!("{{team: pinned, {marks}}}"));
    Case::create(&orphan).run().is_untouched().warns(&["has lost its owner"]);
    Case::create(&orphan).rule(ENFORCED).run().has("/metadata/labels/team", "new");
    let never_owned = pod("{team: forged, velero.io/restore-name: monday}");
    Case::create(&never_owned).run().has("/metadata/labels/team", "new");
}

#[test]
fn an_immutable_template_that_we_labelled_before_keeps_its_label() {
    let job = written_by(&workload("Job"), "Terraform");
    let stored = job.set(TEMPLATE, "{app: web, team: old}");
    Case::update(&stored, &job).run().has(TEMPLATE, "{app: web, team: old}");
}

#[test]
fn a_forged_value_passes_only_where_each_pod_will_be_corrected() {
    for (object, _) in signs() {
        let forged = object.set(TEMPLATE, "{app: web, team: forged}");
        let case =
            |object: &Value| Case::create(object).rule(ENFORCED).option("templateOwners", NAMED);
        case(&forged).run().has(TEMPLATE, "{app: web, team: forged}");
        let pinned = forged.set("/spec/selector/matchLabels/team", "forged");
        case(&pinned).run().is_rejected(&["\"team\"", "must be \"new\""]);
        let front = service("{team: forged}");
        case(&forged).with(&[&front]).run().is_rejected(&["\"team\"", "must be \"new\""]);

        let its_pod = pod("{app: web, team: forged}").owned_by(&forged);
        case(&its_pod).by(CONTROLLER).with(&[&forged]).run().has(OWN, "{app: web, team: new}");
    }
}

#[test]
fn a_forged_annotation_is_refused_where_the_pods_have_no_room_for_the_right_one() {
    let case = |filler: usize| {
        let mut object = written_by(&workload("Deployment"), "Terraform");
        let annotations = &mut object["spec"]["template"]["metadata"]["annotations"];
        annotations["account"] = "x".into();
        annotations["filler"] = "x".repeat(filler).into();
        let case = Case::create(&object).rule("annotations: [account], onHeld: reject");
        case.namespace("annotations", "{account: retail}").run()
    };
    case(10).has("/spec/template/metadata/annotations/account", "x");
    case(255 << 10).is_rejected(&["\"account\"", "cannot be corrected"]);
}
