//! The console's addresses.

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};

use crate::console::Console;
use crate::guard::{self, Guard};
use crate::handlers::{
    allocation, cancel, events, labels, object, overview, security, settings, suggestions, yaml,
};

pub fn all(console: Arc<Console>, guard: Guard) -> Router {
    Router::new()
        .route("/", get(overview::front_end))
        .route("/api/overview", get(overview::overview))
        .route("/api/groups", get(overview::groups))
        .route("/api/allocation", get(allocation::add_up))
        .route("/api/security", get(security::judge))
        .route("/api/cancel", post(cancel::save))
        .route("/api/events", get(events::list))
        .route("/api/options", get(suggestions::list))
        .route("/api/object", get(object::explain))
        .route("/api/yaml", post(yaml::convert))
        .route("/api/labels/preview", post(labels::preview))
        .route("/api/labels/save", post(labels::save))
        .route("/api/settings/preview", post(settings::preview))
        .route("/api/settings/save", post(settings::save))
        .with_state(console)
        .layer(middleware::from_fn_with_state(guard, guard::check))
}
