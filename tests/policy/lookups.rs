//! Which objects a request reads, and what happens when a look-up fails.

use serde_json::Value;

use crate::support::*;

#[test]
fn each_kind_of_failed_look_up_says_what_to_do() {
    let failure = "Callback evaluation failure:";
    for (error, advice) in [
        (
            format!("{failure} Cannot find v1/Namespace named 'shop' inside of namespace 'None'"),
            "does not exist. Create it",
        ),
        (
            "Policy has not been granted access to Kubernetes v1/Namespace resources.".into(),
            "Add {apiVersion: v1, kind: Namespace} to contextAwareResources",
        ),
        (
            "Policy has not been granted access to the 'kubernetes/get_resource' host capability."
                .into(),
            "Allow the kubernetes/get_resource",
        ),
        (format!("{failure} kube::Client was not initialized properly"), "Give it a kubeconfig"),
        (
            format!("{failure} ApiError: namespaces \"shop\" is forbidden: User cannot get"),
            "RBAC forbids it. Let",
        ),
        (
            format!("{failure} ApiError: etcdserver: request timed out"),
            "request timed out. Check that the API server",
        ),
        (UNREACHABLE.into(), "ServiceError: client error (Connect). Check that the API server"),
        (format!("{failure} Replay error: unexpected request"), "Add a KubernetesGetResource"),
        (
            format!("{failure} the list of recorded responses is empty"),
            "Add a KubernetesGetResource",
        ),
    ] {
        let case = Case::create(&pod("{}")).failing("Namespace", &error);
        case.run().is_rejected(&["cannot read Namespace \"shop\"", advice]);
        let reply = case.option("failurePolicy", "ignore").run();
        assert!(!reply.is_untouched().warns(&[advice]).warnings[0].ends_with('…'));
    }
}

#[test]
fn a_reply_of_the_wrong_shape_is_a_failed_look_up() {
    Case::create(&pod("{}")).namespace_labels("[1]").run().is_rejected(&["reply is unusable"]);
}

#[test]
fn ignore_applies_what_it_can_and_replaces_nothing_that_the_failed_rule_might_own() {
    let settings = "{failurePolicy: ignore, rules: [
        {name: namespace, priority: 1, labels: [team, {key: tier, default: none}, {key: cluster, value: eu}], onMissing: remove},
        {name: fallback, labels: [{key: team, value: shared}]}]}";
    let run = |labels| {
        Case::create(&pod(labels)).settings(settings).failing("Namespace", UNREACHABLE).run()
    };
    run("{}").has(OWN, "{team: shared, cluster: eu}");
    run("{team: new, tier: gold}")
        .has(OWN, "{team: new, tier: gold, cluster: eu}")
        .warns(&["a rule of higher priority"]);
}

#[test]
fn nothing_is_read_that_no_rule_needs() {
    let [_, _, owned] = lineage();
    Case::create(&pod("{}")).rule("labels: [{key: cluster, value: eu}]").run().read(&[]);
    for scope in
        ["{namespaces: [other-*]}", "{kinds: [Service], namespaceSelector: {matchLabels: {a: b}}}"]
    {
        let case = Case::create(&owned).rule(&format!("labels: [team], match: {scope}"));
        case.clone().run().is_untouched().read(&[]);
        case.option("optIn", "true").option("prune", "false").run().is_untouched().read(&[]);
    }
    Case::create(&owned).rule("labels: [team], suspend: true").run().is_untouched().read(&[]);
    Case::create(&owned).rule("labels: [team], from: service").run().is_untouched().read(&[]);
}

#[test]
fn disable_cache_reaches_the_host() {
    assert_eq!(
        Case::create(&pod("{}")).option("disableCache", "true").run().calls[0]["disable_cache"],
        true
    );
}

/// Each recipe that labels Pods with no owner or Node to read, and the shortest settings there are.
fn namespace_recipes() -> Vec<Value> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/recipes")).unwrap();
    let texts = folder.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let mut recipes: Vec<Value> = texts.map(|text| yaml(&text)).collect();
    recipes.retain(|recipe| {
        let rules = || recipe["rules"].as_array().into_iter().flatten();
        let has_labels = rules().any(|rule| rule["labels"].is_array());
        let reads_more = rules().any(|rule| rule["from"] == "owner" || rule["from"] == "node");
        (has_labels || recipe["propagatedLabels"].is_array()) && !reads_more
    });
    recipes.push(yaml("propagatedLabels: [cost-center]"));
    recipes
}

#[test]
fn a_pod_of_an_up_to_date_workload_costs_one_look_up_under_every_recipe() {
    let labels = "{cost-center: retail, team: checkout, billing.example.com/account: main,
        field.cattle.io/projectId: p-1, retention: 90d, unrelated: label}";
    let recipes = namespace_recipes();
    assert!(recipes.len() >= 9, "the recipes were not found");
    for recipe in recipes {
        for prune in ["false", "true"] {
            let under = |mut case: Case| {
                case.settings = recipe.clone();
                let case = case.option("prune", prune);
                case.namespace_labels(labels).namespace("annotations", "{example.com/owner: ann}")
            };
            let [deployment, replica_set, mut pod] = lineage();
            let deployment = under(Case::create(&deployment)).run().object;
            pod["metadata"]["labels"] = deployment.pointer(TEMPLATE).unwrap().clone();
            assert_ne!(pod["metadata"]["labels"], yaml("{app: web}"), "{recipe} labels nothing");

            let owners = [&deployment, &replica_set];
            let created = under(Case::create(&pod)).by(CONTROLLER).with(&owners).run();
            assert_eq!(created.calls.len(), 1, "{recipe}, prune: {prune}: {:?}", created.calls);
            let updated = under(Case::touch(&created.object)).with(&owners).run();
            updated.is_untouched().read(&["Namespace"]);
        }
    }
}

#[test]
fn a_pod_sheds_a_stale_key_by_its_own_record_and_reads_only_the_selector_above_it() {
    let [deployment, replica_set, pod] = lineage();
    let record = r#"{"v":2,"labels":{"team":{"wrote":"new"},"tier":{"wrote":"gold"}}}"#;
    let pod = pod.set(OWN, "{app: web, team: new, tier: gold}").annotated(RECORD, record);
    for settings in [
        "{propagatedLabels: [team, tier], prune: true}",
        "{propagatedLabels: [team], retired: [tier]}",
    ] {
        let case = Case::create(&pod).with(&[&deployment, &replica_set]).settings(settings);
        case.run().has(OWN, "{app: web, team: new}").read_and_listed(&["Namespace", "ReplicaSet"]);
    }
}
