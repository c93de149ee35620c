//! What teams can do with their own rights, and what the reports say of the namespaces they leave.

use serde_json::json;
use system_tests::cost::{COST, cost};
use system_tests::until;

use super::estate::{
    ANN_OF_CHECKOUT, CLUSTER_ADMIN, Estate, PARENT, PAT_OF_PLATFORM, SAM_OF_SEARCH, object, recipe,
};

#[test]
fn a_team_chooses_its_own_row_and_only_the_platform_changes_it() {
    let mut estate = Estate::new(recipe("projects"));
    estate.admit();
    let refused = |person, labels| estate.create_namespace(person, "refused", labels).exits(1);
    refused(PAT_OF_PLATFORM, "").says("team");
    refused(SAM_OF_SEARCH, "team: CC-9999").says("CC-9999");
    refused(SAM_OF_SEARCH, "team: serach").says("team=search");
    refused(SAM_OF_SEARCH, "team: checkout").says("checkout-devs");

    estate.create_namespace(ANN_OF_CHECKOUT, "shop", "team: checkout, project: web").exits(0);
    let joining = format!("{PARENT}: shop");
    refused(SAM_OF_SEARCH, &joining).says("checkout-devs");
    estate.create_namespace(ANN_OF_CHECKOUT, "shop-test", &joining).exits(0);
    let pod = estate.run_pod(ANN_OF_CHECKOUT, "shop-test", "web");
    assert_eq!(cost(&pod), Some("CC-1001"));
    assert_eq!(pod["metadata"]["labels"]["project"], "web");

    let controller = estate.start_controller();
    let move_to_search = "label namespace shop team=search --overwrite";
    estate.kubectl(ANN_OF_CHECKOUT, move_to_search).exits(1).says("platform-admins");
    estate.kubectl(SAM_OF_SEARCH, move_to_search).exits(1).says("platform-admins");
    estate.kubectl(ANN_OF_CHECKOUT, "label namespace shop team-").exits(1);
    estate.kubectl(PAT_OF_PLATFORM, move_to_search).exits(0);
    until("the Pod of the child to follow", || {
        estate.label_of("namespaces/shop-test/pods/web", COST) == "CC-2001"
    });
    controller.terminate();
}

#[test]
fn a_namespace_that_was_wrong_before_is_reported_and_hands_nothing_down() {
    let mut settings = recipe("governed-cost-centers");
    settings["exceptions"] = json!([
        {"namespace": "shop", "name": "erp", "reason": "its licence checks labels", "until": "2999-12-31"},
        {"namespace": "shop", "name": "crm", "reason": "it was being moved", "until": "2020-01-01"},
    ]);
    let mut estate = Estate::new(settings);
    estate.create_namespace(CLUSTER_ADMIN, "old", "team: CC-9999").exits(0);
    estate.create_namespace(CLUSTER_ADMIN, "shop", "team: checkout").exits(0);
    estate.admit();

    assert_eq!(cost(&estate.run_pod(SAM_OF_SEARCH, "old", "web")), None);
    estate.kubectl(SAM_OF_SEARCH, "annotate namespace old note=hello").exits(0).says("CC-9999");
    // The module reads the date from the policy server's clock.
    assert_eq!(cost(&estate.run_pod(ANN_OF_CHECKOUT, "shop", "erp")), None);
    assert_eq!(cost(&estate.run_pod(ANN_OF_CHECKOUT, "shop", "crm")), Some("CC-1001"));

    estate.plugin("sync -A").exits(0);
    let report = estate.plugin("status -A -o json").json();
    let pods = &report["clusters"][0]["keys"][0]["pods"];
    assert_eq!([&pods["correct"], &pods["invalid"], &pods["excepted"]], [1, 1, 1], "{report}");
    assert!(!estate.plugin("status -A").says("CC-9999").stdout.contains("100%"));
    estate.plugin("status -A --fail-on invalid").exits(1);
    estate.plugin("status -n shop --fail-on invalid").exits(0);
    estate.plugin("status -n shop --fail-on excepted").exits(1);
    estate.plugin("explain pod/erp -n shop").says("its licence checks labels");
    estate.kubectl(SAM_OF_SEARCH, "delete namespace old").exits(0);
}

#[test]
fn a_parent_without_a_team_cannot_be_joined() {
    let mut estate = Estate::new(recipe("projects"));
    estate.create_namespace(CLUSTER_ADMIN, "unlabelled", "").exits(0);
    estate.admit();
    let labels = format!("{PARENT}: unlabelled, team: search");
    estate.create_namespace(SAM_OF_SEARCH, "lurker", &labels).exits(1).says("correct the parent");
}

#[test]
fn the_usual_ways_to_make_a_namespace_work_and_an_excluded_name_is_not_for_tenants() {
    let mut estate = Estate::new(recipe("governed-cost-centers"));
    estate.admit();
    until("the API server's own check", || {
        let traefik = object("Namespace", "traefik", "team: checkout");
        estate
            .send(SAM_OF_SEARCH, "create --dry-run=server", &traefik)
            .stderr
            .contains("only the platform")
    });
    estate.create_namespace(CLUSTER_ADMIN, "traefik", "").exits(0);
    estate.kubectl(SAM_OF_SEARCH, "label namespace traefik team=checkout").exits(1);
    estate.kubectl(SAM_OF_SEARCH, "annotate namespace traefik note=a").exits(0);
    estate.kubectl(PAT_OF_PLATFORM, "label namespace traefik team=checkout").exits(0);

    estate.kubectl(SAM_OF_SEARCH, "create namespace finder").exits(0).says("team=search");
    assert_eq!(estate.label_of("namespaces/finder", COST), "CC-2001");

    estate
        .kubectl(CLUSTER_ADMIN, "create clusterrolebinding edit --clusterrole=edit --group=tenants")
        .exits(0);
    until("the role", || {
        estate.kubectl(SAM_OF_SEARCH, "auth can-i create secrets").code == Some(0)
    });
    let chart = tempfile::tempdir().unwrap();
    std::fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}")
        .unwrap();
    let install = |helm: &str, namespace: &str, person: &str| {
        let person =
            person.replace("--as=", "--kube-as-user=").replace("--as-group", "--kube-as-group");
        let chart = chart.path().display();
        estate
            .run(
                &format!("{helm} install app {chart} -n {namespace} --create-namespace {person}"),
                "",
            )
            .exits(0);
    };
    let helm_3 = system_tests::project(".tools/deployers/bin/helm").display().to_string();
    install("helm", "by-helm-4", SAM_OF_SEARCH);
    install(&helm_3, "by-helm-3", SAM_OF_SEARCH);
    install(&helm_3, "finder", CLUSTER_ADMIN);
    for name in ["by-helm-4", "by-helm-3", "finder"] {
        assert_eq!(estate.label_of(&format!("namespaces/{name}"), "team"), "search");
    }

    let preview = |person: &str, name: &str, labels: &str| {
        let file = chart.path().join("namespace.json");
        std::fs::write(&file, object("Namespace", name, labels).to_string()).unwrap();
        estate.plugin(&format!("preview -f {} --fail-on rejected {person}", file.display()))
    };
    preview(SAM_OF_SEARCH, "shop", "team: checkout").exits(1).says("checkout-devs");
    preview(ANN_OF_CHECKOUT, "shop", "team: checkout").exits(0);
    preview(ANN_OF_CHECKOUT, "finder", "team: search").exits(0);
    preview(ANN_OF_CHECKOUT, "finder", "team: checkout").exits(1).says("platform-admins");
}

#[test]
fn a_tenant_labels_a_child_namespace_with_rights_in_it_alone() {
    let mut settings = recipe("projects");
    settings["propagatedLabels"] = json!(["env"]);
    let mut estate = Estate::new(settings);
    estate.admit();
    estate.create_namespace(ANN_OF_CHECKOUT, "top", "team: checkout").exits(0);
    estate.create_namespace(ANN_OF_CHECKOUT, "shop", &format!("{PARENT}: top")).exits(0);
    estate.run_pod(ANN_OF_CHECKOUT, "shop", "web");
    for line in [
        "create role labeller --verb=patch --resource=namespaces",
        "create rolebinding labeller --role=labeller --user=tess",
        "create rolebinding edit --clusterrole=edit --user=tess",
    ] {
        estate.kubectl(CLUSTER_ADMIN, &format!("{line} -n shop")).exits(0);
    }
    until("the roles", || {
        estate.kubectl("--as=tess", "auth can-i patch pods -n shop").code == Some(0)
    });
    let ran = estate.plugin("label namespace/shop env=prod --yes --as=tess").exits(0);
    assert!(!ran.stderr.contains("forbidden"), "{ran:?}");
    assert_eq!(estate.label_of("namespaces/shop/pods/web", "env"), "prod");
}
