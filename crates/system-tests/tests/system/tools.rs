//! `explain`, `check` and `test`, without a cluster.

use system_tests::program::{Ran, command, run};
use system_tests::read;

fn with_settings(arguments: &str, settings: &str) -> Ran {
    run(&mut command(&format!("kubectl-propagate {arguments} --settings -")), settings)
}

#[test]
fn explain_names_each_rule_the_field_that_keeps_it_away_and_the_fix() {
    let settings = "rules:
      - {name: jobs, priority: 3, match: {kinds: [Job]}, labels: [{key: team, value: batch}]}
      - {name: most, priority: 2, exclude: {kinds: [Deployment]}, labels: [team]}
      - {name: all, labels: [team, {key: tier, fromLabel: plan}]}
      - {name: last, priority: -1, match: {namespaces: ['*']}, labels: [{key: team, value: none}]}";
    let line = "explain -f test_data/deployment.yaml --with test_data/namespace.yaml";
    with_settings(line, settings)
        .exits(0)
        .says("rule jobs does not match: match.kinds")
        .says("rule most does not match: exclude")
        .says("rule all wins: Namespace shop has the label team=checkout")
        .says("rule last matches, but rule all wins")
        .says("label tier: unassigned")
        .says("fix: give Namespace shop the label plan");
    let keys = with_settings(&format!("{line} --key team -o json"), settings).json()["clusters"][0]
        ["objects"][0]["keys"]
        .take();
    assert_eq!((keys.as_array().unwrap().len(), &keys[0]["winner"]), (1, &"all".into()));
    with_settings(line, "{propagatedLabels: [team], optIn: true}").says("left alone: optIn is on");
    with_settings("explain -f test_data/deployment.yaml", settings).exits(2).says("--with FILE");
}

#[test]
fn check_prints_the_access_and_warns_of_what_can_never_act() {
    with_settings("check", "propagatedLabels: [job-name]")
        .exits(2)
        .says("standard input:1: propagatedLabels[0]");
    let ran = with_settings("check", "{rules: [{name: a, from: node, labels: [zone]}]}").exits(0);
    assert_eq!(
        ran.says("pods/binding").says("namespaces, nodes, pods").says("list, watch").stderr,
        ""
    );
    for (rule, warning) in [
        ("labels: [a], match: {kinds: [PersistentVolume]}", "can never reach a PersistentVolume"),
        ("labels: [team]", "never wins team, because rule propagatedLabels does"),
        ("labels: [a/*], exceptKeys: [a*]", "exceptKeys skips every key"),
        (
            "labels: [a], match: {namespaces: [dev-1]}, exclude: {namespaces: [dev-*]}",
            "can never act, because exclude",
        ),
        (
            "labels: [a], match: {namespaces: [kube-system]}",
            "can never act, because the policy leaves out",
        ),
    ] {
        let values =
            format!("settings: {{propagatedLabels: [team], rules: [{{name: it, {rule}}}]}}");
        with_settings("check", &values).exits(0).says(&format!("warning: rule it: {warning}"));
    }
    for recipe in crate::recipes::all() {
        assert!(
            !with_settings("check", &read(&recipe)).exits(0).stderr.contains("never"),
            "{recipe}"
        );
    }
}

#[test]
fn check_warns_of_a_policy_server_that_cannot_see_who_selects_a_pod() {
    let check = |capabilities: &str| {
        with_settings(
            "check",
            &format!(
                "{{settings: {{propagatedLabels: [team]}}, hostCapabilities: {capabilities}}}"
            ),
        )
    };
    check("[kubernetes/get_resource, kubernetes/list_resources_by_namespace]")
        .exits(0)
        .says("cannot see who selects");
    check("all").exits(2).says("hostCapabilities: is not a list");
    for enough in ["['*']", "[kubernetes/*]", "[kubernetes/list_resources_all]"] {
        assert_eq!(check(enough).exits(0).stderr, "");
    }
}

#[test]
fn the_charts_values_are_settings_with_the_charts_defaults() {
    let values = "{module: m, settings: {propagatedLabels: [team]}}";
    with_settings("check", values).exits(0).says("policy server   get, list, watch");
    with_settings("check", "module: m\nsettings:\n  rules: 1")
        .exits(2)
        .says("standard input:3: settings.rules");
    let pod = |namespace| {
        format!("preview -f test_data/namespace.yaml test_data/deployment.yaml -n {namespace}")
    };
    with_settings(&pod("shop"), values).exits(1);
    with_settings(&pod("shop"), &values.replace("module: m", "excludedNamespaces: [shop]"))
        .exits(0);
}

#[test]
fn test_runs_the_example_cases_and_tells_a_failure_from_a_broken_case() {
    run(&mut command("kubectl-propagate test docs/examples/cases"), "")
        .exits(0)
        .says("7 passed, 0 failed");
    let case = |expect: &str| {
        format!(
            "---\nname: a <b>\nsettings: {{propagatedLabels: [team]}}\nwith: [{{apiVersion: v1, kind: Namespace, metadata: {{name: n1, labels: {{team: a}}}}}}]\n\
             object: {{apiVersion: v1, kind: Pod}}\nexpect: {expect}\n"
        )
    };
    let test = |arguments: &str, cases: String| {
        run(&mut command(&format!("kubectl-propagate test - {arguments}")), cases)
    };
    test("", case("{labels: {team: null}}"))
        .exits(1)
        .says(r#"labels.team is "a", and should be absent"#);
    test("", case("{rejected: true}")).exits(1).says("it was admitted");
    test("", case("{}")).exits(2).says("could never fail");
    test("", case("{label: {team: a}}"))
        .exits(2)
        .says("standard input:6: expect.label: unknown field");
    test("-o junit", case("{labels: {team: a}}") + &case("{labels: {team: b}}"))
        .exits(1)
        .says(r#"tests="2" failures="1" errors="0""#)
        .says(r#"name="a &lt;b&gt;"><failure message="labels.team is &quot;a&quot;"#);
}

#[test]
fn security_writes_the_additions_into_templates_and_keeps_comments() {
    let security = |arguments: &str, input: &str| {
        run(&mut command(&format!("kubectl-propagate security -f - {arguments}")), input)
    };
    let manifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n        - name: app # the server\n";
    security("", manifest).exits(0).says("taken to be restricted").says("1 will be fixed");
    let fixed = security("--level restricted -o yaml", manifest).exits(0).stdout;
    assert!(fixed.starts_with(manifest), "{fixed}");
    security("--level restricted", &fixed).exits(0).says("1 pass");
    security("", &manifest.replace("      containers", "      hostIPC: true\n      containers"))
        .exits(1)
        .says("hostNamespaces");
    assert_eq!(security("--level baseline -o yaml", manifest).exits(0).stdout, manifest);
}

#[test]
fn check_and_test_take_the_pod_security_settings_too() {
    with_settings("check", "rules: [{name: a, standard: namespace}]")
        .exits(0)
        .says("pods/ephemeralcontainers");
    with_settings("check", "podSecurity:\n  enabled: true\n  settings:\n    defaultLevel: strict")
        .exits(2)
        .says("standard input:4: podSecurity.settings.defaultLevel");
    let case = |uid: u8| {
        let objects = "with: [{apiVersion: v1, kind: Namespace, metadata: {name: a}}], object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a}]}}";
        let expect = format!(
            "{{object: {{spec: {{containers: [{{securityContext: {{runAsUser: {uid}}}}}]}}}}}}"
        );
        run(
            &mut command("kubectl-propagate test -"),
            format!(
                "{{settings: {{rules: [{{name: a, securityContext: {{runAsUser: 7}}}}]}}, {objects}, expect: {expect}}}"
            ),
        )
    };
    case(7).exits(0);
    case(8).exits(1).says("runAsUser is 7, and should be 8");
}

#[test]
fn kubectl_completes_commands_flags_and_values() {
    let offers = |words: &[&str]| {
        let output = run(command("kubectl __complete propagate").args(words), "").exits(0).stdout;
        Vec::from_iter(output.lines().map(|line| line.split('\t').next().unwrap().to_owned()))
    };
    assert_eq!(offers(&["s"]), ["status", "sync", "security", ":4"]);
    assert_eq!(offers(&["sync", "--max"]), ["--max-rollouts", "--max-removals", ":4"]);
    assert_eq!(offers(&["status", "-A", "-o", "c"]), ["csv", ":4"]);
    assert_eq!(offers(&["preview", "-f", ""]), [":0"]);
}

#[test]
fn check_fails_for_a_lost_column_for_what_kubernetes_cannot_hold_and_on_request_for_a_warning() {
    let lost = "{tables: {t: {a: {costcenter: x}}}, rules: [{name: r, from: table, table: {name: t, by: team}, labels: [cost-center]}]}";
    with_settings("check", lost).exits(1).says("Did you mean costcenter?");

    let suspended = "rules: [{name: r, labels: [a], suspend: true}]";
    with_settings("check", suspended).exits(0);
    with_settings("check --fail-on warnings", suspended).exits(1);

    let excepting = |count: usize| {
        let exception = serde_json::json!({"namespace": "a", "reason": "x".repeat(1000)});
        serde_json::json!({"propagatedLabels": ["a"], "exceptions": vec![exception; count]})
    };
    with_settings("check", &excepting(1100).to_string()).exits(2).says("ConfigMap");
    let policy = serde_json::json!({"kind": "ClusterAdmissionPolicy", "spec": {"rules": [], "settings": excepting(300)}});
    with_settings("check", &policy.to_string()).exits(1).says("kubectl apply");
}
