//! One of a user's cases: what it says, and what admission makes of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use propagator_admission::json::Json;
use propagator_admission::{Cluster, Verdict};
use propagator_kubernetes::as_json;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::{Request, admit};
use propagator_operations::{Role, Session};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::offline;
use crate::security_settings::Both;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Case {
    pub name: Option<String>,
    /// The settings, or the path of their file.
    settings: Option<Value>,
    #[serde(default)]
    with: Vec<Value>,
    object: Value,
    old_object: Option<Value>,
    user: Option<String>,
    expect: Expectation,
}

/// Null stands for a key that must be absent.
type Keys = BTreeMap<String, Option<String>>;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Expectation {
    labels: Keys,
    annotations: Keys,
    template_labels: Keys,
    /// What the resulting object must hold, at least.
    object: Option<Value>,
    /// True or false, or a part of the message.
    rejected: Option<Value>,
    /// A part of some warning each.
    warnings: Vec<String>,
}

/// The object as it is stored and the warnings, or the rejection.
type Admitted = Result<(Value, Vec<String>), String>;

impl Case {
    /// Each way in which the outcome is not the expected. An error means that the case is unusable.
    pub async fn run(
        &self,
        file: &Path,
        default_settings: Option<&Path>,
    ) -> anyhow::Result<Vec<String>> {
        ensure!(
            self.expect != Expectation::default(),
            "expect is empty, so this case could never fail"
        );
        let given = match (&self.settings, default_settings) {
            (Some(Value::String(path)), _) => Both::from_file(&file.with_file_name(path))?,
            (Some(settings), _) => Both::read(settings).context("settings")?,
            (None, Some(path)) => Both::from_file(path)?,
            (None, None) => bail!("it has no settings: give them in the case, or pass --settings"),
        };
        let mut admitted = Ok((self.object.clone(), Vec::new()));
        if let Some(policy) = given.labels {
            let session = Session::new(None, Arc::new(policy));
            let (item, request) = self.request(&session, &self.object)?;
            let object = item.object();
            let answer = |json: Json<'_>, cluster: &dyn Cluster| {
                let is_sent = session.is_sent_to_webhook(
                    &Role::New.attributes(&object, item.key.namespace()),
                    cluster,
                ) != Ok(false);
                match Request::read(json)?
                    .filter(|_| is_sent && session.policy.serves(&item.resource))
                {
                    Some(request) => outcome(
                        admit(&session.policy.settings, &request, cluster)?,
                        &self.object,
                        &[],
                    ),
                    None => Ok(admitted.clone()),
                }
            };
            admitted =
                session.ask(|cluster| as_json(&request, |json| answer(json, cluster))?).await?;
        }
        if let (Some(settings), Ok((object, warnings))) = (&given.security, &admitted) {
            let session = offline::for_namespaces(None)?;
            let (_, request) = self.request(&session, object)?;
            let answer = |json: Json<'_>, cluster: &dyn Cluster| {
                outcome(propagator_security::admit(settings, json, cluster)?, object, warnings)
            };
            admitted =
                session.ask(|cluster| as_json(&request, |json| answer(json, cluster))?).await?;
        }
        self.expect.unmet_by(admitted)
    }

    /// Fills the session's store, and makes the request that sends `object`.
    fn request(&self, session: &Session, object: &Value) -> anyhow::Result<(Arc<Item>, Value)> {
        let namespace = self.object["metadata"]["namespace"]
            .as_str()
            .or(offline::only_namespace(self.with.iter()))
            .unwrap_or("default");
        let add = |manifest: &Value| {
            ensure!(
                manifest["kind"].is_string() && manifest["apiVersion"].is_string(),
                "an object needs an apiVersion and a kind"
            );
            propagator_operations::manifest::add(session, manifest, namespace)
                .map_err(|error| anyhow!(error))
        };
        self.with.iter().try_for_each(|manifest| add(manifest).map(drop)).context("with")?;
        let item = add(object).context("object")?;
        // A case that forgets its Namespace would pass for one that expects a rejection.
        if let Some(key) = item.key.namespace().map(ObjectKey::of_namespace) {
            ensure!(session.item(&key).is_some(), "with lacks the {key}");
        }
        let request = json!({
            "operation": if self.old_object.is_some() { "UPDATE" } else { "CREATE" },
            "namespace": item.key.namespace(),
            "userInfo": {"username": self.user.as_deref().unwrap_or("tester")},
            "object": object,
            "oldObject": self.old_object,
        });
        Ok((item, request))
    }
}

fn outcome(
    verdict: Verdict<'_>,
    sent: &Value,
    earlier_warnings: &[String],
) -> anyhow::Result<Admitted> {
    Ok(match verdict {
        Verdict::Reject(rejection) => Err(rejection.message),
        Verdict::Accept { edited, warnings, .. } => {
            let object = edited
                .map_or_else(|| Ok(sent.clone()), |it| serde_json::from_str(&it.to_text()))?;
            Ok((object, [earlier_warnings, &warnings].concat()))
        }
    })
}

impl Expectation {
    fn unmet_by(&self, admitted: Admitted) -> anyhow::Result<Vec<String>> {
        let wanted_rejection = match &self.rejected {
            None | Some(Value::Bool(false)) => None,
            Some(Value::Bool(true)) => Some(""),
            Some(Value::String(part)) => Some(part.as_str()),
            _ => bail!("expect.rejected is true, false or a part of the message"),
        };
        let (object, warnings) = match (admitted, wanted_rejection) {
            (Ok(admitted), None) => admitted,
            (Ok(_), Some(_)) => return Ok(vec!["it was admitted, and should be rejected".into()]),
            (Err(message), Some(part)) if message.contains(part) => return Ok(Vec::new()),
            (Err(message), Some(part)) => {
                return Ok(vec![format!("the rejection lacks \"{part}\": {message}")]);
            }
            (Err(message), None) => return Ok(vec![format!("it was rejected: {message}")]),
        };
        let template = object.pointer("/spec/jobTemplate").unwrap_or(&object);
        let mut unmet = Vec::new();
        compare("labels", &json!(self.labels), &object["metadata"]["labels"], &mut unmet);
        compare(
            "annotations",
            &json!(self.annotations),
            &object["metadata"]["annotations"],
            &mut unmet,
        );
        compare(
            "templateLabels",
            &json!(self.template_labels),
            &template["spec"]["template"]["metadata"]["labels"],
            &mut unmet,
        );
        self.object.iter().for_each(|wanted| compare("object", wanted, &object, &mut unmet));
        let unsaid = self
            .warnings
            .iter()
            .filter(|part| !warnings.iter().any(|warning| warning.contains(*part)));
        unmet.extend(unsaid.map(|part| format!("no warning has \"{part}\": {warnings:?}")));
        Ok(unmet)
    }
}

fn compare(path: &str, wanted: &Value, found: &Value, unmet: &mut Vec<String>) {
    let shown =
        |value: &Value| if value.is_null() { "absent".to_owned() } else { value.to_string() };
    match (wanted, found) {
        (Value::Object(members), _) => members
            .iter()
            .for_each(|(key, value)| compare(&format!("{path}.{key}"), value, &found[key], unmet)),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().enumerate().for_each(|(index, item)| {
                compare(&format!("{path}[{index}]"), item, &found[index], unmet)
            });
        }
        _ => unmet.extend(
            (wanted != found)
                .then(|| format!("{path} is {}, and should be {}", shown(found), shown(wanted))),
        ),
    }
}
