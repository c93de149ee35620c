//! The part of a record that remembers what we once wrote, and have since removed or replaced. Old
//! revisions still hold those values, and a rollback brings them back.

use super::record::Record;
use crate::json::{Json, write_separator, write_string};
use crate::keys::Field;
use crate::limits;
use crate::object::{Object, Place};
use crate::text::fingerprint;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Removed {
    pub place: String,
    pub field: Field,
    pub key: String,
    /// See [`shortened`].
    value: String,
}

/// Any label's value stays readable. A long annotation would fill the record.
fn shortened(value: &str) -> String {
    if value.len() <= 63 { value.to_owned() } else { format!("#{:016x}", fingerprint(value)) }
}

impl Removed {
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
        value.is_some_and(|value| shortened(value) == self.value)
    }
}

/// What to remember once `old`, whose record is `record`, has become what `result` tells. The
/// oldest comes first, and is forgotten first.
#[cold]
pub(super) fn after<'r>(
    old: &Object<'_>,
    record: &Record,
    result: &dyn Fn(&str, Field, &str) -> Option<&'r str>,
) -> Vec<Removed> {
    let mut removed = record.removed.clone();
    let is_deployment = old.kind.is("apps", "Deployment");
    for place in old.places() {
        for recorded in record.at(&place.name) {
            let (field, key) = (recorded.field, &recorded.key);
            let is_in_revisions =
                place.name != Place::OWN || (is_deployment && field == Field::Annotations);
            if let Some(value) = place.metadata.get(field, key).filter(|_| is_in_revisions) {
                let (place, key, value) = (recorded.place.clone(), key.clone(), shortened(value));
                let former = Removed { place, field, key, value };
                if !removed.contains(&former) {
                    removed.push(former);
                }
            }
        }
    }
    // What is there now is either listed as ours, or is the user's.
    removed.retain(|it| !it.is_back(result(&it.place, it.field, &it.key)));
    removed.split_off(removed.len().saturating_sub(limits::REMOVED_KEYS))
}
