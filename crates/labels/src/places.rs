//! Takes the places of one object through the stages, and collects their new records.

use std::cell::OnceCell;

use propagator_admission::PlaceId;

use crate::decision::Decision;
use crate::desire::Wanted;
use crate::diff::Diff;
use crate::goal::Goal;
use crate::guard::{self, Context};
use crate::record::{Decided, NewRecords, Ours, Records, Rewrite, Undoing, Undos, Was};

pub(crate) struct Places<'a> {
    records: &'a Records<'a>,
    context: Context<'a>,
    pub new_records: NewRecords<'a>,
}

impl<'a> Places<'a> {
    pub fn new(records: &'a Records<'a>, context: Context<'a>) -> Self {
        Self { records, context, new_records: NewRecords::new(records) }
    }

    /// Adds the keys of one place to `decision`. The object's own metadata must come first.
    pub fn decide(&mut self, id: PlaceId, wanted: &Wanted<'_>, decision: &mut Decision) {
        let Records { settings, attributes, .. } = self.records;
        let Context { lookups, goal, .. } = self.context;
        let versions = attributes.versions(id);
        let ours = &self.records.ours(versions);
        let undoing = &Undoing::new(self.records, lookups, goal, wanted, versions, ours);
        let undos = &undoing.undos();
        // While backing out, what the rules want only tells which values may be ours.
        let nothing = Wanted::default();
        let wanted = if goal.removal().is_some() { &nothing } else { wanted };
        let changes_template = OnceCell::new();
        let diff =
            Diff { settings, attributes, versions, wanted, ours, undoing, undos, changes_template };

        let first_step = decision.keys.len();
        let rewrite = guard::judge(&diff, self.context, decision);
        let steps = &decision.keys[first_step..];
        let is_adopting = matches!(goal, Goal::Adopt) && rewrite != Rewrite::Never;
        let adopted = if is_adopting { undoing.adopted(steps) } else { Default::default() };
        self.new_records.note(Decided { versions, ours, undos, steps, adopted, rewrite });

        if goal.removal().is_some() {
            count_removals(undos, first_step, decision);
        }
        if attributes.is_stored() && rewrite != Rewrite::Never {
            self.note_unnamed_keys(ours, undoing, decision);
        }
    }

    /// Nothing will ever take such a key off, unless somebody is told.
    fn note_unnamed_keys(&self, ours: &Ours, undoing: &Undoing<'_>, decision: &mut Decision) {
        let settings = self.records.settings;
        for (field, key, _) in ours.arrived.iter() {
            let is_named = settings.names(field, key) || settings.retires(field, key);
            let is_new = !decision.unnamed_keys.iter().any(|known| known == key);
            if !is_named && !undoing.is_due(field, key) && is_new && !self.records.is_copy() {
                decision.unnamed_keys.push(key.to_owned());
            }
        }
    }
}

fn count_removals(undos: &Undos, first_step: usize, decision: &mut Decision) {
    for step in decision.keys[first_step..].iter().filter(|step| step.change().is_some()) {
        if undos.get(step.field, &step.key) == Some(&Was::Unknown) {
            decision.removals_without_a_former_value += 1;
        }
        if undos.not_ours.contains(&(step.field, step.key.clone())) {
            decision.removes_what_is_not_ours = true;
        }
    }
}
