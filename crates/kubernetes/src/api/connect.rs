//! Finds the cluster as kubectl does.

use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use kube::Config;
use kube::config::{
    AuthInfo, Cluster, Context, KubeConfigOptions, Kubeconfig, NamedAuthInfo, NamedCluster,
    NamedContext,
};

use super::client::Api;
use super::connection::Connection;
use super::oidc::Login;
use super::proxy;

/// Even a call without a deadline gives up on a connection that brings nothing for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(295);

impl Api {
    /// Makes no call yet. Without `context`, it takes the kubeconfig's current one.
    ///
    /// # Errors
    ///
    /// Fails if the kubeconfig cannot be read, or if it and the options lead to no server.
    pub async fn connect(connection: &Connection, context: Option<&str>) -> anyhow::Result<Self> {
        let has_groups = !connection.impersonate_groups.is_empty();
        ensure!(connection.impersonate.is_some() || !has_groups, "--as-group needs --as");
        let file = connection.read_kubeconfig()?;
        let context_name = context.or(file.current_context.as_deref());
        let context = find_context(&file, context_name)?;
        let cluster = find_cluster(&file, &context, connection)?;
        let user = find_user(&file, &context, connection)?;
        let login = user
            .filter(|user| uses_oidc(user) && connection.token.is_none())
            .and_then(|user| Login::new(connection, context_name, &user.name));

        let name = context_name.or(cluster.server.as_deref()).unwrap_or("in-cluster").to_owned();
        let mut config = if cluster.server.is_some() {
            let auth_info = user.and_then(|user| user.auth_info.clone()).unwrap_or_default();
            config_of(context, cluster, auth_info).await?
        } else if context_name.is_some() {
            bail!("the context \"{name}\" leads to no server")
        } else {
            config_in_cluster(&file, connection)?
        };
        override_identity(&mut config.auth_info, connection, login.is_some());
        config.connect_timeout = Some(connection.deadline);
        config.read_timeout = Some(LONGEST_SILENCE);
        config.default_retry = false;
        Ok(Self::over(config.try_into()?, name, connection).with_login(login))
    }

    /// Returns a client for another server than a cluster's. It gets the token and the certificate
    /// authority of `connection`, and nothing from a kubeconfig.
    ///
    /// # Errors
    ///
    /// Fails if `address` is no URL, or has a password in it.
    pub async fn at(address: &str, connection: &Connection) -> anyhow::Result<Self> {
        ensure!(
            !address.contains('@'),
            "the address must hold no password: use --token, or a proxy"
        );
        let has_a_scheme = address.starts_with("http://") || address.starts_with("https://");
        ensure!(has_a_scheme, "\"{address}\" is no URL, such as http://localhost:9090");
        let cluster = Cluster {
            server: Some(address.trim_end_matches('/').to_owned()),
            certificate_authority: connection.certificate_authority.clone(),
            ..Cluster::default()
        };
        let user =
            AuthInfo { token: connection.token.clone().map(Into::into), ..AuthInfo::default() };
        let mut config = config_of(Context::default(), cluster, user).await?;
        config.default_retry = false;
        Ok(Self::over(config.try_into()?, address.to_owned(), connection))
    }
}

fn find_context(file: &Kubeconfig, name: Option<&str>) -> anyhow::Result<Context> {
    let Some(name) = name else { return Ok(Context::default()) };
    let found = file.contexts.iter().find(|context| context.name == name);
    let found = found.with_context(|| format!("the kubeconfig has no context \"{name}\""))?;
    Ok(found.context.clone().unwrap_or_default())
}

/// Returns the cluster with the options applied. Only a cluster that a flag names has to exist.
fn find_cluster(
    file: &Kubeconfig,
    context: &Context,
    connection: &Connection,
) -> anyhow::Result<Cluster> {
    let name = connection.cluster.as_ref().unwrap_or(&context.cluster);
    let found = file.clusters.iter().find(|cluster| cluster.name == *name);
    if found.is_none() && connection.cluster.is_some() {
        bail!("the kubeconfig has no cluster \"{name}\"");
    }
    let mut cluster = found.and_then(|found| found.cluster.clone()).unwrap_or_default();
    if let Some(server) = &connection.server {
        cluster.server = Some(server.clone());
    }
    if let Some(path) = &connection.certificate_authority {
        cluster.certificate_authority = Some(path.clone());
        cluster.certificate_authority_data = None;
    }
    Ok(cluster)
}

/// Only a user that a flag names has to exist.
fn find_user<'a>(
    file: &'a Kubeconfig,
    context: &Context,
    connection: &Connection,
) -> anyhow::Result<Option<&'a NamedAuthInfo>> {
    let Some(name) = connection.user.as_ref().or(context.user.as_ref()) else { return Ok(None) };
    let found = file.auth_infos.iter().find(|user| user.name == *name);
    if found.is_none() && connection.user.is_some() {
        bail!("the kubeconfig has no user \"{name}\"");
    }
    Ok(found)
}

fn uses_oidc(user: &NamedAuthInfo) -> bool {
    let provider = user.auth_info.as_ref().and_then(|info| info.auth_provider.as_ref());
    provider.is_some_and(|provider| provider.name == "oidc")
}

/// kube reads only whole kubeconfigs, so this makes one that holds just what was chosen.
async fn config_of(context: Context, cluster: Cluster, user: AuthInfo) -> anyhow::Result<Config> {
    let name = || String::from("only");
    let has_own_proxy = cluster.proxy_url.as_ref().is_some_and(|url| !url.is_empty());
    let context = Context { cluster: name(), user: Some(name()), ..context };
    let cluster = NamedCluster { name: name(), cluster: Some(cluster), ..Default::default() };
    let user = NamedAuthInfo { name: name(), auth_info: Some(user), ..Default::default() };
    let context = NamedContext { name: name(), context: Some(context), ..Default::default() };
    let file = Kubeconfig {
        clusters: vec![cluster],
        auth_infos: vec![user],
        contexts: vec![context],
        current_context: Some(name()),
        ..Default::default()
    };
    let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
    if !has_own_proxy {
        config.proxy_url = proxy::from_environment(&config.cluster_url)?;
    }
    Ok(config)
}

/// A user who names a kubeconfig does not mean the cluster that this program happens to run in.
fn config_in_cluster(file: &Kubeconfig, connection: &Connection) -> anyhow::Result<Config> {
    match Config::incluster() {
        Ok(config) if connection.kubeconfig.is_none() => Ok(config),
        _ if file.contexts.is_empty() => bail!("there is no usable kubeconfig"),
        _ => bail!("the kubeconfig has no current context: pass --context"),
    }
}

fn override_identity(user: &mut AuthInfo, connection: &Connection, has_login: bool) {
    if connection.token.is_some() || has_login {
        user.token = connection.token.clone().map(Into::into);
        user.token_file = None;
        user.exec = None;
        user.auth_provider = None;
    }
    if let Some(name) = &connection.impersonate {
        user.impersonate = Some(name.clone());
        user.impersonate_groups = Some(connection.impersonate_groups.clone());
    }
}
