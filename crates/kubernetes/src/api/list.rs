//! Lists and watches. Objects are shown as slices of the text that arrived. kube's watcher would
//! build a tree of each, which takes several times the memory and most of the time.

use http::{Method, StatusCode};
use http_body_util::BodyExt;
use propagator_admission::json::{Document, Json};
use serde_json::Value;

use super::{ATTEMPTS, Api, ApiError, Resource};

const PAGE_SIZE: &str = "500";
/// The API server ends a watch after this long, so a connection that has died is noticed.
const WATCH_SECONDS: &str = "290";

/// What a list or a watch is of.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Collection {
    pub path: String,
    pub label_selector: Option<String>,
    pub field_selector: Option<String>,
}

pub enum WatchEvent<'a> {
    /// The API server has accepted the watch.
    Started,
    Applied(Json<'a>),
    Deleted(Json<'a>),
}

impl Collection {
    fn url(&self, more: &[(&str, Option<&str>)]) -> String {
        let selectors = [
            ("labelSelector", self.label_selector.as_deref()),
            ("fieldSelector", self.field_selector.as_deref()),
        ];
        let given =
            selectors.iter().chain(more).filter_map(|(name, value)| Some((name, (*value)?)));
        format!(
            "{}?{}",
            self.path,
            form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
        )
    }
}

fn in_metadata(holder: Json<'_>, key: &str) -> Option<String> {
    holder.get("metadata")?.get(key)?.as_str().filter(|it| !it.is_empty()).map(String::from)
}

impl Api {
    /// Shows `visit` every item, page by page, and returns the version that a watch goes on from.
    /// After an expired token, some items may come twice.
    pub async fn list(
        &self,
        collection: &Collection,
        mut visit: impl FnMut(Json<'_>),
    ) -> Result<String, ApiError> {
        let (mut token, mut version, mut restarts) = (None::<String>, None, 0);
        loop {
            let url = collection.url(&[("limit", Some(PAGE_SIZE)), ("continue", token.as_deref())]);
            let page = match self.get(&url).await {
                Err(ApiError::Refused { code: StatusCode::GONE, resume, .. })
                    if restarts < ATTEMPTS =>
                {
                    (token, restarts) = (resume, restarts + 1);
                    continue;
                }
                page => page?,
            };
            let page = Document::parse(&page).map_err(ApiError::garbled)?;
            if token.is_none() {
                version = in_metadata(page.root(), "resourceVersion");
            }
            let items = page
                .root()
                .member("items")
                .ok_or_else(|| ApiError::garbled("a list without items"))?;
            items.items().for_each(&mut visit);
            token = in_metadata(page.root(), "continue");
            if token.is_none() {
                return Ok(version.unwrap_or_default());
            }
        }
    }

    /// Shows `visit` every change after `version`, which it moves along, until the server ends the
    /// watch. A refusal with 410 means that only a new list can tell what has changed.
    pub async fn watch(
        &self,
        collection: &Collection,
        version: &mut String,
        mut visit: impl FnMut(WatchEvent<'_>),
    ) -> Result<(), ApiError> {
        let url = collection.url(&[
            ("watch", Some("true")),
            ("timeoutSeconds", Some(WATCH_SECONDS)),
            ("allowWatchBookmarks", Some("true")),
            ("resourceVersion", Some(version)),
        ]);
        let mut body = self.in_time(self.send(Method::GET, &url, None)).await?.into_body();
        visit(WatchEvent::Started);
        let mut line = Vec::new();
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame?.into_data() else { continue };
            for part in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    deliver(&std::mem::take(&mut line), version, &mut visit)?;
                }
            }
        }
        Ok(())
    }

    /// Shows `visit` each version of one cluster-wide object, `None` while there is none, and each
    /// failure. A version may come twice. Never returns.
    pub async fn follow_object(
        &self,
        resource: &Resource,
        name: &str,
        mut visit: impl FnMut(Result<Option<Value>, ApiError>),
    ) {
        let collection = Collection {
            path: resource.path(None, None),
            label_selector: None,
            field_selector: Some(format!("metadata.name={name}")),
        };
        let whole =
            |json: Json<'_>| serde_json::from_str(json.text()).map(Some).map_err(ApiError::garbled);
        loop {
            let followed = async {
                let mut found = Ok(None);
                let mut version = self.list(&collection, |json| found = whole(json)).await?;
                visit(found);
                let deliver = |event: WatchEvent<'_>| match event {
                    WatchEvent::Started => {}
                    WatchEvent::Applied(json) => visit(whole(json)),
                    WatchEvent::Deleted(_) => visit(Ok(None)),
                };
                self.watch(&collection, &mut version, deliver).await
            };
            match followed.await {
                Err(error) if !error.is(StatusCode::GONE) => visit(Err(error)),
                _ => {}
            }
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }
}

fn deliver(
    line: &[u8],
    version: &mut String,
    visit: &mut impl FnMut(WatchEvent<'_>),
) -> Result<(), ApiError> {
    if line.trim_ascii().is_empty() {
        return Ok(());
    }
    let event = Document::parse(line).map_err(ApiError::garbled)?;
    let [kind, object] = event.root().pick(["type", "object"]);
    let object = object.ok_or_else(|| ApiError::garbled("an event without an object"))?;
    match kind.and_then(Json::as_str).as_deref() {
        Some("ADDED" | "MODIFIED") => visit(WatchEvent::Applied(object)),
        Some("DELETED") => visit(WatchEvent::Deleted(object)),
        Some("BOOKMARK") => {}
        _ => {
            let code = object.get("code").and_then(|code| code.text().parse().ok());
            return Err(ApiError::refused(
                code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
                object.text().as_bytes(),
                None,
            ));
        }
    }
    if let Some(newer) = in_metadata(object, "resourceVersion") {
        *version = newer;
    }
    Ok(())
}
