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
    if matches.iter().all(|it| it.rule.values.is_empty()) {
        return;
    }
    let mut writer = Writer { namespace, decision };
    for index in 0..writer.decision.pod.containers.len() {
        let reaching = Vec::from_iter(
            matches.iter().filter(|it| it.reaches(&writer.decision.pod.containers[index])),
        );
        for (field, only) in CONTAINER_ORDER {
            if field == Field::Drop {
                writer.capabilities(&reaching, index);
            } else if let Some((rule, value)) = writer
                .strongest(&reaching, field)
                .filter(|(_, it)| only.is_none_or(|flag| *it == Value::Flag(flag)))
            {
                writer.settle(rule, Some(index), field, value);
            }
        }
    }
    let pod = &writer.decision.pod;
    let reaching =
        Vec::from_iter(matches.iter().filter(|it| {
            pod.is_new && pod.containers.iter().any(|container| it.reaches(container))
        }));
    let had_group = pod.context.get(Field::FsGroup).is_some();
    for field in [Field::FsGroup, Field::FsGroupChangePolicy, Field::SupplementalGroups] {
        if let Some((rule, value)) = writer.strongest(&reaching, field) {
            writer.settle(rule, None, field, value);
        }
    }
    // Without it, every mount would walk the whole volume.
    let context = &mut decision.pod.context;
    if !had_group
        && context.get(Field::FsGroup).is_some()
        && context.get(Field::FsGroupChangePolicy).is_none()
    {
        context.set(Field::FsGroupChangePolicy, Value::Word("OnRootMismatch".into()));
    }
}

struct Writer<'w, 'a> {
    namespace: &'w Namespace<'w>,
    decision: &'w mut Decision<'a>,
}

impl<'a> Writer<'_, 'a> {
    fn strongest(&mut self, reaching: &[&Match<'a>], field: Field) -> Option<(&'a Rule, Value)> {
        reaching.iter().find_map(|it| {
            let value = match it.wanted(field)? {
                Wanted::Value(value) => value.clone(),
                Wanted::Id(id) => Value::Id(self.id(id)?),
                Wanted::Ids(ids) => Value::Ids(
                    Some(Vec::from_iter(ids.iter().filter_map(|id| self.id(id))))
                        .filter(|it| !it.is_empty())?,
                ),
            };
            Some((it.rule, value))
        })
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
        match (
            container.map_or(pod.context.get(field), |index| pod.effective(index, field)),
            rule.on_conflict,
        ) {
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
        let (pod, rule) = (&mut self.decision.pod, rule.targeting.name.as_str());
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
        for (it, field) in reaching.iter().flat_map(|it| [(it, Field::Drop), (it, Field::Add)]) {
            let Some(Wanted::Value(wanted @ Value::Words(names))) = it.wanted(field) else {
                continue;
            };
            for name in names {
                if decided
                    .iter()
                    .any(|(other, earlier)| *other != field && is_same_capability(earlier, name))
                {
                    continue;
                }
                decided.push((field, name));
                let context = &self.decision.pod.containers[index].context;
                let (listed, mut added) =
                    (context.words(field).to_vec(), context.words(Field::Add).to_vec());
                if field == Field::Drop
                    && added.extract_if(.., |it| is_same_capability(it, name)).count() > 0
                {
                    let (rule, container) = (&it.rule.targeting.name, self.name(Some(index)));
                    match it.rule.on_conflict {
                        OnDifference::Keep => {}
                        OnDifference::Overwrite => {
                            self.write(it.rule, Some(index), Field::Add, Value::Words(added))
                        }
                        OnDifference::Reject => self.remark(Remark::Conflict {
                            rule,
                            container,
                            field: Field::Add,
                            wanted: wanted.clone(),
                        }),
                    }
                }
                if !listed.contains(name) {
                    self.write(
                        it.rule,
                        Some(index),
                        field,
                        Value::Words([listed, vec![name.clone()]].concat()),
                    );
                }
            }
        }
    }
}

/// Of a number, `start/size` or `start-end`. OpenShift may list several ranges. Root is never one.
fn first_id(text: &str) -> Option<i64> {
    let number = |text: &str| text.trim().parse::<i32>().ok().filter(|it| *it > 0);
    let range = text.split(',').next()?;
    let (start, rest) = range.split_once(['/', '-']).unwrap_or((range, "1"));
    number(rest).and(number(start)).map(i64::from)
}
