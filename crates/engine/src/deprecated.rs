//! Every public name that has been replaced. Each still works, on top of its successor.
#![expect(deprecated)]

use crate::json::Json;
use crate::object::PlaceId;
use crate::settings::FailurePolicy;
use crate::{
    Attributes, Cause, Cluster, Decision, Dependent, Edited, Failure, Field, GroupKind, KeyChange,
    KeyDecision, Malformed, Map, Notice, Object, Operation, Outcome, Place, RecordChange,
    Reference, Rejection, Settings, Shared, User, evaluate,
};

#[deprecated = "use GroupKind"]
pub type Kind<'a> = GroupKind<'a>;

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

#[deprecated = "use KeyChange"]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change<'a> {
    pub place: usize,
    pub field: Field,
    pub key: &'a str,
    pub value: Option<&'a str>,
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
    decision.refusals = evaluate::refusals(settings, &subject.attributes(), &decision);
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
        let (keys, record) = (
            steps.iter().map(Step::decision).collect(),
            record.map_or(RecordChange::Keep, RecordChange::to),
        );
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
        let mut changes = Vec::from_iter(self.steps.iter().filter_map(Step::change).chain(record));
        changes.sort_by_key(|it| (it.place, it.field, it.key));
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

impl<'a> Edited<'a> {
    #[deprecated = "use Edited::of"]
    pub fn new(object: &Object<'a>, changes: &[Change<'_>]) -> Option<Self> {
        let change = |&Change { place, field, key, value }| KeyChange {
            place: PlaceId(place),
            field,
            key,
            value,
        };
        Self::of(object, &Vec::from_iter(changes.iter().map(change)))
    }
}

impl<'a> Object<'a> {
    #[deprecated = "use Object::from_json, with the settings' projection"]
    pub fn read(
        json: Json<'a>,
        kind: GroupKind<'a>,
        settings: &Settings,
    ) -> Result<Self, Malformed> {
        Self::from_json(json, kind, &settings.projection)
    }

    /// Whether every plan would be the same for the two, so that a watcher can skip the event.
    #[deprecated = "compare two PackedObjects"]
    pub fn plans_like(&self, other: &Object<'_>) -> bool {
        let same_place =
            |(a, b): (&Place<'_>, &Place<'_>)| a.name == b.name && a.metadata == b.metadata;
        (&self.uid, &self.controller, &self.node_name)
            == (&other.uid, &other.controller, &other.node_name)
            && (self.is_deleting, &self.selection) == (other.is_deleting, &other.selection)
            && self.nested_selection == other.nested_selection
            && self.places.len() == other.places.len()
            && self.places.iter().zip(&other.places).all(same_place)
    }
}
