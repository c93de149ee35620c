//! The part of a record that remembers what we once wrote, and have since removed or replaced. Old
//! revisions still hold those values, and a rollback brings them back.

use propagator_admission::Field;
use propagator_admission::json::{Json, write_separator, write_string};
use propagator_admission::text::digest;

/// One value that we wrote, and that is no longer there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Removed {
    pub place: String,
    pub field: Field,
    pub key: String,
    /// The [`digest`] of the value.
    value: String,
}

impl Removed {
    pub(super) fn new(place: &str, field: Field, key: &str, value: &str) -> Self {
        Self {
            place: place.to_owned(),
            field,
            key: key.to_owned(),
            value: digest(value).into_owned(),
        }
    }

    pub(super) fn read(json: Json<'_>) -> Option<Self> {
        let mut items = json.items();
        let mut next_text = || Some(items.next()?.as_str()?.into_owned());
        let place = next_text()?;
        let field = next_text()?;
        let key = next_text()?;
        let value = next_text()?;
        let field = Field::BOTH.into_iter().find(|known| known.plural() == field)?;
        Some(Self { place, field, key, value })
    }

    pub(super) fn write(&self, out: &mut String) {
        write_separator(out);
        out.push('[');
        for text in [&self.place, self.field.plural(), &self.key, &self.value] {
            write_separator(out);
            write_string(out, text);
        }
        out.push(']');
    }

    /// Whether `value` is the one that we wrote, and so is still ours when it comes back.
    pub(super) fn is_back(&self, value: Option<&str>) -> bool {
        value.is_some_and(|value| digest(value) == self.value)
    }
}
