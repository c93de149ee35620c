//! Why a call failed.

use std::time::Duration;

use http::StatusCode;
use propagator_admission::Cause;
use serde_json::Value;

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

impl ApiError {
    pub fn garbled(cause: impl ToString) -> Self {
        Self::Garbled(cause.to_string())
    }

    /// As the API server would answer, so that the call is not repeated.
    pub(crate) fn logged_out(cause: anyhow::Error) -> Self {
        let message = format!("the OIDC token cannot be renewed: {cause:#}");
        Self::Refused { code: StatusCode::UNAUTHORIZED, message, retry_after: None, resume: None }
    }

    /// `body` is a Status, unless a proxy has answered.
    pub(crate) fn refused(code: StatusCode, body: &[u8], retry_after: Option<Duration>) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        Self::Refused {
            code,
            message: status["message"].as_str().map_or_else(|| code.to_string(), str::to_owned),
            retry_after,
            resume: status["metadata"]["continue"]
                .as_str()
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
        }
    }

    pub fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == status)
    }

    pub fn cause(&self) -> Cause {
        match self {
            _ if self.is(StatusCode::NOT_FOUND) => Cause::NotFound,
            _ if self.is(StatusCode::FORBIDDEN) => Cause::Forbidden,
            _ => Cause::Other(self.to_string()),
        }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        Self::NoAnswer(format!(
            "the API server cannot be reached: {}",
            anyhow::Error::new(error).root_cause()
        ))
    }
}
