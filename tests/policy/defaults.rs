//! What the settings do with nothing but a key, where another tool or the API server has a say.

use serde_json::Value;

use crate::support::*;

fn job(labels: &str) -> Value {
    workload("Job").set("/spec/selector", "null").set(OWN, labels).set(TEMPLATE, labels)
}

#[test]
fn a_job_without_labels_of_its_own_goes_on_taking_its_templates() {
    for (labels, expected) in [("{}", "{team: new}"), ("{app: web}", "{app: web, team: new}")] {
        Case::create(&job(labels)).run().has(OWN, "{}").has(TEMPLATE, expected);
    }
    Case::create(&job("{app: web}").set(OWN, "{own: a}")).run().has(OWN, "{own: a, team: new}");
}

#[test]
fn a_job_whose_template_is_its_owners_gets_its_name_beside_our_label() {
    let cron_job = workload("CronJob");
    let reply = Case::create(&job("{}").owned_by(&cron_job)).with(&[&cron_job]).run();
    reply.has(OWN, "{team: new, job-name: web, batch.kubernetes.io/job-name: web}");
}

#[test]
fn terraforms_update_finds_the_metadata_that_it_has_planned() {
    let by_terraform = |case: Case| case.request("/options/fieldManager", "Terraform");
    for own in ["{app: web}", "{app: web, team: chart}"] {
        let manifest = workload("Deployment").set(OWN, own);
        let stored =
            by_terraform(Case::create(&manifest)).namespace_labels("{team: old}").run().object;
        let mut sent = stored.set(IMAGE, "web:2");
        if let Some(team) = manifest["metadata"]["labels"].get("team") {
            sent["metadata"]["labels"]["team"] = team.clone();
        }
        for namespace in ["{team: new}", "{}"] {
            let applied =
                by_terraform(Case::update(&stored, &sent)).namespace_labels(namespace).run();
            assert_eq!(applied.object["metadata"], stored["metadata"], "{own} in {namespace}");
        }
    }
}

#[test]
fn owners_are_always_read_fresh_and_the_namespace_only_on_request() {
    let [_, replica_set, pod] = lineage();
    let reply = Case::create(&pod).with(&[&replica_set]).run();
    let calls = &reply.read(&["Namespace", "ReplicaSet"]).calls;
    assert_eq!([&calls[0]["disable_cache"], &calls[1]["disable_cache"]], [false, true]);
}
