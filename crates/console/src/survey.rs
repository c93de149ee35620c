//! One evaluation of all that is stored of a cluster.

use std::sync::Arc;

use propagator_kubernetes::{Kinds, Loaded, Unlisted, WatchFailure};
use propagator_operations::Session;
use propagator_operations::ledger::Refusals;
use propagator_operations::writer::Writer;

use crate::inventory::Inventory;
use crate::replies::ReportView;

/// So many objects are evaluated at once, since each may wait for a look-up.
const CONCURRENCY: usize = 8;

pub struct Survey {
    /// The writer for the settings that were surveyed.
    pub writer: Writer,
    pub kinds: Kinds,
    pub report: Arc<ReportView>,
    pub inventory: Inventory,
}

impl Survey {
    /// The kinds in `failures` are reported as not checked.
    pub async fn take(
        writer: Writer,
        kinds: Kinds,
        failures: Vec<WatchFailure>,
        refusals: Refusals,
    ) -> Self {
        let session = writer.session();
        let mut loaded = Loaded::from_cache(&session.cache, &kinds);
        for failure in failures {
            let kind = failure.resource.kind.clone();
            let unlisted = Unlisted { kind, cause: failure.error.to_string() };
            if kinds.is_only_billed(&failure.resource) {
                loaded.unlisted_billed.push(unlisted);
            } else {
                loaded.unlisted.push(unlisted);
            }
        }
        let (report, inventory) = Inventory::take(session, loaded, &refusals, CONCURRENCY).await;
        let report = Arc::new(ReportView::new(session, report, &inventory));
        Self { writer, kinds, report, inventory }
    }

    pub fn session(&self) -> &Session {
        self.writer.session()
    }
}
