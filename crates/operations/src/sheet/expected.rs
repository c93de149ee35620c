//! What the settings tell of a table before its sheet is read.

use std::collections::BTreeSet;

use propagator_admission::text::skeleton;
use propagator_labels::settings::{Entry, Rule};
use propagator_labels::{KeyPattern, Settings};

/// It is empty where there are no settings to go by.
#[derive(Default)]
pub struct Expected {
    /// The labels whose values name the rows.
    pub(super) naming: BTreeSet<String>,
    /// The columns that rules copy.
    pub(super) copied: BTreeSet<String>,
    /// The columns that name the groups which may choose a row.
    pub(super) groups: BTreeSet<String>,
    /// The entries that copy whichever columns fit a pattern.
    patterns: Vec<Entry>,
    /// The columns and the rows that the table has now.
    former_columns: BTreeSet<String>,
    pub(super) former_rows: BTreeSet<String>,
}

impl Expected {
    pub(super) fn by(settings: &Settings, table: &str) -> Self {
        let mut expected = Self::default();
        for rule in &settings.rules {
            if let Some(source) = rule.table.as_ref().filter(|source| source.name == table) {
                expected.naming.insert(source.by.clone());
                expected.add_columns_of(rule);
            }
        }
        for label in &settings.namespace_labels {
            if label.table(&settings.tables).is_some_and(|allowed| allowed.name == table) {
                expected.naming.insert(label.key.clone());
                expected.groups.extend(label.chosen_by().map(str::to_owned));
            }
        }
        for row in settings.table(table).map(|table| table.rows()).unwrap_or_default().iter() {
            expected.former_rows.insert(row.name.clone());
            expected.former_columns.extend(row.cells.labels.iter().map(|(key, _)| key.to_owned()));
        }
        expected
    }

    /// Expects any of these columns, and no table.
    pub(super) fn of_columns(keys: &[String]) -> Self {
        Self { former_columns: keys.iter().cloned().collect(), ..Self::default() }
    }

    fn add_columns_of(&mut self, rule: &Rule) {
        for entry in &rule.entries {
            match (&entry.key, entry.source_key(entry.key.as_str())) {
                (KeyPattern::Wildcard(_), _) => self.patterns.push(entry.clone()),
                (_, Some((_, column))) => drop(self.copied.insert(column.to_owned())),
                (_, None) => {}
            }
        }
    }

    /// Returns the column that `heading` is a spelling of.
    pub(super) fn column_headed(&self, heading: &str) -> Option<&String> {
        let known = || self.copied.iter().chain(&self.groups).chain(&self.former_columns);
        let as_written = known().find(|column| column.eq_ignore_ascii_case(heading));
        as_written.or_else(|| known().find(|column| skeleton(column) == skeleton(heading)))
    }

    pub(super) fn names_the_rows(&self, heading: &str) -> bool {
        self.naming.iter().any(|label| skeleton(label) == skeleton(heading))
    }

    pub(super) fn knows(&self, heading: &str) -> bool {
        self.names_the_rows(heading) || self.column_headed(heading).is_some()
    }

    /// Whether the column belongs in the table. Without settings that use the table, any may.
    pub(super) fn keeps(&self, column: &str) -> bool {
        self.naming.is_empty()
            || self.copied.contains(column)
            || self.groups.contains(column)
            || self.patterns.iter().any(|entry| entry.covers(entry.field, column))
    }

    /// Returns the columns without which a rule would take values off.
    pub(super) fn needed(&self) -> impl Iterator<Item = &String> {
        let by_pattern =
            |column: &&String| self.patterns.iter().any(|entry| entry.covers(entry.field, column));
        self.copied.iter().chain(self.former_columns.iter().filter(by_pattern))
    }
}
