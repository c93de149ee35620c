//! What the user has said about how to reach clusters, in flags and in kubeconfig files.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use kube::config::Kubeconfig;

/// How to reach clusters, whichever context is chosen. The options replace what the kubeconfig says.
#[derive(Debug, Clone, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    /// 0 lifts the limit.
    pub qps: u32,
    /// How long each call may take.
    pub deadline: Duration,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub certificate_authority: Option<String>,
    pub token: Option<String>,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
}

impl Connection {
    /// Reads the kubeconfig files, and merges them as kubectl does.
    pub(super) fn read_kubeconfig(&self) -> anyhow::Result<Kubeconfig> {
        let mut merged = Kubeconfig::default();
        for path in self.kubeconfig_paths() {
            let mut file = Kubeconfig::read_from(&path)
                .with_context(|| format!("no usable kubeconfig in {}", path.display()))?;
            file.current_context.take_if(|name| name.is_empty());
            merged = merged.merge(file)?;
        }
        Ok(merged)
    }

    /// A file that is named by the flag has to exist. Of those in `KUBECONFIG`, none has to.
    fn kubeconfig_paths(&self) -> Vec<PathBuf> {
        if let Some(named) = &self.kubeconfig {
            return vec![named.clone()];
        }
        let mut paths: Vec<_> = match env::var_os("KUBECONFIG") {
            Some(listed) if !listed.is_empty() => env::split_paths(&listed).collect(),
            _ => env::home_dir().iter().map(|home| home.join(".kube/config")).collect(),
        };
        paths.retain(|path| path.exists());
        paths
    }
}
