//! Keeps our tags out of an annotation where they would upset the program that reads or writes it.

use propagator_admission::Field;
use propagator_admission::tags::TagKey;

use crate::decision::{Guard, Outcome, TagHarm};
use crate::diff::{Diff, Slot};
use crate::writers;

const INGRESS_TAGS: &str = "alb.ingress.kubernetes.io/tags";
const INGRESS_GROUP: &str = "alb.ingress.kubernetes.io/group.name";
const DISK_TAGS: &str = "k8s-pvc-tagger/tags";
const OLDER_DISK_TAGS: &str = "aws-ebs-tagger/tags";

/// Returns what takes the place of `asked` for a tag that would do harm. One that we wrote comes off.
pub(crate) fn without_harm<'a>(
    diff: &Diff<'a>,
    slot: Slot<'a>,
    asked: (Option<&'a str>, Outcome),
) -> (Option<&'a str>, Outcome) {
    let tag = TagKey::read(slot.key).filter(|_| slot.field == Field::Annotations);
    let Some(harm) = tag.and_then(|tag| harm_of(diff, tag)) else { return asked };
    let (wanted, outcome) = &asked;
    match diff.ours.arrived.get(slot.field, slot.key) {
        Some(entry) => (entry.was.value(), Outcome::Applied),
        None if outcome.writes_wanted_value() => (*wanted, Outcome::Held(Guard::HarmfulTag(harm))),
        None => asked,
    }
}

fn harm_of(diff: &Diff<'_>, tag: TagKey<'_>) -> Option<TagHarm> {
    let has = |annotation| diff.versions.place.metadata.annotations.get(annotation).is_some();
    if tag.annotation == INGRESS_TAGS && has(INGRESS_GROUP) {
        Some(TagHarm::SharedLoadBalancer)
    } else if tag.annotation == DISK_TAGS && has(OLDER_DISK_TAGS) && !has_own_tags(diff, tag) {
        Some(TagHarm::HidesOlderTags)
    } else if tag.has_a_refused_name() {
        Some(TagHarm::RefusedName)
    } else if writers::is_deployed_by_terraform(diff.attributes.object) && has_own_tags(diff, tag) {
        Some(TagHarm::StatedByTerraform)
    } else {
        None
    }
}

/// Whether the annotation would hold any tag without ours.
fn has_own_tags(diff: &Diff<'_>, tag: TagKey<'_>) -> bool {
    let mut added = 0;
    let mut has_replaced_one = false;
    for (_, key, entry) in diff.ours.arrived.iter() {
        if TagKey::read(key).is_some_and(|ours| ours.annotation == tag.annotation) {
            has_replaced_one |= entry.was.value().is_some();
            added += usize::from(entry.wrote.is_some());
        }
    }
    has_replaced_one || diff.versions.place.metadata.count_tags(tag).is_none_or(|all| all > added)
}
