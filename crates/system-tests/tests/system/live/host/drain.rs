//! The README's install through a node drain.

use serde_json::{Value, json};
use system_tests::installation::Rendered;
use system_tests::sandbox::{live_policy, team, uids};
use system_tests::{eventually, until};
use testhost::cluster::{Client, ControlPlane, Controllers};
use testhost::webhook::{PERMITS, Webhook};

/// How many calls the drain has in flight.
const AT_ONCE: usize = 20;
/// The namespace whose Service selects its Pod by the propagated label.
const PINNED: &str = "tenant-0";

/// `DRAIN_NAMESPACES=600` makes it a large cluster.
fn namespaces() -> Vec<String> {
    let count = std::env::var("DRAIN_NAMESPACES").map_or(40, |count| count.parse().unwrap());
    (0..count).map(|number| format!("tenant-{number}")).collect()
}

fn chart() -> Rendered {
    Rendered::with_settings(&json!({"propagatedLabels": ["team"]}))
}

#[test]
fn a_drain_of_many_namespaces_is_admitted_without_a_watch_for_each() {
    let plane = ControlPlane::start(Controllers::Running).unwrap();
    let admin = &plane.admin;
    let namespaces = namespaces();
    in_parallel(&namespaces, |namespace| add_relabelled_tenant(admin, namespace));
    let evicted = pods(admin, namespaces.len(), &[]);
    let watches_before = watches_on_services(admin);
    let _webhook = install(&plane, &chart());

    in_parallel(&evicted, |pod| evict(admin, pod));
    let replacements = pods(admin, namespaces.len(), &evicted);

    // A controller tries again after a refusal, so the Pods alone would not show one.
    assert_eq!(metric(admin, "apiserver_admission_webhook_rejection_count", ""), 0);
    for pod in &replacements {
        let namespace = &pod["metadata"]["namespace"];
        let wanted = if namespace == PINNED { "old" } else { "new" };
        assert_eq!(team(pod), Some(wanted), "in {namespace}");
    }
    // Each worker can start the same watch before the first is ready. The garbage collector has
    // one too, which may have started late.
    let watches_after = watches_on_services(admin);
    assert!(watches_after <= watches_before + PERMITS + 1, "{watches_before} to {watches_after}");
}

/// A namespace with `team=new`, whose Deployment and Service were made while it had `team=old`.
fn add_relabelled_tenant(admin: &Client, namespace: &str) {
    let post = |path: &str, object: Value| admin.send("POST", path, Some(&object)).unwrap();
    post("/api/v1/namespaces", json!({"metadata": {"name": namespace, "labels": {"team": "new"}}}));

    let metadata = json!({"name": "web"});
    let labels = json!({"app": "web", "team": "old"});
    let by_app = json!({"app": "web"});
    let selector = if namespace == PINNED { &labels } else { &by_app };
    post(
        &format!("/api/v1/namespaces/{namespace}/services"),
        json!({"metadata": metadata, "spec": {"selector": selector, "clusterIP": "None"}}),
    );
    let pod = json!({"containers": [{"name": "app", "image": "app"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    post(
        &format!("/apis/apps/v1/namespaces/{namespace}/deployments"),
        json!({"metadata": metadata, "spec": {"selector": {"matchLabels": by_app}, "template": template}}),
    );
}

/// Serves the chart's policy for the whole cluster, with no more rights than the chart gives it.
fn install(plane: &ControlPlane, chart: &Rendered) -> Webhook {
    let admin = &plane.admin;
    let home = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kubewarden"}});
    admin.create(&home).unwrap();
    let reader = plane.new_account("kubewarden", "policy-server").unwrap();
    for object in &chart.rbac {
        admin.create(object).unwrap();
    }
    until("the role to count", || reader.get("/api/v1/namespaces/default").is_ok());

    let webhook = Webhook::start(live_policy(reader, &chart.policy_spec), 0).unwrap();
    admin.create(&webhook.configuration("labels", &chart.policy_spec)).unwrap();
    let containers = json!([{"name": "app", "image": "app"}]);
    let probe = json!({"metadata": {"name": "probe"}, "spec": {"containers": containers}});
    until("the webhook to be called", || {
        admin.send("POST", "/api/v1/namespaces/default/pods?dryRun=All", Some(&probe)).unwrap();
        webhook.requests() > 0
    });
    webhook
}

/// Does what `kubectl drain` does for each Pod of a node.
fn evict(admin: &Client, pod: &Value) {
    let name = pod["metadata"]["name"].as_str().unwrap();
    let namespace = pod["metadata"]["namespace"].as_str().unwrap();
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction");
    admin.send("POST", &path, Some(&eviction)).unwrap();
}

/// Waits until the cluster has `count` running Pods, and none of those in `gone`.
fn pods(admin: &Client, count: usize, gone: &[Value]) -> Vec<Value> {
    let gone = uids(gone);
    eventually(&format!("{count} new Pods"), || {
        let list = admin.get("/api/v1/pods?fieldSelector=status.phase%3DRunning").unwrap();
        let pods = list["items"].as_array()?;
        let are_new = uids(pods).iter().all(|uid| !gone.contains(uid));
        (pods.len() == count && are_new).then(|| pods.clone())
    })
}

fn watches_on_services(admin: &Client) -> usize {
    let watches = metric(admin, "apiserver_longrunning_requests", r#"resource="services""#);
    assert!(watches > 0, "the API server's own watch on Services is not in its metrics");
    watches
}

/// The sum of those series of one of the API server's metrics that have `label`.
fn metric(admin: &Client, name: &str, label: &str) -> usize {
    let metrics = admin.send("GET", "/metrics", None).unwrap();
    let prefix = format!("{name}{{");
    let series = metrics.lines().filter(|line| line.starts_with(&prefix) && line.contains(label));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

fn in_parallel<T: Sync>(items: &[T], act: impl Fn(&T) + Sync) {
    std::thread::scope(|scope| {
        for share in items.chunks(items.len().div_ceil(AT_ONCE)) {
            scope.spawn(|| share.iter().for_each(&act));
        }
    });
}
