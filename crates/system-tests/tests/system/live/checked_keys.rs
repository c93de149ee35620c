//! Annotations that the API server validates or freezes. Copied to Pods, they would stop them all.

use serde_json::json;
use system_tests::sandbox::Sandbox;
use testhost::review::without_records;

/// Each with a value that a namespace may have, and a Pod may not.
const CHECKED_ON_PODS: [(&str, &str); 6] = [
    ("container.apparmor.security.beta.kubernetes.io/proxy", "runtime/default"),
    ("container.seccomp.security.alpha.kubernetes.io/app", "strict"),
    ("controller.kubernetes.io/pod-deletion-cost", "high"),
    ("kubernetes.io/config.mirror", "yes"),
    ("scheduler.alpha.kubernetes.io/tolerations", "all"),
    ("seccomp.security.alpha.kubernetes.io/pod", "strict"),
];

#[test]
fn the_settings_may_not_copy_what_the_api_server_refuses_on_a_pod() {
    let sandbox = Sandbox::new("checked-keys");
    for (key, value) in CHECKED_ON_PODS {
        let mut pod = sandbox.workload("Pod", "{app: web}");
        pod["metadata"]["annotations"] = json!({key: value});
        sandbox.run("kubectl create --dry-run=server -f -", &pod.to_string()).exits(1).says(key);

        let settings = json!({"propagatedAnnotations": [key]});
        let sync = sandbox.run("kubectl-propagate sync --settings -", &settings.to_string());
        sync.exits(2).says("API server");
    }
}

#[test]
fn a_pattern_skips_them_even_where_it_names_their_domain() {
    let mut sandbox = Sandbox::new("checked-pattern");
    let mut annotations = json!({"kubernetes.io/description": "The shop"});
    for (key, value) in CHECKED_ON_PODS {
        annotations[key] = value.into();
    }
    sandbox.patch_namespace(&json!({"annotations": annotations}));
    sandbox.admit("propagatedAnnotations: ['*', kubernetes.io/*, controller.kubernetes.io/*]");
    sandbox.create("Pod");
    let pod = sandbox.kubectl("label pod/pod edited=yes -o json").json();
    assert_eq!(
        without_records(&pod)["metadata"]["annotations"],
        json!({"kubernetes.io/description": "The shop"})
    );
}
