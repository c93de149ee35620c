//! Where a custom kind keeps the labels of its Pods.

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
    pub(crate) templates: Vec<Path>,
    /// Paths of metadata objects, such as spec.podMetadata.
    pub(crate) metadata: Vec<Path>,
    /// Paths of bare maps of labels, such as spec.driver.labels.
    pub(crate) label_maps: Vec<Path>,
    /// The path of the selector that the templates must keep matching. Default: spec.selector.
    pub(crate) selector: Option<Path>,
    /// The templates cannot change after creation, like a Job's.
    pub immutable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub(crate) struct Path(pub Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Segment {
    Key(String),
    /// `*`
    EveryMember,
    /// `[*]`
    EveryItem,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// An object that holds `metadata`.
    Template,
    /// A metadata object under any name.
    Metadata,
    /// A bare map of labels.
    LabelMap,
}

impl CustomKind {
    pub(crate) fn paths(&self) -> Vec<(Shape, &Path)> {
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
