//! After a source's labels are saved, syncs what copies from it. Saves take turns, so that two never
//! write one object at once.

use std::sync::{Arc, Mutex};

use propagator_kubernetes::store::Item;
use propagator_kubernetes::{Loaded, unpoisoned};
use propagator_operations::follow::Pause;
use propagator_operations::relabel::Unrelated;
use propagator_operations::{report, sync};
use tokio::sync::{mpsc, oneshot};

use crate::blocking::on_own_thread;
use crate::replies::{Saved, UnfinishedSave};
use crate::survey::Survey;

/// The page shows so many saves that did not finish, and so many problems of each.
const MOST_SAVES: usize = 5;
const MOST_PROBLEMS: usize = 5;

pub struct SavedSource {
    pub name: String,
    pub affected: Vec<Arc<Item>>,
    pub unrelated: Unrelated,
    pub survey: Arc<Survey>,
}

struct Job {
    source: SavedSource,
    reply: oneshot::Sender<Saved>,
}

pub struct SyncQueue {
    sender: mpsc::UnboundedSender<Job>,
    waiting: tokio::sync::Mutex<mpsc::UnboundedReceiver<Job>>,
    /// The newest stands first.
    unfinished: Mutex<Vec<UnfinishedSave>>,
}

impl SyncQueue {
    pub fn new() -> Self {
        let (sender, waiting) = mpsc::unbounded_channel();
        Self { sender, waiting: waiting.into(), unfinished: Mutex::default() }
    }

    /// The sync is done whether or not the caller waits for its result.
    pub fn push(&self, source: SavedSource) -> oneshot::Receiver<Saved> {
        let (reply, result) = oneshot::channel();
        // Sending fails only without a receiver, and the queue holds its own.
        self.sender.send(Job { source, reply }).ok();
        result
    }

    pub fn unfinished(&self) -> Vec<UnfinishedSave> {
        unpoisoned(self.unfinished.lock()).clone()
    }

    /// Syncs each saved source, and calls `announce` afterwards. It never returns.
    pub async fn run(&self, announce: impl Fn()) {
        let mut waiting = self.waiting.lock().await;
        while let Some(Job { source, reply }) = waiting.recv().await {
            let name = source.name.clone();
            let mut saved =
                on_own_thread(|| sync_below(source)).await.unwrap_or_else(|error| Saved {
                    outcome: format!("{name} is labelled."),
                    problems: vec![format!("the sync has failed: {error}")],
                });
            saved.problems.truncate(MOST_PROBLEMS);
            self.note(name, saved.problems.clone());
            announce();
            // The page may have stopped waiting. It then learns of problems from the overview.
            reply.send(saved).ok();
        }
    }

    fn note(&self, source: String, problems: Vec<String>) {
        let mut unfinished = unpoisoned(self.unfinished.lock());
        unfinished.retain(|earlier| earlier.source != source);
        if !problems.is_empty() {
            unfinished.insert(0, UnfinishedSave { source, time: report::now(), problems });
            unfinished.truncate(MOST_SAVES);
        }
    }
}

async fn sync_below(source: SavedSource) -> Saved {
    let SavedSource { name, affected, unrelated, survey } = source;
    // Such a policy is not meant to change anything, so nothing is left undone.
    if matches!(survey.writer.pause(), Some(Pause::Monitors | Pause::Validates)) {
        let outcome = format!(
            "{name} is labelled. The policy only monitors or validates, so nothing else is."
        );
        return Saved { outcome, problems: Vec::new() };
    }
    let unlisted = survey.report.unlisted.clone();
    let loaded = Loaded { targets: affected, unlisted, ..Loaded::default() };
    let writer = survey.writer.with_goal(unrelated.goal(survey.inventory.settings()));
    let summary = sync::run(&writer, loaded, sync::Options::default(), &|_| {}).await;
    let sync::Summary { changed, held, failed, errors, .. } = summary;
    // A controller may have been quicker, so these are only the console's own writes.
    let outcome = format!(
        "{name} is labelled. Of the objects that copy from it, {changed} written from here, {held} held, {failed} failed."
    );
    Saved { outcome, problems: errors }
}
