//! How the keys of a rule are written, for the JSON Schema.
#![expect(dead_code, reason = "these types exist to be described")]

use std::collections::BTreeMap;

use propagator_admission::tags::TagFormat;
use schemars::JsonSchema;

#[derive(JsonSchema)]
pub(super) struct Key(
    #[schemars(
        length(max = 317),
        regex(
            pattern = r"^([A-Za-z0-9*]([A-Za-z0-9*._-]*[A-Za-z0-9*])?/)?[A-Za-z0-9*]([A-Za-z0-9*._-]*[A-Za-z0-9*])?$"
        )
    )]
    String,
);

#[derive(JsonSchema)]
pub(super) struct Entries {
    /// The labels to write.
    labels: Vec<Entry>,
    /// The annotations to write.
    annotations: Vec<Entry>,
    /// Keys or patterns that the patterns of this rule skip.
    #[schemars(rename = "exceptKeys")]
    except_keys: Vec<String>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Entry {
    /// A key, or a pattern with *.
    Plain(Key),
    Detailed(DetailedEntry),
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", deny_unknown_fields)]
struct DetailedEntry {
    /// The key to write.
    key: Key,
    #[schemars(flatten)]
    origin: Origin,
    /// For an annotation: the tags to write into it, beside the tags that others wrote.
    #[schemars(length(min = 1))]
    tags: Vec<Tag>,
    /// How the tags are written: as k=v,k=v or as a JSON object.
    format: TagFormat,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Tag {
    /// A label of the source, under its own name.
    Plain(String),
    Detailed(DetailedTag),
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct DetailedTag {
    /// The tag's name.
    key: String,
    #[schemars(flatten)]
    origin: Origin,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Origin {
    /// Take the value from this label of the source.
    from_label: String,
    /// Take the value from this annotation of the source.
    from_annotation: String,
    /// A constant.
    value: String,
    /// The value when the source lacks the key.
    default: String,
    /// Replaces the listed values of the source. Others pass.
    map: BTreeMap<String, String>,
    /// Turns any text into a valid label value, always the same one.
    sanitize: bool,
}
