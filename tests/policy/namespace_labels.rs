//! `namespaceLabels`: what a Namespace's own labels must be, and who may set them.

use serde_json::Value;

use crate::support::*;

pub const GOVERNED: &str = "
tables:
  teams:
    checkout: {cost-center: CC-1, group: checkout-devs}
    search: {cost-center: CC-2, group: 'search-devs, CN=search'}
    closed: {cost-center: CC-3}
namespaceLabels:
  - {key: team, required: true, values: {table: teams}, chosenBy: {column: group}, changedBy: [platform-*]}
";

fn create(labels: &str) -> Case {
    Case::create(&namespace("new", labels)).settings(GOVERNED).in_groups("checkout-devs")
}

fn update(old: &str, new: &str) -> Case {
    Case::update(&namespace("new", old), &namespace("new", new))
        .settings(GOVERNED)
        .in_groups("checkout-devs, search-devs")
}

#[test]
fn a_refusal_names_the_key_the_cause_and_the_nearest_value_that_the_user_may_choose() {
    create("{team: checkout}").run().is_untouched().is_silent().read(&[]);
    let far = |labels, cause| {
        let reply = create(labels).run();
        assert!(!reply.is_rejected(&[cause]).response.to_string().contains("Did you mean"));
    };
    far("{team: CC-9999}", "\"team\" is \"CC-9999\", which is no row of table teams");
    far("{team: search}", "only for members of search-devs");
    create("{Team: Checkout}").run().is_rejected(&["is required", "Did you mean team=checkout?"]);
    create("{team: closed}").run().is_rejected(&["names no group"]);
    create("{team: serch}")
        .in_groups("checkout-devs, CN=search")
        .run()
        .is_rejected(&["Did you mean team=search?"]);
}

#[test]
fn values_can_be_a_list_with_patterns() {
    let with = |labels| {
        create(labels).settings("namespaceLabels: [{key: env, values: [prod, dev-*]}]").run()
    };
    for allowed in ["{}", "{env: prod}", "{env: dev-ann}"] {
        with(allowed).is_untouched().is_silent();
    }
    with("{env: prd}").is_rejected(&["\"env\" is \"prd\"", "Did you mean env=prod?"]);
}

#[test]
fn a_users_name_is_no_group() {
    create("{team: search}").by("search-devs").run().is_rejected(&["only for members"]);
}

#[test]
fn only_changed_by_may_change_or_remove_a_value_and_they_may_choose_any_row() {
    update("{team: checkout}", "{team: search}").run().is_rejected(&["only by platform-*"]);
    update("{}", "{team: search}").run().is_untouched();
    update("{}", "{team: closed}").run().is_rejected(&["names no group"]);
    for admin in
        [|case: Case| case.in_groups("platform-admins"), |case: Case| case.by("platform-bot")]
    {
        admin(update("{team: checkout}", "{team: closed}")).run().is_untouched();
        admin(update("{team: checkout}", "{team: nobody}")).run().is_rejected(&["no row"]);
        admin(update("{team: checkout}", "{}")).run().is_rejected(&["is required"]);
    }
    let optional = update("{team: checkout}", "{}").option("namespaceLabels/0/required", "false");
    optional.run().is_rejected(&["removed only by"]);
}

#[test]
fn a_namespace_that_was_wrong_already_is_warned_of_and_can_be_edited_and_deleted() {
    update("{team: gone}", "{team: gone, env: dev}")
        .run()
        .is_untouched()
        .warns(&["\"gone\", which is no row"]);
    update("{}", "{env: dev}").run().is_untouched().warns(&["is required"]);
    create("{team: gone}").request("/operation", "DELETE").run().is_untouched();
    update("{team: gone}", "{}").request("/subResource", "finalize").run().is_untouched();
}

#[test]
fn trusted_users_and_the_api_server_pass() {
    for user in ["system:apiserver", "system:serviceaccount:kube-system:any", "velero"] {
        create("{}")
            .by(user)
            .option("trustedUsers", "[velero]")
            .run()
            .is_untouched()
            .warns(&["is required"]);
    }
}

#[test]
fn an_audit_reports_a_wrong_value_and_asks_for_no_group() {
    let audit = |labels| create(labels).request("/userInfo", "{}").run();
    audit("{team: search}").is_untouched();
    audit("{team: gone}").is_rejected(&["no row"]);
}

#[test]
fn no_annotation_field_manager_or_deletion_gets_a_tenant_past_it() {
    let opted_out =
        namespace("new", "{team: search}").annotated("label-propagator/enabled", "false");
    let case = Case::create(&opted_out).settings(GOVERNED).option("allowOverrides", "[enabled]");
    case.run().is_rejected(&["only for members"]);
    update("{team: checkout}", "{team: search}").backfill().run().is_rejected(&["only by"]);

    let terminating = |labels, finalizers| -> Value {
        namespace("new", labels)
            .set("/metadata/deletionTimestamp", "2027-01-01T00:00:00Z")
            .set("/metadata/finalizers", finalizers)
    };
    let old = terminating("{team: checkout}", "[a]");
    Case::update(&old, &terminating("{team: search}", "[a]"))
        .settings(GOVERNED)
        .run()
        .is_rejected(&["only by"]);
    Case::update(&old, &terminating("{team: search}", "[]"))
        .settings(GOVERNED)
        .run()
        .has(OWN, "{team: checkout}");
}

#[test]
fn a_value_that_is_not_allowed_is_not_copied_down() {
    let settings =
        "{namespaceLabels: [{key: team, values: [blue]}], propagatedLabels: [team, env]}";
    let in_team = |team: &str| {
        Case::create(&pod("{}"))
            .settings(settings)
            .namespace_labels(&format!("{{team: {team}, env: dev}}"))
            .run()
    };
    in_team("blue").has(OWN, "{team: blue, env: dev}").is_silent().read(&["Namespace"]);
    in_team("CC-9999").has(OWN, "{env: dev}").warns(&["\"CC-9999\", which is not allowed"]);
}

#[test]
fn alone_in_the_settings_it_costs_a_pod_no_look_up() {
    Case::create(&pod("{}")).settings(GOVERNED).run().is_untouched().read(&[]);
}

#[test]
fn an_exception_for_the_namespace_itself_waives_it() {
    let excepting =
        |exception| create("{}").in_groups("nobody").option("exceptions", exception).run();
    excepting("[{kind: Namespace, name: new, reason: old}]").is_untouched().is_silent();
    excepting("[{namespace: new, reason: old}]").is_rejected(&["is required"]);
}

#[test]
fn conditions_that_cannot_work_are_refused() {
    assert_refused(&[
        (
            "namespaceLabels: [{key: a, chosenBy: {column: b}}]",
            "namespaceLabels[0].chosenBy: names a column",
        ),
        (
            "namespaceLabels: [{key: a, values: {table: b}}]",
            "namespaceLabels[0].values.table: \"b\" is not among",
        ),
        ("namespaceLabels: [{key: a, values: []}]", "namespaceLabels[0].values: is empty"),
        (
            "namespaceLabels: [{key: a, values: [a b]}]",
            "namespaceLabels[0].values[0]: \"a b\" cannot be",
        ),
        ("namespaceLabels: [{key: 'a*', required: true}]", "namespaceLabels[0].key:"),
    ]);
}

#[test]
fn a_member_of_one_team_gets_it_filled_in_and_it_is_not_recorded() {
    let reply = create("{name: new}").run();
    assert_eq!(
        reply.has(OWN, "{name: new, team: checkout}").warns(&["team=checkout"]).record(),
        None
    );
    for groups in ["checkout-devs, search-devs", "nobody", "platform-admins"] {
        create("{}").in_groups(groups).run().is_rejected(&["is required"]);
    }
}

#[test]
fn a_namespace_that_exists_is_left_to_the_api_server_unless_it_is_going() {
    let stored = namespace("new", "{team: search}");
    let again = |labels, stored: &Value| create(labels).in_groups("nobody").with(&[stored]).run();
    again("{name: new}", &stored).is_untouched();
    again("{team: search}", &stored).is_rejected(&["only for members"]);
    again("{}", &stored.set("/metadata/deletionTimestamp", "now")).is_rejected(&["is required"]);
}

#[test]
fn a_cell_lists_groups_whose_names_hold_commas() {
    let groups = "['CN=a,DC=example', 'CN=b,DC=example']";
    let member_of = |group: &str| {
        create("{team: closed}").option("tables/teams/closed/group", groups).in_groups(group).run()
    };
    member_of("'CN=b,DC=example'").is_untouched();
    member_of("DC=example").is_rejected(&["only for members"]);
}
