//! The files that hold settings. Several add up as they do for `helm -f one -f other`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use propagator_admission::SettingsError;
use propagator_documents::{Document, Fate, File};
use serde_json::Value;

use super::Form;

/// A file that has one of these at its top holds bare settings, and cannot be the chart's values.
const BARE_FIELDS: [&str; 8] = [
    "propagatedLabels",
    "propagatedAnnotations",
    "rules",
    "tables",
    "namespaceLabels",
    "parentLabel",
    "cluster",
    "exceptions",
];

pub struct SettingsFiles {
    files: Vec<File>,
    /// Their documents, merged.
    pub document: Value,
}

/// Returns the document of `file` that holds the settings. Others, such as roles, may stand beside a
/// policy.
pub fn settings_document(file: &File) -> anyhow::Result<&Document> {
    let is_policy = |document: &&Document| Form::of(&document.value) == Form::Manifest;
    let policies: Vec<_> = file.documents.iter().filter(is_policy).collect();
    match (&policies[..], &file.documents[..]) {
        ([only], _) => Ok(only),
        ([], [only]) => Ok(only),
        ([], []) => bail!("{}: is empty", file.name),
        _ => bail!(
            "{}: expected settings, the chart's values, or exactly one ClusterAdmissionPolicy",
            file.name
        ),
    }
}

impl SettingsFiles {
    /// # Errors
    ///
    /// Fails if a file cannot be read, or if the files hold settings in different forms.
    pub fn open(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let files: Result<_, _> = paths.iter().map(PathBuf::as_path).map(File::open).collect();
        Self::merge(files?)
    }

    /// Does what [`Self::open`] does, for files that are read already.
    pub fn merge(mut files: Vec<File>) -> anyhow::Result<Self> {
        // Helm takes a file with nothing but comments, as a cluster without values of its own has.
        if files.iter().any(|file| !file.documents.is_empty()) {
            files.retain(|file| !file.documents.is_empty());
        }
        let mut documents = Vec::new();
        for file in &files {
            documents.push((&file.name, &settings_document(file)?.value));
        }
        let ((_, first), later) =
            documents.split_first().context("no file of settings was given")?;
        let mut document = Value::clone(first);
        for (_, given) in later {
            merge_as_helm(&mut document, given);
        }
        if !later.is_empty() {
            for (name, given) in &documents {
                check_form(given, Form::of(&document)).with_context(|| name.to_string())?;
            }
        }
        Ok(Self { files, document })
    }

    /// Returns what is doubtful in the files' YAML.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.files.iter().flat_map(|file| &file.warnings).map(ToString::to_string)
    }

    /// Names the file and the line of an error in the merged document.
    pub fn locate(&self, error: &SettingsError) -> anyhow::Error {
        let documents =
            self.files.iter().filter_map(|file| Some((file, settings_document(file).ok()?)));
        // Of two files that have the field, the later one counts.
        match documents.max_by_key(|(_, document)| steps_found(&document.value, &error.path)) {
            Some((file, document)) => file.error(document, &error.path, error).into(),
            None => error.clone().into(),
        }
    }
}

fn check_form(given: &Value, merged: Form) -> anyhow::Result<()> {
    ensure!(
        Form::of(given) != Form::Manifest,
        "a ClusterAdmissionPolicy does not add up with other files: pass it alone"
    );
    ensure!(given.is_object(), "expected settings or the chart's values, which are a map");
    let bare_field = BARE_FIELDS.into_iter().find(|field| given.get(field).is_some());
    if let Some(field) = bare_field.filter(|_| merged == Form::ChartValues) {
        bail!(
            "has {field} at its top, and another file holds the chart's values: put it under settings"
        );
    }
    Ok(())
}

/// Maps are merged, and everything else is replaced. A null stays, to take a default away later.
fn merge_as_helm(earlier: &mut Value, later: &Value) {
    let (Some(members), Some(later_members)) = (earlier.as_object_mut(), later.as_object()) else {
        return earlier.clone_from(later);
    };
    for (key, value) in later_members {
        merge_as_helm(members.entry(key).or_insert(Value::Null), value);
    }
}

/// Returns how many steps of a path such as `rules[2].name` the document has.
fn steps_found(document: &Value, path: &str) -> usize {
    let steps = path.split(['.', '[']).scan(document, |value, step| {
        *value = match step.strip_suffix(']') {
            Some(index) => value.get(index.parse::<usize>().ok()?)?,
            None => value.get(step)?,
        };
        Some(())
    });
    steps.count()
}

/// Changes the settings in a file, and keeps its comments and the way that its lines end.
///
/// # Errors
///
/// Fails if the file cannot be read or written, or if `edit` fails. The file is then as it was.
pub fn edit_settings_file(
    path: &Path,
    edit: impl FnOnce(&mut Value) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let bytes = std::fs::read(path)?;
    let file = File::parse(&path.display().to_string(), &bytes)?;
    let Some(mut text) = edited_text(&file, edit)? else { return Ok(()) };
    if bytes.windows(2).any(|pair| pair == b"\r\n") {
        text = text.replace('\n', "\r\n");
    }
    replace(path, &text)
}

/// Returns the comments that [`edit_settings_file`] would delete or move, and writes nothing.
///
/// # Errors
///
/// Fails if the file cannot be read, or if `edit` fails.
pub fn comments_disturbed_by(
    path: &Path,
    edit: impl FnOnce(&mut Value) -> anyhow::Result<()>,
) -> anyhow::Result<Vec<(Fate, String)>> {
    let file = File::open(path)?;
    let Some(text) = edited_text(&file, edit)? else { return Ok(Vec::new()) };
    Ok(file.disturbed_comments(&File::parse(&file.name, text.as_bytes())?))
}

/// Returns `None` if the edit changes nothing.
fn edited_text(
    file: &File,
    edit: impl FnOnce(&mut Value) -> anyhow::Result<()>,
) -> anyhow::Result<Option<String>> {
    let settings = settings_document(file)?;
    let mut edited = settings.value.clone();
    edit(&mut edited)?;
    if edited == settings.value {
        return Ok(None);
    }
    let value_of = |document: &Document| {
        if std::ptr::eq(document, settings) { edited.clone() } else { document.value.clone() }
    };
    let values: Vec<Value> = file.documents.iter().map(value_of).collect();
    Ok(Some(file.rewritten(&values)))
}

/// The file is replaced in one step, since a controller may be reading it.
fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    // A symbolic link stays, and the file that it leads to is replaced.
    let path = path.canonicalize()?;
    let temporary = tempfile::NamedTempFile::new_in(path.parent().context("it is no file")?)?;
    std::fs::write(&temporary, text)?;
    std::fs::set_permissions(&temporary, path.metadata()?.permissions())?;
    temporary.persist(&path)?;
    Ok(())
}
