//! The token of a kubeconfig's `auth-provider: oidc`. kubectl renews it, since only kubectl stores
//! the result: many providers take a refresh token once, so renewing it here would log the user out.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::HeaderValue;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::connection::Connection;
use crate::lock::unpoisoned;

/// kubectl renews a token that has less than 10 s left.
const LAST_SECONDS: i64 = 5;

pub(super) struct Login {
    kubectl: PathBuf,
    connection: Connection,
    context: Option<String>,
    user: String,
    token: Mutex<Option<IdToken>>,
}

#[derive(Clone)]
struct IdToken {
    header: HeaderValue,
    expiry: i64,
}

impl IdToken {
    fn parse(text: &str) -> Option<Self> {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(text.split('.').nth(1)?).ok()?;
        let expiry = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()? as i64;
        let mut header = HeaderValue::try_from(format!("Bearer {text}")).ok()?;
        header.set_sensitive(true);
        Some(Self { header, expiry })
    }

    fn is_valid(&self) -> bool {
        Timestamp::now().as_second() + LAST_SECONDS < self.expiry
    }
}

impl Login {
    /// `None` on a machine without kubectl, where there is no login of kubectl's to keep.
    pub fn new(connection: &Connection, context: Option<&str>, user: &str) -> Option<Self> {
        let folders = std::env::var_os("PATH")?;
        let mut programs = std::env::split_paths(&folders).map(|folder| folder.join("kubectl"));
        Some(Self {
            kubectl: programs.find(|program| program.is_file())?,
            connection: connection.clone(),
            context: context.map(str::to_owned),
            user: user.to_owned(),
            token: Mutex::default(),
        })
    }

    /// The value of the `Authorization` header.
    pub async fn authorization(self: &Arc<Self>) -> anyhow::Result<HeaderValue> {
        if let Some(token) = unpoisoned(self.token.lock()).as_ref().filter(|it| it.is_valid()) {
            return Ok(token.header.clone());
        }
        let login = self.clone();
        let token = tokio::task::spawn_blocking(move || login.valid_token()).await??;
        Ok(unpoisoned(self.token.lock()).insert(token).header.clone())
    }

    fn valid_token(&self) -> anyhow::Result<IdToken> {
        // The contexts of a fleet can share one user, and so one refresh token.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = unpoisoned(ONE_AT_A_TIME.lock());
        if let Some(token) = self.stored_token()? {
            return Ok(token);
        }
        let output = self.any_call().stdin(Stdio::null()).output().context("cannot run kubectl")?;
        // The call itself may be refused after a renewal that went well.
        let token = self.stored_token()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(token.is_some() || output.status.success(), "kubectl says: {}", said.trim());
        token.context("the new one has expired too: check this machine's clock")
    }

    fn stored_token(&self) -> anyhow::Result<Option<IdToken>> {
        let users = self.connection.read_kubeconfig()?.auth_infos;
        let user = users.into_iter().find(|it| it.name == self.user).and_then(|it| it.auth_info);
        let text = user.and_then(|it| it.auth_provider?.config.remove("id-token"));
        Ok(text.as_deref().and_then(IdToken::parse).filter(IdToken::is_valid))
    }

    fn any_call(&self) -> Command {
        let Connection { kubeconfig, cluster, server, certificate_authority, deadline, .. } =
            &self.connection;
        let mut command = Command::new(&self.kubectl);
        command.args(["get", "--raw=/version", "--user", &self.user]);
        command.arg(format!("--request-timeout={}ms", deadline.as_millis()));
        for (flag, value) in [
            ("--kubeconfig", kubeconfig.as_ref().map(OsString::from)),
            ("--context", self.context.as_ref().map(OsString::from)),
            ("--cluster", cluster.as_ref().map(OsString::from)),
            ("--server", server.as_ref().map(OsString::from)),
            ("--certificate-authority", certificate_authority.as_ref().map(OsString::from)),
        ] {
            command.args(value.into_iter().flat_map(|value| [flag.into(), value]));
        }
        command
    }
}
