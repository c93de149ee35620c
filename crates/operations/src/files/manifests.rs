//! Remembers where each object stands in its file, to name its line or to write it back.

use std::borrow::Cow;
use std::path::PathBuf;

use propagator_documents::{AliasBudget, Error, File, read_bytes};
use serde_json::Value;

use super::folder::files_at;

/// The Kubernetes objects in some files. A list, such as a `PodList`, stands for its items.
pub struct Manifests {
    files: Vec<File>,
    locations: Vec<Location>,
}

/// Where one object stands.
#[derive(Clone)]
pub(crate) struct Location {
    file: usize,
    document: usize,
    /// The object's index in the `items` of each list around it, from the outermost list inwards.
    items: Vec<usize>,
}

impl Location {
    fn pointer(&self) -> String {
        self.items.iter().map(|index| format!("/items/{index}")).collect()
    }

    fn item(&self, index: usize) -> Self {
        let mut item = self.clone();
        item.items.push(index);
        item
    }

    fn enclosing_list(&self) -> Option<Self> {
        let mut list = self.clone();
        list.items.pop()?;
        Some(list)
    }
}

impl Manifests {
    pub(super) fn open(paths: &[PathBuf], warn: impl Fn(String)) -> anyhow::Result<Self> {
        let mut manifests = Self { files: Vec::new(), locations: Vec::new() };
        let mut budget = AliasBudget::default();
        for given in paths {
            for path in files_at(given)? {
                let (name, bytes) = read_bytes(&path)?;
                let parsed = File::parse_within(&name, &bytes, &mut budget);
                let is_from_a_folder = path != *given;
                if is_from_a_folder && is_other_yaml(&parsed, &bytes) {
                    warn(format!("{name}: skipped, since it holds no Kubernetes object"));
                    continue;
                }
                let file = parsed?;
                for warning in &file.warnings {
                    warn(warning.to_string());
                }
                manifests.add_file(file)?;
            }
        }
        Ok(manifests)
    }

    fn add_file(&mut self, file: File) -> Result<(), Error> {
        let index = self.files.len();
        let documents = file.documents.len();
        self.files.push(file);
        for document in 0..documents {
            self.add(Location { file: index, document, items: Vec::new() })?;
        }
        Ok(())
    }

    /// Adds the object at `location`, or each item of the list that stands there.
    fn add(&mut self, location: Location) -> Result<(), Error> {
        let object = self.object(&location);
        if !is_object(&object) {
            let cause = "this is not a Kubernetes object: it needs an apiVersion and a kind";
            return Err(self.error(&location, "", cause));
        }
        let has_kind_of_a_list = object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match object.get("items") {
            Some(Value::Array(items)) => {
                for index in 0..items.len() {
                    self.add(location.item(index))?;
                }
            }
            Some(Value::Null) if has_kind_of_a_list => {}
            _ => self.locations.push(location),
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
    }

    /// Returns the configuration in a KRM function's input.
    pub fn function_config(&self) -> Option<&Value> {
        let mut documents = self.files.iter().flat_map(|file| &file.documents);
        let input = documents.find(|document| document.value["kind"] == "ResourceList")?;
        input.value.get("functionConfig")
    }

    pub(crate) fn locations(&self) -> &[Location] {
        &self.locations
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Cow<'_, Value>> {
        self.locations.iter().map(|location| self.object(location))
    }

    /// Returns the object with its kind. The items of a `PodList` state none, and get the list's.
    pub(crate) fn object(&self, location: &Location) -> Cow<'_, Value> {
        let written = self.as_written(location);
        let lacks = |key: &str| written[key].as_str().is_none_or(str::is_empty);
        let needs_a_kind = written.is_object() && lacks("kind") && lacks("apiVersion");
        let Some(list) = location.enclosing_list().filter(|_| needs_a_kind) else {
            return Cow::Borrowed(written);
        };

        let list = self.as_written(&list);
        let kind = list["kind"].as_str().map(|kind| kind.trim_end_matches("List"));
        let mut object = written.clone();
        object["apiVersion"] = list["apiVersion"].clone();
        object["kind"] = kind.filter(|kind| !kind.is_empty()).into();
        Cow::Owned(object)
    }

    pub(crate) fn as_written(&self, location: &Location) -> &Value {
        let document = &self.files[location.file].documents[location.document];
        document.value.pointer(&location.pointer()).unwrap_or(&Value::Null)
    }

    /// Returns an error with its file and line. `path` leads from the object to what is wrong.
    pub(crate) fn error(&self, location: &Location, path: &str, cause: impl ToString) -> Error {
        let file = &self.files[location.file];
        let lists: String = location.items.iter().map(|index| format!("items[{index}].")).collect();
        file.error(&file.documents[location.document], &format!("{lists}{path}"), cause)
    }

    /// Returns all files as one YAML stream, with some objects replaced.
    pub(crate) fn rewritten(&self, replacements: Vec<(&Location, Value)>) -> String {
        let mut values_by_file: Vec<Vec<Value>> = self.files.iter().map(values_in).collect();
        for (location, replacement) in replacements {
            let document = &mut values_by_file[location.file][location.document];
            if let Some(object) = document.pointer_mut(&location.pointer()) {
                *object = replacement;
            }
        }

        let mut stream = String::new();
        for (file, values) in self.files.iter().zip(values_by_file) {
            let text = file.rewritten(&values);
            if !stream.is_empty() && !text.starts_with("---") {
                stream.push_str("---\n");
            }
            stream.push_str(&text);
        }
        stream
    }
}

pub(crate) fn is_object(value: &Value) -> bool {
    value["kind"].is_string() && value["apiVersion"].is_string()
}

fn values_in(file: &File) -> Vec<Value> {
    file.documents.iter().map(|document| document.value.clone()).collect()
}

/// Whether a file is surely no manifest, as a chart's values are. One that cannot be parsed and may
/// be a manifest does not count, because it must not go missing from a release.
fn is_other_yaml(parsed: &Result<File, Error>, bytes: &[u8]) -> bool {
    if let Ok(file) = parsed {
        let has_an_object = file.documents.iter().any(|document| is_object(&document.value));
        return !file.documents.is_empty() && !has_an_object;
    }
    // A search for words finds nothing in UTF-16, which shows by its zero bytes.
    let is_searchable = !bytes.contains(&0);
    let text = String::from_utf8_lossy(bytes);
    let has_words_of_a_manifest = text.contains("apiVersion") && text.contains("kind");
    is_searchable && !has_words_of_a_manifest
}
