//! Tells what a relabel is about from what differed before it. Only the first is shown, and written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_admission::Field;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::Settings;

use crate::{Assessment, Goal, Role, Session};

/// The keys that a relabel leaves alone, by namespace.
#[derive(Clone, Default)]
pub struct Unrelated(BTreeMap<String, BTreeSet<String>>);

/// Settings with an exception for each unrelated key.
pub struct Narrowed {
    pub(crate) settings: Settings,
    unrelated: Unrelated,
}

impl Narrowed {
    pub(crate) fn leaves_alone(&self, object: &ObjectKey, key: &str) -> bool {
        self.unrelated.0.get(namespace_of(object)).is_some_and(|keys| keys.contains(key))
    }
}

fn namespace_of(object: &ObjectKey) -> &str {
    object.namespace().unwrap_or(&object.name)
}

impl Unrelated {
    /// Finds the keys that differ on `objects` as they did before, and come from none of the source's `labels`.
    pub(super) async fn among(
        objects: &[Arc<Item>],
        labels: &[&str],
        before: &Session,
        after: &Session,
    ) -> Self {
        let before = before.foreseeing(objects, Role::Stored).await;
        let after = after.foreseeing(objects, Role::Stored).await;
        let mut related = BTreeSet::new();
        let mut unrelated = BTreeMap::<String, BTreeSet<String>>::new();
        for replicas in after.replicas(objects) {
            let item = &replicas[0];
            let known = differences(&before.assess(item, Role::Stored).await);
            let draft = after.draft.as_ref().filter(|draft| draft.key == item.key).unwrap_or(item);
            for difference in differences(&after.assess(draft, Role::Stored).await) {
                let (field, key, _) = &difference;
                if !known.contains(&difference)
                    || comes_from(labels, *field, key, &after.policy.settings)
                {
                    related.insert(key.clone());
                }
                unrelated
                    .entry(namespace_of(&item.key).to_owned())
                    .or_default()
                    .insert(key.clone());
            }
        }
        unrelated.values_mut().for_each(|keys| keys.retain(|key| !related.contains(key)));
        unrelated.retain(|_, keys| !keys.is_empty());
        Self(unrelated)
    }

    /// Takes in those of another source.
    pub fn add(&mut self, other: Self) {
        for (namespace, keys) in other.0 {
            self.0.entry(namespace).or_default().extend(keys);
        }
    }

    /// Returns the goal under which a writer leaves these keys alone.
    pub fn goal(&self, settings: &Settings) -> Goal {
        let exceptions = settings.exceptions.and_for(&self.0);
        let settings = Settings { exceptions, ..settings.clone() };
        Goal::Relabel(Arc::new(Narrowed { settings, unrelated: self.clone() }))
    }

    pub(super) fn warning(&self) -> Option<String> {
        let keys: BTreeSet<&str> = self.0.values().flatten().map(String::as_str).collect();
        let keys = Vec::from_iter(keys).join(", ");
        (!keys.is_empty()).then(|| {
            format!(
                "some objects here differed already in {keys}, which is left to sync. \
                 An installed policy may correct that on those that are written now"
            )
        })
    }
}

/// Returns each key that differs, with the value that it should have.
fn differences(assessment: &Assessment) -> BTreeSet<(Field, String, Option<String>)> {
    let keys = assessment.differences.iter().map(|(index, _)| &assessment.decision.keys[*index]);
    keys.map(|key| (key.field, key.key.clone(), key.wanted.clone())).collect()
}

/// A relabel that was stopped is run again to finish it. The source is then right already.
fn comes_from(labels: &[&str], field: Field, key: &str, settings: &Settings) -> bool {
    let mut writers = settings.entries_for(field, key);
    labels.contains(&key)
        || writers.any(|(rule, entry)| {
            let source = match &rule.table {
                Some(table) => Some((Field::Labels, table.by.as_str())),
                None => entry.source_key(key),
            };
            source.is_some_and(|(field, label)| field == Field::Labels && labels.contains(&label))
        })
}
