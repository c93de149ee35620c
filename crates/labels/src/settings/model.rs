//! Settings that have been read, and the questions that the stages ask of them.

use propagator_admission::custom_kind::CustomKind;
use propagator_admission::tags::TagKey;
use propagator_admission::targeting::{FailurePolicy, KindName, Override};
use propagator_admission::{Action, Field, GroupKind, Metadata, Projection, Reads, choices, keys};

use super::cluster::ClusterIdentity;
use super::entry::{Entry, Origin};
use super::exception::Exceptions;
use super::namespace_label::NamespaceLabel;
use super::rule::{OnMissing, Rule, Source};
use super::table::Table;
use super::template_owners::TemplateOwners;
use crate::keys::KeyPattern;

/// Settings that are ready to evaluate with.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The strongest rule comes first. `propagatedLabels` and `propagatedAnnotations` are rules of
    /// those names.
    pub rules: Vec<Rule>,
    /// Keys that no rule writes any more, and that are undone where they are ours.
    pub retired: Vec<KeyPattern>,
    pub options: Options,
    pub tables: Vec<Table>,
    pub namespace_labels: Vec<NamespaceLabel>,
    /// The label in which a namespace names its parent.
    pub parent_label: Option<String>,
    pub cluster: ClusterIdentity,
    pub exceptions: Exceptions,
    /// The least that has to be read of an object for these settings.
    pub projection: Projection,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename_all = "camelCase"))]
pub struct Options {
    /// When Pod templates are written on an UPDATE.
    pub templates: Templates,
    /// Tools that compare a template with the one that they wrote, and set no owner reference. Their templates are left alone.
    pub template_owners: TemplateOwners,
    /// Undo a key that a rule names once that rule has no value for it.
    pub prune: bool,
    /// The annotation that records what we wrote, and what stood there before.
    pub record_annotation: String,
    /// Change objects, or only reject those that would change.
    pub action: Action,
    /// What a failed look-up, or a value that cannot be a label, leads to.
    pub failure_policy: FailurePolicy,
    /// Serve only what carries or inherits label-propagator/enabled: "true".
    pub opt_in: bool,
    /// The label-propagator/* annotations that are honoured.
    pub allow_overrides: Vec<Override>,
    /// Read the namespace fresh, and not from Kubewarden's 5 s cache.
    pub disable_cache: bool,
    /// Where custom kinds keep their Pods' labels.
    pub custom_kinds: Vec<CustomKind>,
    /// User names or patterns of controllers that rules never reject. Kubernetes' own always count.
    pub trusted_users: Vec<String>,
    /// Whether an UPDATE also corrects the keys that it leaves alone.
    pub catch_up: bool,
}

choices!(Templates { OnRollout = "onRollout", Always = "always", Never = "never" });

impl Settings {
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// Returns the kinds that the settings are for, beside the workloads and the custom kinds.
    pub fn named_kinds(&self) -> Vec<KindName> {
        let mut kinds = Vec::new();
        for rule in &self.rules {
            let scope = &rule.r#match;
            kinds.extend_from_slice(&scope.kinds);
            if scope.kinds.is_empty()
                && !scope.service_types.is_empty()
                && rule.from != Source::Service
            {
                kinds.push(KindName::of_kubernetes("Service"));
            }
        }
        if !self.namespace_labels.is_empty() {
            kinds.push(KindName::of_kubernetes("Namespace"));
        }
        kinds
    }

    /// Returns what a namespace may hand down: all that it has, but for values that are not allowed.
    pub(crate) fn without_disallowed<'m>(&self, namespace: &Metadata<'m>) -> Metadata<'m> {
        let mut allowed = namespace.clone();
        for label in &self.namespace_labels {
            if namespace
                .labels
                .get(&label.key)
                .is_some_and(|value| !label.allows(value, &self.tables))
            {
                allowed.labels.set(&label.key, None);
            }
        }
        allowed
    }

    pub fn custom_kind(&self, kind: &GroupKind<'_>) -> Option<&CustomKind> {
        self.projection.custom_kind(kind)
    }

    /// Whether a rule that is active in this cluster copies from `source`.
    pub fn copies_from(&self, source: Source) -> bool {
        self.rules.iter().any(|rule| rule.is_active() && rule.from == source)
    }

    /// Whether some rule has `onHeld: reject`.
    pub fn rejects_holds(&self) -> bool {
        self.rules.iter().any(Rule::rejects_holds)
    }

    /// Whether a rule with `onHeld: reject` is responsible for the label `key`.
    pub(crate) fn enforces_label(&self, key: &str) -> bool {
        self.entries_for(Field::Labels, key).any(|(rule, _)| rule.rejects_holds())
    }

    /// Returns the entries that are responsible for `key`, those of suspended rules too.
    pub fn entries_for<'s>(
        &'s self,
        field: Field,
        key: &'s str,
    ) -> impl Iterator<Item = (&'s Rule, &'s Entry)> {
        let entries =
            self.rules.iter().flat_map(|rule| rule.entries.iter().map(move |entry| (rule, entry)));
        entries.filter(move |(_, entry)| entry.covers(field, key))
    }

    /// Whether some rule is responsible for `key`, whatever it matches.
    pub fn names(&self, field: Field, key: &str) -> bool {
        self.entries_for(field, key).next().is_some()
    }

    /// Whether `retired` lists the key. A tag also goes by the name of its annotation.
    pub fn retires(&self, field: Field, key: &str) -> bool {
        self.retiring(field, key).next().is_some()
    }

    fn retiring<'s>(&'s self, field: Field, key: &'s str) -> impl Iterator<Item = &'s KeyPattern> {
        let annotation = TagKey::read(key).map_or(key, |tag| tag.annotation);
        let retired = self.retired.iter();
        retired.filter(move |retired| retired.as_str() == key || retired.covers(field, annotation))
    }

    /// Whether a key of ours is ever undone, short of `remove`.
    pub(crate) fn may_undo(&self) -> bool {
        self.options.prune || !self.retired.is_empty()
    }

    /// Whether an object can ever lose a key under these settings.
    pub fn may_remove(&self) -> bool {
        self.may_undo() || self.rules.iter().any(|rule| rule.on_missing == OnMissing::Remove)
    }

    pub(crate) fn has_bare_pattern(&self) -> bool {
        let named = self.rules.iter().flat_map(|rule| &rule.entries).map(|entry| &entry.key);
        named.chain(&self.retired).any(KeyPattern::is_bare)
    }

    /// Whether the settings reach the key by a pattern without a prefix, and in no other way.
    pub(crate) fn reaches_only_by_bare_pattern(&self, field: Field, key: &str) -> bool {
        let named = self.entries_for(field, key).map(|(_, entry)| &entry.key);
        let mut patterns = named.chain(self.retiring(field, key)).peekable();
        patterns.peek().is_some() && patterns.all(KeyPattern::is_bare)
    }

    /// Returns the entries that write a tag into `annotation`.
    pub fn tags_in<'s>(&'s self, annotation: &'s str) -> impl Iterator<Item = &'s Entry> {
        let entries = self.rules.iter().flat_map(|rule| &rule.entries);
        entries.filter(move |entry| entry.tag().is_some_and(|key| key.annotation == annotation))
    }

    /// Whether a decision can depend on the value of this annotation, on any object.
    pub fn reads_annotation(&self, key: &str) -> bool {
        let reads = |entry: &Entry| match &entry.origin {
            Origin::Copied { field: Field::Annotations, renamed, .. } => {
                renamed.as_deref().unwrap_or(entry.key.as_str()) == key
                    || entry.covers(Field::Annotations, key)
            }
            _ => entry.covers(Field::Annotations, key),
        };
        key.starts_with(keys::OWN_PREFIX)
            || self.retires(Field::Annotations, key)
            || self.options.is_record(Field::Annotations, key)
            || self.rules.iter().flat_map(|rule| &rule.entries).any(reads)
            || self.tags_in(key).next().is_some()
    }
}

impl Options {
    pub fn is_record(&self, field: Field, key: &str) -> bool {
        field == Field::Annotations && key == self.record_annotation
    }
}

impl Reads for Settings {
    fn projection(&self) -> &Projection {
        &self.projection
    }

    fn reads_annotation(&self, key: &str) -> bool {
        Settings::reads_annotation(self, key)
    }

    fn record_annotation(&self) -> &str {
        &self.options.record_annotation
    }
}
