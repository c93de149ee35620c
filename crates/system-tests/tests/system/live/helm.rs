//! Helm 4 with the plugin as its post-renderer, and after a `sync`.

use system_tests::program::{command, run};
use system_tests::sandbox::{Sandbox, TEAM, team};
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
