//! Which rule wins each key, and with what value.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use propagator_admission::{Field, Metadata, Object, Place, keys};

use super::decision::{Decision, Failure};
use super::sources::SourceState;
use crate::keys::KeyPattern;
use crate::self_service;
use crate::settings::{Entry, OnMissing, Options, Origin, Rule, sanitized};

pub(super) type Keys<'s> = BTreeMap<(Field, &'s str), Want<'s>>;

#[derive(Clone, Copy)]
pub(super) enum Want<'s> {
    /// If `is_fallback`, a stronger rule failed: the value fills a gap, but replaces nothing.
    Value {
        rule: usize,
        value: &'s str,
        is_fallback: bool,
    },
    /// No rule has a value, and this one's `onMissing` acts.
    Missing {
        rule: usize,
    },
    Nothing,
}

#[derive(Default)]
pub(super) struct Wanted<'s> {
    pub keys: Keys<'s>,
    /// Entries whose values could not be had.
    failed: Vec<&'s Entry>,
    inactive: Vec<&'s Entry>,
    /// Holds the values that no source has, because they were sanitized.
    room: &'s [OnceCell<String>],
    /// The keys that the source of a self-service rule has chosen, in order, while that rule is resolved.
    choices: Option<Vec<&'s str>>,
}

/// A rule that is for the object, with what it copies from.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'s> {
    pub index: usize,
    pub rule: &'s Rule,
    pub source: SourceState<'s>,
    /// False if a failed look-up leaves open whether the rule matches. Then not even its constants count.
    pub is_certain: bool,
}

impl<'s> Candidate<'s> {
    /// Its source's self-service annotation, or nothing.
    pub fn choice(&self) -> &'s str {
        let SourceState::Read(source) = self.source else { return "" };
        source.annotations.get(self_service::ANNOTATION).unwrap_or_default()
    }
}

impl<'s> Wanted<'s> {
    /// For one call of [`Self::resolve`].
    pub fn room(candidates: &[Candidate<'_>]) -> Vec<OnceCell<String>> {
        let mut room = Vec::new();
        for candidate in candidates {
            room.extend(
                candidate
                    .rule
                    .entries
                    .iter()
                    .filter(|it| it.conversion.sanitize)
                    .map(|_| OnceCell::new()),
            );
        }
        room
    }

    /// For the own metadata of `object`, or for its templates. `candidates` come strongest first.
    pub fn resolve(
        options: &'s Options,
        candidates: &[Candidate<'s>],
        (object, is_template): (&'s Object<'s>, bool),
        room: &'s [OnceCell<String>],
        decision: &mut Decision,
    ) -> Self {
        let mut wanted = Self { room, ..Self::default() };
        for candidate in candidates {
            let is_readable = wanted.choose(candidate, object, is_template);
            for entry in &candidate.rule.entries {
                if is_readable {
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
                    wanted.add_missing(options, candidate.index, entry, &object.places);
                }
            }
        }
        wanted
    }

    /// Takes up what the candidate's source has chosen. False if that cannot be read.
    #[inline(never)]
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

    #[inline(never)]
    fn is_chosen(&self, entry: &Entry, key: &str) -> bool {
        let read = entry.source_key(key).map_or(key, |(_, read)| read);
        let Some(choices) = &self.choices else { return true };
        choices.binary_search(&key).is_ok() || choices.binary_search(&read).is_ok()
    }

    fn add_values(
        &mut self,
        options: &Options,
        candidate: &Candidate<'s>,
        entry: &'s Entry,
        decision: &mut Decision,
    ) {
        let source: Option<&'s Metadata<'s>> = match candidate.source {
            SourceState::Unrelated => return,
            SourceState::Inactive => return self.inactive.push(entry),
            SourceState::Failed
                if !(entry.is_constant() && candidate.is_certain)
                    || candidate.rule.self_service =>
            {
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
                let copied =
                    source.and_then(|source| source.get(*field, renamed.as_ref().unwrap_or(key)));
                let Some(value) =
                    copied.map(|it| entry.conversion.mapped(it)).or(default.as_deref())
                else {
                    return;
                };
                if entry.field == *field
                    || entry.field == Field::Annotations
                    || keys::is_label_value(value)
                {
                    self.add_value(candidate, entry.field, key, value);
                } else if let (true, Some(text)) =
                    (entry.conversion.sanitize, self.room.iter().find(|it| it.get().is_none()))
                {
                    self.add_value(
                        candidate,
                        entry.field,
                        key,
                        text.get_or_init(|| sanitized(value)),
                    );
                } else if !self.keys.contains_key(&(entry.field, key)) {
                    let (rule, key, value) =
                        (candidate.rule.name.clone(), key.clone(), value.to_owned());
                    let failure = Failure::NotALabelValue { rule, key, value };
                    if !decision.failures.contains(&failure) {
                        decision.failures.push(failure);
                    }
                    self.fail(candidate, entry, decision);
                }
            }
            (KeyPattern::Wildcard(_), Origin::Copied { .. }) => {
                for (key, value) in source.iter().flat_map(|source| source.map(entry.field).iter())
                {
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

    fn add_value(&mut self, candidate: &Candidate<'s>, field: Field, key: &'s str, value: &'s str) {
        let is_fallback = self.has_failed(field, key);
        self.keys.entry((field, key)).or_insert(Want::Value {
            rule: candidate.index,
            value,
            is_fallback,
        });
    }

    fn fail(&mut self, candidate: &Candidate<'s>, entry: &'s Entry, decision: &mut Decision) {
        self.failed.push(entry);
        if !decision.failed_rules.contains(&candidate.index) {
            decision.failed_rules.push(candidate.index);
        }
    }

    fn add_missing(
        &mut self,
        options: &Options,
        rule: usize,
        entry: &'s Entry,
        places: &'s [Place<'s>],
    ) {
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

    /// Whether a rule that has no say now might want `key`.
    pub fn might_want(&self, field: Field, key: &str) -> bool {
        self.has_failed(field, key) || self.inactive.iter().any(|entry| entry.covers(field, key))
    }
}
