//! The options of every command. Where kubectl has one of the same name, it means the same.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, Connection};

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// A file with bare settings, a ClusterAdmissionPolicy, or the chart's values
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// A ClusterAdmissionPolicy in the cluster, with its resources and selectors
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
        let Self {
            kubeconfig,
            qps,
            request_timeout,
            kubeconfig_cluster,
            user,
            server,
            certificate_authority,
            token,
            impersonate,
            impersonate_groups,
            ..
        } = self.clone();
        Connection {
            kubeconfig,
            qps,
            deadline: request_timeout,
            cluster: kubeconfig_cluster.filter(|it| !it.is_empty()),
            user,
            server,
            certificate_authority,
            token,
            impersonate,
            impersonate_groups,
        }
    }

    /// Each once. `None` stands for the current one.
    pub fn each_context(&self) -> Vec<Option<&str>> {
        let named =
            self.contexts.iter().enumerate().filter(|(at, it)| !self.contexts[..*at].contains(it));
        named
            .map(|(_, it)| Some(it.as_str()))
            .chain(self.contexts.is_empty().then_some(None))
            .collect()
    }

    /// For a command that takes one cluster.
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

/// Whole seconds, or a duration as Go writes it.
fn deadline(text: &str) -> Result<Duration, &'static str> {
    const NEVER: Duration = Duration::from_secs(365 * 24 * 3600);
    let units = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("µs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
    ];
    let (mut seconds, mut rest) =
        text.parse::<u32>().map_or((0.0, text), |whole| (whole.into(), ""));
    while !rest.is_empty() || text.is_empty() {
        let (number, after) = rest.split_at(
            rest.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(rest.len()),
        );
        let unit = units.iter().find(|(name, _)| after.starts_with(name));
        let (number, (name, size)) = number
            .parse::<f64>()
            .ok()
            .zip(unit)
            .ok_or("expected a duration such as 30s, 1m30s or 0")?;
        (seconds, rest) = (seconds + number * size, &after[name.len()..]);
    }
    Ok(Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|it| !it.is_zero())
        .map_or(NEVER, |it| it.min(NEVER)))
}
