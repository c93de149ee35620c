//! Runs a job on every `--context`. One cluster that is down does not stop the others.

use std::sync::Arc;

use futures::{StreamExt, stream};
use propagator_kubernetes::Loaded;
use propagator_kubernetes::api::Api;
use propagator_operations::{Policy, Session};

use crate::arguments::Common;
use crate::installed;

/// Each holds its store in memory while it is worked on.
const CLUSTERS_AT_ONCE: usize = 4;

pub struct Fleet<'a> {
    common: &'a Common,
    /// It is `None` where each cluster's own is read.
    policy: Option<Arc<Policy>>,
    fallback: Option<Arc<Policy>>,
}

impl<'a> Fleet<'a> {
    /// A file of settings is checked before any cluster is called.
    pub fn new(common: &'a Common) -> anyhow::Result<Self> {
        if common.settings.is_empty() {
            return Ok(Self { common, policy: None, fallback: None });
        }
        Ok(Self {
            common,
            policy: Some(Policy::from_files(&common.settings)?.into()),
            fallback: None,
        })
    }

    /// For a command that goes on with `fallback` in a cluster without a label policy.
    pub fn or_else(self, fallback: Policy) -> Self {
        Self { fallback: Some(fallback.into()), ..self }
    }

    pub fn is_one_cluster(&self) -> bool {
        self.common.contexts.len() <= 1
    }

    /// Returns each context's name with its result, in the order that they were given.
    pub async fn each<T>(
        &self,
        job: impl AsyncFn(Session) -> anyhow::Result<T>,
    ) -> Vec<(String, anyhow::Result<T>)> {
        let run = async |context: Option<&str>| {
            let api = match Api::connect(&self.common.connection(), context).await {
                Ok(api) => api,
                Err(error) => {
                    let name = context.unwrap_or("current context").to_owned();
                    return (name, Err(error));
                }
            };
            let name = api.context.clone();
            match self.session(api).await {
                Ok(session) => (name, job(session).await),
                Err(error) => (name, Err(error)),
            }
        };
        stream::iter(self.common.each_context()).map(run).buffered(CLUSTERS_AT_ONCE).collect().await
    }

    async fn session(&self, api: Api) -> anyhow::Result<Session> {
        let name = self.common.policy.as_deref();
        let policy = match (&self.policy, &self.fallback) {
            (Some(policy), _) => policy.clone(),
            (None, Some(fallback)) if name.is_none() => {
                let found = installed::only_policy(&api).await?;
                found.map_or_else(|| fallback.clone(), Arc::new)
            }
            (None, _) => Arc::new(installed::label_policy(&api, name).await?),
        };
        policy.warnings.iter().for_each(crate::terminal::warning);
        Ok(Session::new(Some(api), policy))
    }
}

/// Lists what the command line asks about.
pub async fn load(session: &Session, common: &Common) -> anyhow::Result<Loaded> {
    let kinds = session.kinds(&common.scope(session.api()?)).await?;
    session.load(kinds, common.concurrency.into()).await
}
