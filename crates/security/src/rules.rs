//! Writes the fields that the rules' `securityContext` gives.

use crate::context::{Field, Value};
use crate::decision::{Decision, Remark};
use crate::guards::{self, is_same_capability};
use crate::matching::Match;
use crate::namespace::Namespace;
use crate::settings::{Id, OnDifference, Rule, Wanted};

/// A value that lifts a restriction comes before the fields that the restriction guards, and one that
/// sets it after them. So a second pass finds nothing that the first has made possible.
const CONTAINER_ORDER: [(Field, Option<bool>); 11] = [
    (Field::AllowPrivilegeEscalation, Some(true)),
    (Field::Privileged, None),
    (Field::Drop, None),
    (Field::AllowPrivilegeEscalation, Some(false)),
    (Field::RunAsNonRoot, Some(false)),
    (Field::RunAsUser, None),
    (Field::RunAsNonRoot, Some(true)),
    (Field::RunAsGroup, None),
    (Field::ReadOnlyRootFilesystem, None),
    (Field::SeLinuxOptions, None),
    (Field::SeccompProfile, None),
];

pub(crate) fn apply<'a>(
    matches: &[Match<'a>],
    namespace: &Namespace<'_>,
    decision: &mut Decision<'a>,
) {
    if matches.iter().all(|matched| matched.rule.values.is_empty()) {
        return;
    }
    let mut writer = Writer { namespace, decision };
    for index in 0..writer.decision.pod.containers.len() {
        writer.fields_of_container(matches, index);
    }
    if writer.decision.pod.is_new {
        writer.fields_of_pod(matches);
    }
}

struct Writer<'w, 'a> {
    namespace: &'w Namespace<'w>,
    decision: &'w mut Decision<'a>,
}

impl<'a> Writer<'_, 'a> {
    fn fields_of_container(&mut self, matches: &[Match<'a>], index: usize) {
        let container = &self.decision.pod.containers[index];
        let reaching: Vec<_> =
            matches.iter().filter(|matched| matched.reaches(container)).collect();
        for (field, only) in CONTAINER_ORDER {
            if field == Field::Drop {
                self.capabilities(&reaching, index);
                continue;
            }
            let Some((rule, value)) = self.strongest(&reaching, field) else { continue };
            if only.is_none_or(|flag| value == Value::Flag(flag)) {
                self.settle(rule, Some(index), field, value);
            }
        }
    }

    fn fields_of_pod(&mut self, matches: &[Match<'a>]) {
        let pod = &self.decision.pod;
        let reaching: Vec<_> = matches.iter().filter(|matched| matched.reaches_any(pod)).collect();
        let had_group = pod.context.get(Field::FsGroup).is_some();
        for field in [Field::FsGroup, Field::FsGroupChangePolicy, Field::SupplementalGroups] {
            if let Some((rule, value)) = self.strongest(&reaching, field) {
                self.settle(rule, None, field, value);
            }
        }
        // Without a change policy, every mount would walk the whole volume.
        let context = &mut self.decision.pod.context;
        let got_group = !had_group && context.get(Field::FsGroup).is_some();
        if got_group && context.get(Field::FsGroupChangePolicy).is_none() {
            context.set(Field::FsGroupChangePolicy, Value::Word("OnRootMismatch".into()));
        }
    }

    /// Returns the first rule that has a value for `field`, with that value.
    fn strongest(&mut self, reaching: &[&Match<'a>], field: Field) -> Option<(&'a Rule, Value)> {
        reaching.iter().find_map(|matched| {
            let value = self.resolve(matched.wanted(field)?)?;
            Some((matched.rule, value))
        })
    }

    /// Returns `None` if the value depends on an annotation that the namespace lacks.
    fn resolve(&mut self, wanted: &'a Wanted) -> Option<Value> {
        match wanted {
            Wanted::Value(value) => Some(value.clone()),
            Wanted::Id(id) => self.id(id).map(Value::Id),
            Wanted::Ids(ids) => {
                let found: Vec<_> = ids.iter().filter_map(|id| self.id(id)).collect();
                (!found.is_empty()).then_some(Value::Ids(found))
            }
        }
    }

    fn id(&mut self, id: &'a Id) -> Option<i64> {
        let Some(annotation) = &id.annotation else { return id.default };
        let Some(value) = self.namespace.metadata().ok()?.annotations.get(annotation) else {
            return id.default;
        };
        let start = first_id(value);
        if start.is_none() {
            self.remark(Remark::BadId { annotation, value: value.to_owned() });
        }
        start.or(id.default)
    }

    fn remark(&mut self, remark: Remark<'a>) {
        // More than a warning has room for would only make this slow.
        if self.decision.remarks.len() < 64 && !self.decision.remarks.contains(&remark)
            || matches!(remark, Remark::Conflict { .. })
        {
            self.decision.remarks.push(remark);
        }
    }

    /// `container` is `None` for the Pod itself.
    fn settle(&mut self, rule: &'a Rule, container: Option<usize>, field: Field, wanted: Value) {
        let pod = &self.decision.pod;
        let current = container.map_or(pod.context.get(field), |index| pod.effective(index, field));
        match (current, rule.on_conflict) {
            (Some(current), _) if *current == wanted => {}
            (None, _) if field == Field::Privileged && wanted == Value::Flag(false) => {}
            (Some(_), OnDifference::Keep) => {}
            (Some(_), OnDifference::Reject) => self.remark(Remark::Conflict {
                rule: &rule.targeting.name,
                container: self.name(container),
                field,
                wanted,
            }),
            _ => self.write(rule, container, field, wanted),
        }
    }

    fn write(&mut self, rule: &'a Rule, container: Option<usize>, field: Field, value: Value) {
        let pod = &mut self.decision.pod;
        let rule = rule.targeting.name.as_str();
        if let Some(guard) = guards::windows(pod, field, false) {
            self.remark(Remark::Held { rule, container: None, field, guard });
        } else if let Some(guard) =
            container.and_then(|index| guards::on_container(pod, index, field, &value))
        {
            self.remark(Remark::Held { rule, container: self.name(container), field, guard });
        } else {
            container
                .map_or(&mut pod.context, |index| &mut pod.containers[index].context)
                .set(field, value);
        }
    }

    fn name(&self, container: Option<usize>) -> Option<String> {
        container.map(|index| self.decision.pod.containers[index].name.to_string())
    }

    /// Both lists are unions of the container's and every rule's. A name that one rule adds and another
    /// drops goes by the stronger.
    fn capabilities(&mut self, reaching: &[&Match<'a>], index: usize) {
        let mut decided: Vec<(Field, &str)> = Vec::new();
        for matched in reaching {
            for field in [Field::Drop, Field::Add] {
                let Some(Wanted::Value(wanted @ Value::Words(names))) = matched.wanted(field)
                else {
                    continue;
                };
                for name in names {
                    let is_overruled = decided
                        .iter()
                        .any(|(list, earlier)| *list != field && is_same_capability(earlier, name));
                    if is_overruled {
                        continue;
                    }
                    decided.push((field, name));
                    if field == Field::Drop {
                        self.settle_added_capability(matched.rule, index, name, wanted);
                    }
                    self.list_capability(matched.rule, index, field, name);
                }
            }
        }
    }

    /// Settles the conflict if the container adds `name`, which the rule has among its `dropped`.
    fn settle_added_capability(
        &mut self,
        rule: &'a Rule,
        index: usize,
        name: &str,
        dropped: &Value,
    ) {
        let added = self.decision.pod.containers[index].context.words(Field::Add);
        let others: Vec<_> =
            added.iter().filter(|other| !is_same_capability(other, name)).cloned().collect();
        if others.len() == added.len() {
            return;
        }
        match rule.on_conflict {
            OnDifference::Keep => {}
            OnDifference::Overwrite => {
                self.write(rule, Some(index), Field::Add, Value::Words(others))
            }
            OnDifference::Reject => self.remark(Remark::Conflict {
                rule: &rule.targeting.name,
                container: self.name(Some(index)),
                field: Field::Add,
                wanted: dropped.clone(),
            }),
        }
    }

    fn list_capability(&mut self, rule: &'a Rule, index: usize, field: Field, name: &str) {
        let listed = self.decision.pod.containers[index].context.words(field);
        if !listed.iter().any(|other| other == name) {
            let longer = [listed, &[name.to_owned()]].concat();
            self.write(rule, Some(index), field, Value::Words(longer));
        }
    }
}

/// Returns the first id of a number, `start/size` or `start-end`, unless that is root. OpenShift may
/// list several ranges.
fn first_id(text: &str) -> Option<i64> {
    let number = |text: &str| text.trim().parse::<i32>().ok().filter(|id| *id > 0);
    let range = text.split(',').next()?;
    let (start, rest) = range.split_once(['/', '-']).unwrap_or((range, "1"));
    number(rest).and(number(start)).map(i64::from)
}
