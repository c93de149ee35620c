//! The rejection and the warnings of a whole decision.

use propagator_admission::text::Quoted;
use propagator_admission::{Object, Warnings, joined_reasons};

use crate::decision::{Decision, Guard, Notice, Refusal};
use crate::settings::{Action, Settings};

impl Decision {
    /// Returns the message with which admission refuses the object, if it does.
    pub fn rejection(&self, settings: &Settings, object: &Object<'_>) -> Option<String> {
        let reasons = self.refusals.iter().filter_map(|refusal| match refusal {
            Refusal::Failure(index) => Some(self.failures[*index].to_string()),
            Refusal::Key(index) => self.keys[*index].explain(settings, object),
            Refusal::Drift(index) => Some(self.keys[*index].explain_drift(settings, object)),
            Refusal::Selector(conflict) => Some(conflict.explain(settings)),
            Refusal::Breach(index) => Some(self.breaches[*index].explain(settings)),
            Refusal::UnwantedKey(key) => Some(format!(
                "this write records {}, which the policy does not see on its source. \
                 Try again in 5 s, with the policy's settings",
                Quoted(key)
            )),
        });
        joined_reasons(reasons.collect())
    }

    /// Returns the warnings for an admitted object, within what the API server passes on.
    pub fn warnings(&self, settings: &Settings, object: &Object<'_>) -> Vec<String> {
        let mutates = settings.options.action == Action::Mutate;
        let mut warnings = Warnings::default();
        for failure in &self.failures {
            warnings.add(&format_args!("not all keys were propagated: {failure}"));
        }
        for breach in &self.breaches {
            warnings.add(&breach.explain(settings));
        }
        for (key, value) in &self.filled_in {
            warnings.add(&format_args!(
                "the namespace gets {key}={value}, the only value that is yours to choose"
            ));
        }
        for of_one_label in self.invalid_sources.chunk_by(|one, other| one.label == other.label) {
            warnings.add(&of_one_label[0]);
        }
        for notice in &self.notices {
            if mutates || !matches!(notice, Notice::WillReplacePods { .. }) {
                warnings.add(notice);
            }
        }
        if !mutates {
            for index in self.own_changes() {
                warnings.add(&self.keys[index].explain_drift(settings, object));
            }
        }
        // Many keys can be held for one failed look-up, which is named once after them.
        let mut causes = Vec::new();
        for key in &self.keys {
            // A policy that only validates leaves templates alone, and has named its changes above.
            if !mutates && (key.place.is_template() || key.change().is_some()) {
                continue;
            }
            let Some(text) = key.explain_briefly(settings, object) else { continue };
            warnings.add(&text);
            if let Some(cause) = key.guard().and_then(Guard::failure)
                && !causes.contains(&cause)
            {
                causes.push(cause);
            }
        }
        for cause in causes {
            warnings.add(cause);
        }
        warnings.finish("kubectl propagate preview")
    }
}
