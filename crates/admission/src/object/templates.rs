//! Finds an object's templates and the selector that binds them.

use super::place::Site;
use super::{Malformed, Object, Place, Projection, Selection};
use crate::custom_kind::{CustomKind, Path, Segment, Shape};
use crate::json::Json;
use crate::kinds::{BuiltIn, Selected};
use crate::limits;

/// Adds the templates of one of Kubernetes' own workloads to `object`.
pub(super) fn read_built_in<'a>(
    object: &mut Object<'a>,
    spec: Json<'a>,
    row: &BuiltIn,
    projection: &Projection,
) -> Result<(), Malformed> {
    for &(path, selected) in row.templates {
        let Some((parent, template)) = template_in(spec, path) else { continue };
        let site = Site::new(template, "metadata".into());
        let mut place = Place::read(path.into(), Shape::Template, site, projection)?;
        if selected == Selected::Yes {
            place.is_selected = true;
            if parent.range() != spec.range() {
                object.nested_selection = Some(Selection::read(parent.get("selector")));
            }
        }
        object.places.push(place);
    }
    Ok(())
}

/// Follows `path`, which starts with `spec`. Returns the object that holds the template, and the
/// template.
fn template_in<'a>(spec: Json<'a>, path: &str) -> Option<(Json<'a>, Json<'a>)> {
    let mut parent = spec;
    let mut template = spec;
    for key in path.split('.').skip(1) {
        parent = template;
        template = parent.get(key)?;
    }
    Some((parent, template))
}

/// Adds the templates of a custom kind to `object`. A custom resource may hold anything, and refusing
/// it would freeze it. So a template that cannot be read is noted and left alone.
pub(super) fn read_custom<'a>(
    object: &mut Object<'a>,
    root: Json<'a>,
    kind: &CustomKind,
    projection: &Projection,
) {
    if let Some(Path(path)) = &kind.selector {
        let reached = reach(root, path).unwrap_or_default();
        let selector = reached.first().map(|(_, selector)| *selector);
        object.selection = Selection::read(selector);
    }
    let mut count = 0;
    for (shape, Path(path)) in kind.paths() {
        // The field that holds the labels may not exist yet, so the path is followed only to its parent.
        let (path, last) = match (shape, path.split_last()) {
            (Shape::Metadata | Shape::LabelMap, Some((Segment::Key(last), path))) => {
                (path, Some(last))
            }
            _ => (&path[..], None),
        };
        let reached = reach(root, path);
        count += reached.as_ref().map_or(0, Vec::len);
        let Some(reached) = reached.filter(|_| count <= limits::TEMPLATES) else {
            object.places.truncate(1);
            object.unreadable =
                vec![Malformed::new("the object", "has more templates than the limit")];
            return;
        };
        for (mut name, parent) in reached {
            let key = match last {
                Some(last) => {
                    name = joined(&name, last);
                    last.clone().into()
                }
                None => "metadata".into(),
            };
            let site = Site::new(parent, key);
            match Place::read(name.into(), shape, site, projection) {
                Ok(place) => object.places.push(Place { is_selected: true, ..place }),
                Err(malformed) => object.unreadable.push(malformed),
            }
        }
    }
}

/// Returns every value that `path` leads to, with the path spelled out. Returns `None` as soon as
/// one step leads to more values than the limit.
fn reach<'a>(root: Json<'a>, path: &[Segment]) -> Option<Vec<(String, Json<'a>)>> {
    let mut reached = vec![(String::new(), root)];
    for segment in path {
        let parents = std::mem::take(&mut reached);
        let mut add =
            |name, json| (reached.len() < limits::TEMPLATES).then(|| reached.push((name, json)));
        for (name, json) in parents {
            match segment {
                Segment::Key(key) => {
                    if let Some(member) = json.get(key) {
                        add(joined(&name, key), member)?;
                    }
                }
                Segment::EveryMember => {
                    for (key, member) in json.sorted_members() {
                        add(joined(&name, &key), member)?;
                    }
                }
                Segment::EveryItem => {
                    for (index, item) in json.items().enumerate() {
                        if let Some(item) = item.non_null() {
                            add(format!("{name}[{index}]"), item)?;
                        }
                    }
                }
            }
        }
    }
    Some(reached)
}

fn joined(path: &str, key: &str) -> String {
    // A map's key is the user's, and every place below it repeats it.
    let key = &key[..key.floor_char_boundary(253)];
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}
