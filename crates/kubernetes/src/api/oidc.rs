//! The token of a kubeconfig's `auth-provider: oidc`. kubectl renews it, since only kubectl stores
//! the result: many providers take a refresh token once, so renewing it here would log the user out.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::HeaderValue;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;

use super::connection::Connection;
use crate::lock::unpoisoned;

/// A token with fewer seconds left counts as expired. kubectl renews one that has less than 10 s, so
/// it agrees.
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

#[derive(Deserialize)]
struct Claims {
    exp: f64,
}

impl IdToken {
    fn parse(text: &str) -> Option<Self> {
        let encoded_claims = text.split('.').nth(1)?;
        let claims = BASE64_URL_SAFE_NO_PAD.decode(encoded_claims).ok()?;
        let claims: Claims = serde_json::from_slice(&claims).ok()?;
        let mut header = HeaderValue::try_from(format!("Bearer {text}")).ok()?;
        header.set_sensitive(true);
        Some(Self { header, expiry: claims.exp as i64 })
    }

    fn is_valid(&self) -> bool {
        Timestamp::now().as_second() + LAST_SECONDS < self.expiry
    }
}

impl Login {
    /// Returns `None` on a machine without kubectl, where there is no login of kubectl's to keep.
    pub fn new(connection: &Connection, context: Option<&str>, user: &str) -> Option<Self> {
        let folders = std::env::var_os("PATH")?;
        Some(Self {
            kubectl: find_kubectl(&folders, EXE_SUFFIX)?,
            connection: connection.clone(),
            context: context.map(str::to_owned),
            user: user.to_owned(),
            token: Mutex::default(),
        })
    }

    /// Returns the value of the `Authorization` header.
    ///
    /// # Errors
    ///
    /// Fails if the token has expired, and kubectl cannot renew it.
    pub async fn authorization(self: &Arc<Self>) -> anyhow::Result<HeaderValue> {
        let remembered = unpoisoned(self.token.lock()).clone();
        if let Some(token) = remembered.filter(IdToken::is_valid) {
            return Ok(token.header);
        }
        let login = self.clone();
        let token = tokio::task::spawn_blocking(move || login.read_or_renew()).await??;
        *unpoisoned(self.token.lock()) = Some(token.clone());
        Ok(token.header)
    }

    fn read_or_renew(&self) -> anyhow::Result<IdToken> {
        // The contexts of a fleet can share one user, and so one refresh token.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = unpoisoned(ONE_AT_A_TIME.lock());
        if let Some(token) = self.stored_token()? {
            return Ok(token);
        }

        let output = self.renewing_command().output().context("cannot run kubectl")?;
        // The call itself may be refused after a renewal that went well.
        if let Some(token) = self.stored_token()? {
            return Ok(token);
        }
        if !output.status.success() {
            bail!("kubectl says: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        bail!("the new one has expired too: check this machine's clock")
    }

    /// Returns the token in the kubeconfig, unless it has expired.
    fn stored_token(&self) -> anyhow::Result<Option<IdToken>> {
        let users = self.connection.read_kubeconfig()?.auth_infos;
        let user = users.into_iter().find(|user| user.name == self.user);
        let provider = user.and_then(|user| user.auth_info?.auth_provider);
        let token = provider.and_then(|provider| IdToken::parse(provider.config.get("id-token")?));
        Ok(token.filter(IdToken::is_valid))
    }

    /// kubectl has no command to renew a token. It does that before any call, so this is a cheap one.
    fn renewing_command(&self) -> Command {
        let connection = &self.connection;
        let mut command = Command::new(&self.kubectl);
        command.stdin(Stdio::null());
        command.args(["get", "--raw=/version", "--user", &self.user]);
        command.arg(format!("--request-timeout={}ms", connection.deadline.as_millis()));
        if let Some(path) = &connection.kubeconfig {
            command.arg("--kubeconfig").arg(path);
        }
        let options = [
            ("--context", &self.context),
            ("--cluster", &connection.cluster),
            ("--server", &connection.server),
            ("--certificate-authority", &connection.certificate_authority),
        ];
        for (flag, value) in options {
            if let Some(value) = value {
                command.arg(flag).arg(value);
            }
        }
        command
    }
}

/// `suffix` is what the names of programs end in, which is `.exe` on Windows.
fn find_kubectl(folders: &OsStr, suffix: &str) -> Option<PathBuf> {
    let name = format!("kubectl{suffix}");
    std::env::split_paths(folders)
        .map(|folder| folder.join(&name))
        .find(|program| program.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectl_is_found_by_the_name_that_it_has_on_windows() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("kubectl.exe");
        std::fs::write(&program, "").unwrap();
        assert_eq!(find_kubectl(folder.path().as_os_str(), ".exe"), Some(program));
        assert_eq!(find_kubectl(folder.path().as_os_str(), ""), None);
    }
}
