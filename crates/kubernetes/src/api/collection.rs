//! What a list or a watch is of.

use std::borrow::Cow;

use propagator_admission::json::Json;

/// The objects under one path that fit the selectors.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Collection {
    pub path: String,
    pub label_selector: Option<String>,
    pub field_selector: Option<String>,
}

impl Collection {
    /// A parameter without a value is left out.
    pub(super) fn url(&self, parameters: &[(&str, Option<&str>)]) -> String {
        let selectors = [
            ("labelSelector", self.label_selector.as_deref()),
            ("fieldSelector", self.field_selector.as_deref()),
        ];
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, value) in selectors.iter().chain(parameters) {
            if let Some(value) = value {
                query.append_pair(name, value);
            }
        }
        format!("{}?{}", self.path, query.finish())
    }
}

/// Returns a text from the metadata of a list or an object, unless it is absent or empty.
pub(super) fn in_metadata(holder: Json<'_>, key: &str) -> Option<String> {
    let text = holder.get("metadata")?.get(key)?.as_str();
    text.filter(|text| !text.is_empty()).map(Cow::into_owned)
}
