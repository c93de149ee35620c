//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use http::StatusCode;
use tokio::net::TcpListener;

use super::metrics::Metrics;

pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>) -> std::io::Result<()> {
    let routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(encoded))
        .fallback((StatusCode::NOT_FOUND, "try /healthz, /readyz or /metrics\n"));
    axum::serve(listener, routes.with_state(metrics)).await
}

async fn readiness(State(metrics): State<Arc<Metrics>>) -> impl IntoResponse {
    match metrics.ready.get() {
        0 => (
            StatusCode::SERVICE_UNAVAILABLE,
            "waiting for valid settings, or for a list of every kind: see the log\n",
        ),
        _ => (StatusCode::OK, "ok\n"),
    }
}

async fn encoded(State(metrics): State<Arc<Metrics>>) -> Result<impl IntoResponse, StatusCode> {
    let text = metrics.encode().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([("content-type", "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
