//! `check` validates settings, and prints the access that they need.

use anyhow::{Context, ensure};
use propagator_operations::check::{Checked, Cluster, check};

use super::Exit;
use crate::arguments::{Check, Format};
use crate::fleet::NO_SETTINGS;
use crate::{given_settings, print, terminal};

pub async fn run(arguments: Check) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(
        common.contexts.len() <= 1,
        "settings are checked against one cluster: pass --context once"
    );
    let given = given_settings::read(common, async || common.connect().await).await?;
    let given = given.context(NO_SETTINGS)?;
    let cluster = if arguments.asks_the_cluster() {
        let api = common.connect().await?;
        Some(Cluster { api, policy_server: arguments.policy_server.location() })
    } else {
        None
    };

    let checked = check(&given, cluster.as_ref()).await?;
    match arguments.output {
        Format::Json => terminal::print_json(&checked)?,
        Format::Text => print_text(&checked)?,
    }
    Ok(if checked.problems.is_empty() { Exit::Clean } else { Exit::Drift })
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
