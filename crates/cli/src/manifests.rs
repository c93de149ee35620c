//! The objects in files, folders and standard input.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use propagator_documents::{AliasBudget, Error, File, read_bytes};
use serde_json::Value;

use crate::terminal;

pub struct Manifests {
    files: Vec<File>,
    pub spots: Vec<Spot>,
}

/// Where one object stands.
pub struct Spot {
    file: usize,
    document: usize,
    /// Indexes into `items`, for an object within lists.
    items: Vec<usize>,
}

impl Spot {
    fn pointer(&self) -> String {
        self.items.iter().map(|index| format!("/items/{index}")).collect()
    }
}

fn is_object(value: &Value) -> bool {
    value["kind"].is_string() && value["apiVersion"].is_string()
}

impl Manifests {
    pub fn open(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let (mut manifests, mut budget) =
            (Self { files: Vec::new(), spots: Vec::new() }, AliasBudget::default());
        for given in paths {
            for path in files_at(given)? {
                let (name, bytes) = read_bytes(&path)?;
                let file = File::parse_within(&name, &bytes, &mut budget);
                // One that cannot be read, and may be a manifest, must not go missing from a release.
                let is_other_yaml = match &file {
                    Ok(file) => {
                        !file.documents.is_empty()
                            && !file.documents.iter().any(|it| is_object(&it.value))
                    }
                    Err(_) => {
                        !bytes.contains(&0)
                            && !["apiVersion", "kind"]
                                .iter()
                                .all(|word| String::from_utf8_lossy(&bytes).contains(word))
                    }
                };
                if is_other_yaml && path != *given {
                    terminal::warning(format_args!(
                        "{name}: skipped, since it holds no Kubernetes object"
                    ));
                } else {
                    manifests.add_file(file?)?;
                }
            }
        }
        Ok(manifests)
    }

    fn add_file(&mut self, file: File) -> Result<(), Error> {
        file.warnings.iter().for_each(terminal::warning);
        let (index, count) = (self.files.len(), file.documents.len());
        self.files.push(file);
        (0..count)
            .try_for_each(|document| self.add(Spot { file: index, document, items: Vec::new() }))
    }

    fn add(&mut self, spot: Spot) -> Result<(), Error> {
        let value = self.manifest(&spot);
        if !is_object(&value) {
            return Err(self.error(
                &spot,
                "",
                "this is not a Kubernetes object: it needs an apiVersion and a kind",
            ));
        }
        match value.get("items") {
            Some(Value::Array(items)) => (0..items.len()).try_for_each(|index| {
                self.add(Spot { items: [&spot.items[..], &[index]].concat(), ..spot })
            })?,
            Some(Value::Null)
                if value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) => {}
            _ => self.spots.push(spot),
        }
        Ok(())
    }

    /// The object with its kind, which an item of a `PodList` has from the list.
    pub fn manifest(&self, spot: &Spot) -> Cow<'_, Value> {
        let mut value = Cow::Borrowed(self.value(spot));
        if let Some((_, outer)) = spot.items.split_last()
            && value.is_object()
            && ["kind", "apiVersion"]
                .iter()
                .all(|key| value[key].as_str().is_none_or(str::is_empty))
        {
            let list = self.value(&Spot { items: outer.to_vec(), ..*spot });
            value.to_mut()["apiVersion"] = list["apiVersion"].clone();
            value.to_mut()["kind"] = list["kind"]
                .as_str()
                .map(|it| it.trim_end_matches("List"))
                .filter(|it| !it.is_empty())
                .into();
        }
        value
    }

    /// The object as it is written.
    pub fn value(&self, spot: &Spot) -> &Value {
        self.files[spot.file].documents[spot.document]
            .value
            .pointer(&spot.pointer())
            .unwrap_or(&Value::Null)
    }

    /// `path` leads from the object to what is wrong.
    pub fn error(&self, spot: &Spot, path: &str, cause: impl ToString) -> Error {
        let (file, within) =
            (&self.files[spot.file], spot.items.iter().map(|index| format!("items[{index}].")));
        file.error(&file.documents[spot.document], &(String::from_iter(within) + path), cause)
    }

    /// That of a KRM function's input.
    pub fn function_config(&self) -> Option<&Value> {
        let mut documents = self.files.iter().flat_map(|file| &file.documents);
        documents.find(|it| it.value["kind"] == "ResourceList")?.value.get("functionConfig")
    }

    /// All files as one YAML stream, with some objects replaced.
    pub fn rewritten(&self, replacements: Vec<(&Spot, Value)>) -> String {
        let mut values: Vec<Vec<Value>> = self
            .files
            .iter()
            .map(|file| file.documents.iter().map(|it| it.value.clone()).collect())
            .collect();
        for (spot, replacement) in replacements {
            if let Some(value) = values[spot.file][spot.document].pointer_mut(&spot.pointer()) {
                *value = replacement;
            }
        }
        let mut out = String::new();
        for (file, values) in self.files.iter().zip(values) {
            let text = file.rewritten(&values);
            if !out.is_empty() && !text.starts_with("---") {
                out.push_str("---\n");
            }
            out.push_str(&text);
        }
        out
    }
}

/// A file itself, or the YAML and JSON files in and below a folder.
pub fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    files_in(path, &mut found).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!found.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(found)
}

/// By name. Hidden entries and kustomize's own file, which is no object, are passed over.
fn files_in(path: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    if !path.is_dir() {
        found.push(path.to_owned());
        return Ok(());
    }
    let mut entries = std::fs::read_dir(path)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_manifest = [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
            && !name.starts_with("kustomization.");
        // `file_type` does not follow links, so a link to a folder cannot lead in a circle.
        if !name.starts_with('.')
            && (entry.file_type()?.is_dir() || (is_manifest && entry.path().is_file()))
        {
            files_in(&entry.path(), found)?;
        }
    }
    Ok(())
}
