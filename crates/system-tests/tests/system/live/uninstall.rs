//! A plain `helm uninstall` takes the policy server's role away only once the policy is gone.

use system_tests::kubewarden::ClusterWithKubewarden;
use system_tests::manual::Reader;
use system_tests::until;

const INSTALL: &str = "helm install labels charts/namespace-label-propagator -n kubewarden \
                       --set module=namespace-label-propagator --set 'settings.propagatedLabels={team}'";

fn set_finalizers(reader: &Reader, finalizers: &str) {
    let patch = format!(r#"{{"metadata":{{"finalizers":{finalizers}}}}}"#);
    reader
        .run(&format!("kubectl patch clusteradmissionpolicy labels --type=merge -p '{patch}'"))
        .exits(0);
}

fn uninstall_in_order(reader: &Reader) {
    reader.run(INSTALL).exits(0);
    // Kubewarden's controller keeps a policy until its webhook is gone.
    set_finalizers(reader, r#"["kubewarden.io/finalizer"]"#);
    let ours = "kubectl get clusterroles,clusterrolebindings,policyservers,clusteradmissionpolicies -o name | grep labels";
    let installed = reader.run(ours).stdout;
    assert_eq!(installed.lines().count(), 4, "{installed}");

    std::thread::scope(|scope| {
        let uninstall = scope.spawn(|| reader.run("helm uninstall labels -n kubewarden"));
        until("the policy to be deleted", || {
            reader
                .run("kubectl get clusteradmissionpolicy labels -o yaml")
                .stdout
                .contains("deletionTimestamp")
        });
        assert_eq!(reader.run(ours).stdout, installed);
        set_finalizers(reader, "null");
        uninstall.join().unwrap().exits(0);
    });
    assert_eq!(reader.run(ours).stdout, "");
}

#[test]
fn under_helm_4_the_policy_goes_before_its_role() {
    let cluster = ClusterWithKubewarden::start();
    uninstall_in_order(&cluster.reader());
}

#[test]
fn under_helm_3_the_policy_goes_before_its_role() {
    let cluster = ClusterWithKubewarden::start();
    uninstall_in_order(&cluster.reader().with_helm_3());
}
