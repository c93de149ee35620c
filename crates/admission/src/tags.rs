//! Annotations that hold several tags, such as `env=prod,cost-center=retail`.
//!
//! Others write into the same annotation, so each tag is a key of its own to a decision. It has its
//! own rule, its own guard and its own entry in the record. Such a key is spelt `ANNOTATION[TAG]`
//! for a list and `ANNOTATION{TAG}` for JSON, which no real annotation can be called.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use crate::choices;
use crate::json::{Document, Json, write_string};

choices!(TagFormat { List = "list", Json = "json" });

/// One tag in one annotation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TagKey<'a> {
    pub annotation: &'a str,
    pub tag: &'a str,
    pub format: TagFormat,
}

impl<'a> TagKey<'a> {
    /// Reads what [`Self::to_key`] has written. Returns `None` for any other key.
    pub fn read(key: &'a str) -> Option<Self> {
        let (format, opening) = match key.as_bytes().last()? {
            b']' => (TagFormat::List, b'['),
            b'}' => (TagFormat::Json, b'{'),
            _ => return None,
        };
        let bracket = key.bytes().position(|byte| byte == opening)?;
        let annotation = key.get(..bracket)?;
        let tag = key.get(bracket + 1..key.len() - 1)?;
        Some(Self { annotation, tag, format })
    }

    /// Whether Azure reads the annotation. It takes `Team` and `team` for one tag.
    fn is_for_azure(self) -> bool {
        self.annotation.starts_with("service.beta.kubernetes.io/azure-")
    }

    /// Whether the tag is for Azure, which allows no `/` in a name.
    pub fn has_a_refused_name(self) -> bool {
        self.is_for_azure() && self.tag.contains('/')
    }

    /// Returns the name by which whoever reads the annotation tells this tag from others.
    pub(crate) fn identity(self, name: &str) -> Cow<'_, str> {
        if self.is_for_azure() { name.to_ascii_lowercase().into() } else { name.into() }
    }

    /// Returns the key that stands for this tag. Records store it, so its form must never change.
    pub fn to_key(self) -> String {
        let Self { annotation, tag, format } = self;
        match format {
            TagFormat::List => [annotation, "[", tag, "]"].concat(),
            TagFormat::Json => [annotation, "{", tag, "}"].concat(),
        }
    }
}

/// The entries of one annotation, in their order and as they were written.
#[derive(Debug, Clone)]
pub struct Tags<'a> {
    format: TagFormat,
    ignores_case: bool,
    entries: Vec<Entry<'a>>,
    /// The white space before a JSON object's closing brace.
    padding: &'a str,
}

#[derive(Debug, Clone)]
struct Entry<'a> {
    tag: Cow<'a, str>,
    /// JSON's escapes stay in it, since no value that a rule writes needs one.
    value: &'a str,
    /// The whole entry, with the white space before it.
    text: Cow<'a, str>,
}

impl<'a> Tags<'a> {
    /// Reads an annotation. Returns `None` if it does not have the format. A blank one has no tags.
    pub fn read(text: &'a str, key: TagKey<'_>) -> Option<Self> {
        let format = key.format;
        let mut tags =
            Self { format, ignores_case: key.is_for_azure(), entries: Vec::new(), padding: "" };
        match format {
            _ if text.trim_ascii().is_empty() => {}
            TagFormat::List => tags.read_list(text)?,
            TagFormat::Json => tags.read_json(text)?,
        }
        Some(tags)
    }

    fn read_list(&mut self, text: &'a str) -> Option<()> {
        let mut rest = text;
        while !rest.is_empty() {
            let (entry, after) = rest.split_at_checked(end_of_entry(rest)?)?;
            rest = after.get(1..).unwrap_or_default();
            if entry.trim_ascii().is_empty() {
                continue;
            }
            let equals = entry.bytes().position(|byte| byte == b'=')?;
            let tag = entry.get(..equals)?.trim();
            let value = entry.get(equals + 1..)?.trim();
            // AWS drops a backslash, so `te\am` would be another spelling of `team`.
            if tag.is_empty() || tag.as_bytes().contains(&b'\\') || entry.ends_with('\\') {
                return None;
            }
            self.entries.push(Entry { tag: tag.into(), value, text: entry.into() });
        }
        Some(())
    }

    fn read_json(&mut self, text: &'a str) -> Option<()> {
        let document = Document::parse(text.as_bytes()).ok()?;
        let object = Some(document.root()).filter(|root| root.is_object())?;
        let mut previous_end = object.range().start + 1;
        for (tag, value) in object.members() {
            let with_comma = text.get(previous_end..value.range().end)?;
            let entry = with_comma.trim_ascii_start().strip_prefix(',').unwrap_or(with_comma);
            previous_end = value.range().end;
            let value = without_quotes(text.get(value.range())?);
            self.entries.push(Entry { tag: tag.into_owned().into(), value, text: entry.into() });
        }
        self.padding = text.get(previous_end..object.range().end - 1)?;
        Some(())
    }

    /// Gives the tag a value where it first stood, or else at the end. Without one, it is removed.
    pub fn set(&mut self, tag: &str, value: Option<&'a str>) {
        let ignores_case = self.ignores_case;
        let is_it = |entry: &Entry<'_>| {
            if ignores_case { entry.tag.eq_ignore_ascii_case(tag) } else { entry.tag == tag }
        };
        let first = self.entries.iter().position(is_it);
        self.entries.retain(|entry| !is_it(entry));
        let Some(value) = value else { return };
        let text = match self.format {
            TagFormat::List => [tag, "=", value].concat(),
            TagFormat::Json => json_member(tag, value),
        };
        let entry = Entry { tag: tag.to_owned().into(), value, text: text.into() };
        self.entries.insert(first.unwrap_or(self.entries.len()), entry);
    }

    /// Returns the annotation, or `None` if no tag is left in it.
    pub fn to_text(&self) -> Option<String> {
        let entries: Vec<&str> = self.entries.iter().map(|entry| &*entry.text).collect();
        let joined = entries.join(",");
        match self.format {
            _ if entries.is_empty() => None,
            TagFormat::List => Some(joined),
            TagFormat::Json => Some(["{", &joined, self.padding, "}"].concat()),
        }
    }
}

/// Where each tag's value stands in an annotation, so that the annotation is read once for all tags.
#[derive(Debug)]
pub(crate) struct TagIndex(HashMap<String, Range<usize>>);

impl TagIndex {
    /// Of two entries the last counts, as it does for those who read them.
    pub fn of(text: &str, key: TagKey<'_>) -> Option<Self> {
        let entries = Tags::read(text, key)?.entries;
        let mut values = HashMap::with_capacity(entries.len());
        for Entry { tag, value, .. } in entries {
            let start = value.as_ptr().addr() - text.as_ptr().addr();
            values.insert(key.identity(&tag).into_owned(), start..start + value.len());
        }
        Some(Self(values))
    }

    pub fn get<'t>(&self, text: &'t str, key: TagKey<'_>) -> Option<&'t str> {
        text.get(self.0.get(&*key.identity(key.tag))?.clone())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// Returns where the first entry of a list ends. AWS takes `\,` for a part of the value, and Azure
/// for its end. So the result is `None` if what follows could be a tag of its own.
fn end_of_entry(list: &str) -> Option<usize> {
    let mut previous = 0;
    let mut has_escaped_comma = false;
    for (index, byte) in list.bytes().enumerate() {
        match byte {
            b',' if previous == b'\\' => has_escaped_comma = true,
            b',' => return Some(index),
            b'=' if has_escaped_comma => return None,
            _ => {}
        }
        previous = byte;
    }
    Some(list.len())
}

fn without_quotes(json: &str) -> &str {
    json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(json)
}

/// A value that is put back still has its escapes, which must not be escaped again.
fn json_member(tag: &str, value: &str) -> String {
    let mut member = String::new();
    write_string(&mut member, tag);
    member.push(':');
    let quoted = ["\"", value, "\""].concat();
    let document = Document::parse(quoted.as_bytes()).ok();
    let unescaped = document.as_ref().map(Document::root).and_then(Json::as_str);
    write_string(&mut member, unescaped.as_deref().unwrap_or(value));
    member
}
