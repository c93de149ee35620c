use anyhow::{Context, ensure};
use propagator_kubernetes::api::{Api, Resource};
use propagator_labels::settings::Source;
use propagator_operations::access::{Grant, RequiredAccess, required_access};
use propagator_operations::{Policy, capabilities, installation, report};
use serde::Serialize;
use serde_json::Value;

use super::Exit;
use crate::arguments::{Check, Format};
use crate::fleet::NO_SETTINGS;
use crate::security_settings::Both;
use crate::{print, terminal};

#[derive(Serialize)]
struct Checked {
    version: u32,
    warnings: Vec<String>,
    /// Only `--cluster` finds these.
    problems: Vec<String>,
    access: Vec<Access>,
}

#[derive(Serialize)]
struct Access {
    /// `rules`, `policy server` or `controller`.
    holder: &'static str,
    verbs: &'static [&'static str],
    resources: Vec<String>,
}

pub async fn run(arguments: Check) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(
        common.contexts.len() <= 1,
        "settings are checked against one cluster: pass --context once"
    );
    let given = Both::given(common, async || common.connect().await).await?.context(NO_SETTINGS)?;
    let mut checked = Checked {
        version: report::VERSION,
        warnings: Vec::new(),
        problems: Vec::new(),
        access: Vec::new(),
    };
    if let Some(policy) = &given.labels {
        labels(&arguments, policy, &mut checked).await?;
    }
    if given.security.is_some() {
        security(&arguments, &given.manifest, &mut checked).await?;
    }
    print(&checked, arguments.output)
}

async fn security(
    arguments: &Check,
    manifest: &Value,
    checked: &mut Checked,
) -> anyhow::Result<()> {
    let grants = [Grant { resource: Resource::namespaces(), verbs: &["get"] }];
    let (spec, findings) = (
        &manifest["spec"],
        if arguments.asks_the_cluster() { &mut checked.problems } else { &mut checked.warnings },
    );
    if arguments.asks_the_cluster() {
        findings.extend(
            installation::missing_grants(
                &arguments.common.connect().await?,
                &arguments.policy_server.location(),
                manifest,
                &grants,
            )
            .await?,
        );
    }
    let lacks = |list: &str, word: &str| {
        spec.is_object() && !spec[list].to_string().contains(&format!("\"{word}\""))
    };
    let needed: [(&str, &[&str]); 2] =
        [("pods", &["CREATE", "UPDATE"]), ("pods/ephemeralcontainers", &["UPDATE"])];
    for (resource, verbs) in needed {
        findings.extend(
            lacks("rules", resource).then(|| format!("the policy's rules lack {resource}")),
        );
        checked.access.push(Access { holder: "rules", verbs, resources: vec![resource.into()] });
    }
    findings.extend(
        lacks("contextAwareResources", "Namespace")
            .then(|| "the policy's contextAwareResources lack Namespace".into()),
    );
    checked.access.push(Access {
        holder: "policy server",
        verbs: grants[0].verbs,
        resources: vec!["namespaces".into()],
    });
    Ok(())
}

async fn labels(arguments: &Check, policy: &Policy, checked: &mut Checked) -> anyhow::Result<()> {
    checked.warnings.clone_from(&policy.warnings);
    for rule in &policy.settings.rules {
        if rule.suspend {
            checked.warnings.push(format!("rule {}: is suspended", rule.name));
        } else if rule.from == Source::Service {
            checked.warnings.push(format!(
                "rule {}: acts only through sync or the controller, never at admission",
                rule.name
            ));
        }
    }
    let access = match arguments.asks_the_cluster() {
        true => in_cluster(&arguments.common.connect().await?, arguments, policy, checked).await?,
        false => required_access(&policy.settings, Resource::known()),
    };
    let lacking = if policy.manifest.is_null() {
        Default::default()
    } else {
        installation::lacking_entries(policy, &access)
    };
    let findings =
        if arguments.asks_the_cluster() { &mut checked.problems } else { &mut checked.warnings };
    for (list, entries) in ["rules lack", "contextAwareResources lack"].into_iter().zip(lacking) {
        findings.extend(entries.iter().map(|entry| format!("the policy's {list} {entry}")));
    }
    let whose = if arguments.asks_the_cluster() {
        "the cluster has no"
    } else {
        "without --cluster, the access below leaves out the"
    };
    checked.warnings.extend(access.unknown.iter().map(|kind| format!("{whose} kind {kind}")));
    checked.access = listed(&access);
    Ok(())
}

async fn in_cluster(
    api: &Api,
    arguments: &Check,
    policy: &Policy,
    checked: &mut Checked,
) -> anyhow::Result<RequiredAccess> {
    let (access, cluster_wide) = installation::access_in(api, &policy.settings).await?;
    checked.problems.extend(
        cluster_wide
            .iter()
            .map(|it| format!("no rule can reach a {}, which has no namespace", it.kind)),
    );
    let missing = installation::missing_grants(
        api,
        &arguments.policy_server.location(),
        &policy.manifest,
        &access.admission,
    )
    .await;
    checked.problems.extend(missing.context("cannot ask what the policy server may do")?);
    checked
        .problems
        .extend(installation::clashes(api, policy).await.context("cannot list the policies")?);
    let namespace = &arguments.policy_server.policy_server_namespace;
    match capabilities::warning_in_cluster(api, namespace, &policy.manifest, &policy.settings).await
    {
        Ok(warning) => checked.warnings.extend(warning),
        Err(error) => {
            checked.warnings.push(format!("the host capabilities are not checked: {error:#}"))
        }
    }
    if policy.settings.rejects_holds() {
        checked.problems.extend(
            installation::unread_owners(api, policy, &access)
                .await
                .context("cannot list the Pods")?,
        );
    }
    Ok(access)
}

fn listed(access: &RequiredAccess) -> Vec<Access> {
    let served = access.served.iter().map(Resource::qualified_name).collect();
    let mut list =
        vec![Access { holder: "rules", verbs: &["CREATE", "UPDATE"], resources: served }];
    list.extend(access.needs_binding.then(|| Access {
        holder: "rules",
        verbs: &["CREATE"],
        resources: vec!["pods/binding".into()],
    }));
    for (holder, grants) in
        [("policy server", &access.admission), ("controller", &access.controller)]
    {
        let names =
            |grants: &[Grant]| grants.iter().map(|it| it.resource.qualified_name()).collect();
        list.extend(grants.chunk_by(|a, b| a.verbs == b.verbs).map(|it| Access {
            holder,
            verbs: it[0].verbs,
            resources: names(it),
        }));
    }
    list
}

fn print(checked: &Checked, format: Format) -> anyhow::Result<Exit> {
    if format == Format::Json {
        terminal::print_json(checked)?;
    } else {
        let rows = checked
            .access
            .iter()
            .map(|it| vec![it.holder.to_owned(), it.verbs.join(", "), it.resources.join(", ")]);
        terminal::print(&format!(
            "The settings are valid. They need:\n\n{}\n",
            print::table(&["IN", "VERBS", "RESOURCES"], rows)
        ))?;
        checked.warnings.iter().for_each(terminal::warning);
        checked
            .problems
            .iter()
            .for_each(|problem| terminal::note(format_args!("problem: {problem}")));
    }
    Ok(Exit::of(false, !checked.problems.is_empty()))
}
