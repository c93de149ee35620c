//! After a source's labels are saved, syncs what copies from it. Saves take turns, so that two never
//! write one object at once.

use std::sync::{Arc, Mutex};

use propagator_kubernetes::store::Item;
use propagator_kubernetes::{Loaded, unpoisoned};
use propagator_operations::follow::Pause;
use propagator_operations::{report, sync};
use tokio::sync::mpsc;

use crate::blocking::on_own_thread;
use crate::replies::UnfinishedSave;
use crate::survey::Survey;

/// The page shows so many saves that did not finish, and so many problems of each.
const MOST_SAVES: usize = 5;
const MOST_PROBLEMS: usize = 5;

pub struct SavedSource {
    pub name: String,
    pub affected: Vec<Arc<Item>>,
    pub survey: Arc<Survey>,
}

pub struct SyncQueue {
    sender: mpsc::UnboundedSender<SavedSource>,
    waiting: tokio::sync::Mutex<mpsc::UnboundedReceiver<SavedSource>>,
    /// The newest stands first.
    unfinished: Mutex<Vec<UnfinishedSave>>,
}

impl SyncQueue {
    pub fn new() -> Self {
        let (sender, waiting) = mpsc::unbounded_channel();
        Self { sender, waiting: waiting.into(), unfinished: Mutex::default() }
    }

    pub fn push(&self, source: SavedSource) {
        // Sending fails only without a receiver, and the queue holds its own.
        self.sender.send(source).ok();
    }

    pub fn unfinished(&self) -> Vec<UnfinishedSave> {
        unpoisoned(self.unfinished.lock()).clone()
    }

    /// Syncs each saved source, and calls `announce` afterwards. It never returns.
    pub async fn run(&self, announce: impl Fn()) {
        let mut waiting = self.waiting.lock().await;
        while let Some(source) = waiting.recv().await {
            let name = source.name.clone();
            let synced = on_own_thread(|| problems_of_syncing(source)).await;
            self.note(name, synced.unwrap_or_else(|error| vec![error.to_string()]));
            announce();
        }
    }

    fn note(&self, source: String, mut problems: Vec<String>) {
        let mut unfinished = unpoisoned(self.unfinished.lock());
        unfinished.retain(|earlier| earlier.source != source);
        if !problems.is_empty() {
            problems.truncate(MOST_PROBLEMS);
            unfinished.insert(0, UnfinishedSave { source, time: report::now(), problems });
            unfinished.truncate(MOST_SAVES);
        }
    }
}

async fn problems_of_syncing(source: SavedSource) -> Vec<String> {
    let writer = &source.survey.writer;
    // Such a policy is not meant to change anything, so nothing is left undone.
    if matches!(writer.pause(), Some(Pause::Monitors | Pause::Validates)) {
        return Vec::new();
    }
    let unlisted = source.survey.report.unlisted.clone();
    let loaded = Loaded { targets: source.affected, unlisted, ..Loaded::default() };
    sync::run(writer, loaded, sync::Options::default(), &|_| {}).await.errors
}
