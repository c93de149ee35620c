//! Calls to one API server: throttled, with a deadline, and retried where that can help.

mod connect;
pub mod discovery;
mod error;
mod list;
mod oidc;
mod proxy;
mod resource;
mod throttle;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub use connect::Connection;
pub use error::ApiError;
use http::{Method, Response, StatusCode};
use hyper::body::Bytes;
use kube::client::Body;
pub use list::{Collection, WatchEvent};
use propagator_admission::FIELD_MANAGER;
pub use resource::Resource;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use self::oidc::Login;
use self::throttle::Throttle;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// So many calls in a row without any answer, and a cluster counts as down.
const SILENT_CALLS: u32 = 3;

/// Clones share their throttle.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    login: Option<Arc<Login>>,
    /// The kubeconfig's name for it.
    pub context: String,
    deadline: Duration,
    attempts: u32,
    /// Patches then pass through admission and validation, and are not stored.
    pub is_dry_run: bool,
    throttle: Arc<Throttle>,
    silent_calls: Arc<AtomicU32>,
}

impl Api {
    /// The context's namespace.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// For a caller that retries by itself, and has other things to do meanwhile.
    pub fn without_retries(&self) -> Self {
        Self { attempts: 1, ..self.clone() }
    }

    /// For calls that must not wait behind the others. 0 lifts the limit.
    pub fn with_own_throttle(&self, qps: u32) -> Self {
        Self { throttle: Arc::new(Throttle::new(qps)), ..self.clone() }
    }

    pub async fn get(&self, path: &str) -> Result<Bytes, ApiError> {
        self.call(Method::GET, path, None).await
    }

    pub async fn get_value(&self, path: &str) -> Result<Value, ApiError> {
        serde_json::from_slice(&self.get(path).await?).map_err(ApiError::garbled)
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Bytes, ApiError> {
        self.call(Method::POST, path, Some(object)).await
    }

    /// A JSON merge patch. Never server-side apply: a later apply would delete what it omits.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Bytes, ApiError> {
        let dry_run = if self.is_dry_run { "&dryRun=All" } else { "" };
        self.call(
            Method::PATCH,
            &format!("{path}?fieldManager={FIELD_MANAGER}{dry_run}"),
            Some(patch),
        )
        .await
    }

    /// Whether to stop trying, so that a lost cluster does not cost a time-out for every object.
    pub fn is_down(&self) -> bool {
        self.silent_calls.load(Ordering::Relaxed) >= SILENT_CALLS
    }

    /// Repeating a write is safe: each carries a precondition or a name of its own.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Bytes, ApiError> {
        let mut attempt = 1;
        loop {
            self.throttle.wait_for_turn().await;
            let whole = async {
                Ok(self.send(method.clone(), path, body).await?.into_body().collect_bytes().await?)
            };
            let result = self.in_time(whole).await;
            let asked = match &result {
                Err(ApiError::NoAnswer(_)) if attempt < self.attempts => None,
                Err(ApiError::Refused { code, retry_after, .. })
                    if attempt < self.attempts
                        && (code.is_server_error() || *code == StatusCode::TOO_MANY_REQUESTS) =>
                {
                    *retry_after
                }
                Err(ApiError::NoAnswer(_)) => {
                    self.silent_calls.fetch_add(1, Ordering::Relaxed);
                    return result;
                }
                _ => {
                    self.silent_calls.store(0, Ordering::Relaxed);
                    return result;
                }
            };
            sleep(
                asked
                    .unwrap_or_default()
                    .clamp(FIRST_PAUSE * 2_u32.pow(attempt - 1), LONGEST_PAUSE),
            )
            .await;
            attempt += 1;
        }
    }

    async fn in_time<T>(
        &self,
        call: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let late = |_| {
            Err(ApiError::NoAnswer(format!("no answer within {} s", self.deadline.as_secs_f64())))
        };
        timeout(self.deadline, call).await.unwrap_or_else(late)
    }

    /// A successful response, whose body may still be on its way.
    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response<Body>, ApiError> {
        let content_type = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let mut request =
            http::Request::builder().method(method).uri(path).header("content-type", content_type);
        if let Some(login) = &self.login {
            let header = login.authorization().await.map_err(ApiError::logged_out)?;
            request = request.header("authorization", header);
        }
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let response =
            self.client.send(request.body(body.into()).map_err(ApiError::garbled)?).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let seconds =
            head.headers.get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        Err(ApiError::refused(
            head.status,
            &body.collect_bytes().await?,
            seconds.map(Duration::from_secs),
        ))
    }
}
