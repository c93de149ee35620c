//! What other settings would do to a cluster. `diff` prints this, and the console's review shows it.

use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::{Kinds, Loaded, Unlisted};

use crate::effect::Effect;
use crate::{Policy, Session};

const LISTS_AT_ONCE: usize = 8;

pub struct Diff {
    pub effect: Effect,
    /// The kinds that the new settings need, and that could not be listed.
    pub unlisted: Vec<Unlisted>,
}

/// Compares `policy` with the session's own. The session's store has to hold `kinds`.
///
/// # Errors
///
/// Fails if the cluster's kinds cannot be discovered.
pub async fn compare(before: &Session, kinds: &Kinds, policy: Arc<Policy>) -> anyhow::Result<Diff> {
    // A brake belongs to the settings in force, and says nothing about others.
    let before = &Session { brake: None, ..before.clone() };
    let mut after = Session { policy: policy.clone(), ..before.clone() };
    let needed = after.kinds(&kinds.scope).await?;
    let is_stored = |resource: &Arc<Resource>| {
        (kinds.served.contains(resource) || kinds.consulted.contains(resource))
            && before.cache.reader().suffices_for(&*policy.settings, &resource.group_kind)
    };
    let loaded = if needed.served.iter().chain(&needed.consulted).all(is_stored) {
        Loaded::from_cache(&after.cache, &needed)
    } else {
        after = Session::new(before.api.clone(), policy.clone());
        after.load(needed, LISTS_AT_ONCE).await?
    };
    let effect = Effect::of(before, &after, &loaded.targets, &kinds.scope).await?;
    Ok(Diff { effect, unlisted: loaded.unlisted })
}
