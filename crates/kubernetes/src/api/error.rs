//! Why a call failed.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use propagator_admission::Cause;

/// A `Retry-After` beyond this is cut short, so that one reply cannot stop a program for hours.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Refused {
        code: StatusCode,
        message: String,
        retry_after: Option<Duration>,
        /// With 410, the token by which a list goes on.
        resume: Option<String>,
    },
    #[error("{0}")]
    NoAnswer(String),
    #[error("the API server's reply is unusable: {0}")]
    Garbled(String),
}

fn prometheus_error(body: &[u8]) -> Option<String> {
    let reply: serde_json::Value = serde_json::from_slice(body).ok()?;
    reply["error"].as_str().map(str::to_owned)
}

impl ApiError {
    pub fn garbled(cause: impl ToString) -> Self {
        Self::Garbled(cause.to_string())
    }

    pub(crate) fn silent_for(time: Duration) -> Self {
        Self::NoAnswer(format!("no answer within {} s", time.as_secs_f64()))
    }

    /// This is the refusal that the API server would give, so that the call is not repeated.
    pub(crate) fn logged_out(cause: anyhow::Error) -> Self {
        let message = format!("the OIDC token cannot be renewed: {cause:#}");
        Self::Refused { code: StatusCode::UNAUTHORIZED, message, retry_after: None, resume: None }
    }

    /// `body` is a Status, unless a proxy has answered. `retry_after` is the header's value.
    pub(crate) fn refused(code: StatusCode, body: &[u8], retry_after: Option<Duration>) -> Self {
        let status: Status = serde_json::from_slice(body).unwrap_or_default();
        // A watch that fails midway has no header to put the pause in.
        let seconds = status.details.and_then(|details| details.retry_after_seconds);
        let seconds = seconds.and_then(|seconds| u64::try_from(seconds).ok());
        Self::Refused {
            code,
            message: status
                .message
                .or_else(|| prometheus_error(body))
                .unwrap_or_else(|| code.to_string()),
            retry_after: retry_after.or(seconds.map(Duration::from_secs)),
            resume: status.metadata.continue_.filter(|token| !token.is_empty()),
        }
    }

    pub fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == status)
    }

    /// Whether the server has answered that it is overloaded or broken, which may pass.
    pub(crate) fn is_server_trouble(&self) -> bool {
        let is_server_error = matches!(self, Self::Refused { code, .. } if code.is_server_error());
        is_server_error || self.is(StatusCode::TOO_MANY_REQUESTS)
    }

    /// Whether a watch was refused for the version that it was to go on from. The server says 410
    /// of a version that has expired, and may say 504 of one that a restored backup has not reached.
    pub(crate) fn rejects_the_version(&self) -> bool {
        self.is(StatusCode::GONE) || self.is(StatusCode::GATEWAY_TIMEOUT)
    }

    /// Returns how long a server in trouble has asked to be left alone, up to a minute.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after: Some(pause), .. } if self.is_server_trouble() => {
                Some(LONGEST_RETRY_AFTER.min(*pause))
            }
            _ => None,
        }
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::Refused { code: StatusCode::NOT_FOUND, .. } => Cause::NotFound,
            Self::Refused { code: StatusCode::FORBIDDEN, .. } => Cause::Forbidden,
            _ => Cause::Other(self.to_string()),
        }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let error = anyhow::Error::new(error);
        Self::NoAnswer(format!("the API server cannot be reached: {}", error.root_cause()))
    }
}
