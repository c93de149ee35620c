//! Backs out. That is a sync whose goal is to take back, so it has the same writer and every guard.

mod places;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::ensure;
use propagator_admission::keys::is_controller_owned;
use propagator_admission::tags::TagKey;
use propagator_admission::{Action, Field, Projection, Reads, is_key};
use propagator_kubernetes::{Loaded, Scope};
use propagator_labels::settings::CustomKind;
use propagator_labels::{Removal, RemovedKeys, Settings, note_written_values};

use crate::sync::{self, Listener, Options, Summary};
use crate::writer::Writer;
use crate::{Goal, Policy, Role, Session};

/// What a user has asked `remove` for.
#[derive(Default)]
pub struct Request {
    /// The record's annotation, in place of the one that the settings name.
    pub record_annotation: Option<String>,
    /// Only these labels or annotations are removed, if there are any.
    pub keys: Vec<String>,
}

/// A removal whose objects are listed, and of which nothing is written yet.
pub struct Planned {
    writer: Writer,
    loaded: Loaded,
    options: Options,
}

/// Some objects of one kind.
#[derive(Default)]
pub struct Touched {
    pub objects: usize,
    pub namespaces: BTreeSet<Arc<str>>,
}

/// Returns the policy for a cluster that has none, when no settings were given either.
pub fn without_a_policy() -> Policy {
    Policy::for_every_kind(Settings::without_rules())
}

impl Request {
    /// # Errors
    ///
    /// Fails if one of the keys is not one that we could have written.
    pub fn check(&self) -> anyhow::Result<()> {
        for key in &self.keys {
            ensure!(!key.contains('*'), "--key takes exact keys, not patterns");
            let name = TagKey::read(key).map_or(key.as_str(), |tag| tag.annotation);
            ensure!(is_key(Field::Annotations, name), "--key: {key:?} is not a valid key");
            let is_a_controllers =
                Field::BOTH.into_iter().any(|field| is_controller_owned(field, name));
            ensure!(
                !is_a_controllers,
                "--key: {key} belongs to a controller, which would fight over it"
            );
        }
        let record = self.record_annotation.as_deref();
        let invalid = record.filter(|record| !is_key(Field::Annotations, record));
        ensure!(
            invalid.is_none(),
            "--record-annotation: {:?} is not a valid key",
            invalid.unwrap_or_default()
        );
        Ok(())
    }

    /// Lists what the removal can reach: what the policy of `given` serves, or under bare settings
    /// every kind.
    ///
    /// # Errors
    ///
    /// Fails if the cluster's kinds cannot be discovered.
    pub async fn plan(
        &self,
        given: &Session,
        scope: &Scope,
        options: Options,
    ) -> anyhow::Result<Planned> {
        let scope = Scope { includes_finished: true, ..scope.clone() };
        let (mut session, mut loaded) = self.load(given, &scope, Vec::new(), options).await?;
        let found = places::unknown_kinds(&session, &loaded).await?;
        if !found.is_empty() {
            drop((session, loaded));
            (session, loaded) = self.load(given, &scope, found, options).await?;
        }
        // A revision is history. It has its workload's record, which tells nothing of its own labels.
        loaded.targets.retain(|item| !item.key.kind.is("apps", "ControllerRevision"));

        let settings = &session.policy.settings;
        let mut removal = Removal::of(self.removed_keys(settings));
        for replicas in session.replicas(&loaded.targets) {
            let item = &replicas[0];
            note_written_values(
                &mut removal,
                &item.object(),
                &item.key.namespace,
                &settings.options,
            );
        }
        session.goal = Goal::TakeBack(Arc::new(removal));
        Ok(Planned { writer: Writer::new(session), loaded, options })
    }

    fn removed_keys(&self, settings: &Settings) -> RemovedKeys {
        if !self.keys.is_empty() {
            RemovedKeys::Listed(self.keys.clone())
        } else if settings.rules.is_empty() && settings.retired.is_empty() {
            RemovedKeys::Recorded
        } else {
            RemovedKeys::Named
        }
    }

    async fn load(
        &self,
        given: &Session,
        scope: &Scope,
        found: Vec<CustomKind>,
        options: Options,
    ) -> anyhow::Result<(Session, Loaded)> {
        let mut settings = Settings::clone(&given.policy.settings);
        settings.options.action = Action::Mutate;
        settings.options.custom_kinds.extend(found);
        settings.projection.custom_kinds = settings.options.custom_kinds.clone();
        settings.projection.unclaimed_keys = true;
        if let Some(record) = &self.record_annotation {
            settings.options.record_annotation = record.clone();
        }
        let policy = if given.policy.is_bare() {
            Policy::for_every_kind(settings)
        } else {
            given.policy.with_same_reach(settings)
        };
        let mut session = Session::new(given.api.clone(), Arc::new(policy));
        session.protects_dependents = given.protects_dependents;
        let settings = session.policy.settings.clone();
        let keys = self.removed_keys(&settings);
        session.cache.reader().switch_to(Arc::new(WithRemovedKeys { settings, keys }));
        let kinds = session.kinds(scope).await?;
        let loaded = session.load(kinds, options.concurrency).await?;
        Ok((session, loaded))
    }
}

/// Settings, for a store that also keeps the annotations which may be removed.
struct WithRemovedKeys {
    settings: Arc<Settings>,
    keys: RemovedKeys,
}

impl Reads for WithRemovedKeys {
    fn projection(&self) -> &Projection {
        &self.settings.projection
    }

    fn reads_annotation(&self, key: &str) -> bool {
        let holds = |listed: &String| {
            TagKey::read(listed).map_or(listed.as_str(), |tag| tag.annotation) == key
        };
        let may_be_removed = match &self.keys {
            RemovedKeys::Named => false,
            // A Pod may have an annotation that only its owner's record names.
            RemovedKeys::Recorded => true,
            RemovedKeys::Listed(keys) => keys.iter().any(holds),
        };
        may_be_removed || self.settings.reads_annotation(key)
    }

    fn record_annotation(&self) -> &str {
        &self.settings.options.record_annotation
    }
}

impl Planned {
    /// Returns the session that the assessments of [`Self::run`] are made with.
    pub fn session(&self) -> &Session {
        self.writer.session()
    }

    /// Returns, by kind, the objects that would lose a key which is not ours.
    pub async fn losing_their_own(&self) -> BTreeMap<&str, Touched> {
        let changes_templates = self.options.max_rollouts.is_some();
        let role = if changes_templates { Role::StoredWithTemplates } else { Role::Stored };
        let mut by_kind = BTreeMap::<&str, Touched>::new();
        for replicas in self.session().replicas(&self.loaded.targets) {
            let first = &replicas[0];
            if self.session().assess(first, role).await.decision.removes_what_is_not_ours {
                let touched = by_kind.entry(&first.resource.kind).or_default();
                touched.objects += replicas.len();
                touched.namespaces.extend(first.key.namespace().map(Arc::from));
            }
        }
        by_kind
    }

    pub async fn run(self, listener: Listener<'_>) -> Summary {
        sync::run(&self.writer, self.loaded, self.options, listener).await
    }
}
