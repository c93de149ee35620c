//! Carries out `namespaceLabels`: what a Namespace's own labels may be, and who may choose them.

use std::borrow::Cow;
use std::cell::LazyCell;

use propagator_admission::text::{glob, near, skeleton};
use propagator_admission::{Field, Object, PlaceId};

use crate::attributes::{Attributes, Operation, Sender};
use crate::decision::{Breach, BreachCause, Decision, Outcome, Refusal};
use crate::desire::parent_name;
use crate::lookups::{ApplyToOther, Lookups, TargetingView};
use crate::select;
use crate::settings::{Action, AllowedValues, NamespaceLabel, Row, Settings, Source};

/// Judges a Namespace as the rules leave it. What is wrong goes into `decision`, and is refused if
/// the request itself brings it about. No annotation opts out of this.
pub(crate) fn judge(
    settings: &Settings,
    attributes: &Attributes<'_>,
    sender: Option<&Sender<'_>>,
    lookups: &Lookups<'_>,
    apply: ApplyToOther<'_>,
    decision: &mut Decision,
) {
    let object = attributes.object;
    if object.is_deleting && attributes.is_stored() {
        return;
    }
    let mut view = TargetingView::new(lookups);
    decision.exceptions =
        select::exceptions(settings, attributes, &mut view, lookups.cache.cluster);
    let old = attributes.old();
    let has_new_parent =
        parent_name(settings, object) != old.and_then(|old| parent_name(settings, old));
    let decision_for_old = LazyCell::new(|| {
        let stored = Attributes {
            object: old?,
            operation: Operation::Stored { write_templates: false },
            ..*attributes
        };
        Some(apply(stored, &Lookups::new(stored, lookups.cache)))
    });

    for (index, label) in settings.namespace_labels.iter().enumerate() {
        if decision.exception_for(settings, &label.key).is_some() {
            continue;
        }
        let former = old.and_then(|old| old.metadata().labels.get(&label.key));
        // A change that the rules would make anyway is ours, whoever's request carries it.
        let is_brought = |value: Option<&str>| {
            let Some(old) = old else { return true };
            let is_ours = || {
                let decided = decision_for_old.as_ref();
                decided.is_some_and(|decided| {
                    decided.result(old, PlaceId::OWN, Field::Labels, &label.key) == value
                })
            };
            value != former && (has_new_parent || !is_ours())
        };
        let judge = Judge { settings, label, sender, former };
        let mut found = None;
        for value in coming_values(settings, object, decision, &label.key) {
            let is_refusable = attributes.may_be_refused() && is_brought(value);
            let cause =
                judge.fault_of(value).or_else(|| judge.forbids(value).filter(|_| is_refusable));
            if let Some(cause) = cause
                && (is_refusable || found.is_none())
            {
                found = Some((cause, value, is_refusable));
            }
        }
        if has_new_parent && attributes.may_be_refused() && judge.doubts_the_parent(lookups) {
            found = Some((BreachCause::UnknownInheritance, parent_name(settings, object), true));
        }
        let Some((cause, value, is_refused)) = found else { continue };
        // A report on thousands of namespaces cannot compare each with thousands of rows.
        let suggests = !attributes.is_stored() && cause.has_a_nearest_value();
        let typed = || value.or_else(|| under_another_spelling(object, &label.key));
        let nearest = if suggests { typed().and_then(|typed| judge.nearest(typed)) } else { None };
        let value = value.map(str::to_owned);
        if is_refused {
            decision.refusals.push(Refusal::Breach(decision.breaches.len()));
        }
        decision.breaches.push(Breach { label: index, value, cause, nearest });
    }
}

fn under_another_spelling<'o>(namespace: &'o Object<'_>, key: &str) -> Option<&'o str> {
    let mut labels = namespace.metadata().labels.iter();
    labels.find(|(other, _)| skeleton(other) == skeleton(key)).map(|(_, value)| value)
}

/// Returns each label that a new Namespace is refused for lacking, and for which its sender's groups
/// have just one row.
pub(crate) fn only_choices(
    settings: &Settings,
    sender: &Sender<'_>,
    decision: &Decision,
) -> Vec<(String, String)> {
    let mut choices = Vec::new();
    // Whoever has misspelt the key has made a choice of their own.
    let lacking =
        |breach: &&Breach| breach.cause == BreachCause::Missing && breach.nearest.is_none();
    for breach in decision.breaches.iter().filter(lacking) {
        let label = &settings.namespace_labels[breach.label];
        let Some((table, column)) = label.table(&settings.tables).zip(label.chosen_by()) else {
            continue;
        };
        let rows = table.rows();
        let mut theirs = rows.iter().filter(|row| is_member(sender, row, column));
        if let (Some(only), None) = (theirs.next(), theirs.next()) {
            choices.push((label.key.clone(), only.name.clone()));
        }
    }
    choices
}

fn is_member(sender: &Sender<'_>, row: &Row, column: &str) -> bool {
    let cell = row.cells.labels.get(column).unwrap_or_default();
    // The name of a group from LDAP has commas of its own. Several of those stand in a list.
    let separator = if cell.contains('\n') { '\n' } else { ',' };
    let mut groups = cell.split(separator).map(str::trim_ascii).chain([cell]);
    groups.any(|group| !group.is_empty() && sender.groups.iter().any(|own| own == group))
}

/// Returns the value that the label is stored with, and the one that it gets once it has caught up.
/// Anyone can have a key held for one request, and leave it to the controller to finish the change.
fn coming_values<'a>(
    settings: &Settings,
    namespace: &'a Object<'_>,
    decision: &'a Decision,
    key: &str,
) -> [Option<&'a str>; 2] {
    let decided = decision.result(namespace, PlaceId::OWN, Field::Labels, key);
    if settings.options.action == Action::Validate {
        return [namespace[PlaceId::OWN].metadata.labels.get(key), decided];
    }
    let mut steps =
        decision.keys.iter().filter(|step| step.field == Field::Labels && step.key == key);
    let held = steps.find(|step| matches!(step.outcome, Outcome::Held(_)));
    [decided, held.map_or(decided, |step| step.wanted.as_deref())]
}

/// Judges one label of one Namespace.
struct Judge<'a> {
    settings: &'a Settings,
    label: &'a NamespaceLabel,
    /// Without a sender, only the value is judged.
    sender: Option<&'a Sender<'a>>,
    /// The value that the Namespace has had until now.
    former: Option<&'a str>,
}

impl Judge<'_> {
    /// Returns what is wrong with the value, whoever sets it.
    fn fault_of(&self, value: Option<&str>) -> Option<BreachCause> {
        match value {
            None => self.label.required.then_some(BreachCause::Missing),
            Some(value) => (!self.label.allows(value, &self.settings.tables))
                .then_some(BreachCause::NotAllowed),
        }
    }

    /// Returns why the sender may not give the label this value.
    fn forbids(&self, value: Option<&str>) -> Option<BreachCause> {
        if self.may_do_anything() {
            return None;
        }
        if self.former.is_some() && !self.label.changed_by.is_empty() {
            return Some(BreachCause::NotTheirsToChange);
        }
        let row = self.label.table(&self.settings.tables)?.row(value?)?;
        (!self.may_choose(&row)).then_some(BreachCause::NotTheirsToChoose)
    }

    fn may_do_anything(&self) -> bool {
        let Some(sender) = self.sender else { return true };
        let names = || sender.groups.iter().map(Cow::as_ref).chain([sender.name]);
        self.label.changed_by.iter().any(|pattern| names().any(|name| glob(pattern, name)))
    }

    fn may_choose(&self, row: &Row) -> bool {
        let Some((sender, column)) = self.sender.zip(self.label.chosen_by()) else { return true };
        is_member(sender, row, column) || self.may_do_anything()
    }

    /// Whether the label is inherited from a parent that has no value yet, although it needs one.
    /// Whatever that parent gets later would come down, and nobody would be asked.
    fn doubts_the_parent(&self, lookups: &Lookups<'_>) -> bool {
        let key = &self.label.key;
        let is_restricted = self.label.chosen_by().is_some() || !self.label.changed_by.is_empty();
        let mut writers = self.settings.entries_for(Field::Labels, key);
        let inherited = writers.find(|(rule, _)| rule.from == Source::Parent && rule.is_active());
        let Some((field, source_key)) = inherited.and_then(|(_, entry)| entry.source_key(key))
        else {
            return false;
        };
        let is_unknown = match lookups.cache.parent.get() {
            Some(Ok(parent)) => self.label.required && parent.get(field, source_key).is_none(),
            Some(Err(_)) => true,
            None => false,
        };
        is_unknown && is_restricted && !self.may_do_anything()
    }

    /// Returns the value that `typed` is a slip for, among those that the sender may choose.
    fn nearest(&self, typed: &str) -> Option<String> {
        let rows =
            self.label.table(&self.settings.tables).map(|table| table.rows()).unwrap_or_default();
        let allowed: Vec<&str> = match &self.label.values {
            AllowedValues::Listed(values) => values.iter().map(String::as_str).collect(),
            _ => rows
                .iter()
                .filter(|row| self.may_choose(row))
                .map(|row| row.name.as_str())
                .collect(),
        };
        near(typed, &allowed).map(str::to_owned)
    }
}
