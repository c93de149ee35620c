//! Runs every file of docs/recipes through the built module.

use std::sync::Arc;

use serde_json::{Value, json};
use system_tests::{documents, module, project, read, yaml};
use testhost::capabilities::{Capabilities, GetResource, ListResources, Resources};
use testhost::review;

struct Objects(Vec<Value>);

impl Resources for Objects {
    fn get(&self, request: &GetResource) -> Result<String, String> {
        let found = self.0.iter().find(|object| {
            object["kind"] == request.kind && object["metadata"]["name"] == request.name
        });
        found.map(Value::to_string).ok_or_else(|| request.not_found())
    }

    fn list(&self, query: &ListResources) -> Result<String, String> {
        let items: Vec<_> = self.0.iter().filter(|object| object["kind"] == query.kind).collect();
        Ok(json!({"items": items}).to_string())
    }
}

pub fn cluster() -> Vec<Value> {
    documents(&read("test_data/recipe-cluster.yaml"))
}

/// Each recipe's path.
pub fn all() -> Vec<String> {
    let names =
        std::fs::read_dir(project("docs/recipes")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| format!("docs/recipes/{}", name.display())).collect()
}

/// `object` after its creation under the settings in `file`, or the rejection.
pub fn admitted(file: &str, object: &Value) -> Result<Value, String> {
    let settings = yaml(&read(file));
    module().validate_settings(&settings).unwrap();
    let capabilities = Capabilities::new(module().grants().unwrap(), Arc::new(Objects(cluster())));
    let response = review::evaluate(
        &module(),
        &review::create_request(object, "shop"),
        &settings,
        &capabilities,
    );
    match response["status"]["message"].as_str() {
        Some(message) => Err(message.to_owned()),
        None => {
            Ok(as_stored(review::without_records(&review::patched(object, &response).unwrap())))
        }
    }
}

/// The API server gives a Job without labels those of its template.
fn as_stored(mut object: Value) -> Value {
    if object["kind"] == "Job" && object["metadata"]["labels"] == json!({}) {
        object["metadata"]["labels"] = object["spec"]["template"]["metadata"]["labels"].clone();
    }
    object
}

fn pod_labels(recipe: &str, namespace: &str, labels: &str) -> Result<Value, String> {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "labels": yaml(labels)}, "spec": {"nodeName": "one"}});
    admitted(&format!("docs/recipes/{recipe}.yaml"), &pod)
        .map(|pod| pod["metadata"]["labels"].clone())
}

#[test]
fn every_recipe_fits_the_schema_and_is_on_the_page() {
    let schema = jsonschema::validator_for(&yaml(&read("settings.schema.json"))).unwrap();
    for file in all() {
        schema.validate(&yaml(&read(&file))).unwrap();
        assert!(read("docs/recipes.md").contains(&file["docs/".len()..]), "{file}");
    }
}

#[test]
fn each_recipe_does_what_it_says() {
    for (recipe, namespace, given, expected) in [
        (
            "cost-allocation",
            "shop",
            "{billing.example.com/discount: forged}",
            "{cost-center: retail, billing.example.com/account: '4711'}",
        ),
        ("cost-allocation", "bare", "{cost-center: forged, app: web}", "{app: web}"),
        ("rancher-projects", "shop", "{}", "{field.cattle.io/projectId: p-7xk2q}"),
        ("add-only-defaults", "shop", "{team: mine}", "{team: mine, environment: production}"),
        ("add-only-defaults", "bare", "{}", "{team: unassigned, environment: development}"),
        (
            "priorities",
            "shop",
            "{}",
            "{organisation: acme, cluster: eu-1, retention: 90d, support: office-hours}",
        ),
        (
            "priorities",
            "bare",
            "{}",
            "{organisation: acme, cluster: eu-1, retention: 30d, support: office-hours}",
        ),
        ("zone", "shop", "{}", "{topology.kubernetes.io/zone: eu-1a, instance-type: m7g.large}"),
        ("rename", "shop", "{}", "{example.com/team: checkout, owner: ann}"),
        (
            "governed-cost-centers",
            "shop",
            "{cost-center: CC-2001}",
            "{cost-center: CC-1001, unit: retail}",
        ),
        ("governed-cost-centers", "bare", "{cost-center: CC-2001}", "{}"),
        ("projects", "shop", "{}", "{cost-center: CC-1001}"),
        (
            "fleet",
            "shop",
            "{}",
            "{team: checkout, region: eu, stage: production, data-residency: eu}",
        ),
    ] {
        assert_eq!(
            pod_labels(recipe, namespace, given),
            Ok(yaml(expected)),
            "{recipe} in {namespace}"
        );
    }
}

#[test]
fn the_cost_recipe_refuses_only_what_it_cannot_correct() {
    let corrected = pod_labels("cost-allocation", "shop", "{cost-center: forged}").unwrap();
    assert_eq!(corrected["cost-center"], "retail");

    let labels = json!({"cost-center": "forged"});
    let spec =
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    let pinning = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec});
    let refusal = admitted("docs/recipes/cost-allocation.yaml", &pinning).unwrap_err();
    assert!(refusal.contains("must be \"retail\""), "{refusal}");
}

#[test]
fn every_popular_custom_kind_gets_its_pods_labelled() {
    // Each `HERE` in these is a map of labels that should get the key.
    let expected =
        documents(&read("test_data/custom-kinds.yaml").replace("HERE", "{cost-center: retail}"));
    let given = documents(&read("test_data/custom-kinds.yaml").replace("HERE", "null"));
    assert_eq!(
        given.len(),
        yaml(&read("docs/recipes/custom-kinds.yaml"))["customKinds"].as_array().unwrap().len()
    );
    for (given, expected) in given.iter().zip(expected) {
        assert_eq!(
            admitted("docs/recipes/custom-kinds.yaml", given).unwrap()["spec"],
            expected["spec"],
            "{}",
            given["kind"]
        );
    }
}

#[test]
fn the_recipes_for_other_tools_write_their_annotations_and_keep_a_teams_own() {
    let load_balancer = "{apiVersion: v1, kind: Service, spec: {type: LoadBalancer}}";
    let list = ("env=prod,cost-center=forged", "env=prod,cost-center=retail,team=checkout");
    for (recipe, object, key, (given, expected)) in [
        (
            "aws-load-balancers",
            load_balancer,
            "service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags",
            list,
        ),
        (
            "aws-load-balancers",
            "{apiVersion: networking.k8s.io/v1, kind: Ingress}",
            "alb.ingress.kubernetes.io/tags",
            list,
        ),
        ("azure-load-balancers", load_balancer, "service.beta.kubernetes.io/azure-pip-tags", list),
        (
            "azure-load-balancers",
            "{apiVersion: v1, kind: Service}",
            "service.beta.kubernetes.io/azure-pip-tags",
            ("a=b", "a=b"),
        ),
        (
            "disk-tags",
            "{apiVersion: v1, kind: PersistentVolumeClaim}",
            "k8s-pvc-tagger/tags",
            (r#"{"env":"prod"}"#, r#"{"env":"prod","cost-center":"retail","team":"checkout"}"#),
        ),
        (
            "opentelemetry",
            "{apiVersion: v1, kind: Pod}",
            "resource.opentelemetry.io/service.namespace",
            ("own", "own"),
        ),
    ] {
        let mut object = yaml(object);
        object["metadata"] = json!({"name": "web", "labels": {"example.com/own-load-balancer": "true"}, "annotations": {key: given}});
        let result = admitted(&format!("docs/recipes/{recipe}.yaml"), &object).unwrap();
        assert_eq!(result["metadata"]["annotations"][key], expected, "{recipe}");
    }

    let deployment = yaml(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}",
    );
    let result = admitted("docs/recipes/opentelemetry.yaml", &deployment).unwrap();
    assert_eq!(
        result["spec"]["template"]["metadata"]["annotations"],
        json!({"resource.opentelemetry.io/service.namespace": "checkout", "resource.opentelemetry.io/deployment.environment.name": "production"})
    );
}
