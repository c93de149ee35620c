//! Kubewarden's own policy-server, as a process on loopback.

use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;

use anyhow::{Context, ensure};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use serde_json::json;

use super::{PERMITS, Policy};
use crate::cluster::{Login, Process, ScratchDir, free_port, wait_for};

const POLICY_ID: &str = "policy";

/// Fields drop in this order.
pub struct Server {
    port: u16,
    process: Process,
    _folder: ScratchDir,
}

impl Server {
    pub(super) fn start(program: &Path, policy: &Policy) -> anyhow::Result<Self> {
        ensure!(program.is_file(), "POLICY_SERVER names {}, which is no file", program.display());
        let login = policy.capabilities.resources.login();
        let login = login.context("the real policy-server needs a cluster for its look-ups")?;
        let folder = ScratchDir::new()?;
        let home = folder.path().display();
        let port = free_port()?;
        let arguments = [
            // The server takes options from the environment too, so it starts with an empty one.
            "-i".into(),
            format!("HOME={home}"),
            format!("KUBECONFIG={}", write_kubeconfig(login, folder.path())?),
            program.display().to_string(),
            // Both ports use this address. By default they are open to the network.
            format!("--addr={}", Ipv4Addr::LOCALHOST),
            format!("--port={port}"),
            "--readiness-probe-port=0".into(),
            format!("--workers={PERMITS}"),
            format!("--policies={}", write_policies(policy, folder.path())?),
            format!("--policies-download-dir={home}"),
            // With a file that is missing it only warns. With none, it asks Sigstore for its keys.
            format!("--sigstore-trust-config={home}/no-trust-root.json"),
        ];
        let process = Process::start("env", &arguments, folder.path().join("log"))?;
        wait_until_listening(&process, port).with_context(|| process.last_words())?;
        Ok(Self { port, process, _folder: folder })
    }

    /// A failure comes with the end of the server's log.
    pub(super) async fn validate(&self, review: Bytes) -> anyhow::Result<Bytes> {
        let answer = self.post(review).await;
        answer.with_context(|| format!("policy-server logged:\n{}\n", self.process.last_words()))
    }

    /// Each request has a connection of its own. It closes when the caller stops waiting, as the
    /// API server's does.
    async fn post(&self, review: Bytes) -> anyhow::Result<Bytes> {
        let stream = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        stream.set_nodelay(true)?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request = http::Request::post(format!("/validate/{POLICY_ID}"))
            .header(http::header::HOST, "localhost")
            .header(http::header::CONTENT_TYPE, "application/json")
            .body(Full::new(review))?;
        let response = sender.send_request(request).await?;
        let status = response.status();
        let body = response.into_body().collect().await?.to_bytes();
        ensure!(status.is_success(), "policy-server: {status}: {}", String::from_utf8_lossy(&body));
        Ok(body)
    }
}

/// The server listens only when it has compiled the module and checked the settings.
fn wait_until_listening(process: &Process, port: u16) -> anyhow::Result<()> {
    let is_listening = || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok();
    let has_failed = || process.last_words().lines().any(|line| line.starts_with("Error: "));
    wait_for("policy-server", || (is_listening() || has_failed()).then_some(()))?;
    ensure!(!has_failed(), "policy-server did not start");
    Ok(())
}

/// Returns a value for `KUBECONFIG`. The server has no flag for the context, but of several files
/// the first one chooses it.
fn write_kubeconfig(login: &Login, folder: &Path) -> anyhow::Result<String> {
    let choice = folder.join("context.json");
    std::fs::write(&choice, json!({"current-context": login.context}).to_string())?;
    Ok(format!("{}:{}", choice.display(), login.kubeconfig.display()))
}

/// Writes the module, and the entry that Kubewarden's controller would write. Returns that file.
fn write_policies(policy: &Policy, folder: &Path) -> anyhow::Result<String> {
    let module = folder.join("policy.wasm");
    std::fs::write(&module, &policy.module.bytes)?;
    let entry = json!({
        "module": format!("file://{}", module.display()),
        "policyMode": if policy.only_monitors { "monitor" } else { "protect" },
        "allowedToMutate": true,
        "settings": policy.settings,
        "contextAwareResources": policy.capabilities.grants,
        "hostCapabilities": policy.capabilities.allowed,
        "timeoutEvalSeconds": policy.deadline_seconds,
    });
    let policies = folder.join("policies.yml");
    std::fs::write(&policies, json!({POLICY_ID: entry}).to_string())?;
    Ok(policies.display().to_string())
}
