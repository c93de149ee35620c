//! How a handler says no.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use propagator_kubernetes::api::ApiError;

use crate::replies::Failure;

pub type Answer<T> = Result<Json<T>, Refusal>;

pub struct Refusal {
    status: StatusCode,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// The page answers a conflict by keeping the draft, and offering to review it again.
    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn unprocessable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let error = error.into();
        let message = format!("{error:#}");
        match error.downcast_ref::<ApiError>() {
            Some(cause) if cause.is(StatusCode::CONFLICT) => Self::conflict(message),
            _ => Self::unprocessable(message),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(Failure { message: self.message })).into_response()
    }
}
