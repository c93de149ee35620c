//! Helm 4 with the plugin as its post-renderer, and Helm 3 and 4 under the cost recipe.

use serde_json::{Value, json};
use system_tests::cost::{COST, cost, recipe, retail_under, template_cost};
use system_tests::program::{command, run};
use system_tests::sandbox::{Sandbox, TEAM, team, uids};
use system_tests::tenant::service;
use system_tests::{project, yaml};

#[test]
fn it_uses_helms_context_and_a_sync_stands_in_the_way_of_no_upgrade_or_rollback() {
    let (sandbox, folder) = (Sandbox::new("helmed"), tempfile::tempdir().unwrap());
    let mut kubeconfig = yaml(&std::fs::read_to_string(&sandbox.plane.kubeconfig).unwrap());
    kubeconfig["current-context"] = "nobody".into();
    std::fs::create_dir_all(folder.path().join("chart/templates")).unwrap();
    for (name, content) in [
        ("kubeconfig", kubeconfig.to_string()),
        ("settings.yaml", "{propagatedLabels: [team], templates: never}".into()),
        ("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}".into()),
        (
            "chart/templates/web.yaml",
            propagator_documents::to_yaml(&sandbox.workload("Deployment", "{app: web}")),
        ),
    ] {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let helm = |arguments: &str| {
        let mut helm =
            command(&format!("helm {arguments} --kubeconfig kubeconfig --kube-context=admin"));
        run(
            helm.env("HELM_PLUGINS", project("packaging"))
                .env("KUBECACHEDIR", "cache")
                .current_dir(&folder),
            "",
        )
        .exits(0)
    };
    let rendering =
        "web chart --post-renderer propagate --post-renderer-args=--settings=settings.yaml";
    helm(&format!("install {rendering} -n helmed-new --create-namespace"));
    helm(&format!("install {rendering} -n helmed"));
    assert_eq!(team(&sandbox.only("deployments")), Some("old"));

    for (value, then) in
        [("second", format!("upgrade {rendering}")), ("third", "rollback web 1".into())]
    {
        sandbox.label(Some(value));
        sandbox.run("kubectl propagate sync --settings -", TEAM).exits(0);
        assert_eq!(team(&sandbox.only("deployments")), Some(value));
        sandbox.label(Some("later"));
        helm(&format!("{then} -n helmed"));
    }
}

#[test]
fn a_slow_sync_leaves_no_field_manager_behind_that_a_rollback_conflicts_with() {
    let sandbox = Sandbox::new("helm-rollback");
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &Value| {
        std::fs::write(folder.path().join(name), propagator_documents::to_yaml(content)).unwrap();
    };
    std::fs::create_dir(folder.path().join("templates")).unwrap();
    write("Chart.yaml", &json!({"apiVersion": "v2", "name": "web", "version": "1.0.0"}));
    for name in ["a", "b", "c"] {
        let mut deployment = sandbox.workload("Deployment", &format!("{{app: {name}}}"));
        deployment["metadata"]["name"] = name.into();
        deployment["metadata"]["labels"]["team"] = "of-{{.Values.team}}".into();
        write(&format!("templates/{name}.yaml"), &deployment);
    }
    let helm = |arguments: &str| sandbox.run(&format!("helm {arguments}"), "").exits(0);
    let chart = folder.path().display();
    helm(&format!("install web {chart} --set team=first"));
    helm(&format!("upgrade web {chart} --set team=second"));
    sandbox.rolled_out();

    // A new record makes the Deployment's controller write the status. At this rate it does so
    // before the call by which we give up our fields.
    let pruning = "{propagatedLabels: [team], prune: true}";
    sandbox.run("kubectl-propagate sync --qps 5 --settings -", pruning).exits(0);
    for deployment in sandbox.list("deployments") {
        assert_eq!(team(&deployment), Some("old"));
        let entries = deployment["metadata"]["managedFields"].as_array().unwrap();
        assert!(entries.iter().any(|entry| entry["operation"] == "Apply"), "{entries:?}");
        assert!(entries.iter().all(|entry| entry["manager"] != "label-propagator"), "{entries:?}");
    }
    helm("rollback web 1");
    for deployment in sandbox.list("deployments") {
        assert_eq!(team(&deployment), Some("of-first"));
    }
}

/// Takes a chart that states a cost centre of its own through a release's life.
fn corrects_a_chart_with_another_value(helm: &str, version: &str) {
    let sandbox = retail_under(&format!("helm-{version}"), &recipe());
    run(&mut command(&format!("{helm} version --short")), "").says(&format!("{version}."));
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["labels"][COST] = "stated".into();
    deployment["spec"]["template"]["metadata"]["labels"][COST] = "stated".into();
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = "app:{{.Values.tag}}".into();
    let mut front = service("front", &json!({"app": "web"}));
    front["metadata"]["labels"] = json!({COST: "stated"});

    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("templates")).unwrap();
    for (name, content) in [
        ("Chart.yaml", json!({"apiVersion": "v2", "name": "web", "version": "1.0.0"})),
        ("templates/deployment.yaml", deployment),
        ("templates/service.yaml", front),
    ] {
        std::fs::write(folder.path().join(name), propagator_documents::to_yaml(&content)).unwrap();
    }
    let chart = folder.path().display();
    let pods_after = |arguments: &str, value: &str| {
        sandbox.run(&format!("{helm} {arguments}"), "").exits(0);
        sandbox.rolled_out();
        let pods = sandbox.pods(1);
        let deployment = sandbox.only("deployments");
        for object in [&deployment, &pods[0], &sandbox.only("services")] {
            assert_eq!(cost(object), Some(value), "after {arguments}");
        }
        assert_eq!(template_cost(&deployment), Some(value), "after {arguments}");
        pods
    };

    let installed = pods_after(&format!("install web {chart} --set tag=1"), "retail");
    let unchanged = pods_after(&format!("upgrade web {chart} --set tag=1"), "retail");
    assert_eq!(uids(&unchanged), uids(&installed));
    pods_after(&format!("upgrade web {chart} --set tag=2"), "retail");
    sandbox.relabel_key(COST, Some("outlet"));
    sandbox.run("kubectl-propagate sync --settings -", &recipe().to_string()).exits(0);
    let rolled_back = pods_after("rollback web 1", "outlet");
    assert_eq!(rolled_back[0]["spec"]["containers"][0]["image"], "app:1");
}

#[test]
fn version_3_upgrades_and_rolls_back_a_chart_that_states_another_value() {
    corrects_a_chart_with_another_value(".tools/deployers/bin/helm", "v3");
}

#[test]
fn version_4_upgrades_and_rolls_back_a_chart_that_states_another_value() {
    corrects_a_chart_with_another_value("helm", "v4");
}
