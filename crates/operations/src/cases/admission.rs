//! Sends a case's object through the label policy, and then through the Pod security module.

use std::sync::Arc;

use anyhow::{Context, ensure};
use propagator_admission::json::Json;
use propagator_admission::{Cluster, Date, Verdict};
use propagator_kubernetes::as_json;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::Request;
use propagator_security::Settings as SecuritySettings;
use serde::Serialize;
use serde_json::{Value, json};

use crate::files::is_object;
use crate::given_settings::GivenSettings;
use crate::{Policy, Role, Session, manifest};

/// An object that somebody sends to a cluster.
#[derive(Clone, Copy)]
pub(super) struct Submission<'a> {
    pub object: &'a Value,
    pub old_object: Option<&'a Value>,
    /// The namespace of every object that names none.
    pub namespace: &'a str,
    pub user: &'a str,
    pub groups: &'a [String],
    /// Without a date, it is sent today.
    pub date: Option<Date>,
    /// All that the cluster holds.
    pub cluster: &'a [Value],
}

pub(super) enum Answer {
    Admitted { object: Value, warnings: Vec<String> },
    Rejected(String),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionRequest<'a> {
    operation: &'static str,
    namespace: Option<&'a str>,
    user_info: UserInfo<'a>,
    object: &'a Value,
    old_object: Option<&'a Value>,
}

#[derive(Serialize)]
struct UserInfo<'a> {
    username: &'a str,
    groups: &'a [String],
}

impl Submission<'_> {
    /// Asks each module that has settings. The second gets the object as the first has left it.
    pub async fn admit(self, settings: GivenSettings) -> anyhow::Result<Answer> {
        // A case about labels need not spell out a Pod's containers.
        let is_only_about_labels = settings.labels.is_some() && self.object["spec"].is_null();
        let first = match settings.labels {
            Some(policy) => self.ask_label_policy(policy).await?,
            None => Answer::unchanged(self.object),
        };
        let Some(security) = settings.security.filter(|_| !is_only_about_labels) else {
            return Ok(first);
        };
        let Answer::Admitted { object, warnings: earlier } = &first else { return Ok(first) };

        let labelled = Submission { object, ..self };
        let mut second = labelled.ask_security_module(&security).await?;
        if let Answer::Admitted { warnings, .. } = &mut second {
            warnings.splice(..0, earlier.iter().cloned());
        }
        Ok(second)
    }

    async fn ask_label_policy(self, policy: Policy) -> anyhow::Result<Answer> {
        let session = Session { date: self.date, ..Session::new(None, Arc::new(policy)) };
        let item = self.fill(&session)?;
        let request = self.request(&item)?;
        let object = item.object();
        let attributes = Role::New.attributes(&object, item.key.namespace());
        let is_served = session.policy.serves(&item.resource);

        let answer = |json: Json<'_>, cluster: &dyn Cluster| -> anyhow::Result<Answer> {
            let is_left_out = session.is_sent_to_webhook(&attributes, cluster) == Ok(false);
            match Request::read(json)? {
                Some(request) if is_served && !is_left_out => {
                    let settings = &session.policy.settings;
                    Answer::of(propagator_labels::admit(settings, &request, cluster)?, self.object)
                }
                _ => Ok(Answer::unchanged(self.object)),
            }
        };
        session.ask(|cluster| as_json(&request, |json| answer(json, cluster))?).await
    }

    async fn ask_security_module(self, settings: &SecuritySettings) -> anyhow::Result<Answer> {
        // A store keeps the annotations that its label policy reads, and this module may read any.
        let reads_every_annotation = Policy::read(&json!({"propagatedAnnotations": ["*"]}))?;
        let session = Session::new(None, Arc::new(reads_every_annotation));
        let item = self.fill(&session)?;
        let request = self.request(&item)?;

        let answer = |json: Json<'_>, cluster: &dyn Cluster| -> anyhow::Result<Answer> {
            let verdict = propagator_security::admit(settings, json, cluster);
            Answer::of(
                verdict.context("the Pod security module cannot read the object")?,
                self.object,
            )
        };
        session.ask(|cluster| as_json(&request, |json| answer(json, cluster))?).await
    }

    /// Puts the cluster's objects and the submitted one into the session. Returns the submitted one.
    fn fill(self, session: &Session) -> anyhow::Result<Arc<Item>> {
        for manifest in self.cluster {
            self.add(session, manifest).context("with")?;
        }
        let item = self.add(session, self.object).context("object")?;
        // A case that forgets its Namespace would pass for one that expects a rejection.
        if let Some(key) = item.key.namespace().map(ObjectKey::of_namespace) {
            ensure!(session.item(&key).is_some(), "with lacks the {key}");
        }
        Ok(item)
    }

    fn add(self, session: &Session, manifest: &Value) -> anyhow::Result<Arc<Item>> {
        ensure!(is_object(manifest), "an object needs an apiVersion and a kind");
        Ok(manifest::add(session, manifest, self.namespace)?)
    }

    fn request(self, item: &Item) -> serde_json::Result<Value> {
        serde_json::to_value(AdmissionRequest {
            operation: if self.old_object.is_some() { "UPDATE" } else { "CREATE" },
            namespace: item.key.namespace(),
            user_info: UserInfo { username: self.user, groups: self.groups },
            object: self.object,
            old_object: self.old_object,
        })
    }
}

/// The API server gives a Job without labels those of its template.
fn inherit_labels_of_template(object: &mut Value) {
    let has_labels = object["metadata"]["labels"].as_object().is_some_and(|own| !own.is_empty());
    let of_template = object["spec"]["template"]["metadata"]["labels"].clone();
    if object["kind"] == "Job"
        && !has_labels
        && of_template.is_object()
        && object["metadata"].is_object()
    {
        object["metadata"]["labels"] = of_template;
    }
}

impl Answer {
    fn unchanged(object: &Value) -> Self {
        Self::Admitted { object: object.clone(), warnings: Vec::new() }
    }

    fn of(verdict: Verdict<'_>, sent: &Value) -> anyhow::Result<Self> {
        match verdict {
            Verdict::Reject(rejection) => Ok(Self::Rejected(rejection.message)),
            Verdict::Accept { edited, warnings, .. } => {
                let mut object = match edited {
                    Some(edited) => serde_json::from_str(&edited.to_text())?,
                    None => sent.clone(),
                };
                inherit_labels_of_template(&mut object);
                Ok(Self::Admitted { object, warnings })
            }
        }
    }
}
