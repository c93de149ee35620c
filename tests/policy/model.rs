//! What `propagatedLabels` should do, written plainly on `Value` trees and sharing no code with the
//! engine.

use serde_json::Value;

/// The object without any labels and annotations, or the empty metadata that they leave behind.
pub fn without_metadata_maps(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_metadata_maps).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(key, _)| *key != "labels" && *key != "annotations");
            let kept = kept.map(|(key, value)| (key.clone(), without_metadata_maps(value)));
            let is_hollow = |value: &Value| {
                value.is_null() || value.as_object().is_some_and(|members| members.is_empty())
            };
            kept.filter(|(key, value)| !(key.ends_with("etadata") && is_hollow(value))).collect()
        }
        other => other.clone(),
    }
}

/// Each template's pointer, with its selector's.
pub fn templates(kind: &Value) -> Vec<(&'static str, &'static str)> {
    match kind.as_str().unwrap() {
        "Pod" => vec![],
        "CronJob" => vec![
            ("/spec/jobTemplate", "/none"),
            ("/spec/jobTemplate/spec/template", "/spec/jobTemplate/spec/selector"),
        ],
        _ => vec![("/spec/template", "/spec/selector")],
    }
}

/// For each of the selector's conditions, whether `labels` meet it.
fn conditions(selector: Option<&Value>, labels: &Value) -> Vec<bool> {
    let Some(selector) = selector else { return vec![] };
    let flat = selector.get("matchLabels").unwrap_or(selector).as_object().into_iter().flatten();
    let equalities =
        flat.filter(|(_, value)| value.is_string()).map(|(key, value)| labels[key] == *value);
    let expressions =
        selector["matchExpressions"].as_array().into_iter().flatten().map(|expression| {
            let value = &labels[expression["key"].as_str().unwrap()];
            match expression["operator"].as_str().unwrap() {
                "In" => expression["values"].as_array().unwrap().contains(value),
                "NotIn" => !expression["values"].as_array().unwrap().contains(value),
                "Exists" => !value.is_null(),
                _ => value.is_null(),
            }
        });
    equalities.chain(expressions).collect()
}

/// Whether the labels `after` meet every condition that those `before` met.
pub fn keeps_matching(selector: Option<&Value>, before: &Value, after: &Value) -> bool {
    conditions(selector, before)
        .iter()
        .zip(conditions(selector, after))
        .all(|(before, after)| !before || after)
}

fn set(place: &mut Value, key: &str, value: &Value, selector: Option<&Value>) {
    let before = place["metadata"]["labels"].clone();
    let mut after = before.clone();
    after[key] = value.clone();
    after.as_object_mut().unwrap().retain(|name, value| name != key || !value.is_null());
    if before[key] != *value && keeps_matching(selector, &before, &after) {
        place["metadata"]["labels"] = after;
    }
}

/// `owner` is `Some(None)` where the object's controller cannot be read.
pub fn propagated(
    request: &Value,
    keys: &[&str],
    namespace_labels: &Value,
    owner: Option<Option<&Value>>,
) -> Value {
    let (original, old) = (&request["object"], request.get("oldObject"));
    let mut object = original.clone();
    for key in keys {
        let value = &namespace_labels[key];
        let is_pinned_unseen =
            matches!(owner, Some(None)) && !original["metadata"]["labels"][key].is_null();
        if !value.is_null() && !is_pinned_unseen {
            set(
                &mut object,
                key,
                value,
                owner.flatten().and_then(|owner| owner.pointer("/spec/selector")),
            );
        }
        for (pointer, selector) in
            templates(&original["kind"]).into_iter().filter(|_| owner.is_none())
        {
            let (template, selector) =
                (object.pointer_mut(pointer).unwrap(), original.pointer(selector));
            let sent = &original.pointer(pointer).unwrap()["metadata"]["labels"];
            let has_labels =
                sent.as_object().is_some_and(|labels| labels.values().any(Value::is_string));
            if pointer == "/spec/jobTemplate" && !has_labels {
                continue;
            }
            match old.filter(|_| original["kind"] == "Job") {
                Some(old) => set(
                    template,
                    key,
                    &old.pointer(pointer).unwrap()["metadata"]["labels"][key],
                    selector,
                ),
                None if !value.is_null() => set(template, key, value, selector),
                None => {}
            }
        }
    }
    object
}
