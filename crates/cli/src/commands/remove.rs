use std::io::IsTerminal;

use anyhow::ensure;
use propagator_operations::installation::label_policies;
use propagator_operations::remove::{Planned, Request, Touched, without_a_policy};
use propagator_operations::sync::{ACTIVE_POLICY, Summary};

use super::Exit;
use crate::arguments::Remove;
use crate::fleet::Fleet;
use crate::writing::{self, Cluster};

const MOST_NAMESPACES: usize = 10;

pub async fn run(arguments: Remove) -> anyhow::Result<Exit> {
    let request = Request {
        record_annotation: arguments.record_annotation.clone(),
        keys: arguments.keys.clone(),
    };
    request.check()?;
    let fleet = Fleet::new(&arguments.sync.common)?.or_else(without_a_policy());
    let job = async |cluster: &Cluster<'_>| remove(cluster, &request, &arguments).await;
    writing::on_each(fleet, &arguments.sync, job).await
}

async fn remove(
    cluster: &Cluster<'_>,
    request: &Request,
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
    let planned = request.plan(given, &scope, cluster.options()).await?;
    let takes_their_own = !request.keys.is_empty() && announce(cluster, &planned).await;
    if takes_their_own && !arguments.yes && !arguments.sync.dry_run.is_on() {
        ensure!(
            std::io::stdin().is_terminal(),
            "nothing was changed, because no record says that we wrote those keys. Pass --yes to remove them all the same"
        );
        cluster.asking(writing::confirm)?;
    }
    let session = planned.session().clone();
    Ok(planned.run(&|progress| cluster.show(progress, &session.policy.settings)).await)
}

/// Says which objects would lose a key that is not ours, and returns whether there are any.
async fn announce(cluster: &Cluster<'_>, planned: &Planned) -> bool {
    let touched = planned.losing_their_own().await;
    if touched.is_empty() {
        return false;
    }
    cluster.note("--key also takes off keys that are not ours, from:");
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
