//! The options of every command. Where kubectl has one of the same name, it means the same.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, Connection};
use propagator_labels::Sender;

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// A file with bare settings, a ClusterAdmissionPolicy, or the chart's values. Repeat it as you would Helm's -f
    #[arg(long, value_name = "FILE")]
    pub settings: Vec<PathBuf>,
    /// A ClusterAdmissionPolicy in the cluster, with its resources and selectors. Without this and --settings, the only label policy there
    #[arg(long, value_name = "NAME")]
    pub policy: Option<String>,
    /// The kubeconfig to use in place of $KUBECONFIG and ~/.kube/config
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig. Repeat it for a fleet
    #[arg(long = "context", value_name = "NAME")]
    pub contexts: Vec<String>,
    /// The namespace, in place of the context's
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Every namespace, whatever -n says
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Only objects that have these labels, as for kubectl
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
    /// Also finished Pods and Jobs, and empty ReplicaSets
    #[arg(long)]
    pub include_finished: bool,
    /// Requests a second to each cluster; 0 lifts the limit
    #[arg(long, default_value_t = 50)]
    pub qps: u32,
    /// Objects that are worked on at once in each cluster
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u16).range(1..))]
    pub concurrency: u16,
    /// The deadline of each call, such as 30s or 2m; 0 for none
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = deadline)]
    pub request_timeout: Duration,
    /// A cluster of the kubeconfig, in place of the context's
    #[arg(long = "cluster", value_name = "NAME")]
    pub kubeconfig_cluster: Option<String>,
    /// A user of the kubeconfig, in place of the context's
    #[arg(long, value_name = "NAME")]
    pub user: Option<String>,
    /// The API server's address
    #[arg(short, long, value_name = "URL")]
    pub server: Option<String>,
    /// The certificate that the API server's is checked against
    #[arg(long, value_name = "FILE")]
    pub certificate_authority: Option<String>,
    /// A bearer token
    #[arg(long)]
    pub token: Option<String>,
    /// A user to impersonate
    #[arg(long = "as", value_name = "USER")]
    pub impersonate: Option<String>,
    /// A group to impersonate. Repeat it for several
    #[arg(long = "as-group", value_name = "GROUP")]
    pub impersonate_groups: Vec<String>,
}

impl Common {
    pub fn connection(&self) -> Connection {
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            qps: self.qps,
            deadline: self.request_timeout,
            // `check` takes `--cluster` without a name, which leaves the context's cluster in place.
            cluster: self.kubeconfig_cluster.clone().filter(|name| !name.is_empty()),
            user: self.user.clone(),
            server: self.server.clone(),
            certificate_authority: self.certificate_authority.clone(),
            token: self.token.clone(),
            impersonate: self.impersonate.clone(),
            impersonate_groups: self.impersonate_groups.clone(),
        }
    }

    /// Returns the user of `--as`, with the groups that the API server would give that user.
    pub fn sender(&self) -> Option<Sender<'_>> {
        let name = self.impersonate.as_deref()?;
        let mut groups: Vec<_> = self.impersonate_groups.iter().map(Into::into).collect();
        let account =
            name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        if let Some((namespace, _)) = account.filter(|_| groups.is_empty()) {
            groups.push("system:serviceaccounts".into());
            groups.push(format!("system:serviceaccounts:{namespace}").into());
        }
        groups.push("system:authenticated".into());
        Some(Sender { name, groups })
    }

    /// Returns each `--context` once. Without any, a single `None` stands for the current context.
    pub fn each_context(&self) -> Vec<Option<&str>> {
        if self.contexts.is_empty() {
            return vec![None];
        }
        let mut contexts = Vec::new();
        for name in &self.contexts {
            let context = Some(name.as_str());
            if !contexts.contains(&context) {
                contexts.push(context);
            }
        }
        contexts
    }

    /// Connects to the first context, for a command that takes one cluster.
    pub async fn connect(&self) -> anyhow::Result<Api> {
        Api::connect(&self.connection(), self.contexts.first().map(String::as_str)).await
    }

    pub fn scope(&self, api: &Api) -> Scope {
        let namespace = self.namespace.as_deref().unwrap_or(api.default_namespace());
        Scope {
            namespace: (!self.all_namespaces).then(|| namespace.to_owned()),
            label_selector: self.selector.clone(),
            includes_finished: self.include_finished,
        }
    }
}

/// A deadline of zero means none, for which a year stands in.
const NO_DEADLINE: Duration = Duration::from_secs(365 * 24 * 3600);

/// Reads whole seconds, or a duration as Go writes it.
pub(super) fn deadline(text: &str) -> Result<Duration, &'static str> {
    let duration = match text.parse::<u32>() {
        Ok(whole) => Duration::from_secs(whole.into()),
        Err(_) => {
            // kube's parser panics on a number that no duration can hold.
            let fitting = Some(text).filter(|text| (1..=15).contains(&text.len()));
            let parsed = fitting.and_then(|text| text.parse::<kube::core::Duration>().ok());
            let parsed = parsed.filter(|parsed| !parsed.is_negative());
            parsed.ok_or("expected a duration such as 30s, 1m30s or 0")?.into()
        }
    };
    Ok(if duration.is_zero() { NO_DEADLINE } else { duration.min(NO_DEADLINE) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_is_read_as_kubectl_reads_it() {
        assert_eq!(deadline("45"), Ok(Duration::from_secs(45)));
        assert_eq!(deadline("1m30s"), Ok(Duration::from_secs(90)));
        assert_eq!(deadline("0.5h250ms"), Ok(Duration::from_millis(1_800_250)));
        for endless in ["0", "0s", "99999h"] {
            assert_eq!(deadline(endless), Ok(NO_DEADLINE), "{endless}");
        }
        for malformed in ["", "s", "1.5", "1m30", "-1s", "1d", "1..2s", "99999999999999999999999h"]
        {
            assert!(deadline(malformed).is_err(), "{malformed}");
        }
    }
}
