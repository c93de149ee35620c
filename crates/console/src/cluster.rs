//! Follows one cluster: its settings, its objects, and whether it can be reached at all.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::StatusCode;
use propagator_admission::text::fingerprint;
use propagator_kubernetes::api::{Api, ApiError, Connection, Resource};
use propagator_kubernetes::{Kinds, Loaded, Unlisted, WatchFailure, unpoisoned};
use propagator_operations::report::{
    ClusterReport, {self},
};
use propagator_operations::{Informer, Policy, Session};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::Console;
use super::view::{
    Link, {self},
};

const TICK: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(2);

pub struct LiveCluster {
    pub context: String,
    api: Option<Api>,
    /// The newest, be they surveyed yet or not.
    pub settings: watch::Sender<Option<Arc<Versioned>>>,
    known: Mutex<Known>,
}

pub struct Versioned {
    pub policy: Arc<Policy>,
    /// The policy's `resourceVersion`, or a hash of the file.
    pub version: String,
}

struct Known {
    link: Link,
    /// It counts while `link` is good.
    settings_problem: Option<Link>,
    survey: Option<Arc<Survey>>,
}

pub struct Survey {
    pub session: Session,
    pub kinds: Kinds,
    pub report: ClusterReport,
    view: Value,
}

fn link_after(error: &ApiError) -> Link {
    let is_denied = error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::UNAUTHORIZED);
    if is_denied { Link::Forbidden(error.to_string()) } else { Link::Down(error.to_string()) }
}

impl LiveCluster {
    pub async fn connect(connection: &Connection, context: Option<&str>) -> Self {
        let api = Api::connect(connection, context).await;
        Self {
            context: api
                .as_ref()
                .map_or(context.unwrap_or("current context"), |api| &api.context)
                .to_owned(),
            settings: watch::Sender::new(None),
            known: Mutex::new(Known {
                link: api
                    .as_ref()
                    .map_or_else(|error| Link::Down(format!("{error:#}")), |_| Link::Connecting),
                settings_problem: None,
                survey: None,
            }),
            // Somebody is waiting, and would rather hear of a failure.
            api: api.ok().map(|api| api.without_retries()),
        }
    }

    pub fn survey(&self) -> Option<Arc<Survey>> {
        unpoisoned(self.known.lock()).survey.clone()
    }

    pub fn view(&self) -> Value {
        let known = unpoisoned(self.known.lock());
        let link = known
            .settings_problem
            .as_ref()
            .filter(|_| matches!(known.link, Link::Live | Link::Connecting))
            .unwrap_or(&known.link);
        let mut view = known
            .survey
            .as_ref()
            .map_or_else(|| view::cluster(&self.context, link, None), |it| it.view.clone());
        view["link"] = json!(link);
        view
    }

    fn note(&self, console: &Console, change: impl FnOnce(&mut Known)) {
        let mut known = unpoisoned(self.known.lock());
        let state = |it: &Known| {
            (it.link.clone(), it.settings_problem.clone(), it.survey.as_ref().map(Arc::as_ptr))
        };
        let before = state(&known);
        change(&mut known);
        if state(&known) != before {
            console.version.send_modify(|version| *version += 1);
        }
    }

    /// Never returns.
    pub async fn follow(&self, console: &Console) {
        let Some(api) = &self.api else { return std::future::pending().await };
        let settings = async {
            match &console.options.settings {
                Some(path) => self.follow_file(console, path).await,
                None => self.follow_policy(console, api).await,
            }
        };
        tokio::join!(settings, self.follow_objects(console, api));
    }

    /// Invalid settings leave the last good ones on show, as they leave them in force.
    fn adopt(&self, console: &Console, read: Result<Versioned, Link>) {
        self.note(console, |known| known.settings_problem = read.as_ref().err().cloned());
        if let Ok(new) = read {
            self.settings.send_if_modified(|old| {
                old.replace(Arc::new(new)).is_none_or(|it| {
                    old.as_ref().is_some_and(|new| !is_same(&it.policy, &new.policy))
                })
            });
        }
    }

    pub fn read_file(&self, console: &Console, path: &Path) {
        let version =
            fingerprint(&String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()))
                .to_string();
        let read =
            Policy::from_file(path).map(|policy| Versioned { policy: policy.into(), version });
        self.adopt(console, read.map_err(|error| Link::NoSettings(format!("{error:#}"))));
    }

    async fn follow_file(&self, console: &Console, path: &Path) {
        loop {
            self.read_file(console, path);
            sleep(5 * TICK).await;
        }
    }

    pub fn read_policy(&self, console: &Console, mut manifest: Value) {
        manifest["kind"] = Resource::policies().kind.into();
        let version =
            manifest["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned();
        let read =
            Policy::read(&manifest).map(|policy| Versioned { policy: policy.into(), version });
        self.adopt(
            console,
            read.map_err(|error| Link::NoSettings(format!("the policy is invalid: {error}"))),
        );
    }

    async fn follow_policy(&self, console: &Console, api: &Api) {
        let name = loop {
            let problem = match &console.options.policy {
                Some(name) => break name.clone(),
                None => {
                    match propagator_operations::installation::label_policies(api).await.as_deref()
                    {
                        Ok([only]) => {
                            break only.manifest["metadata"]["name"]
                                .as_str()
                                .unwrap_or_default()
                                .to_owned();
                        }
                        Ok(found) => Link::NoSettings(format!(
                            "the cluster has {} label policies: pass --policy NAME or --settings FILE",
                            found.len()
                        )),
                        Err(error) => link_after(error),
                    }
                }
            };
            self.adopt(console, Err(problem));
            sleep(RETRY).await;
        };
        api.follow_object(&Resource::policies(), &name, |version| match version {
            Ok(Some(manifest)) => self.read_policy(console, manifest),
            Err(error) if !error.is(StatusCode::NOT_FOUND) => {
                self.adopt(console, Err(link_after(&error)))
            }
            _ => self.adopt(
                console,
                Err(Link::NoSettings(format!("there is no ClusterAdmissionPolicy {name}"))),
            ),
        })
        .await;
    }

    async fn follow_objects(&self, console: &Console, api: &Api) {
        let mut changes = self.settings.subscribe();
        let scope = &console.options.scope;
        let Ok(Some(first)) = changes.wait_for(Option::is_some).await.map(|it| it.clone()) else {
            return;
        };
        let mut session = Session::new(Some(api.clone()), first.policy.clone());
        let Ok(mut informer) = Informer::new(&session, |_| {}) else { return };
        loop {
            session.policy =
                changes.borrow_and_update().as_ref().map_or(session.policy, |it| it.policy.clone());
            match session.kinds(scope).await {
                Ok(kinds) => {
                    informer.follow(&session.policy, &kinds).await;
                    tokio::select! {
                        () = self.keep_surveying(console, &session, &informer, &kinds) => {}
                        _ = changes.changed() => {}
                    }
                }
                Err(error) => {
                    self.note(console, |known| known.link = link_after(&error));
                    sleep(RETRY).await;
                }
            }
        }
    }

    async fn keep_surveying(
        &self,
        console: &Console,
        session: &Session,
        informer: &Informer,
        kinds: &Kinds,
    ) {
        let (mut surveyed, mut not_before) = (None, Instant::now());
        loop {
            let failures = informer.failures();
            let link = failures
                .iter()
                .map(|it| link_after(&it.error))
                .min_by_key(|it| !matches!(it, Link::Down(_)));
            let state = Some((session.cache.store().version(), failures.len()));
            if informer.has_tried_all()
                && state != surveyed
                && Instant::now() >= not_before
                && !matches!(link, Some(Link::Down(_)))
            {
                let (started, survey) =
                    (Instant::now(), survey(session.clone(), kinds.clone(), &failures).await);
                self.note(console, |known| known.survey = survey.map(Arc::new));
                // A large cluster always changes, and must not keep a core busy.
                (surveyed, not_before) = (state, Instant::now() + 4 * started.elapsed());
            }
            self.note(console, |known| {
                known.link = link.unwrap_or(if known.survey.is_some() {
                    Link::Live
                } else {
                    Link::Connecting
                })
            });
            sleep(TICK).await;
        }
    }
}

fn is_same(one: &Policy, other: &Policy) -> bool {
    (&one.written, &one.manifest["spec"], &one.namespace_selector)
        == (&other.written, &other.manifest["spec"], &other.namespace_selector)
}

/// On a thread of its own, so that pages are served meanwhile.
async fn survey(session: Session, kinds: Kinds, failures: &[WatchFailure]) -> Option<Survey> {
    let mut loaded = Loaded::from_cache(&session.cache, &kinds);
    loaded.unlisted.extend(
        failures
            .iter()
            .map(|it| Unlisted { kind: it.resource.kind.clone(), cause: it.error.to_string() }),
    );
    let survey = async move {
        let report = report::survey(&session, loaded, 8).await;
        Survey {
            view: view::cluster(&report.context, &Link::Live, Some(&report)),
            session,
            kinds,
            report,
        }
    };
    tokio::task::spawn_blocking(|| tokio::runtime::Handle::current().block_on(survey)).await.ok()
}
