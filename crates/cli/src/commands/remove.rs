use std::io::IsTerminal;

use propagator_operations::installation::label_policies;
use propagator_operations::remove::{Planned, Removal, Touched};
use propagator_operations::sync::{ACTIVE_POLICY, Summary};

use super::Exit;
use crate::arguments::Remove;
use crate::fleet::Fleet;
use crate::writing::{self, Cluster};

const MOST_NAMESPACES: usize = 10;

pub async fn run(arguments: Remove) -> anyhow::Result<Exit> {
    let removal = Removal {
        record_annotation: arguments.record_annotation.clone(),
        keys: arguments.keys.clone(),
    };
    let fleet = Fleet::with_default(&arguments.sync.common, removal.policy()?)?;
    let job = async |cluster: &Cluster<'_>| remove(cluster, &removal, &arguments).await;
    writing::on_each(fleet, &arguments.sync, job).await
}

async fn remove(
    cluster: &Cluster<'_>,
    removal: &Removal,
    arguments: &Remove,
) -> anyhow::Result<Summary> {
    let given = &cluster.session;
    let api = given.api()?;
    // A user who may not list the policies still hears of one, when it undoes a write.
    for policy in label_policies(api).await.unwrap_or_default() {
        if !policy.only_monitors {
            let name = &policy.manifest["metadata"]["name"];
            cluster
                .note(&format!("warning: ClusterAdmissionPolicy {name} is there. {ACTIVE_POLICY}"));
        }
    }

    let scope = arguments.sync.common.scope(api);
    let planned = removal.plan(given, &scope, cluster.options()).await?;
    if given.policy.is_bare() && !removal.keys.is_empty() && !arguments.sync.dry_run.is_on() {
        let touches_any = announce(cluster, &planned).await;
        // Scripts were written against a command that does not ask.
        if touches_any && !arguments.yes && std::io::stdin().is_terminal() {
            cluster.asking(writing::confirm)?;
        }
    }
    let settings = planned.session().policy.settings.clone();
    Ok(planned.run(&|progress| cluster.show(progress, &settings)).await)
}

/// Says what the removal will touch, and returns whether that is anything.
async fn announce(cluster: &Cluster<'_>, planned: &Planned<'_>) -> bool {
    let touched = planned.touched().await;
    if touched.is_empty() {
        return false;
    }
    cluster.note(
        "Without a policy, --key reaches every kind, whoever wrote the key. This will touch:",
    );
    for (kind, Touched { objects, namespaces }) in touched {
        let names: Vec<&str> =
            namespaces.iter().take(MOST_NAMESPACES).map(|name| &**name).collect();
        let mut line = format!("  {kind}: {objects}");
        if !names.is_empty() {
            line += &format!(" in {}", names.join(", "));
        }
        if namespaces.len() > MOST_NAMESPACES {
            line += &format!(" and {} more namespaces", namespaces.len() - MOST_NAMESPACES);
        }
        cluster.note(&line);
    }
    true
}
