//! What a case expects of admission, and how an answer falls short of that.

use std::collections::BTreeMap;

use anyhow::bail;
use serde::Deserialize;
use serde_json::Value;

use super::admission::Answer;

/// `None` stands for a key that must be absent.
type Keys = BTreeMap<String, Option<String>>;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Expectation {
    labels: Keys,
    annotations: Keys,
    template_labels: Keys,
    /// The resulting object must hold at least these fields.
    object: Option<Value>,
    /// This is true, false, or a part of the message.
    rejected: Option<Value>,
    /// Each of these must be a part of some warning.
    warnings: Vec<String>,
}

impl Expectation {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns a sentence for each expectation that `answer` does not meet.
    ///
    /// # Errors
    ///
    /// Fails if `rejected` is neither a boolean nor a text.
    pub fn unmet_by(&self, answer: &Answer) -> anyhow::Result<Vec<String>> {
        let wanted_rejection = match &self.rejected {
            None | Some(Value::Bool(false)) => None,
            Some(Value::Bool(true)) => Some(""),
            Some(Value::String(part)) => Some(part.as_str()),
            _ => bail!("expect.rejected is true, false or a part of the message"),
        };
        Ok(match (answer, wanted_rejection) {
            (Answer::Admitted { object, warnings }, None) => self.unmet_by_object(object, warnings),
            (Answer::Admitted { .. }, Some(_)) => {
                vec!["it was admitted, and should be rejected".to_owned()]
            }
            (Answer::Rejected(message), None) => vec![format!("it was rejected: {message}")],
            (Answer::Rejected(message), Some(part)) if message.contains(part) => Vec::new(),
            (Answer::Rejected(message), Some(part)) => {
                vec![format!("the rejection lacks \"{part}\": {message}")]
            }
        })
    }

    fn unmet_by_object(&self, object: &Value, warnings: &[String]) -> Vec<String> {
        let metadata = &object["metadata"];
        let workload = object.pointer("/spec/jobTemplate").unwrap_or(object);
        let template_labels = &workload["spec"]["template"]["metadata"]["labels"];

        let mut unmet = Vec::new();
        compare_keys("labels", &self.labels, &metadata["labels"], &mut unmet);
        compare_keys("annotations", &self.annotations, &metadata["annotations"], &mut unmet);
        compare_keys("templateLabels", &self.template_labels, template_labels, &mut unmet);
        if let Some(wanted) = &self.object {
            compare("object", wanted, object, &mut unmet);
        }
        for part in &self.warnings {
            if !warnings.iter().any(|warning| warning.contains(part)) {
                unmet.push(format!("no warning has \"{part}\": {warnings:?}"));
            }
        }
        unmet
    }
}

fn compare_keys(path: &str, wanted: &Keys, found: &Value, unmet: &mut Vec<String>) {
    for (key, value) in wanted {
        compare(&format!("{path}.{key}"), &value.as_deref().into(), &found[key], unmet);
    }
}

/// Adds a sentence for each value in `wanted` that `found` does not have in the same place.
fn compare(path: &str, wanted: &Value, found: &Value, unmet: &mut Vec<String>) {
    match (wanted, found) {
        (Value::Object(members), _) => {
            for (key, member) in members {
                compare(&format!("{path}.{key}"), member, &found[key], unmet);
            }
        }
        (Value::Array(items), Value::Array(found_items)) if items.len() == found_items.len() => {
            for (index, item) in items.iter().enumerate() {
                compare(&format!("{path}[{index}]"), item, &found[index], unmet);
            }
        }
        _ if wanted == found => {}
        _ => unmet.push(format!("{path} is {}, and should be {}", shown(found), shown(wanted))),
    }
}

fn shown(value: &Value) -> String {
    if value.is_null() { "absent".to_owned() } else { value.to_string() }
}
