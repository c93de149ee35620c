//! Every public name that has been replaced. Each still works, on top of its successor.
#![expect(deprecated)]

use propagator_admission::deprecated::Change;
use propagator_admission::targeting::FailurePolicy;
use propagator_admission::{
    Cause, Cluster, Dependent, Field, Map, Object, PlaceId, Reference, Rejection, Shared,
};
use propagator_labels::{
    Attributes, Decision, Failure, KeyDecision, Notice, Operation, Outcome, RecordChange, Settings,
    User, evaluate, refusals,
};

#[deprecated = "use Attributes"]
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub object: &'a Object<'a>,
    pub namespace: Option<&'a str>,
    pub occasion: Occasion<'a>,
}

#[deprecated = "use Operation, and Cluster::dependents"]
#[derive(Debug, Clone, Copy)]
pub enum Occasion<'a> {
    Create,
    Audit,
    Update { old: &'a Object<'a> },
    Backfill { old: &'a Object<'a> },
    Stored { write_templates: bool, dependents: &'a [Dependent] },
}

#[deprecated = "use Decision"]
#[derive(Debug, Clone)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub record: Option<Option<String>>,
    pub failures: Vec<Failure>,
    pub failure_policy: FailurePolicy,
    pub failed_rules: Vec<usize>,
    pub notices: Vec<Notice>,
}

#[deprecated = "use KeyDecision"]
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub place: usize,
    pub field: Field,
    pub key: String,
    pub rule: Option<usize>,
    pub wanted: Option<String>,
    pub outcome: Outcome,
}

#[deprecated = "use evaluate"]
pub fn plan(settings: &Settings, subject: Subject<'_>, cluster: &dyn Cluster) -> Plan {
    let dependents =
        if let Occasion::Stored { dependents, .. } = subject.occasion { dependents } else { &[] };
    Plan::of(evaluate(settings, subject.attributes(), &WithDependents(cluster, dependents)))
}

#[deprecated = "use Decision::rejection"]
pub fn rejection(settings: &Settings, subject: &Subject<'_>, plan: &Plan) -> Option<Rejection> {
    let mut decision = plan.decision(settings);
    decision.refusals = refusals(settings, &subject.attributes(), &decision);
    decision.rejection(settings, subject.object).map(|message| Rejection { message })
}

#[deprecated = "use Decision::warnings"]
pub fn warnings(settings: &Settings, object: &Object<'_>, plan: &Plan) -> Vec<String> {
    plan.decision(settings).warnings(settings, object)
}

struct WithDependents<'a>(&'a dyn Cluster, &'a [Dependent]);

impl Cluster for WithDependents<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.0.get(reference)
    }

    fn services(&self, namespace: &str) -> Option<Result<Vec<Shared>, Cause>> {
        self.0.services(namespace)
    }

    fn dependents(&self, _: &str, _: &str, _: &Map<'_>) -> Vec<Dependent> {
        self.1.to_vec()
    }
}

impl<'a> Subject<'a> {
    fn attributes(self) -> Attributes<'a> {
        let operation = match self.occasion {
            Occasion::Create => Operation::Create,
            Occasion::Audit => Operation::Audit,
            Occasion::Update { old } => Operation::Update { old },
            Occasion::Backfill { old } => Operation::Backfill { old },
            Occasion::Stored { write_templates, .. } => Operation::Stored { write_templates },
        };
        Attributes {
            object: self.object,
            namespace: self.namespace,
            operation,
            user: User::Untrusted,
        }
    }
}

impl Plan {
    fn of(decision: Decision) -> Self {
        let Decision { keys, record, failures, failure_policy, failed_rules, notices, .. } =
            decision;
        let step = |KeyDecision { place, field, key, rule, wanted, outcome }| Step {
            place: place.0,
            field,
            key,
            rule,
            wanted,
            outcome,
        };
        let record = record.change("").map(|change| change.value.map(str::to_owned));
        Self {
            steps: keys.into_iter().map(step).collect(),
            record,
            failures,
            failure_policy,
            failed_rules,
            notices,
        }
    }

    fn decision(&self, settings: &Settings) -> Decision {
        let Self { steps, record, failures, failure_policy, failed_rules, notices } = self.clone();
        let keys = steps.iter().map(Step::decision).collect();
        let record = record.map_or(RecordChange::Keep, RecordChange::to);
        Decision {
            keys,
            record,
            failures,
            failure_policy,
            failed_rules,
            notices,
            ..Decision::empty(settings)
        }
    }

    pub fn empty(settings: &Settings) -> Self {
        Self::of(Decision::empty(settings))
    }

    pub fn changes<'a>(&'a self, settings: &'a Settings) -> Vec<Change<'a>> {
        let key = settings.options.record_annotation.as_str();
        let record = self.record.iter().map(|text| Change {
            place: 0,
            field: Field::Annotations,
            key,
            value: text.as_deref(),
        });
        let mut changes: Vec<_> = self.steps.iter().filter_map(Step::change).collect();
        changes.extend(record);
        changes.sort_by_key(|change| (change.place, change.field, change.key));
        changes
    }
}

impl Step {
    fn decision(&self) -> KeyDecision {
        let Self { place, field, key, rule, wanted, outcome } = self.clone();
        KeyDecision { place: PlaceId(place), field, key, rule, wanted, outcome }
    }

    pub fn change(&self) -> Option<Change<'_>> {
        let value = self.outcome.written(&self.wanted)?.as_deref();
        Some(Change { place: self.place, field: self.field, key: &self.key, value })
    }

    pub fn current<'o>(&self, object: &'o Object<'_>) -> Option<&'o str> {
        self.decision().current(object)
    }

    pub fn rule_name<'s>(&self, settings: &'s Settings) -> &'s str {
        self.decision().rule_name(settings)
    }

    pub fn explain(&self, settings: &Settings, object: &Object<'_>) -> Option<String> {
        self.decision().explain(settings, object)
    }
}
