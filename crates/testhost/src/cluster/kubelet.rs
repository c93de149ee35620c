//! Stands in for the kubelets: every Pod becomes ready at once, so that rolling updates finish, and
//! a deleted one stops at once. Nothing runs, and nothing is scheduled.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::client::{Client, Watch};

pub(super) fn start(client: &Client) -> Watch {
    let writer = client.clone();
    client.watch_pods(None, move |pod| {
        // A Pod that is gone needs nothing, and one that has changed is seen again.
        tend(&writer, &pod).ok();
    })
}

fn tend(client: &Client, pod: &Value) -> anyhow::Result<String> {
    let metadata = &pod["metadata"];
    let text = |key: &str| metadata[key].as_str().unwrap_or_default();
    let path = format!("/api/v1/namespaces/{}/pods/{}", text("namespace"), text("name"));
    if metadata["deletionGracePeriodSeconds"].as_i64() > Some(0) {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": text("uid")}});
        return client.send("DELETE", &path, Some(&options));
    }
    if pod["status"]["phase"] != "Pending" {
        return Ok(String::new());
    }
    let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": now});
    let patch = json!({"metadata": {"uid": text("uid")}, "status": {"phase": "Running", "conditions": [ready]}});
    client.send("PATCH", &format!("{path}/status"), Some(&patch))
}
