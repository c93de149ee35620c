//! What becomes of an object, and why. It is plain data: `messages` puts it into words.

use propagator_admission::tags::TagKey;
use propagator_admission::{
    Field, Hold, KeyChange, LookupFailure, Malformed, Metadata, Object, PlaceId,
};

use crate::settings::{FailurePolicy, Settings, Source};

/// All that the settings make of one object.
#[derive(Debug, Clone)]
pub struct Decision {
    /// The keys are ordered by place, field and key.
    pub keys: Vec<KeyDecision>,
    /// The records that change, ordered by place.
    pub records: Vec<RecordChange>,
    pub failures: Vec<Failure>,
    /// The failure policy for this object, with the overrides taken into account.
    pub failure_policy: FailurePolicy,
    /// Indexes of the active rules that are for the object itself, whether they have a value or not.
    pub matched_rules: Vec<usize>,
    /// Indexes of the rules that a failure kept from doing their work.
    pub failed_rules: Vec<usize>,
    pub notices: Vec<Notice>,
    /// There are none if the object is admitted.
    pub refusals: Vec<Refusal>,
    /// While backing out, how many keys are removed because no record tells what stood there.
    pub removals_without_a_former_value: usize,
    /// While backing out, whether a key goes only because the user has listed it.
    pub removes_what_is_not_ours: bool,
    /// The keys of a stored object that are ours, and that the settings neither name nor retire.
    pub unnamed_keys: Vec<String>,
    /// Indexes of the exceptions that the object comes under.
    pub exceptions: Vec<usize>,
    /// How a Namespace's own labels break `namespaceLabels`.
    pub breaches: Vec<Breach>,
    /// The labels that a new Namespace gets because its sender could have chosen nothing else. They
    /// are the sender's, and are not recorded.
    pub filled_in: Vec<(String, String)>,
    /// The keys that get no value from the namespace, because its value is not allowed.
    pub invalid_sources: Vec<InvalidSource>,
    /// The annotations that carry the changes of single tags.
    pub joined_tags: Vec<JoinedTags>,
}

/// One label of a Namespace that is not as `namespaceLabels` demands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Breach {
    /// An index into [`Settings::namespace_labels`].
    pub label: usize,
    /// The label's value. For [`BreachCause::UnknownInheritance`], the parent's name.
    pub value: Option<String>,
    pub cause: BreachCause,
    /// The most similar value that the sender may choose. A stored Namespace gets none.
    pub nearest: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BreachCause {
    Missing,
    NotAllowed,
    /// The sender is not in the group that `chosenBy` finds in the row.
    NotTheirsToChoose,
    /// The sender is not among `changedBy`.
    NotTheirsToChange,
    /// The request names a parent of which nobody can tell what it will hand down.
    UnknownInheritance,
}

impl BreachCause {
    /// Whether another value would mend it.
    pub(crate) fn has_a_nearest_value(self) -> bool {
        matches!(self, Self::Missing | Self::NotAllowed | Self::NotTheirsToChoose)
    }
}

/// A key whose value would come from a label of the namespace that is not allowed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InvalidSource {
    pub field: Field,
    pub key: String,
    /// The namespace's label, and its value.
    pub label: String,
    pub value: String,
}

/// An annotation after the changes of its tags.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JoinedTags {
    pub place: PlaceId,
    pub key: String,
    /// The text is `None` if no tag is left.
    pub text: Option<String>,
}

/// One key in one place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyDecision {
    pub place: PlaceId,
    pub field: Field,
    pub key: String,
    /// An index into [`Settings::rules`]. It is `None` where no rule wants the key any more.
    pub rule: Option<usize>,
    /// The value that the key should have, or `None` if it should be absent.
    pub wanted: Option<String>,
    pub outcome: Outcome,
}

/// What happens to one key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The key already is as wanted.
    Settled,
    /// The key is set or removed.
    Applied,
    /// The key is overwritten, and the sender is told: `onConflict: reject` may not reject this
    /// request, or it edits a Namespace.
    Overruled,
    /// The key keeps another value under `onConflict: keep`.
    Kept,
    /// A template waits for its next rollout.
    Deferred,
    Held(Guard),
    /// A template that must not change gets back what `oldObject` has. Without a guard, it waits
    /// for its next rollout.
    Restored {
        to: Option<String>,
        guard: Option<Guard>,
    },
    /// The request is refused under `onConflict: reject` or `onMissing: reject`.
    Refused,
    /// The request is refused under `onHeld: reject`. It brings an unwanted value, which this guard
    /// would hold.
    RefusedHold(Guard),
    /// The key is left alone, because `onMissing: reject` may not reject this request.
    Tolerated,
}

/// Why a key stays as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Guard {
    ImmutableTemplate,
    OwnedTemplate,
    TemplateSelector,
    CopiedAnnotations,
    /// The selector of the controller with this kind and name depends on the key.
    ControllerSelector(String),
    OwnerUnread(Box<LookupFailure>),
    /// A stronger rule may have a value, but its source failed.
    SourceUnread,
    Backfill,
    /// The Service, NetworkPolicy or PodDisruptionBudget with this kind and name selects by the key.
    Dependent(String),
    AnnotationsFull,
    Orphan,
    /// The request leaves the key alone, and `catchUp` is off.
    NoCatchUp,
    /// One of the Pod's own affinities or spread constraints selects it by the key.
    Placement,
    DependentsUnread(Box<LookupFailure>),
    /// Terraform has planned this request, and expects the key as it is stored.
    Planned,
    /// The workload has no controller, but its template is somebody else's.
    ForeignTemplate(TemplateOwner),
    /// Terraform's typed resources compare a workload's own labels and annotations too.
    ComparedMetadata,
    /// The writer cannot see enough, or one of its brakes has engaged.
    HeldBack(Box<Hold>),
    /// The annotation that holds the tag does not have the rule's format.
    UnreadableTags,
    /// A tag of ours would do harm in this annotation.
    HarmfulTag(TagHarm),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TagHarm {
    /// AWS stops a whole group of Ingresses at two values for one tag.
    SharedLoadBalancer,
    /// k8s-pvc-tagger reads its older annotation only where the newer is absent.
    HidesOlderTags,
    /// Azure refuses the whole address for a `/` in a tag's name.
    RefusedName,
    /// Terraform states the annotation, and compares it as a whole.
    StatedByTerraform,
}

/// Whose a template is, in a workload that has no controller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TemplateOwner {
    /// An owner reference without `controller: true`.
    Owner,
    Terraform,
    /// A user or a field manager in `templateOwners`.
    Named,
    Restore,
}

impl Guard {
    /// Whether this guard holds on `object` only what a built-in workload above it handed down.
    /// That can be acted on only there, so it is reported there.
    pub fn is_routine(&self, object: &Object<'_>) -> bool {
        matches!(self, Self::OwnedTemplate | Self::CopiedAnnotations)
            && object.has_built_in_controller()
    }

    /// Returns one of a fixed set of words, for reports and metrics.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::ImmutableTemplate => "ImmutableTemplate",
            Self::OwnedTemplate | Self::ForeignTemplate(_) => "OwnedTemplate",
            Self::TemplateSelector | Self::ControllerSelector(_) => "WorkloadSelector",
            Self::CopiedAnnotations => "CopiedAnnotations",
            Self::OwnerUnread(_) | Self::SourceUnread | Self::DependentsUnread(_) => "LookupFailed",
            Self::Backfill | Self::NoCatchUp | Self::Planned => "NoCatchUp",
            Self::Dependent(_) | Self::Placement => "SelectedBy",
            Self::AnnotationsFull => "AnnotationsFull",
            Self::Orphan => "Orphan",
            Self::UnreadableTags => "UnreadableTags",
            Self::HarmfulTag(_) => "HarmfulTag",
            Self::HeldBack(hold) => hold.reason,
            Self::ComparedMetadata => "ComparedMetadata",
        }
    }

    /// Returns the failed look-up that is the cause, if there is one.
    pub fn failure(&self) -> Option<&LookupFailure> {
        match self {
            Self::OwnerUnread(failure) | Self::DependentsUnread(failure) => Some(failure),
            _ => None,
        }
    }
}

/// A label that Pods could not get.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SelectorConflict {
    /// An index into [`Settings::rules`].
    pub rule: usize,
    pub key: String,
    /// The value that the key should have, or `None` if it should be absent.
    pub wanted: Option<String>,
    /// The kind and name of the object whose selector it is, unless it is this object's own.
    pub holder: Option<String>,
}

/// The new text of the record in one place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordChange {
    pub place: PlaceId,
    /// Without a text, the annotation is removed.
    pub text: Option<String>,
}

impl RecordChange {
    pub fn change<'a>(&'a self, settings: &'a Settings) -> KeyChange<'a> {
        let key = &settings.options.record_annotation;
        KeyChange { place: self.place, field: Field::Annotations, key, value: self.text.as_deref() }
    }
}

/// One reason for which admission refuses the object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    /// An index into [`Decision::failures`].
    Failure(usize),
    /// An index into [`Decision::keys`]: a rule refuses that key's value.
    Key(usize),
    /// An index into [`Decision::keys`]: that key would change, and the settings have `action:
    /// validate`.
    Drift(usize),
    Selector(SelectorConflict),
    /// The plugin or the controller writes and records this key, which only a pattern such as `*`
    /// reaches, and which its source lacks as far as we see.
    UnwantedKey(String),
    /// An index into [`Decision::breaches`].
    Breach(usize),
}

/// What `failurePolicy` covers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    Lookup(LookupFailure),
    NotALabelValue { rule: String, key: String, value: String },
    TooManyDecisions,
}

/// Something that is worth a warning, and never a rejection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    WillReplacePods {
        place: String,
    },
    UnreadableTemplate(Malformed),
    UnreadForeignOwner(LookupFailure),
    UnknownOverride {
        key: &'static str,
        value: String,
    },
    DamagedRecord,
    NewerRecord,
    NoRoomForRecord,
    /// The request's record listed this key, and perhaps more, which only a pattern such as `*` reaches,
    /// and which its source lacks.
    ForgedRecord {
        key: String,
    },
    /// A source has chosen a key that no self-service rule offers. Without one, its annotation is malformed.
    BadChoice {
        from: Source,
        key: Option<String>,
    },
    /// The rule names a kind that has no namespace.
    NoNamespace {
        rule: String,
    },
}

impl Outcome {
    /// Whether the key gets the value that the settings want.
    pub(crate) fn writes_wanted_value(&self) -> bool {
        matches!(self, Self::Applied | Self::Overruled)
    }

    /// Returns what is written in place of the key's value, if anything is.
    pub fn written<'a>(&'a self, wanted: &'a Option<String>) -> Option<&'a Option<String>> {
        match self {
            Self::Applied | Self::Overruled => Some(wanted),
            Self::Restored { to, .. } => Some(to),
            _ => None,
        }
    }
}

impl KeyDecision {
    pub fn change(&self) -> Option<KeyChange<'_>> {
        let value = self.outcome.written(&self.wanted)?;
        Some(KeyChange {
            place: self.place,
            field: self.field,
            key: &self.key,
            value: value.as_deref(),
        })
    }

    /// Returns the tag that this key stands for, if it stands for one and that changes.
    pub(crate) fn changed_tag(&self) -> Option<TagKey<'_>> {
        TagKey::read(&self.key)
            .filter(|_| self.field == Field::Annotations && self.change().is_some())
    }

    /// Returns the guard that keeps the key from its wanted value.
    pub fn guard(&self) -> Option<&Guard> {
        match &self.outcome {
            Outcome::Held(guard) | Outcome::RefusedHold(guard) => Some(guard),
            Outcome::Restored { guard, .. } => guard.as_ref(),
            _ => None,
        }
    }

    /// Returns the value that the object came with.
    pub fn current<'o>(&self, object: &'o Object<'_>) -> Option<&'o str> {
        object.places().get(self.place.0)?.metadata.get(self.field, &self.key)
    }

    /// Returns the name of the key's rule, or `prune` where no rule wants the key.
    pub fn rule_name<'s>(&self, settings: &'s Settings) -> &'s str {
        self.rule.map_or("prune", |index| &settings.rules[index].name)
    }
}

impl Decision {
    /// Returns a decision that changes nothing.
    pub fn empty(settings: &Settings) -> Self {
        Self {
            keys: Vec::new(),
            records: Vec::new(),
            failures: Vec::new(),
            failure_policy: settings.options.failure_policy,
            matched_rules: Vec::new(),
            failed_rules: Vec::new(),
            notices: Vec::new(),
            refusals: Vec::new(),
            removals_without_a_former_value: 0,
            removes_what_is_not_ours: false,
            unnamed_keys: Vec::new(),
            exceptions: Vec::new(),
            breaches: Vec::new(),
            filled_in: Vec::new(),
            invalid_sources: Vec::new(),
            joined_tags: Vec::new(),
        }
    }

    /// Returns the value that `key` has in `place` once the changes are made.
    pub(crate) fn result<'a>(
        &'a self,
        object: &'a Object<'_>,
        place: PlaceId,
        field: Field,
        key: &str,
    ) -> Option<&'a str> {
        let address = (place, field, key);
        let position =
            self.keys.binary_search_by(|step| (step.place, step.field, &*step.key).cmp(&address));
        let change = position.ok().and_then(|index| self.keys[index].change());
        change.map_or(object[place].metadata.get(field, key), |change| change.value)
    }

    pub fn has_changes(&self) -> bool {
        !self.records.is_empty() || self.keys.iter().any(|key| key.change().is_some())
    }

    /// Returns the indexes in `keys` of the keys that would change in the object's own metadata.
    pub(crate) fn own_changes(&self) -> impl Iterator<Item = usize> {
        let steps = self.keys.iter().enumerate();
        let changing =
            steps.filter(|(_, step)| !step.place.is_template() && step.change().is_some());
        changing.map(|(index, _)| index)
    }

    /// Returns everything to write, the record included, ordered by place, field and key.
    pub fn changes<'a>(&'a self, settings: &'a Settings) -> Vec<KeyChange<'a>> {
        let whole_keys = self.keys.iter().filter(|step| step.changed_tag().is_none());
        let mut changes: Vec<_> = whole_keys.filter_map(KeyDecision::change).collect();
        let tags = self.joined_tags.iter().map(|joined| KeyChange {
            place: joined.place,
            field: Field::Annotations,
            key: &joined.key,
            value: joined.text.as_deref(),
        });
        let records = self.records.iter().map(|record| record.change(settings));
        let filled_in = self.filled_in.iter().map(|(key, value)| KeyChange {
            place: PlaceId::OWN,
            field: Field::Labels,
            key,
            value: Some(value),
        });
        for further in tags.chain(records).chain(filled_in) {
            let address = (further.place, further.field, further.key);
            let position = changes
                .partition_point(|change| (change.place, change.field, change.key) < address);
            changes.insert(position, further);
        }
        changes
    }

    /// Returns the object's own labels and annotations once the changes are made, the record aside.
    pub fn planned_metadata<'a>(&self, object: &Object<'a>) -> Metadata<'a> {
        planned_metadata(object, PlaceId::OWN, &self.keys)
    }
}

/// Returns the metadata that one of an object's places has once `keys` are written.
pub(crate) fn planned_metadata<'a>(
    object: &Object<'a>,
    place: PlaceId,
    keys: &[KeyDecision],
) -> Metadata<'a> {
    let mut metadata = object[place].metadata.clone();
    for field in Field::BOTH {
        let steps = keys.iter().filter(|step| step.place == place && step.field == field);
        let whole_keys = steps.filter(|step| TagKey::read(&step.key).is_none());
        let changes: Vec<_> = whole_keys.filter_map(planned_change).collect();
        metadata.map_mut(field).set_all(&changes);
    }
    let steps = keys.iter().filter(|step| step.place == place);
    let tags: Vec<_> =
        steps.filter_map(|step| Some((step.changed_tag()?, step.change()?.value))).collect();
    metadata.set_tags(&tags);
    metadata
}

/// A key that a workload lacks only for Terraform's sake still reaches the Pods that copy from it.
fn planned_change(step: &KeyDecision) -> Option<(&str, Option<&str>)> {
    if step.outcome == Outcome::Held(Guard::ComparedMetadata) {
        return Some((&step.key, step.wanted.as_deref()));
    }
    step.change().map(|change| (change.key, change.value))
}
