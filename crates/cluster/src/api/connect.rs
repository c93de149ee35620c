//! Finds the cluster as kubectl does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::throttle::Throttle;
use super::{ATTEMPTS, Api};

/// Just above the 290 s after which the API server ends a watch.
const SILENCE: Duration = Duration::from_secs(295);

/// How to reach clusters, whichever context is chosen.
#[derive(Debug, Clone)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    /// 0 lifts the limit.
    pub qps: u32,
    /// Of each call.
    pub deadline: Duration,
}

async fn config(
    connection: &Connection,
    context: Option<&str>,
) -> anyhow::Result<(Config, String)> {
    let file =
        match connection.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(file) => file,
            Err(error) => {
                let in_pod = Config::incluster()
                    .ok()
                    .filter(|_| connection.kubeconfig.is_none() && context.is_none());
                return in_pod
                    .map(|config| (config, "in-cluster".into()))
                    .with_context(|| format!("no usable kubeconfig: {error}"));
            }
        };
    let name = context
        .map(str::to_owned)
        .or(file.current_context.clone())
        .context("the kubeconfig has no current context: pass --context")?;
    let options = KubeConfigOptions { context: Some(name.clone()), ..Default::default() };
    Ok((Config::from_custom_kubeconfig(file, &options).await?, name))
}

impl Api {
    /// Makes no call yet.
    pub async fn connect(connection: &Connection, context: Option<&str>) -> anyhow::Result<Self> {
        let (mut config, context) = config(connection, context).await?;
        let deadline = connection.deadline;
        (config.connect_timeout, config.read_timeout, config.default_retry) =
            (Some(deadline), Some(SILENCE), false);
        Ok(Self {
            client: config.try_into()?,
            context,
            deadline,
            attempts: ATTEMPTS,
            throttle: Arc::new(Throttle::new(connection.qps)),
            silent_calls: Arc::default(),
        })
    }
}
