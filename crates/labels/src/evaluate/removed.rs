//! The part of a record that remembers what we once wrote, and have since removed or replaced. Old
//! revisions still hold those values, and a rollback brings them back.

use propagator_admission::Field;
use propagator_admission::json::{Json, write_separator, write_string};
use propagator_admission::text::digest;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Removed {
    pub place: String,
    pub field: Field,
    pub key: String,
    /// See [`digest`].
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
        let mut texts = json.items().map(|item| Some(item.as_str()?.into_owned()));
        let (place, field) = (texts.next()??, texts.next()??);
        let field = Field::BOTH.into_iter().find(|it| it.plural() == field)?;
        Some(Self { place, field, key: texts.next()??, value: texts.next()?? })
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
