//! What is wrong with a previewed object, for a pipeline to stop on.

use propagator_admission::tags::TagKey;
use propagator_admission::text::glob;
use propagator_admission::{GroupKind, Object};
use propagator_labels::settings::Source;
use propagator_labels::{Decision, Settings};

use crate::ledger::{Details, Fact, KeyRules, Standing};
use crate::{Assessment, Difference, Finding, Role, Session};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    /// Admission would refuse the object.
    Rejected,
    /// A rule is for the object or its Pods, and has no value to give.
    Unassigned,
    /// The object is, or copies from, a Namespace that breaks `namespaceLabels`.
    Invalid,
    Held,
    /// The manifest states a value that would not stay, so a deployer that compares would never rest.
    Conflict,
    /// Admission or `sync` would change the object.
    Change,
}

impl Concern {
    pub fn word(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Unassigned => "unassigned",
            Self::Invalid => "invalid",
            Self::Held => "held",
            Self::Conflict => "conflict",
            Self::Change => "change",
        }
    }
}

/// Returns each concern with a sentence about it.
pub(crate) async fn concerns(
    session: &Session,
    assessment: &Assessment,
    details: &Details,
) -> Vec<(Concern, String)> {
    let mut concerns = Vec::new();
    concerns.extend(details.rejection.clone().map(|message| (Concern::Rejected, message)));
    for finding in &details.findings {
        let concern = match finding.difference {
            Difference::Held => Concern::Held,
            Difference::Invalid => Concern::Invalid,
            Difference::Rejected | Difference::PendingRollout => continue,
            _ if assessment.is_blocked => continue,
            _ => Concern::Change,
        };
        let sentence = format!("{} in {}: {}", finding.key, finding.place, finding.reason);
        if concern == Concern::Change && is_stated(assessment, finding) {
            concerns.push((Concern::Conflict, sentence.clone()));
        }
        concerns.push((concern, sentence));
    }

    let settings = &session.policy.settings;
    let object = assessment.item.object();
    concerns.extend(of_sources(&object, &assessment.decision, settings));
    // A rule for Pods alone has nothing to say about the workload that makes them.
    for template in object.template_ids().filter(|id| object[*id].is_selected) {
        let pod = object.child(GroupKind::of("v1", "Pod"), object[template].metadata.clone());
        let attributes = Role::New.attributes(&pod, assessment.item.key.namespace());
        let decision = session.ask(|cluster| session.evaluate(attributes, cluster)).await;
        concerns.extend(of_sources(&pod, &decision, settings));
    }
    concerns.sort();
    concerns.dedup();
    concerns
}

/// Whether the manifest has the key, or the annotation into which the key goes as a tag.
fn is_stated(assessment: &Assessment, finding: &Finding) -> bool {
    let object = assessment.item.object();
    let has_annotation =
        |tag: TagKey<'_>| object.metadata().annotations.get(tag.annotation).is_some();
    !finding.is_about_the_record()
        && (finding.current.is_some() || TagKey::read(&finding.key).is_some_and(has_annotation))
}

/// Returns the keys for which the sources give no value, or none that is allowed.
fn of_sources(
    object: &Object<'_>,
    decision: &Decision,
    settings: &Settings,
) -> Vec<(Concern, String)> {
    let fact = Fact::of_draft(object, decision, settings);
    let mut concerns = Vec::new();
    for (field, key) in fact.named_keys(settings) {
        let rules = KeyRules::new(settings, field, key);
        // No manifest has a Node or a Service yet.
        let is_known_later =
            rules.all().any(|rule| matches!(rule.from, Source::Node | Source::Service));
        match rules.standing_of(&fact) {
            Standing::Unassigned if !is_known_later => {
                concerns.push((Concern::Unassigned, format!("no source has a value for {key}")));
            }
            Standing::Invalid => {
                let sources =
                    decision.invalid_sources.iter().filter(|source| glob(&source.key, key));
                concerns.extend(sources.map(|source| (Concern::Invalid, source.to_string())));
            }
            _ => {}
        }
    }
    concerns
}
