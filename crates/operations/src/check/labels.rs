//! Checks the label policy's settings.

use std::time::SystemTime;

use anyhow::Context;
use propagator_admission::Date;
use propagator_kubernetes::api::Resource;
use propagator_labels::Settings;
use propagator_labels::settings::Exception;
use propagator_labels::settings::Source;

use super::{Access, Checked, Cluster, idle};
use crate::access::{Grant, RequiredAccess, required_access};
use crate::given_settings::GivenSettings;
use crate::{Policy, capabilities, installation};

/// An exception is named for this many days before its last.
const NOTICE_DAYS: i64 = 14;

pub(super) async fn check(
    given: &GivenSettings,
    policy: &Policy,
    cluster: Option<&Cluster>,
    checked: &mut Checked,
) -> anyhow::Result<()> {
    let lost_columns = policy.lost_columns();
    let warnings = policy.warnings.iter().filter(|warning| !lost_columns.contains(warning));
    checked.warnings.extend(warnings.cloned());
    checked.problems.extend(lost_columns);
    checked.problems.extend(policy.too_large_to_apply());
    for rule in &policy.settings.rules {
        let name = &rule.name;
        if rule.suspend {
            checked.warnings.push(format!("rule {name}: is suspended"));
        } else if rule.from == Source::Service {
            checked.warnings.push(format!(
                "rule {name}: acts only through sync or the controller, never at admission"
            ));
        }
    }

    checked.warnings.extend(ending_exceptions(&policy.settings, Date::of(SystemTime::now())));

    let access = match cluster {
        Some(cluster) => compare_with_cluster(given, policy, cluster, checked).await?,
        None => required_access(&policy.settings, Resource::known()),
    };

    if !policy.manifest.is_null() {
        let [rules, readable_kinds] = installation::lacking_entries(policy, &access);
        for entry in rules {
            checked.note_gap(cluster, format!("the policy's rules lack {entry}"));
        }
        for entry in readable_kinds {
            checked.note_gap(cluster, format!("the policy's contextAwareResources lack {entry}"));
        }
    }

    for kind in &access.unknown {
        checked.warnings.push(match cluster {
            Some(_) => format!("the cluster has no kind {kind}"),
            None => format!("without --cluster, the access below leaves out the kind {kind}"),
        });
    }
    checked.access.extend(by_holder(&access));
    Ok(())
}

/// Returns a warning for each exception that has ended, or soon will.
fn ending_exceptions(settings: &Settings, today: Date) -> Vec<String> {
    let warning =
        |exception| Some(format!("the exception for {exception} {}", ending_of(exception, today)?));
    settings.exceptions.iter().filter_map(warning).collect()
}

/// Says what becomes of an exception that has ended or soon will, and what to do.
pub fn ending_of(exception: &Exception, today: Date) -> Option<String> {
    let last_day = exception.until?;
    match today.days_until(last_day) {
        ..0 => {
            Some(format!("ended on {last_day}, and the rules apply again. Remove it, or extend it"))
        }
        0..=NOTICE_DAYS => Some(format!(
            "ends on {last_day}, and then the rules apply again. Extend it if it is still needed"
        )),
        _ => None,
    }
}

/// Notes what in the cluster stands in the policy's way. Returns the access that the policy needs there.
async fn compare_with_cluster(
    given: &GivenSettings,
    policy: &Policy,
    cluster: &Cluster,
    checked: &mut Checked,
) -> anyhow::Result<RequiredAccess> {
    let Cluster { api, policy_server } = cluster;
    let manifest = &policy.manifest;

    let (access, cluster_wide) = installation::access_in(api, &policy.settings).await?;
    for Resource { kind, .. } in cluster_wide {
        checked.problems.push(format!("no rule can reach a {kind}, which has no namespace"));
    }

    checked.note_missing_grants(cluster, given, &access.admission).await?;
    let of_controller = installation::missing_controller_grants(api, manifest, &access.controller)
        .await
        .context("cannot ask what the controller may do")?;
    checked.problems.extend(of_controller.into_iter().flatten());

    let clashes = installation::clashes(api, policy).await.context("cannot list the policies")?;
    checked.problems.extend(clashes);

    let namespace = &policy_server.namespace;
    match capabilities::warning_in_cluster(api, namespace, manifest).await {
        Ok(warning) => checked.warnings.extend(warning),
        Err(error) => {
            checked.warnings.push(format!("the host capabilities are not checked: {error:#}"));
        }
    }

    checked.warnings.extend(idle::exceptions(api, policy).await);
    checked.warnings.extend(idle::allocation_keys(api, policy).await);
    checked.warnings.extend(installation::blocked_registry(api, policy).await);
    if policy.settings.rejects_holds() {
        let unread = installation::unread_owners(api, policy, &access).await;
        checked.problems.extend(unread.context("cannot list the Pods")?);
    }
    Ok(access)
}

fn by_holder(access: &RequiredAccess) -> Vec<Access> {
    let for_the_webhook = access.served.iter().filter(|resource| **resource != Resource::nodes());
    let served = for_the_webhook.map(Resource::qualified_name).collect();
    let mut list =
        vec![Access { holder: "rules", verbs: &["CREATE", "UPDATE"], resources: served }];
    if access.needs_binding {
        let resources = vec!["pods/binding".to_owned()];
        list.push(Access { holder: "rules", verbs: &["CREATE"], resources });
    }
    list.extend(by_verbs("policy server", &access.admission));
    list.extend(by_verbs("controller", &access.controller));
    list
}

/// Joins neighbouring grants that have the same verbs.
fn by_verbs(holder: &'static str, grants: &[Grant]) -> Vec<Access> {
    let mut list: Vec<Access> = Vec::new();
    for Grant { resource, verbs } in grants {
        let name = resource.qualified_name();
        match list.last_mut() {
            Some(last) if last.verbs == *verbs => last.resources.push(name),
            _ => list.push(Access { holder, verbs, resources: vec![name] }),
        }
    }
    list
}

#[test]
fn an_exception_is_named_from_two_weeks_before_its_last_day() {
    let exception =
        serde_json::json!({"namespace": "legacy", "reason": "old", "until": "2027-03-31"});
    let written = serde_json::json!({"propagatedLabels": ["team"], "exceptions": [exception]});
    let settings = Policy::read(&written).unwrap().settings;
    let on = |day| ending_exceptions(&settings, Date::read(day).unwrap()).join("");
    assert_eq!(on("2027-03-16"), "");
    assert!(
        on("2027-03-17").starts_with("the exception for everything in legacy ends on 2027-03-31")
    );
    assert!(on("2027-03-31").contains(" ends on "));
    assert!(on("2027-04-01").contains(" ended on "));
}
