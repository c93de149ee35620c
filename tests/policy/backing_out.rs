//! Evaluates stored objects as the plugin does.

use std::sync::Arc;

use propagator_admission::json::Document;
use propagator_admission::{
    Cause, Cluster, Edited, GroupKind, Object, Projection, Reference, Shared,
};
use propagator_labels::{
    Attributes, Decision, Operation, Removal, RemovedKeys, Settings, User, note_written_values,
    take_back,
};
use serde_json::Value;

use crate::support::{RECORD, namespace, yaml};

/// A namespace with `team: new`, and these objects.
struct Around<'a>(&'a Settings, &'a [&'a Value]);

fn read(object: &Value, settings: &Settings) -> Shared {
    let text = object.to_string();
    let document = Document::parse(text.as_bytes()).unwrap();
    let read = Object::from_json(document.root(), kind_of(object), &settings.projection);
    Arc::new(read.unwrap().into_owned())
}

fn kind_of(object: &Value) -> GroupKind<'_> {
    GroupKind::of(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap())
}

impl Cluster for Around<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        let shop = namespace("shop", "{team: new}");
        let mut known = self.1.iter().copied().chain([&shop]);
        let found =
            known.find(|object| object["kind"] == *reference.kind).ok_or(Cause::NotFound)?;
        Ok(read(found, self.0))
    }
}

pub fn settings(text: &str) -> Settings {
    let json = yaml(text).to_string();
    Settings::validate(Document::parse(json.as_bytes()).unwrap().root()).unwrap()
}

/// Returns `stored` as `decide` leaves it, with its templates or without.
pub fn written(
    settings: &Settings,
    stored: &Value,
    around: &[&Value],
    write_templates: bool,
    decide: impl Fn(Attributes<'_>, &dyn Cluster) -> Decision,
) -> (Value, Decision) {
    let text = stored.to_string();
    let document = Document::parse(text.as_bytes()).unwrap();
    let projection = Projection { unclaimed_keys: true, ..settings.projection.clone() };
    let object = Object::from_json(document.root(), kind_of(stored), &projection).unwrap();
    let operation = Operation::Stored { write_templates };
    let attributes =
        Attributes { object: &object, namespace: Some("shop"), operation, user: User::Untrusted };
    let decision = decide(attributes, &Around(settings, around));
    let edited = Edited::of(&object, &decision.changes(settings));
    let result =
        serde_json::from_str(&edited.map_or(text.clone(), |edited| edited.to_text())).unwrap();
    (result, decision)
}

/// Returns `stored` after `remove --templates`, in a namespace that also has the objects `around` it.
pub fn removed(
    keys: RemovedKeys,
    settings: &Settings,
    stored: &Value,
    around: &[&Value],
) -> (Value, Decision) {
    let mut removal = Removal::of(keys);
    for object in around.iter().chain([&stored]) {
        note_written_values(&mut removal, &read(object, settings), "shop", &settings.options);
    }
    written(settings, stored, around, true, |attributes, cluster| {
        take_back(&removal, settings, attributes, cluster)
    })
}

/// Does what [`removed`] does without any settings, and checks that a second run changes nothing.
#[track_caller]
pub fn backed_out(stored: &Value, around: &[&Value]) -> Value {
    let run = |object| removed(RemovedKeys::Recorded, &Settings::without_rules(), object, around).0;
    let result = run(stored);
    assert_eq!(run(&result), result, "a second run changed it");
    result
}

/// Fails unless backing out leaves these labels, and no record.
#[track_caller]
pub fn goes_back_to(stored: &Value, around: &[&Value], labels: &str) {
    let result = backed_out(stored, around);
    assert_eq!(result["metadata"]["labels"], yaml(labels));
    assert!(result["metadata"]["annotations"][RECORD].is_null(), "{result}");
}
