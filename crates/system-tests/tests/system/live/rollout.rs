//! Follows the rollout page from the preview to backing out, with both modules.

use serde_json::{Value, json};
use system_tests::kubewarden::ClusterWithKubewarden;
use system_tests::manual::Reader;
use system_tests::until;

const SHOP: &str = "set -e
    kubectl create namespace shop
    kubectl label namespace shop cost-center=retail
    kubectl -n shop create deployment web --image=nginx --replicas=2
    kubectl -n shop label deployment web cost-center=theirs
    kubectl -n shop rollout status deployment/web";
const UPGRADE: &str = "helm upgrade labels charts/namespace-label-propagator -n kubewarden";

fn items(reader: &Reader, query: &str) -> Vec<Value> {
    let list = reader.run(&format!("kubectl get -o json {query}")).exits(0).json();
    list["items"].as_array().unwrap().clone()
}

fn pod_names(reader: &Reader) -> String {
    reader.run("kubectl -n shop get pods -o name").exits(0).stdout
}

/// Returns all that the page could leave behind, but for the traces of any rollout.
fn state(reader: &Reader) -> Value {
    until("two Pods", || items(reader, "pods -n shop").len() == 2);
    let mut objects = Vec::new();
    for mut object in items(reader, "namespaces,deployments,pods -A") {
        let metadata = object["metadata"].take();
        let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
        annotations.remove("deployment.kubernetes.io/revision");
        // Each Pod's token is in a volume with a random name.
        let mut spec = object["spec"].to_string();
        if let Some(volume) = object["spec"]["volumes"][0]["name"].as_str() {
            spec = spec.replace(volume, "token");
        }
        objects.push(json!([metadata["labels"], annotations, spec]));
    }
    let kinds = "clusteradmissionpolicies,policyservers,mutatingwebhookconfigurations,\
                 clusterroles,clusterrolebindings,serviceaccounts,secrets -A";
    let mut names = reader.run(&format!("kubectl get -o name {kinds}")).exits(0).stdout;
    // Kubernetes' controllers get their accounts when they first need them.
    names =
        names.lines().filter(|name| !name.ends_with("-controller")).collect::<Vec<_>>().join(" ");
    json!({"objects": objects, "names": names})
}

/// Checks that a new Pod gets what both modules give, in a namespace that is restricted by now.
fn both_modules_act(reader: &Reader) {
    let pod = reader
        .run("kubectl -n shop run probe --image=nginx --dry-run=server -o json")
        .exits(0)
        .json();
    assert_eq!(pod["metadata"]["labels"]["cost-center"], "retail");
    assert_eq!(pod["spec"]["securityContext"]["runAsNonRoot"], true);

    let server = &items(reader, "policyservers -l app.kubernetes.io/instance=labels")[0];
    assert_eq!(server["spec"]["image"], "example.com/policy-server:v1");
}

fn harmful_upgrades_are_refused(reader: &Reader) {
    let labels_alone = "--set module=m --set 'settings.propagatedLabels={team}'";
    reader
        .run(&format!("{UPGRADE} {labels_alone}"))
        .exits(1)
        .says("would delete the policy labels-pod-security");
    reader
        .run(&format!("{UPGRADE} {labels_alone} --set podSecurity.enabled=false --dry-run=server"))
        .exits(0);
    let to_another_server = format!("{UPGRADE} -f values.yaml --set ownPolicyServer.enabled=false");
    reader.run(&to_another_server).exits(1).says("Kubewarden cannot move it to default");
    assert_eq!(items(reader, "clusteradmissionpolicies").len(), 2);
}

/// A Pod that has no template passes as it is stored, and its maker still needs the module.
fn a_bare_pod_depends_on_the_module(reader: &Reader) {
    reader.run("kubectl -n shop run bare --image=nginx -l bare=yes").exits(0);
    let security = reader.run("kubectl propagate security -n shop -l bare --fail-on dependent");
    security.exits(1).says("passes, as the module fixed it").says("shop/Pod/bare");
    let fixed = "kubectl -n shop run bare --image=nginx -l bare=yes --dry-run=client -o yaml |
        kubectl propagate security -f - -o yaml | kubectl -n shop create -f -";
    reader.run(&format!("kubectl -n shop delete pod bare && {fixed}")).exits(0);
    reader
        .run("kubectl propagate security -n shop -l bare --fail-on dependent")
        .exits(0)
        .says("1 pass");
    reader.run("kubectl -n shop delete pod bare").exits(0);
}

fn follow_the_page(reader: &Reader, helm_version: &str) {
    assert!(reader.run("helm version --short").stdout.starts_with(helm_version));
    reader.run(SHOP).exits(0);
    let before = state(reader);
    let first_pods = pod_names(reader);

    let mut checked_headings = 0;
    reader.follow("docs/rollout.md", |heading| {
        match heading {
            "3. Protect" => assert_eq!(state(reader)["objects"], before["objects"]),
            "4. Label what already runs" => assert_eq!(pod_names(reader), first_pods),
            "Backing out" => {
                both_modules_act(reader);
                harmful_upgrades_are_refused(reader);
                a_bare_pod_depends_on_the_module(reader);
            }
            _ => return,
        }
        checked_headings += 1;
    });
    assert_eq!(checked_headings, 3);
    assert_eq!(state(reader), before);
}

#[test]
fn under_helm_4_the_cluster_ends_as_it_began() {
    let cluster = ClusterWithKubewarden::start();
    follow_the_page(&cluster.reader(), "v4.");
}

#[test]
fn under_helm_3_the_cluster_ends_as_it_began() {
    let cluster = ClusterWithKubewarden::start();
    follow_the_page(&cluster.reader().with_helm_3(), "v3.");
}
