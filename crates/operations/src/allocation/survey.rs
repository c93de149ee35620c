//! One cluster's part of an allocation.

use std::collections::BTreeSet;

use propagator_admission::Field;
use propagator_admission::text::near;
use propagator_kubernetes::{Scope, Unlisted};
use propagator_labels::settings::Source;

use super::{ClusterAllocation, Grouping};
use crate::Session;
use crate::ledger::{Books, Refusals};
use crate::sources::existing_keys;

/// So many causes of failed look-ups are kept for each cluster.
const MOST_FAILURES: usize = 20;

/// Lists all that is billed in `scope`, whether the policy serves it or not, and adds it up.
///
/// # Errors
///
/// Fails if the cluster does not answer. A kind that cannot be listed is noted in the result.
pub async fn survey(
    session: &Session,
    scope: &Scope,
    grouping: &Grouping,
    concurrency: usize,
) -> anyhow::Result<ClusterAllocation> {
    // What selects Pods can hold a label, but has no say in what the label should be.
    let session = Session { protects_dependents: false, ..session.clone() };
    let mut kinds = session.kinds_with_billed(scope).await?;
    // Workloads stay, because a Pod's rules can depend on its owners.
    kinds.served.retain(|resource| {
        resource.can_be_billed()
            || resource.group_kind.built_in().is_some()
            || session.policy.settings.custom_kind(&resource.group_kind).is_some()
    });
    let mut loaded = session.load(kinds, concurrency).await?;
    loaded.targets.retain(|item| item.usage.is_some());
    let books = Books::take(&session, &loaded, &Refusals::default(), concurrency, |_, _| {}).await;
    let unlisted = [loaded.unlisted, loaded.unlisted_billed].concat();
    Ok(ClusterAllocation::of(&session, &books, grouping, loaded.scope, unlisted))
}

impl ClusterAllocation {
    /// Returns each reason why it is not complete.
    pub fn gaps(&self) -> Vec<String> {
        let unlisted = self.unlisted.iter().map(ToString::to_string);
        self.error.iter().chain(&self.failures).cloned().chain(unlisted).collect()
    }

    pub fn of(
        session: &Session,
        books: &Books,
        grouping: &Grouping,
        scope: Scope,
        unlisted: Vec<Unlisted>,
    ) -> Self {
        let context = session.api.as_ref().map(|api| api.context.clone()).unwrap_or_default();
        let ledger = books.billed_by(grouping.keys());
        let columns = grouping.columns(&session.policy.settings, &context);
        let rows = columns.rows(&ledger);
        let failures = ledger.group_by(|fact| &fact.failed_look_ups).into_keys();
        let failures: BTreeSet<String> = failures.take(MOST_FAILURES).cloned().collect();
        let is_unused =
            |key: &&String| !rows.is_empty() && rows.iter().all(|row| row.values[*key].is_none());
        let warnings = columns
            .plain_labels()
            .filter(is_unused)
            .map(|key| why_nothing_has(key, session))
            .collect();
        Self {
            context,
            error: None,
            complete: unlisted.is_empty() && failures.is_empty(),
            scope: Some(scope),
            unlisted,
            failures,
            warnings,
            rows,
        }
    }
}

fn why_nothing_has(key: &str, session: &Session) -> String {
    let settings = &session.policy.settings;
    let existing =
        existing_keys(&session.cache.store(), settings, Source::Namespace, Field::Labels);
    if existing.contains(key) {
        return format!(
            "only namespaces have {key}, because no rule copies it. Add {key} to propagatedLabels"
        );
    }
    let candidates: Vec<&str> = existing.iter().map(String::as_str).collect();
    match near(key, &candidates) {
        Some(similar) => {
            format!("no rule writes {key}, and nothing has it. Did you mean {similar}?")
        }
        None => format!("no rule writes {key}, and nothing has it. Check its spelling"),
    }
}
