//! Real OpenTofu with the Kubernetes provider, which compares what it reads back with what it sent.

use serde_json::{Value, json};
use system_tests::cost::{COST, RECORD, cost, retail_under, template_cost};
use system_tests::installation::Replica;
use system_tests::sandbox::Sandbox;
use system_tests::tofu::Tofu;
use system_tests::until;

pub const MANIFEST: &str = r#"
resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = var.namespace, labels = { app = "web" } }
    spec = {
      selector = { matchLabels = { app = "web" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [{ name = "app", image = var.image }] }
      }
    }
  }
}
"#;

/// `OWN_LABELS` stands for the labels of the Deployment itself.
const TYPED_DEPLOYMENT: &str = r#"
resource "kubernetes_deployment_v1" "web" {
  metadata {
    name      = "web"
    namespace = var.namespace
    labels    = OWN_LABELS
  }
  spec {
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "app"
          image = var.image
        }
      }
    }
  }
}
"#;

const TYPED_POD_SERVICE_AND_CLAIM: &str = r#"
resource "kubernetes_pod_v1" "tool" {
  metadata {
    name      = "tool"
    namespace = var.namespace
  }
  spec {
    container {
      name  = "app"
      image = var.image
    }
  }
}

resource "kubernetes_service_v1" "front" {
  metadata {
    name      = "front"
    namespace = var.namespace
  }
  spec {
    cluster_ip = "None"
    selector   = { app = "web" }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "data" {
  metadata {
    name      = "data"
    namespace = var.namespace
  }
  spec {
    access_modes = ["ReadWriteOnce"]
    resources {
      requests = { storage = "1Gi" }
    }
  }
  wait_until_bound = false
}
"#;

const IGNORING_OUR_KEYS: &str = r#"
  ignore_labels      = ["^cost-center$"]
  ignore_annotations = ["^label-propagator/"]
"#;

/// Settings that write the most: each template at each update, and a record.
fn settings() -> Value {
    let kinds = ["workloads", "PersistentVolumeClaim", "Service"];
    let rule = json!({"name": "cost", "match": {"kinds": kinds}, "labels": [COST]});
    json!({"rules": [rule], "templates": "always", "prune": true})
}

fn sync(sandbox: &Sandbox<'_>) {
    let settings = settings().to_string();
    sandbox.run("kubectl-propagate sync --templates --settings -", &settings).exits(0);
}

/// Takes a Deployment through a new image, a `sync` and the controller. At each stage the plan is
/// empty, the Pod is labelled, and `check` is given the Deployment and the namespace's value.
fn lives_without_a_diff(name: &str, resources: &str, check: impl Fn(&Value, &str)) {
    let sandbox = retail_under(name, &settings());
    let mut tofu = Tofu::init(&sandbox, resources);
    tofu.apply();
    let uid = sandbox.only("deployments")["metadata"]["uid"].clone();
    let is_settled = |tofu: &Tofu, value: &str| {
        sandbox.rolled_out();
        assert_eq!(cost(&sandbox.pods(1)[0]), Some(value));
        let deployment = sandbox.only("deployments");
        assert_eq!(deployment["metadata"]["uid"], uid);
        assert_eq!(template_cost(&deployment), None);
        check(&deployment, value);
        tofu.plan().exits(0);
    };
    is_settled(&tofu, "retail");

    tofu.image = "app:2";
    tofu.apply();
    is_settled(&tofu, "retail");

    sandbox.relabel_key(COST, Some("outlet"));
    sync(&sandbox);
    is_settled(&tofu, "outlet");

    let folder = tempfile::tempdir().unwrap();
    let controller = Replica::beside(&sandbox, &settings(), folder.path());
    sandbox.relabel_key(COST, Some("online"));
    until("the controller's write", || cost(&sandbox.only("pods")) == Some("online"));
    controller.rest();
    sandbox.kubectl("scale deployment/web --replicas=1");
    is_settled(&tofu, "online");

    tofu.image = "app:3";
    tofu.apply();
    is_settled(&tofu, "online");
    assert_eq!(sandbox.list("replicasets").len(), 3);
    controller.terminate();
}

#[test]
fn a_manifest_resource_keeps_its_template_and_is_labelled_itself() {
    lives_without_a_diff("tofu-manifest", MANIFEST, |deployment, value| {
        assert_eq!(cost(deployment), Some(value));
    });
}

#[test]
fn a_typed_deployment_gets_no_label_and_no_record() {
    let resources = TYPED_DEPLOYMENT.replace("OWN_LABELS", r#"{ app = "web" }"#);
    lives_without_a_diff("tofu-typed", &resources, |deployment, _| {
        assert_eq!(deployment["metadata"]["labels"], json!({"app": "web"}));
        assert_eq!(deployment["metadata"]["annotations"][RECORD], Value::Null);
    });
}

#[test]
fn a_wrong_value_that_a_typed_resource_states_is_corrected() {
    let sandbox = retail_under("tofu-stated", &settings());
    let resources = TYPED_DEPLOYMENT.replace("OWN_LABELS", r#"{ cost-center = "stated" }"#);
    Tofu::init(&sandbox, &resources).apply();
    assert_eq!(cost(&sandbox.only("deployments")), Some("retail"));
    assert_eq!(cost(&sandbox.pods(1)[0]), Some("retail"));
}

#[test]
fn typed_pods_services_and_claims_are_labelled_and_the_provider_can_ignore_that() {
    let sandbox = retail_under("tofu-billed", &settings());
    let tofu = Tofu::init(&sandbox, TYPED_POD_SERVICE_AND_CLAIM);
    let are_labelled = |value| {
        for resource in ["pods", "services", "persistentvolumeclaims"] {
            assert_eq!(cost(&sandbox.only(resource)), Some(value), "{resource}");
        }
    };
    tofu.apply();
    are_labelled("retail");
    tofu.plan().exits(2).says(COST);

    // The provider does not ignore a key that its state already has, so this takes one more apply.
    tofu.configure_provider(IGNORING_OUR_KEYS);
    tofu.apply();
    are_labelled("retail");
    tofu.plan().exits(0);
    sandbox.relabel_key(COST, Some("outlet"));
    sync(&sandbox);
    are_labelled("outlet");
    tofu.plan().exits(0);
}

const TAGGED_SERVICES: &str = r#"
locals {
  tags = { "example.com/tags" = "stage=live" }
}

resource "kubernetes_service_v1" "typed" {
  metadata {
    name        = "typed"
    namespace   = var.namespace
    annotations = local.tags
  }
  spec {
    cluster_ip = "None"
    selector   = { version = replace(var.image, ":", "-") }
  }
}

resource "kubernetes_manifest" "plain" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "plain", namespace = var.namespace, annotations = local.tags }
    spec       = { clusterIP = "None", selector = { version = replace(var.image, ":", "-") } }
  }
}
"#;

#[test]
fn a_service_with_tags_of_its_own_keeps_them_as_they_are_and_is_reported() {
    let annotations = json!([{"key": "example.com/tags", "tags": [COST]}]);
    let rule = json!({"name": "tags", "match": {"kinds": ["Service"]}, "annotations": annotations, "onHeld": "reject"});
    let settings = json!({"rules": [rule]});
    let sandbox = retail_under("tofu-tags", &settings);
    let plugin = |command: &str| {
        sandbox.run(&format!("kubectl-propagate {command} --settings -"), &settings.to_string())
    };
    let mut tofu = Tofu::init(&sandbox, TAGGED_SERVICES);
    tofu.apply();
    tofu.plan().exits(0);

    sandbox.patch_namespace(&json!({"labels": {COST: "outlet"}}));
    plugin("sync").exits(0).says("2 held");
    tofu.image = "app:2";
    tofu.apply();
    tofu.plan().exits(0);
    plugin("status").says("Terraform states this annotation");
}
