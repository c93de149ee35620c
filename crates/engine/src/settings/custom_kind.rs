//! Reads an item of `customKinds`, and the paths in it.

use crate::custom_kind::{CustomKind, Path, Segment};
use crate::input::{self, SettingsError, fields};
use crate::json::Json;

pub(super) const FIELDS: [&str; 7] =
    ["group", "kind", "templates", "metadata", "labelMaps", "selector", "immutable"];

impl CustomKind {
    pub(super) fn read(json: Json<'_>) -> Result<Self, SettingsError> {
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
        if custom
            .selector
            .iter()
            .flat_map(|path| &path.0)
            .any(|segment| !matches!(segment, Segment::Key(_)))
        {
            return Err(selector.error("must name one selector: * and [*] are not allowed here"));
        }
        Ok(custom)
    }
}

impl Path {
    fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let text = input::string(json)?;
        let refuse = |problem| Err(SettingsError::about(&text, problem));
        let mut segments = Vec::new();
        for (depth, mut part) in text.split('.').enumerate() {
            let mut lists = 0;
            while let Some(rest) = part.strip_suffix("[*]") {
                (part, lists) = (rest, lists + 1);
            }
            segments.push(match part {
                "metadata" | "status" | "*" if depth == 0 => return refuse("must start at a field such as spec"),
                "volumeClaimTemplates" => return refuse("leads into volumeClaimTemplates, which are never touched"),
                "*" => Segment::EveryMember,
                _ if !part.is_empty() && !part.contains(['[', ']', '*', ' ']) => Segment::Key(part.to_owned()),
                _ => return refuse("is not a path: join names with '.', and use [*] for a list and * for a map"),
            });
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
