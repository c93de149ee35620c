//! `check` validates settings, and prints the access that they need.

use std::time::Duration;

use anyhow::{Context, ensure};
use propagator_kubernetes::api::Api;
use propagator_operations::check::{Checked, Cluster, check};
use propagator_operations::given_settings::GivenSettings;
use propagator_operations::installation::wait_until_ready;

use super::Exit;
use crate::arguments::{Check, Common, Format};
use crate::{given_settings, installed, print, terminal};

pub async fn run(arguments: Check) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(
        common.contexts.len() <= 1,
        "settings are checked against one cluster: pass --context once"
    );
    let given = read_settings(common).await?;
    let cluster = if arguments.asks_the_cluster() {
        // These are dozens of cheap questions, and somebody is waiting.
        let api = common.connect().await?.with_own_throttle(0);
        Some(Cluster { api, policy_server: arguments.policy_server.location() })
    } else {
        None
    };
    let mut is_in_force = true;
    if let (Some(patience), Some(cluster)) = (arguments.wait, &cluster) {
        is_in_force = wait(&cluster.api, &given, patience).await?;
    }

    let mut checked = check(&given, cluster.as_ref()).await?;
    if !is_in_force {
        checked
            .problems
            .push("the policy did not come into force before --wait ran out".to_owned());
    }
    match arguments.output {
        Format::Json => terminal::print_json(&checked)?,
        Format::Text => print_text(&checked)?,
    }
    let fails_on_a_warning = arguments.fail_on == "warnings" && !checked.warnings.is_empty();
    Ok(Exit::of(false, fails_on_a_warning || !checked.problems.is_empty()))
}

async fn read_settings(common: &Common) -> anyhow::Result<GivenSettings> {
    if let Some(given) = given_settings::read(common, async || common.connect().await).await? {
        return Ok(given);
    }
    let api = common.connect().await.map_err(installed::with_advice)?;
    installed::any_settings(&api).await
}

/// Returns whether the policies have come into force in time.
async fn wait(api: &Api, given: &GivenSettings, patience: Duration) -> anyhow::Result<bool> {
    let name = given.name().context("--wait takes an installed policy: leave --settings out")?;
    terminal::note(format_args!("waiting for Kubewarden to put policy {name} into force"));
    wait_until_ready(api, name, patience).await.context("cannot list the policies")
}

fn print_text(checked: &Checked) -> anyhow::Result<()> {
    let rows = checked.access.iter().map(|access| {
        vec![access.holder.to_owned(), access.verbs.join(", "), access.resources.join(", ")]
    });
    let table = print::table(&["IN", "VERBS", "RESOURCES"], rows);
    terminal::print(&format!("The settings are valid. They need:\n\n{table}\n"))?;

    checked.warnings.iter().for_each(terminal::warning);
    for problem in &checked.problems {
        terminal::note(format_args!("problem: {problem}"));
    }
    Ok(())
}
