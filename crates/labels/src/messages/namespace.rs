//! Sentences about a namespace's own labels.

use std::fmt::{self, Display};

use propagator_admission::text::{Clipped, fitted};

use crate::decision::{Breach, BreachCause, InvalidSource};
use crate::settings::Settings;

impl Breach {
    /// Names the label, what is wrong with it, and what to do.
    pub fn explain(&self, settings: &Settings) -> String {
        fitted(0, &|width| self.sentence(settings, width))
    }

    fn sentence(&self, settings: &Settings, width: usize) -> String {
        let label = &settings.namespace_labels[self.label];
        let key = Clipped(&label.key, width);
        let value = self.value.as_deref().unwrap_or_default();
        let shown = Clipped(value, width);
        let changers = label.changed_by.join(", ");
        let changers = Clipped(&changers, width);
        let table = label.table(&settings.tables);
        let cause = match (self.cause, table) {
            (BreachCause::Missing, _) => "is required, and missing".to_owned(),
            (BreachCause::NotAllowed, Some(table)) => {
                format!("is \"{shown}\", which is no row of table {}", Clipped(&table.name, width))
            }
            (BreachCause::NotAllowed, None) => format!("is \"{shown}\", which is not allowed"),
            (BreachCause::NotTheirsToChoose, _) => {
                let row = table.and_then(|table| table.row(value));
                let groups = row.as_ref().zip(label.chosen_by());
                match groups.and_then(|(row, column)| row.cells.labels.get(column)) {
                    Some(groups) => {
                        format!("can be \"{shown}\" only for members of {}", Clipped(groups, width))
                    }
                    None => format!("cannot be \"{shown}\", whose row names no group"),
                }
            }
            (BreachCause::NotTheirsToChange, _) => {
                format!("may be changed or removed only by {changers}. Keep its value, or ask them")
            }
            (BreachCause::UnknownInheritance, _) => format!(
                "is inherited, and the parent \"{shown}\" has no allowed value to hand down. \
                 Create or correct the parent first"
            ),
        };
        let advice = match (&self.nearest, self.cause) {
            (Some(nearest), _) => format!(". Did you mean {key}={}?", Clipped(nearest, width)),
            (None, BreachCause::Missing) => format!(". Label it {key}=VALUE"),
            (None, _) => String::new(),
        };
        format!("the namespace's label \"{key}\" {cause}{advice}")
    }
}

impl Display for InvalidSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "the namespace's label \"{}\" is \"{}\", which is not allowed, so nothing is copied from it. \
             Correct the namespace",
            Clipped(&self.label, 63),
            Clipped(&self.value, 63)
        )
    }
}
