//! A plain `helm uninstall` never takes the role away from a policy that still runs.

use system_tests::kubewarden::ClusterWithKubewarden;
use system_tests::manual::Reader;

const INSTALL: &str = "helm install labels charts/namespace-label-propagator -n kubewarden \
                       --set module=namespace-label-propagator --set 'settings.propagatedLabels={team}'";

fn set_finalizers(reader: &Reader, finalizers: &str) {
    let patch = format!(r#"{{"metadata":{{"finalizers":{finalizers}}}}}"#);
    reader
        .run(&format!("kubectl patch clusteradmissionpolicy labels --type=merge -p '{patch}'"))
        .exits(0);
}

fn uninstall_and_install_again(reader: &Reader) {
    reader.run(INSTALL).exits(0);
    // Kubewarden's controller keeps a policy until its webhook is gone.
    set_finalizers(reader, r#"["kubewarden.io/finalizer"]"#);
    reader.run("helm uninstall labels -n kubewarden").exits(0);
    reader.run("kubectl get clusteradmissionpolicy labels -o yaml").says("deletionTimestamp");
    reader.run("kubectl -n kubewarden get serviceaccount labels-policy-server").exits(0);
    let account = "system:serviceaccount:kubewarden:labels-policy-server";
    reader.run(&format!("kubectl auth can-i get namespaces --as={account}")).exits(0);

    set_finalizers(reader, "null");
    reader.run(INSTALL).exits(0);
}

#[test]
fn under_helm_4_the_role_outlives_the_policy() {
    let cluster = ClusterWithKubewarden::start();
    uninstall_and_install_again(&cluster.reader());
}

#[test]
fn under_helm_3_the_role_outlives_the_policy() {
    let cluster = ClusterWithKubewarden::start();
    uninstall_and_install_again(&cluster.reader().with_helm_3());
}
