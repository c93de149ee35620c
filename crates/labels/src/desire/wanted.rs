//! Which rule wins each key, and with what value.

use std::borrow::Cow;
use std::collections::BTreeMap;

use propagator_admission::{Field, Metadata, Object, Place, keys};

use super::sources::SourceState;
use crate::decision::{Decision, Failure};
use crate::keys::KeyPattern;
use crate::self_service;
use crate::settings::{
    Entry, Exception, OnMissing, Options, Origin, Rule, Settings, Source, sanitized,
};

pub(crate) type Keys<'s> = BTreeMap<(Field, &'s str), Want<'s>>;

/// What the rules together want of one key.
#[derive(Clone)]
pub(crate) enum Want<'s> {
    /// If `is_fallback`, a stronger rule failed: the value fills a gap, but replaces nothing.
    Value {
        rule: usize,
        value: Cow<'s, str>,
        is_fallback: bool,
    },
    /// No rule has a value, and this one's `onMissing` acts.
    Missing {
        rule: usize,
    },
    Nothing,
}

/// The part of an object for which keys are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Own,
    Templates,
}

/// What the rules want of an object's own metadata, or of its templates.
#[derive(Default)]
pub(crate) struct Wanted<'s> {
    pub keys: Keys<'s>,
    /// The entries whose values could not be had.
    failed: Vec<&'s Entry>,
    /// The entries of rules that have no say now.
    inactive: Vec<&'s Entry>,
    /// The entries whose `onMissing` keeps a key off that has no value.
    strict: Vec<&'s Entry>,
    /// The exceptions that the object comes under. No rule wants anything of their keys.
    exceptions: Vec<&'s Exception>,
    /// The keys that the source of a self-service rule has chosen, in order, while that rule is resolved.
    choices: Option<Vec<&'s str>>,
}

/// A rule that is for the object, with what it copies from.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'s> {
    pub index: usize,
    pub rule: &'s Rule,
    pub source: SourceState<'s>,
    /// This is false if a failed look-up leaves open whether the rule matches. Then not even its
    /// constants count.
    pub is_certain: bool,
}

impl<'s> Candidate<'s> {
    /// Returns the self-service annotation of the rule's source, or an empty text.
    pub fn choice(&self) -> &'s str {
        let SourceState::Read(source) = self.source else { return "" };
        source.annotations.get(self_service::ANNOTATION).unwrap_or_default()
    }
}

/// A column that no row has was lost or renamed. It does not say that nobody has a value.
fn lacks_its_column(settings: &Settings, rule: &Rule, entry: &Entry) -> bool {
    let Some(table) = rule.table.as_ref().and_then(|source| settings.table(&source.name)) else {
        return false;
    };
    entry.needed_key().is_some_and(|column| !table.has_column(column))
}

impl<'s> Wanted<'s> {
    /// Finds the rule that wins each key at one `level` of `object`. `candidates` must come
    /// strongest first.
    pub fn resolve(
        settings: &'s Settings,
        candidates: &[Candidate<'s>],
        object: &'s Object<'s>,
        level: Level,
        decision: &mut Decision,
    ) -> Self {
        let is_template = level == Level::Templates;
        let options = &settings.options;
        let exceptions =
            decision.exceptions.iter().map(|index| &settings.exceptions[*index]).collect();
        let mut wanted = Self { exceptions, ..Self::default() };
        for candidate in candidates {
            let is_readable = wanted.choose(candidate, object, is_template);
            for entry in &candidate.rule.entries {
                if is_readable && !lacks_its_column(settings, candidate.rule, entry) {
                    wanted.add_values(options, candidate, entry, decision);
                } else {
                    wanted.inactive.push(entry);
                }
            }
        }
        for candidate in candidates {
            if candidate.rule.on_missing != OnMissing::Ignore
                && matches!(candidate.source, SourceState::Read(_) | SourceState::Empty)
                && wanted.choose(candidate, object, is_template)
            {
                for entry in &candidate.rule.entries {
                    if !lacks_its_column(settings, candidate.rule, entry) {
                        wanted.add_missing(options, candidate.index, entry, &object.places);
                    }
                }
            }
        }
        wanted
    }

    /// Returns the values that `decision` wants of the object's own metadata.
    pub fn decided_by(decision: &'s Decision) -> Self {
        let mut wanted = Self::default();
        for step in decision.keys.iter().filter(|step| !step.place.is_template()) {
            if let Some((rule, value)) = step.rule.zip(step.wanted.as_deref()) {
                let want = Want::Value { rule, value: value.into(), is_fallback: false };
                wanted.keys.insert((step.field, &step.key), want);
            }
        }
        wanted
    }

    /// Takes up what the candidate's source has chosen. Returns false if that cannot be read.
    fn choose(
        &mut self,
        candidate: &Candidate<'s>,
        object: &Object<'_>,
        is_template: bool,
    ) -> bool {
        self.choices = None;
        if candidate.rule.self_service {
            let Some(choices) = self_service::choices(candidate.choice()) else { return false };
            let reaching = choices.iter().filter(|choice| choice.reaches(object, is_template));
            let mut keys: Vec<&str> = reaching.map(|choice| choice.key).collect();
            keys.sort();
            self.choices = Some(keys);
        }
        true
    }

    /// Whether the source has chosen `key`, by the name that is written or by the one that is read.
    /// Outside a self-service rule, every key counts as chosen. One that is excepted never does.
    fn is_chosen(&self, entry: &Entry, key: &str) -> bool {
        if self.is_excepted(key) {
            return false;
        }
        let Some(choices) = &self.choices else { return true };
        let source_key = entry.source_key(key).map_or(key, |(_, source_key)| source_key);
        choices.binary_search(&key).is_ok() || choices.binary_search(&source_key).is_ok()
    }

    /// Adds the values that one entry gives, where no stronger rule has given one.
    fn add_values(
        &mut self,
        options: &Options,
        candidate: &Candidate<'s>,
        entry: &'s Entry,
        decision: &mut Decision,
    ) {
        let needs_no_source =
            entry.is_constant() && candidate.is_certain && !candidate.rule.self_service;
        let source: Option<&'s Metadata<'s>> = match candidate.source {
            SourceState::Unrelated => return,
            SourceState::Inactive => return self.inactive.push(entry),
            SourceState::Failed if !needs_no_source => {
                return self.fail(candidate, entry, decision);
            }
            SourceState::Failed | SourceState::Empty => None,
            SourceState::Read(metadata) => Some(metadata),
        };
        match (&entry.key, &entry.origin) {
            (KeyPattern::Exact(key), _) if !self.is_chosen(entry, key) => {}
            (key, Origin::Constant(value)) => {
                self.add_value(candidate, entry.field, key.as_str(), value)
            }
            (KeyPattern::Exact(key), Origin::Copied { field, renamed, default }) => {
                let source_key = renamed.as_ref().unwrap_or(key);
                let copied = source.and_then(|source| source.get(*field, source_key));
                let mapped = copied.map(|value| entry.conversion.mapped(value));
                let Some(value) = mapped.or(default.as_deref()) else { return };
                // Only an annotation or a cell can be unfit for the map that it is copied to.
                let is_any_text =
                    *field == Field::Annotations || candidate.rule.from == Source::Table;
                let becomes_a_label = is_any_text && entry.needs_a_label_value();
                if becomes_a_label && !keys::is_label_value(value) {
                    self.add_unfit_value(candidate, entry, value, decision);
                } else {
                    self.add_value(candidate, entry.field, key, value);
                }
            }
            (KeyPattern::Wildcard(_), Origin::Copied { .. }) => {
                let Some(source) = source else { return };
                for (key, value) in source.map(entry.field).iter() {
                    if entry.covers(entry.field, key)
                        && !options.is_record(entry.field, key)
                        && self.is_chosen(entry, key)
                    {
                        self.add_value(candidate, entry.field, key, entry.conversion.mapped(value));
                    }
                }
            }
        }
    }

    /// Sanitizes a text that cannot be a label's value, if the entry asks for that. Otherwise the entry
    /// fails, unless a stronger rule has given the key a value.
    fn add_unfit_value(
        &mut self,
        candidate: &Candidate<'s>,
        entry: &'s Entry,
        value: &str,
        decision: &mut Decision,
    ) {
        let key = entry.key.as_str();
        if entry.conversion.sanitize {
            self.add_value(candidate, entry.field, key, sanitized(value));
            return;
        }
        if self.keys.contains_key(&(entry.field, key)) {
            return;
        }
        let failure = Failure::NotALabelValue {
            rule: candidate.rule.name.clone(),
            key: key.to_owned(),
            value: value.to_owned(),
        };
        if !decision.failures.contains(&failure) {
            decision.failures.push(failure);
        }
        self.fail(candidate, entry, decision);
    }

    fn add_value(
        &mut self,
        candidate: &Candidate<'s>,
        field: Field,
        key: &'s str,
        value: impl Into<Cow<'s, str>>,
    ) {
        let is_fallback = self.has_failed(field, key);
        let want = Want::Value { rule: candidate.index, value: value.into(), is_fallback };
        self.keys.entry((field, key)).or_insert(want);
    }

    fn fail(&mut self, candidate: &Candidate<'s>, entry: &'s Entry, decision: &mut Decision) {
        self.failed.push(entry);
        if !decision.failed_rules.contains(&candidate.index) {
            decision.failed_rules.push(candidate.index);
        }
    }

    /// Lets the rule's `onMissing` act on those of the entry's keys that have no value.
    fn add_missing(
        &mut self,
        options: &Options,
        rule: usize,
        entry: &'s Entry,
        places: &'s [Place<'s>],
    ) {
        self.strict.push(entry);
        let mut add = |key: &'s str| {
            if self.is_chosen(entry, key)
                && !self.has_failed(entry.field, key)
                && !options.is_record(entry.field, key)
            {
                self.keys.entry((entry.field, key)).or_insert(Want::Missing { rule });
            }
        };
        if let KeyPattern::Exact(key) = &entry.key {
            return add(key);
        }
        for (key, _) in places.iter().flat_map(|place| place.metadata.map(entry.field).iter()) {
            if entry.covers(entry.field, key) {
                add(key);
            }
        }
    }

    pub fn has_value(&self, field: Field, key: &str) -> bool {
        matches!(self.keys.get(&(field, key)), Some(Want::Value { .. }))
    }

    pub fn has_failed(&self, field: Field, key: &str) -> bool {
        self.failed.iter().any(|entry| entry.covers(field, key))
    }

    /// Whether some `onMissing` would act on the key, if the object had it.
    pub fn is_strict_about(&self, field: Field, key: &str) -> bool {
        self.strict.iter().any(|entry| entry.covers(field, key))
    }

    pub fn is_excepted(&self, key: &str) -> bool {
        self.exceptions.iter().any(|exception| exception.covers(key))
    }

    /// Whether a rule that has no say now might want `key`.
    pub fn might_want(&self, field: Field, key: &str) -> bool {
        self.has_failed(field, key)
            || self.is_excepted(key)
            || self.inactive.iter().any(|entry| entry.covers(field, key))
    }
}
