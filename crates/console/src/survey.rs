//! One evaluation of all that is stored of a cluster.

use std::sync::Arc;

use propagator_kubernetes::{Kinds, Loaded, Unlisted, WatchFailure};
use propagator_operations::Session;
use propagator_operations::writer::Writer;

use crate::inventory::{self, Entry};
use crate::replies::ReportView;

/// So many objects are evaluated at once, since each may wait for a look-up.
const CONCURRENCY: usize = 8;

pub struct Survey {
    /// The writer for the settings that were surveyed.
    pub writer: Writer,
    pub kinds: Kinds,
    pub report: Arc<ReportView>,
    pub entries: Vec<Entry>,
}

impl Survey {
    /// The kinds in `failures` are reported as not checked.
    pub async fn take(writer: Writer, kinds: Kinds, failures: Vec<WatchFailure>) -> Self {
        let session = writer.session();
        let mut loaded = Loaded::from_cache(&session.cache, &kinds);
        for failure in failures {
            let kind = failure.resource.kind.clone();
            loaded.unlisted.push(Unlisted { kind, cause: failure.error.to_string() });
        }
        let (report, entries) = inventory::take(session, loaded, CONCURRENCY).await;
        let report = Arc::new(ReportView::new(session, report, &entries));
        Self { writer, kinds, report, entries }
    }

    /// The writer's own session holds what the writer would hold, so the page shows the same.
    pub fn session(&self) -> &Session {
        self.writer.session()
    }
}
