//! Lists. Objects are shown as slices of the text that arrived. kube's watcher would build a tree of
//! each, which takes several times the memory and most of the time.

use http::StatusCode;
use propagator_admission::json::{Document, Json};

use super::client::Api;
use super::collection::{Collection, in_metadata};
use super::error::ApiError;
use super::resource::Resource;

const PAGE_SIZE: &str = "500";
const MOST_EXPIRED_TOKENS: u32 = 5;

impl Api {
    /// Shows `visit` every item, page by page, and returns the version that a watch goes on from.
    /// After an expired token, some items may come twice.
    ///
    /// # Errors
    ///
    /// Fails when a page does. After 429 or 5xx, that page is first asked for again a few times.
    pub async fn list(
        &self,
        collection: &Collection,
        mut visit: impl FnMut(Json<'_>),
    ) -> Result<String, ApiError> {
        let mut token: Option<String> = None;
        let mut version = None;
        let mut expired_tokens = 0;
        loop {
            let url = collection.url(&[("limit", Some(PAGE_SIZE)), ("continue", token.as_deref())]);
            let body = match self.get_page(&url).await {
                Err(ApiError::Refused { code: StatusCode::GONE, resume, .. })
                    if expired_tokens < MOST_EXPIRED_TOKENS =>
                {
                    token = resume;
                    expired_tokens += 1;
                    continue;
                }
                body => body?,
            };
            let document = Document::parse(&body).map_err(ApiError::garbled)?;
            let page = document.root();
            // The very first version stays even if the list starts again, because an item that was
            // shown before that may have been deleted since.
            version = version.or_else(|| in_metadata(page, "resourceVersion"));
            match page.member("items") {
                Some(items) => items.items().for_each(&mut visit),
                // Kubernetes 1.30 leaves `items` out of an empty list of admission policies.
                None if is_a_list(page) => {}
                None => return Err(ApiError::garbled("a list without items")),
            }
            token = in_metadata(page, "continue");
            if token.is_none() {
                return Ok(version.unwrap_or_default());
            }
        }
    }

    /// Whether the user lacks the right to list a kind in all namespaces. Any other failure is left
    /// for the list itself to report. This costs a list of one object.
    pub async fn forbids_a_list(&self, resource: &Resource) -> bool {
        let collection = Collection { path: resource.path(None, None), ..Collection::default() };
        let reply = self.get(&collection.url(&[("limit", Some("1"))])).await;
        reply.is_err_and(|error| error.is(StatusCode::FORBIDDEN))
    }

    /// Whether the server is known to be at `version` or beyond. One that was restored from a backup
    /// is behind. This costs a list of one object.
    pub(crate) async fn has_reached(
        &self,
        collection: &Collection,
        version: &str,
    ) -> Result<bool, ApiError> {
        // With a label selector, the server might read the whole kind to find that one object.
        let collection = Collection { label_selector: None, ..collection.clone() };
        let body = self.get(&collection.url(&[("limit", Some("1"))])).await?;
        let page = Document::parse(&body).map_err(ApiError::garbled)?;
        let current = in_metadata(page.root(), "resourceVersion").unwrap_or_default();
        match (current.parse::<u128>(), version.parse::<u128>()) {
            (Ok(current), Ok(ours)) => Ok(current >= ours),
            _ => Ok(false),
        }
    }
}

fn is_a_list(reply: Json<'_>) -> bool {
    reply.get("kind").and_then(Json::as_str).is_some_and(|kind| kind.ends_with("List"))
}
