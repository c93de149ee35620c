//! Makes one call: waits for its turn, holds it to a deadline, and repeats it where that can help.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, Method, Request, Response};
use hyper::body::Bytes;
use kube::client::Body;
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use propagator_admission::FIELD_MANAGER;
use serde_json::Value;
use tokio::time::timeout;

use super::connection::Connection;
use super::discovery;
use super::error::ApiError;
use super::oidc::Login;
use super::throttle::Throttle;

const RETRIES: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// After so many calls in a row without any answer, a cluster counts as down.
const SILENT_CALLS: u32 = 3;
/// A watch's own lists must not hang for ever, even where the user has set no deadline.
const LONGEST_DEADLINE_FOR_WATCHING: Duration = Duration::from_secs(55);

/// Which failed calls are repeated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Retry {
    Nothing,
    /// Calls that were answered with 429 or 5xx.
    ServerTrouble,
    /// Those, and calls that got no answer.
    SilenceToo,
}

impl Retry {
    fn covers(self, error: &ApiError) -> bool {
        match error {
            ApiError::NoAnswer(_) => self == Self::SilenceToo,
            _ => self >= Self::ServerTrouble && error.is_server_trouble(),
        }
    }
}

/// A client of one API server. Clones share their throttle, which a `Retry-After` pauses for all.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    login: Option<Arc<Login>>,
    /// The kubeconfig's name for the cluster.
    pub context: String,
    deadline: Duration,
    retry: Retry,
    /// Patches then pass through admission and validation, and are not stored.
    pub is_dry_run: bool,
    throttle: Arc<Throttle>,
    silent_calls: Arc<AtomicU32>,
}

impl Api {
    pub(crate) fn over(client: kube::Client, context: String, connection: &Connection) -> Self {
        Self {
            client,
            login: None,
            context,
            deadline: connection.deadline,
            retry: Retry::SilenceToo,
            is_dry_run: false,
            throttle: Arc::new(Throttle::new(connection.qps)),
            silent_calls: Arc::default(),
        }
    }

    pub(super) fn with_login(self, login: Option<Login>) -> Self {
        Self { login: login.map(Arc::new), ..self }
    }

    /// Returns the context's namespace.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Returns a client for a caller that retries by itself, and has other things to do meanwhile.
    /// Only a page of a list is still repeated after 429 or 5xx.
    pub fn without_retries(&self) -> Self {
        Self { retry: Retry::Nothing, ..self.clone() }
    }

    /// Returns a client for calls that must not wait behind the others. 0 lifts the limit.
    pub fn with_own_throttle(&self, qps: u32) -> Self {
        Self { throttle: Arc::new(Throttle::new(qps)), ..self.clone() }
    }

    /// Returns a client for one watch, which reports a silent server at once and backs off by itself.
    pub(crate) fn for_watching(&self) -> Self {
        let deadline = self.deadline.min(LONGEST_DEADLINE_FOR_WATCHING);
        Self { deadline, retry: Retry::Nothing, ..self.with_own_throttle(0) }
    }

    pub async fn get(&self, path: &str) -> Result<Bytes, ApiError> {
        self.call(Method::GET, path, None).await
    }

    pub async fn get_value(&self, path: &str) -> Result<Value, ApiError> {
        let body = self.get(path).await?;
        serde_json::from_slice(&body).map_err(ApiError::garbled)
    }

    /// Every client repeats a page, because its caller could only start the whole list again, and
    /// so add to the server's trouble.
    pub(super) async fn get_page(&self, url: &str) -> Result<Bytes, ApiError> {
        let retry = self.retry.max(Retry::ServerTrouble);
        self.call_with(retry, Method::GET, url, None).await
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Bytes, ApiError> {
        self.call(Method::POST, path, Some(object)).await
    }

    /// Sends a JSON merge patch. With server-side apply, a later write would delete what it omits.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Bytes, ApiError> {
        let dry_run = if self.is_dry_run { "&dryRun=All" } else { "" };
        let url = format!("{path}?fieldManager={FIELD_MANAGER}{dry_run}");
        self.call(Method::PATCH, &url, Some(patch)).await
    }

    /// Whether to stop trying, so that a lost cluster does not cost a time-out for every object.
    pub fn is_down(&self) -> bool {
        self.silent_calls.load(Ordering::Relaxed) >= SILENT_CALLS
    }

    /// Repeating a write is safe: each carries a precondition or a name of its own.
    ///
    /// # Errors
    ///
    /// Returns the failure of the last attempt.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Bytes, ApiError> {
        self.call_with(self.retry, method, path, body).await
    }

    async fn call_with(
        &self,
        retry: Retry,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Bytes, ApiError> {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_times(RETRIES)
            .with_jitter();
        let attempt = || self.attempt(&method, path, body);
        let result = attempt.retry(pauses).when(|error| retry.covers(error)).await;
        if matches!(result, Err(ApiError::NoAnswer(_))) {
            self.silent_calls.fetch_add(1, Ordering::Relaxed);
        } else {
            self.silent_calls.store(0, Ordering::Relaxed);
        }
        result
    }

    async fn attempt(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Bytes, ApiError> {
        self.throttle.wait_for_turn().await;
        let exchange = async {
            let response = self.send(method, path, body).await?;
            Ok(response.into_body().collect_bytes().await?)
        };
        let result = within(self.deadline, exchange).await;
        if let Some(pause) = result.as_ref().err().and_then(ApiError::retry_after) {
            self.throttle.pause(pause);
        }
        result
    }

    /// Returns a body that is still on its way, once the server has accepted the call. That may take
    /// as long as any call, but no longer than `limit`.
    pub(super) async fn open(&self, url: &str, limit: Duration) -> Result<Body, ApiError> {
        let response = within(self.deadline.min(limit), self.send(&Method::GET, url, None)).await?;
        Ok(response.into_body())
    }

    /// Returns a successful response, whose body may still be on its way.
    async fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response<Body>, ApiError> {
        let request = self.request(method, path, body).await?;
        let response = self.client.send(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await?;
        Err(ApiError::refused(head.status, &body, retry_after(&head.headers)))
    }

    async fn request(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Request<Body>, ApiError> {
        let content_type = match *method {
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let mut request =
            Request::builder().method(method).uri(path).header(CONTENT_TYPE, content_type);
        if discovery::PATHS.contains(&path) {
            request = request.header(ACCEPT, ACCEPT_AGGREGATED_DISCOVERY_V2);
        }
        if let Some(login) = &self.login {
            let token = login.authorization().await.map_err(ApiError::logged_out)?;
            request = request.header(AUTHORIZATION, token);
        }
        let body = body.map(Value::to_string).unwrap_or_default();
        request.body(body.into_bytes().into()).map_err(ApiError::garbled)
    }
}

async fn within<T>(
    deadline: Duration,
    call: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    timeout(deadline, call).await.map_err(|_| ApiError::silent_for(deadline))?
}

/// The API server always gives seconds, and never the date that HTTP also allows.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?;
    seconds.parse().ok().map(Duration::from_secs)
}
