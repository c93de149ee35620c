//! Where a custom kind keeps the labels of its Pods, as an item of `customKinds` tells it.

use crate::input::{self, SettingsError, fields};
use crate::json::Json;

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(rename_all = "camelCase", deny_unknown_fields)
)]
pub struct CustomKind {
    /// The API group, without a version.
    pub group: String,
    /// The kind, in any case.
    pub kind: String,
    /// Paths of objects that hold metadata. [*] walks a list and * a map.
    pub templates: Vec<Path>,
    /// Paths of metadata objects, such as spec.podMetadata.
    pub metadata: Vec<Path>,
    /// Paths of bare maps of labels, such as spec.driver.labels.
    pub label_maps: Vec<Path>,
    /// The path of the selector that the templates must keep matching. Default: spec.selector.
    pub selector: Option<Path>,
    /// The templates cannot change after creation, like a Job's.
    pub immutable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct Path(pub Vec<Segment>);

/// One step of a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    Key(String),
    /// Every member of a map, written `*`.
    EveryMember,
    /// Every item of a list, written `[*]`.
    EveryItem,
}

/// The form in which an object holds a set of labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    /// An object that holds `metadata`.
    Template,
    /// A metadata object under any name.
    Metadata,
    /// A bare map of labels.
    LabelMap,
}

impl CustomKind {
    /// Returns every path that leads to labels, with the shape of what is found there.
    pub fn paths(&self) -> Vec<(Shape, &Path)> {
        let mut paths = Vec::new();
        for (shape, list) in [
            (Shape::Template, &self.templates),
            (Shape::Metadata, &self.metadata),
            (Shape::LabelMap, &self.label_maps),
        ] {
            paths.extend(list.iter().map(|path| (shape, path)));
        }
        paths
    }
}

pub const FIELDS: [&str; 7] =
    ["group", "kind", "templates", "metadata", "labelMaps", "selector", "immutable"];

impl CustomKind {
    pub fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [group, kind, templates, metadata, label_maps, selector, immutable] =
            fields(json, &FIELDS)?;
        let custom = Self {
            group: group.required(input::string)?,
            kind: kind.required(input::name)?,
            templates: templates.list(Path::read)?,
            metadata: metadata.list(Path::read_to_field)?,
            label_maps: label_maps.list(Path::read_to_field)?,
            selector: selector.read(Path::read)?,
            immutable: immutable.flag(false)?,
        };
        if custom.group.contains('/') {
            return Err(group.error("holds a '/': give the group without its version"));
        }
        let mut selector_segments = custom.selector.iter().flat_map(|path| &path.0);
        if selector_segments.any(|segment| !matches!(segment, Segment::Key(_))) {
            return Err(selector.error("must name one selector: * and [*] are not allowed here"));
        }
        Ok(custom)
    }
}

impl Segment {
    /// Reads the name that stands `depth` dots into a path. The error says what is wrong with it.
    fn named(name: &str, depth: usize) -> Result<Self, &'static str> {
        match name {
            "metadata" | "status" | "*" if depth == 0 => Err("must start at a field such as spec"),
            "volumeClaimTemplates" => {
                Err("leads into volumeClaimTemplates, which are never touched")
            }
            "*" => Ok(Self::EveryMember),
            _ if name.is_empty() || name.contains(['[', ']', '*', ' ']) => {
                Err("is not a path: join names with '.', and use [*] for a list and * for a map")
            }
            _ => Ok(Self::Key(name.to_owned())),
        }
    }
}

impl Path {
    fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let text = input::string(json)?;
        let mut segments = Vec::new();
        for (depth, mut name) in text.split('.').enumerate() {
            let mut lists = 0;
            while let Some(rest) = name.strip_suffix("[*]") {
                name = rest;
                lists += 1;
            }
            let segment = Segment::named(name, depth)
                .map_err(|problem| SettingsError::about(&text, problem))?;
            segments.push(segment);
            segments.resize(segments.len() + lists, Segment::EveryItem);
        }
        Ok(Self(segments))
    }

    fn read_to_field(json: Json<'_>) -> Result<Self, SettingsError> {
        let path = Self::read(json)?;
        match path.0.last() {
            Some(Segment::Key(_)) => Ok(path),
            _ => Err(SettingsError::new(
                "must end in a field's name, so that the field can be created",
            )),
        }
    }
}
