//! `init` prints a values file for a cluster, with comments on what it has found there.

use std::collections::BTreeMap;

use anyhow::ensure;
use propagator_operations::{init, sheet};

use super::Exit;
use crate::arguments::Init;
use crate::{print, terminal};

pub async fn run(arguments: Init) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(common.contexts.len() <= 1, "init reads one cluster: pass --context once");
    ensure!(
        common.settings.is_empty()
            && common.policy.is_none()
            && common.namespace.is_none()
            && common.selector.is_none(),
        "init reads the whole cluster, and takes no --settings, --policy, -n or -l"
    );
    let proposal = init::propose(common.connect().await?, common.concurrency.into()).await?;
    let keys: Vec<String> = proposal.keys.iter().map(|(key, _)| key.name().to_owned()).collect();
    let known = match &arguments.sheet {
        Some(path) => sheet::values_in(path, &keys)?,
        None => BTreeMap::new(),
    };
    terminal::print(&print::proposal(&proposal, &known))?;
    Ok(Exit::Clean)
}
