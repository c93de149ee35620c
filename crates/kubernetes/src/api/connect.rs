//! Finds the cluster as kubectl does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext};

use super::oidc::Login;
use super::throttle::Throttle;
use super::{ATTEMPTS, Api, proxy};

/// Just above the 290 s after which the API server ends a watch.
const SILENCE: Duration = Duration::from_secs(295);

/// How to reach clusters, whichever context is chosen. The options replace what the kubeconfig says.
#[derive(Debug, Clone, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    /// 0 lifts the limit.
    pub qps: u32,
    /// Of each call.
    pub deadline: Duration,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub server: Option<String>,
    pub certificate_authority: Option<String>,
    pub token: Option<String>,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
}

/// A file that is named by the flag has to exist. Of those in `KUBECONFIG`, none has to.
pub(super) fn kubeconfig(named: Option<&PathBuf>) -> anyhow::Result<Kubeconfig> {
    let listed = std::env::var_os("KUBECONFIG")
        .filter(|it| !it.is_empty())
        .map(|it| std::env::split_paths(&it).collect());
    let usual: Vec<PathBuf> = listed.unwrap_or_else(|| {
        Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config")))
    });
    let paths = named.map_or_else(
        || usual.into_iter().filter(|path| path.exists()).collect(),
        |path| vec![path.clone()],
    );
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| {
        let mut file = Kubeconfig::read_from(path)
            .with_context(|| format!("no usable kubeconfig in {}", path.display()))?;
        file.current_context.take_if(|name| name.is_empty());
        Ok(merged.merge(file)?)
    })
}

/// What the kubeconfig and the options come to.
struct Chosen {
    config: Config,
    name: String,
    login: Option<Login>,
}

async fn choose(connection: &Connection, context: Option<&str>) -> anyhow::Result<Chosen> {
    let Connection {
        cluster,
        user,
        server,
        certificate_authority,
        token,
        impersonate,
        impersonate_groups,
        ..
    } = connection.clone();
    ensure!(impersonate.is_some() || impersonate_groups.is_empty(), "--as-group needs --as");
    let file = kubeconfig(connection.kubeconfig.as_ref())?;
    let name = context.map(str::to_owned).or(file.current_context.clone());
    let find = |name: &String| {
        file.contexts
            .iter()
            .find(|it| it.name == *name)
            .with_context(|| format!("the kubeconfig has no context \"{name}\""))
    };
    let chosen =
        name.as_ref().map(find).transpose()?.and_then(|it| it.context.clone()).unwrap_or_default();
    let (cluster_name, user_name) =
        (cluster.as_ref().unwrap_or(&chosen.cluster), user.as_ref().or(chosen.user.as_ref()));
    let found_cluster = file.clusters.iter().find(|it| it.name == *cluster_name);
    let found_user = file.auth_infos.iter().find(|it| Some(&it.name) == user_name);
    ensure!(
        cluster.is_none() || found_cluster.is_some(),
        "the kubeconfig has no cluster \"{cluster_name}\""
    );
    ensure!(
        user.is_none() || found_user.is_some(),
        "the kubeconfig has no user \"{}\"",
        user.unwrap_or_default()
    );
    let login = found_user.and_then(|it| {
        it.auth_info
            .as_ref()?
            .auth_provider
            .as_ref()
            .filter(|it| it.name == "oidc" && token.is_none())?;
        Login::new(connection, name.as_deref(), &it.name)
    });
    let (mut cluster, user) = (
        found_cluster.and_then(|it| it.cluster.clone()).unwrap_or_default(),
        found_user.and_then(|it| it.auth_info.clone()).unwrap_or_default(),
    );
    cluster.server = server.or(cluster.server);
    if certificate_authority.is_some() {
        (cluster.certificate_authority, cluster.certificate_authority_data) =
            (certificate_authority, None);
    }

    let (mut config, name) = if let Some(server) = cluster.server.clone() {
        let (only, own_proxy) =
            (String::from("only"), cluster.proxy_url.clone().filter(|it| !it.is_empty()));
        let context =
            kube::config::Context { cluster: only.clone(), user: Some(only.clone()), ..chosen };
        let file = Kubeconfig {
            clusters: vec![NamedCluster {
                name: only.clone(),
                cluster: Some(cluster),
                ..Default::default()
            }],
            auth_infos: vec![NamedAuthInfo {
                name: only.clone(),
                auth_info: Some(user),
                ..Default::default()
            }],
            contexts: vec![NamedContext {
                name: only.clone(),
                context: Some(context),
                ..Default::default()
            }],
            current_context: Some(only),
            ..Default::default()
        };
        let mut config =
            Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
        if own_proxy.is_none() {
            config.proxy_url = proxy::from_environment(&config.cluster_url)?;
        }
        (config, name.unwrap_or(server))
    } else {
        ensure!(name.is_none(), "the context \"{}\" leads to no server", name.unwrap_or_default());
        let lacking = if file.contexts.is_empty() {
            "there is no usable kubeconfig"
        } else {
            "the kubeconfig has no current context: pass --context"
        };
        (
            Config::incluster()
                .ok()
                .filter(|_| connection.kubeconfig.is_none())
                .context(lacking)?,
            "in-cluster".into(),
        )
    };
    let user = &mut config.auth_info;
    if token.is_some() || login.is_some() {
        (user.token, user.token_file, user.exec, user.auth_provider) =
            (token.map(Into::into), None, None, None);
    }
    if impersonate.is_some() {
        (user.impersonate, user.impersonate_groups) = (impersonate, Some(impersonate_groups));
    }
    Ok(Chosen { config, name, login })
}

impl Api {
    /// Makes no call yet.
    pub async fn connect(connection: &Connection, context: Option<&str>) -> anyhow::Result<Self> {
        let Chosen { mut config, name, login } = choose(connection, context).await?;
        let deadline = connection.deadline;
        (config.connect_timeout, config.read_timeout, config.default_retry) =
            (Some(deadline), Some(SILENCE), false);
        Ok(Self {
            client: config.try_into()?,
            login: login.map(Arc::new),
            context: name,
            deadline,
            attempts: ATTEMPTS,
            is_dry_run: false,
            throttle: Arc::new(Throttle::new(connection.qps)),
            silent_calls: Arc::default(),
        })
    }
}
