//! Tells `remove` what each key would be if we had never written it.

use propagator_admission::{Field, Object, Place, Shared};

use super::record::Record;

/// The records that tell an object's former values.
pub(super) struct TakingBack {
    /// The owners above the object with their records, nearest first. A Deployment's ReplicaSet is
    /// left out, because its record is only a copy.
    pub owners: Vec<(Shared, Record)>,
    /// Whether the object is such a ReplicaSet itself.
    pub is_copy: bool,
}

impl TakingBack {
    /// Returns the key's value without us, or `None` if no record tells it. `record` is the object's own.
    pub fn original<'a>(
        &'a self,
        object: &'a Object<'a>,
        record: &'a Record,
        place: &str,
        field: Field,
        key: &str,
    ) -> Option<Option<&'a str>> {
        let own = if self.is_copy {
            // A ReplicaSet is made with the labels of its template, which we never change.
            let template = object.places().last().filter(|_| field == Field::Labels);
            template.map(|template| template.metadata.labels.get(key))
        } else {
            record.formers.get(place, field, key)
        };
        if place != Place::OWN {
            return own;
        }
        // The object may have been made from a template that we had changed already.
        for (template, record) in self.templates(object) {
            let is_listed = record.has(&template.name, field, key);
            let former = record.formers.get(&template.name, field, key);
            let came_from_us = match own {
                None => is_listed || former.is_some(),
                Some(None) => false,
                Some(value) => {
                    (is_listed && template.metadata.get(field, key) == value)
                        || record.remembers(&template.name, field, key, value)
                }
            };
            if !came_from_us {
                continue;
            }
            // A key that the owner only remembers was absent from its template, or it would have an entry.
            return if former.is_none() && !is_listed { Some(None) } else { former };
        }
        own
    }

    /// Returns the keys that an owner's record knows, and that the object may have had from that
    /// owner.
    pub fn inherited_keys(&self) -> impl Iterator<Item = (Field, &str)> {
        let formers = self.owners.iter().flat_map(|(_, record)| record.formers.entries());
        let inherited = formers.filter(|former| self.is_copy || former.place != Place::OWN);
        inherited.map(|former| (former.field, former.key.as_str()))
    }

    /// Returns the owners' templates that `object` may have been made from, each with its owner's
    /// record.
    fn templates<'a>(
        &'a self,
        object: &'a Object<'a>,
    ) -> impl Iterator<Item = (&'a Place<'a>, &'a Record)> {
        self.owners.iter().flat_map(move |(owner, record)| {
            let templates = owner.template_ids().map(|id| &owner[id]);
            let sources = templates.filter(|template| template.is_selected || !object.is_pod());
            sources.map(move |template| (template, record))
        })
    }
}
