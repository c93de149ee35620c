//! The sums of `report` equal those of Kubernetes' own ResourceQuota controller.

use serde_json::{Value, json};
use system_tests::dice::{Dice, seeds};
use system_tests::sandbox::{Sandbox, TEAM};
use system_tests::tenant::claim;
use system_tests::{eventually, until};

const PODS: usize = 60;
const CPU: [&str; 11] =
    ["0", "1", "2.5", ".25", "+3", "100m", "1500u", "1n", "1e-1", "2E0", "0.0001"];
const MEMORY: [&str; 14] = [
    "0",
    "1Ki",
    "1.5Mi",
    "2Gi",
    "0.001Ti",
    "0.00001Pi",
    "0.000000001Ei",
    "5k",
    "129M",
    "1G",
    "0.002T",
    "12e6",
    "128974848",
    "1500m",
];
const GPU: &str = "example.com/gpu";

/// Draws CPU and memory, of which either may be absent.
fn draw_requests(dice: &mut Dice) -> Value {
    let mut requests = json!({});
    for (name, amounts) in [("cpu", &CPU[..]), ("memory", &MEMORY[..])] {
        if !dice.one_in(5) {
            requests[name] = dice.pick(amounts).into();
        }
    }
    requests
}

fn draw_container(dice: &mut Dice, name: String) -> Value {
    // Limits that stand alone become the requests.
    let side = dice.pick(&["requests", "requests", "limits"]);
    let mut resources = json!({side: draw_requests(dice)});
    if dice.one_in(5) {
        resources["limits"][GPU] = (1 + dice.below(3)).into();
    }
    if dice.one_in(5) {
        resources["requests"]["ephemeral-storage"] = dice.pick(&["1Gi", "3e9"]).into();
    }
    json!({"name": name, "image": "app", "resources": resources})
}

fn draw_pod(dice: &mut Dice, name: &str, sandbox: &Sandbox<'_>) -> Value {
    let containers: Vec<Value> =
        (0..=dice.below(3)).map(|index| draw_container(dice, format!("app-{index}"))).collect();
    let mut init_containers = Vec::new();
    for index in 0..dice.below(4) {
        let mut container = draw_container(dice, format!("init-{index}"));
        container["restartPolicy"] = dice.pick(&[Some("Always"), None]).into();
        init_containers.push(container);
    }
    let mut spec = json!({"containers": containers, "initContainers": init_containers});
    if dice.one_in(3) {
        spec["runtimeClassName"] = sandbox.name.as_str().into();
    }
    if dice.one_in(6) && sandbox.has_pod_level_resources() {
        spec["resources"] = json!({"requests": {"cpu": "40"}});
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
}

/// Draws the status that a kubelet reports in the middle of a resize, or of a Pod that has ended.
fn draw_status(dice: &mut Dice, pod: &Value) -> Value {
    let mut status = json!({});
    for (list, statuses) in
        [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")]
    {
        let containers = pod["spec"][list].as_array().into_iter().flatten();
        status[statuses] = containers
            .map(|container| {
                let resources = json!({"requests": draw_requests(dice)});
                json!({"name": container["name"], "image": "app", "resources": resources, "allocatedResources": draw_requests(dice)})
            })
            .collect();
    }
    let reason = dice.pick(&["Infeasible", "Deferred"]);
    status["conditions"] =
        json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
    status["phase"] = dice.pick(&["Running", "Running", "Running", "Succeeded"]).into();
    json!({"status": status})
}

fn fill(sandbox: &Sandbox<'_>, dice: &mut Dice) {
    let name = &sandbox.name;
    let overhead = json!({"podFixed": {"cpu": "250m", "memory": "120Mi"}});
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": "any", "overhead": overhead});
    let mut objects = vec![class];
    objects.extend((0..PODS).map(|number| draw_pod(dice, &format!("pod-{number}"), sandbox)));
    for (number, size) in MEMORY[1..7].iter().enumerate() {
        let mut claim = claim(&format!("claim-{number}"));
        claim["spec"]["resources"]["requests"]["storage"] = (*size).into();
        objects.push(claim);
    }
    sandbox.send("create", &json!({"apiVersion": "v1", "kind": "List", "items": objects}));
    sandbox.kubectl("create service loadbalancer front --tcp=80");
    sandbox.kubectl("create service clusterip back --tcp=80");

    until("every Pod to run", || {
        sandbox.list("pods").iter().all(|pod| pod["status"]["phase"] == "Running")
    });
    for pod in sandbox.list("pods").iter().step_by(2) {
        let path = format!(
            "/api/v1/namespaces/{name}/pods/{}/status",
            pod["metadata"]["name"].as_str().unwrap()
        );
        let mut patch = draw_status(dice, pod);
        if !sandbox.has_resizes() {
            patch = json!({"status": {"phase": patch["status"]["phase"]}});
        }
        sandbox.plane.admin.send("PATCH", &path, Some(&patch)).unwrap();
    }
}

/// Reads the few forms in which the API server writes a sum, without the code under test.
fn millis(quantity: &Value) -> u64 {
    let text = quantity.as_str().unwrap();
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power =
        |units: [&str; 5]| units.iter().position(|unit| *unit == suffix).map(|index| index as u32);
    let factor = match (power(["m", "", "k", "M", "G"]), power(["", "Ki", "Mi", "Gi", "Ti"])) {
        (Some(power), _) => 1000_u64.pow(power),
        (_, Some(power)) => 1000 * 1024_u64.pow(power),
        _ => 10_u64.pow((3 + suffix[1..].parse::<i32>().unwrap()).try_into().unwrap()),
    };
    digits.parse::<u64>().unwrap() * factor
}

#[test]
fn our_sums_are_the_quota_controllers() {
    for seed in seeds(1..4) {
        let sandbox = Sandbox::new(&format!("quota-{seed}"));
        fill(&sandbox, &mut Dice::new(seed));
        let names = [
            "pods",
            "requests.cpu",
            "requests.memory",
            "requests.storage",
            "requests.ephemeral-storage",
            "requests.example.com/gpu",
            "services.loadbalancers",
        ];
        sandbox.kubectl(&format!(
            "create quota all --hard={}",
            names.map(|name| format!("{name}=1E")).join(",")
        ));
        let used = eventually("the quota's sums", || {
            Some(sandbox.only("resourcequotas")["status"]["used"].take()).filter(Value::is_object)
        });

        let report = sandbox
            .run("kubectl-propagate report --by team -o json --settings -", TEAM)
            .exits(0)
            .json();
        let total = &report["total"];
        let units = |name: &str| millis(&used[name]).div_ceil(1000);
        let expected = json!({
            "complete": true,
            "pods": units("pods"),
            "cpuMillis": millis(&used["requests.cpu"]),
            "memoryBytes": units("requests.memory"),
            "extended": {GPU: units("requests.example.com/gpu"), "ephemeral-storage": units("requests.ephemeral-storage")},
            "podsWithoutRequests": total["podsWithoutRequests"],
            "storageBytes": units("requests.storage"),
            "loadBalancers": units("services.loadbalancers"),
            "ingresses": 0,
        });
        assert_eq!(*total, expected, "SEEDS={seed}..{seed}: {used}");
    }
}
