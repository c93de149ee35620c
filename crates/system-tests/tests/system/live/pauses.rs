//! The states of a policy in which neither the controller nor `sync` may write.

use std::collections::BTreeMap;

use serde_json::Value;
use system_tests::background::Background;
use system_tests::installation::{Release, Replica};
use system_tests::sandbox::{Sandbox, TEAM, team};
use system_tests::workloads::{all_have, converges, populated};
use system_tests::{module, until, yaml};
use testhost::kubewarden::Server;

fn paused(reason: &str) -> String {
    format!(r#"paused{{reason="{reason}"}}"#)
}

fn writes_at_rest(controller: &Replica) -> i64 {
    controller.rest();
    controller.metric("writes_total")
}

#[test]
fn nothing_is_written_after_an_edit_to_validate_or_monitor_or_to_have_match_conditions() {
    let sandbox = Sandbox::new("paused");
    sandbox.create("Pod");
    let release = Release::install(&sandbox, TEAM);
    let controller = release.leader("");
    converges(&sandbox, "team", Some("old"));

    let undo = "{mode: protect, matchConditions: null, settings: {action: null, nonsense: null}}";
    let conditions = "matchConditions: [{name: some, expression: 'false'}]";
    let edits = [
        ("settings: {action: validate}", "Validates"),
        ("mode: monitor, settings: {action: validate}", "Validates"),
        (conditions, "MatchConditions"),
        ("settings: {action: validate, nonsense: 1}", "Validates"),
        ("mode: monitor, settings: {nonsense: 1}", "Monitors"),
    ];
    for (round, (edit, reason)) in edits.into_iter().enumerate() {
        let before = sandbox.only("pods");
        let writes = writes_at_rest(&controller);
        release.edit_policy(&format!("{{{edit}}}"));
        controller.reports(&paused(reason), 1);

        let value = format!("round-{round}");
        sandbox.label(Some(&value));
        controller.has_seen_pods(1, "team", "wrong");
        sandbox.run("kubectl-propagate sync --policy paused", "").exits(2);
        assert_eq!(team(&sandbox.only("pods")), team(&before), "{edit}");
        assert_eq!(controller.metric("writes_total"), writes, "{edit}");

        release.edit_policy(undo);
        controller.reports(&paused(reason), 0);
        converges(&sandbox, "team", Some(&value));
        controller.has_seen_pods(1, "team", "correct");
    }
    controller.terminate();
}

fn with_tier(value: &str) -> String {
    format!("rules: [{{name: tier, labels: [{{key: tier, value: {value}}}]}}]")
}

fn admitted_tier(sandbox: &Sandbox<'_>) -> Value {
    sandbox.probe().unwrap_or_default()["tier"].take()
}

fn is_rolling_out(release: &Release<'_>) -> bool {
    release.policy()["status"]["conditions"][0]["status"] == "False"
}

#[test]
fn new_settings_are_not_written_while_the_old_policy_server_still_admits() {
    let sandbox = populated("slow-rollout", 2);
    let release = Release::install_with(&sandbox, &with_tier("one"), yaml("module: slow-rollout"));
    let modules = BTreeMap::from([("slow-rollout".to_owned(), module())]);
    let server = Server { client: sandbox.plane.admin.clone(), modules, record_in: None, port: 0 };
    let kubewarden = server.start_with_rollouts().unwrap();
    until("the webhook", || admitted_tier(&sandbox) == "one");
    let controller = release.leader("");
    converges(&sandbox, "tier", Some("one"));

    let writes = writes_at_rest(&controller);
    kubewarden.hold_rollouts();
    release.upgrade(&with_tier("two"));
    until("the condition to turn false", || is_rolling_out(&release));
    controller.reports(&paused("RollingOut"), 1);
    controller.has_seen_pods(2, "tier", "wrong");
    assert_eq!(admitted_tier(&sandbox), "one");
    assert_eq!(controller.metric("writes_total"), writes);

    kubewarden.finish_rollouts();
    converges(&sandbox, "tier", Some("two"));
    controller.reports(&paused("RollingOut"), 0);
    assert!(!controller.log().contains("LabelContested"));
    controller.terminate();

    kubewarden.hold_rollouts();
    release.upgrade(&with_tier("three"));
    let sync = Background::start(&sandbox, "sync --policy slow-rollout");
    until("sync to say that it waits", || sync.stderr().contains("waiting"));
    until("the condition to turn false", || is_rolling_out(&release));
    sandbox.run("kubectl-propagate sync --policy slow-rollout --dry-run", "").exits(1);
    all_have(&sandbox, "tier", Some("two"));

    kubewarden.finish_rollouts();
    let ran = sync.wait().exits(0).says("0 failed");
    assert!(!ran.stderr.contains("undid"), "{ran:?}");
    all_have(&sandbox, "tier", Some("three"));
}
