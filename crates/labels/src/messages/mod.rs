//! A decision in words. Nothing else makes text of one.

mod keys;

use propagator_admission::{Object, Warnings, joined_reasons};

use crate::evaluate::{Decision, Guard, Notice, Refusal};
use crate::settings::{Action, Settings};

impl Decision {
    /// The message with which admission refuses the object, if it does.
    #[inline(never)]
    pub fn rejection(&self, settings: &Settings, object: &Object<'_>) -> Option<String> {
        let reasons = self.refusals.iter().filter_map(|refusal| match refusal {
            Refusal::Failure(index) => Some(self.failures[*index].to_string()),
            Refusal::Key(index) => self.keys[*index].explain(settings, object),
            Refusal::Drift(index) => Some(self.keys[*index].explain_drift(settings, object)),
            Refusal::Selector(conflict) => Some(conflict.explain(settings)),
        });
        joined_reasons(reasons.collect())
    }

    /// The warnings of an admitted object, within what the API server passes on.
    pub fn warnings(&self, settings: &Settings, object: &Object<'_>) -> Vec<String> {
        let mutates = settings.options.action == Action::Mutate;
        let mut warnings = Warnings::default();
        for failure in &self.failures {
            warnings.add(&format_args!("not all keys were propagated: {failure}"));
        }
        for notice in &self.notices {
            if mutates || !matches!(notice, Notice::WillReplacePods { .. }) {
                warnings.add(notice);
            }
        }
        for index in self.own_changes().take_while(|_| !mutates) {
            warnings.add(&self.keys[index].explain_drift(settings, object));
        }
        let mut causes = Vec::new();
        for key in self
            .keys
            .iter()
            .filter(|key| mutates || (!key.place.is_template() && key.change().is_none()))
        {
            let Some(text) = key.explain_briefly(settings, object) else { continue };
            warnings.add(&text);
            if let Some(cause) =
                key.guard().and_then(Guard::failure).filter(|it| !causes.contains(it))
            {
                causes.push(cause);
            }
        }
        causes.into_iter().for_each(|cause| warnings.add(cause));
        warnings.finish("kubectl propagate preview")
    }
}
