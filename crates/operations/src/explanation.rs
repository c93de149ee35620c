//! Why an object has or lacks each key. `explain` prints this, and the console shows it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use propagator_admission::targeting::{Fit, Mismatch};
use propagator_admission::{Field, Object, Place};
use propagator_kubernetes::store::Item;
use propagator_labels::self_service::{ANNOTATION, choices};
use propagator_labels::settings::{Entry, Origin, Rule, Source};
use propagator_labels::{
    KeyDecision, KeyPattern, Outcome, RuleTrace, Settings, Trace, Unserved, trace,
};
use serde::Serialize;

use crate::{Assessment, Difference, Finding, Role, Session};

#[derive(Serialize)]
pub struct Explanation {
    pub object: String,
    /// Why the policy leaves the whole object alone, if it does.
    pub unserved: Option<String>,
    pub keys: Vec<KeyExplanation>,
    pub errors: Vec<String>,
    pub rejection: Option<String>,
}

#[derive(Serialize)]
pub struct KeyExplanation {
    pub key: String,
    pub field: &'static str,
    /// `correct`, `missing`, `wrong`, `unassigned`, `stale`, or `unmatched` where no rule is for the object.
    pub state: &'static str,
    pub current: Option<String>,
    pub wanted: Option<String>,
    pub winner: Option<String>,
    pub rules: Vec<RuleExplanation>,
    /// In any place, with the guard as the reason.
    pub findings: Vec<Finding>,
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct RuleExplanation {
    pub name: String,
    pub matches: bool,
    /// Why it does not match, or where its value comes from.
    pub reason: String,
    pub source: Option<String>,
    /// As the source has it.
    pub value: Option<String>,
}

pub async fn explain(session: &Session, item: &Arc<Item>, role: Role) -> Explanation {
    let (settings, object, assessment) =
        (&*session.policy.settings, item.object(), session.assess(item, role).await);
    let attributes = role.attributes(&object, item.key.namespace());
    let (is_sent, trace) = session
        .ask(|cluster| {
            (session.is_sent_to_webhook(&attributes, cluster), trace(settings, attributes, cluster))
        })
        .await;
    let unserved = match trace.unserved {
        _ if !session.policy.serves(&item.resource) => Some(
            "the policy does not serve this kind. Name it in a rule's match.kinds, and in the policy's rules",
        ),
        _ if is_sent == Ok(false) => {
            Some("the policy's namespaceSelector or objectSelector leaves it out")
        }
        Some(Unserved::BeingDeleted) => Some("it is being deleted"),
        Some(Unserved::OptedOut) => Some(
            "it, its workload or its namespace has the annotation label-propagator/enabled: \"false\"",
        ),
        Some(Unserved::NotOptedIn) => Some(
            "optIn is on. Annotate it, its workload or its namespace with label-propagator/enabled: \"true\"",
        ),
        None => None,
    };

    let mut keys =
        BTreeSet::from_iter(assessment.decision.keys.iter().map(|it| (it.field, it.key.as_str())));
    for (rule, traced) in settings.rules.iter().zip(&trace.rules) {
        for entry in &rule.entries {
            let held =
                traced.source.iter().flat_map(|(_, metadata)| metadata.map(entry.field).iter());
            match &entry.key {
                KeyPattern::Exact(key) => _ = keys.insert((entry.field, key)),
                pattern => keys.extend(
                    held.filter(|(key, _)| pattern.covers(entry.field, key))
                        .map(|(key, _)| (entry.field, key)),
                ),
            }
        }
    }
    let all_findings = assessment.findings(settings);
    let mut findings = HashMap::<_, Vec<_>>::new();
    for finding in &all_findings {
        findings.entry((finding.field, finding.key.as_str())).or_default().push(finding.clone());
    }
    let own_keys = assessment.decision.keys.iter().filter(|key| !key.place.is_template());
    let explainer = Explainer {
        settings,
        assessment: &assessment,
        object: &object,
        own_keys: own_keys.map(|key| ((key.field, key.key.as_str()), key)).collect(),
        findings,
        trace: &trace,
        role,
    };
    Explanation {
        object: item.key.to_string(),
        unserved: unserved.map(str::to_owned),
        keys: keys
            .into_iter()
            .filter(|_| unserved.is_none())
            .map(|(field, key)| explainer.key(field, key))
            .collect(),
        errors: assessment.errors(),
        rejection: assessment.decision.rejection(settings, &object).filter(|_| role == Role::New),
    }
}

struct Explainer<'a> {
    settings: &'a Settings,
    assessment: &'a Assessment,
    object: &'a Object<'a>,
    /// What was decided for each key of the object's own metadata.
    own_keys: HashMap<(Field, &'a str), &'a KeyDecision>,
    /// By field and key.
    findings: HashMap<(&'a str, &'a str), Vec<Finding>>,
    trace: &'a Trace,
    role: Role,
}

impl Explainer<'_> {
    fn key(&self, field: Field, key: &str) -> KeyExplanation {
        let decision = &self.assessment.decision;
        let own = self.own_keys.get(&(field, key));
        let current = self.object.metadata().get(field, key);
        let wanted = own.and_then(|decided| decided.wanted.as_deref());
        let entries =
            self.settings.rules.iter().zip(&self.trace.rules).filter_map(|(rule, traced)| {
                Some((
                    rule,
                    traced,
                    rule.entries
                        .iter()
                        .find(|it| it.field == field && it.key.covers(field, key))?,
                ))
            });
        let rules = Vec::from_iter(
            entries.clone().map(|(rule, traced, entry)| explain_rule(rule, traced, entry, key)),
        );
        let findings = self.findings.get(&(field.plural(), key)).cloned().unwrap_or_default();
        let has_failed = decision
            .failed_rules
            .iter()
            .any(|rule| self.settings.rules[*rule].entries.iter().any(|it| it.covers(field, key)));
        let state = match (current, wanted) {
            (_, Some(_)) if current == wanted => "correct",
            (None, _) if wanted.is_some() || has_failed => "missing",
            _ if wanted.is_some() || has_failed => "wrong",
            _ if own.is_some_and(|it| it.rule.is_none()) => "stale",
            _ if rules.iter().any(|it| it.matches) => "unassigned",
            _ => "unmatched",
        };
        let is_held =
            findings.iter().any(|it| it.difference == Difference::Held && it.place == Place::OWN);
        let fix = match (state, own.map(|it| &it.outcome)) {
            _ if has_failed => Some("repair the source: see the error".to_owned()),
            ("unassigned", _) => {
                entries.zip(&rules).filter(|(_, it)| it.matches).find_map(|((.., entry), it)| {
                    let (field, key) = entry.source_key(key)?;
                    Some(format!("give {} the {} {key}", it.source.as_ref()?, field.singular()))
                })
            }
            ("unmatched", _) => Some("change a rule so that it matches".into()),
            (_, Some(Outcome::Kept)) => Some(
                "onConflict: keep leaves the object's own value. Drop that value, or use overwrite"
                    .into(),
            ),
            (_, Some(Outcome::Held(guard))) if is_held => {
                guard.to_string().split_once(". ").map(|(_, fix)| fix.to_owned())
            }
            (_, Some(Outcome::Refused | Outcome::RefusedHold(_))) => {
                Some("drop the key from the manifest: the policy sets it".into())
            }
            (_, Some(Outcome::Applied | Outcome::Overruled)) if self.role == Role::New => {
                Some("none is needed: admission corrects it".into())
            }
            (_, Some(Outcome::Applied | Outcome::Overruled)) => {
                Some("run kubectl propagate sync, or the controller".into())
            }
            _ => None,
        };
        KeyExplanation {
            key: key.to_owned(),
            field: field.plural(),
            state,
            current: current.map(str::to_owned),
            wanted: wanted.map(str::to_owned),
            winner: own
                .filter(|it| it.wanted.is_some())
                .map(|it| it.rule_name(self.settings).to_owned()),
            rules,
            findings,
            fix,
        }
    }
}

fn explain_rule(rule: &Rule, traced: &RuleTrace, entry: &Entry, key: &str) -> RuleExplanation {
    let (source, sought) =
        (traced.source.as_ref().filter(|_| !entry.is_constant()), entry.source_key(key));
    let value =
        source.zip(sought).and_then(|((_, metadata), (field, key))| metadata.get(field, key));
    let annotation =
        traced.source.as_ref().and_then(|(_, it)| choices(it.annotations.get(ANNOTATION)?));
    let is_chosen = annotation
        .into_iter()
        .flatten()
        .any(|it| it.key == key || sought.is_some_and(|(_, read)| read == it.key));
    let mismatch = match traced.fit {
        _ if rule.suspend => Some("it has suspend: true".to_owned()),
        _ if !entry.covers(entry.field, key) => Some("exceptKeys skips this key".into()),
        Fit::No(Mismatch::Exclude) => Some("exclude leaves the object out".into()),
        Fit::No(mismatch) => Some(format!("{} does not fit the object", mismatch.field())),
        Fit::Unknown => Some("its namespace cannot be read".into()),
        Fit::Yes if rule.self_service && !is_chosen => Some(format!(
            "it is self-service, and the source's annotation {ANNOTATION} does not choose this key"
        )),
        Fit::Yes => None,
    };
    let origin = || match (&entry.origin, source, sought) {
        (Origin::Constant(value), ..) => format!("it has the constant {value}"),
        (Origin::Copied { default, .. }, Some((name, _)), Some((field, key))) => {
            match (value, default) {
                (Some(value), _) => format!("{name} has the {} {key}={value}", field.singular()),
                (None, Some(default)) => format!(
                    "{name} has no {} {key}, and the default is {default}",
                    field.singular()
                ),
                (None, None) => format!("{name} has no {} {key}", field.singular()),
            }
        }
        _ if rule.from == Source::Namespace => "its namespace cannot be read".into(),
        _ => format!("the object has no {} to copy from", rule.from.noun()),
    };
    RuleExplanation {
        name: rule.name.clone(),
        matches: mismatch.is_none(),
        reason: mismatch.unwrap_or_else(origin),
        source: source.map(|(name, _)| name.clone()),
        value: value.map(str::to_owned),
    }
}
