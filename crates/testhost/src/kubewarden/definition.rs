//! Installs custom kinds.

use serde_json::{Value, json};

use crate::cluster::{Client, wait_for};

/// Installs a CustomResourceDefinition that accepts anything, unless it is there.
pub fn define(
    client: &Client,
    group: &str,
    kind: &str,
    plural: &str,
    scope: &str,
) -> anyhow::Result<()> {
    install(client, &definition(group, kind, plural, scope), group, kind)
}

/// As in Kubewarden's definition, the status is a subresource, so writing it is no edit of the policy.
pub fn define_policies(client: &Client) -> anyhow::Result<()> {
    let group = "policies.kubewarden.io";
    let kind = "ClusterAdmissionPolicy";
    let mut policies = definition(group, kind, "clusteradmissionpolicies", "Cluster");
    policies["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    install(client, &policies, group, kind)
}

fn definition(group: &str, kind: &str, plural: &str, scope: &str) -> Value {
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": anything});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn install(client: &Client, definition: &Value, group: &str, kind: &str) -> anyhow::Result<()> {
    wait_for("the new kind", || {
        // This fails when the definition exists already.
        client.create(definition).ok();
        let collection = client.collection(&format!("{group}/v1"), kind, None).ok()?;
        client.get(&collection).ok()
    })?;
    Ok(())
}
