//! One key that a rule writes, and where its value comes from.

use propagator_admission::input::{self, Input, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::tags::TagKey;
use propagator_admission::text::glob;
use propagator_admission::{Field, keys};

use super::conversion::Conversion;
use crate::keys::KeyPattern;

/// One item of a rule's `labels` or `annotations`. An item with `tags` makes one for each tag.
#[derive(Debug, Clone)]
pub struct Entry {
    pub field: Field,
    pub key: KeyPattern,
    pub origin: Origin,
    pub conversion: Conversion,
    /// The rule's `exceptKeys`, if `key` is a pattern.
    pub except: Vec<String>,
    /// The index of the item in its list, by which errors name it.
    pub position: usize,
}

/// Where an entry's value comes from.
#[derive(Debug, Clone)]
pub enum Origin {
    /// The source's key of the same name, or `renamed`, in its map `field`.
    Copied {
        field: Field,
        renamed: Option<String>,
        default: Option<String>,
    },
    Constant(String),
}

pub(super) const FIELDS: [&str; 9] =
    ["key", "fromLabel", "fromAnnotation", "value", "default", "map", "sanitize", "tags", "format"];
const TAG_FIELDS: [&str; 7] =
    ["key", "fromLabel", "fromAnnotation", "value", "default", "map", "sanitize"];

impl Entry {
    fn new(field: Field, key: KeyPattern, origin: Origin) -> Self {
        Self {
            field,
            key,
            origin,
            conversion: Conversion::default(),
            except: Vec::new(),
            position: 0,
        }
    }

    /// Adds the entries of a shorthand list, which holds nothing but keys.
    pub(super) fn read_keys(
        list: Input<'_>,
        field: Field,
        entries: &mut Vec<Self>,
    ) -> Result<(), SettingsError> {
        list.each(&mut |json| {
            entries.push(Self { position: entries.len(), ..Self::plain(json, field)? });
            Ok(())
        })
    }

    /// Adds the entries of a rule's `labels` or `annotations`.
    pub(super) fn read_list(
        list: Input<'_>,
        field: Field,
        entries: &mut Vec<Self>,
    ) -> Result<(), SettingsError> {
        let mut position = 0;
        list.each(&mut |json| {
            Self::read_item(json, field, &mut |entry| entries.push(Self { position, ..entry }))?;
            position += 1;
            Ok(())
        })
    }

    fn plain(json: Json<'_>, field: Field) -> Result<Self, SettingsError> {
        let origin = Origin::Copied { field, renamed: None, default: None };
        Ok(Self::new(field, writable_key(json, field)?, origin))
    }

    fn read_item(
        json: Json<'_>,
        field: Field,
        add: &mut dyn FnMut(Self),
    ) -> Result<(), SettingsError> {
        if !json.is_object() {
            return Self::plain(json, field).map(add);
        }
        let [key, for_one_value @ .., tags, format] = fields(json, &FIELDS)?;
        let key = key.required(|json| writable_key(json, field))?;
        if tags.json.is_none() {
            if format.json.is_some() {
                return Err(format.error("is only for an entry with tags"));
            }
            return Self::with_one_value(field, key, for_one_value).map(add);
        }
        if let Some(useless) = for_one_value.into_iter().find(|input| input.json.is_some()) {
            return Err(useless.error("cannot be combined with tags: keep one of them"));
        }
        let (Field::Annotations, KeyPattern::Exact(annotation)) = (field, &key) else {
            return Err(tags.error("needs the exact key of an annotation"));
        };
        Self::read_tags(annotation, tags, format, add)
    }

    /// A cloud tag can grant access, so there are no patterns among them.
    fn read_tags(
        annotation: &str,
        tags: Input<'_>,
        format: Input<'_>,
        add: &mut dyn FnMut(Self),
    ) -> Result<(), SettingsError> {
        if tags.room() == 0 {
            return Err(tags.error("needs a list of the source's labels"));
        }
        let format = format.choice()?;
        tags.each(&mut |json| {
            let (tag, mut entry) = Self::read_tag(json)?;
            entry.field = Field::Annotations;
            entry.key = KeyPattern::Exact(TagKey { annotation, tag: &tag, format }.to_key());
            add(entry);
            Ok(())
        })
    }

    /// Returns a tag's name, and the entry that a label of that name would have.
    fn read_tag(json: Json<'_>) -> Result<(String, Self), SettingsError> {
        if !json.is_object() {
            let tag = tag_name(json)?;
            let renamed = Some(input::key(json, Field::Labels)?);
            let origin = Origin::Copied { field: Field::Labels, renamed, default: None };
            return Ok((tag.clone(), Self::new(Field::Labels, KeyPattern::Exact(tag), origin)));
        }
        let [name, for_one_value @ ..] = fields(json, &TAG_FIELDS)?;
        let tag = name.required(tag_name)?;
        let mut entry =
            Self::with_one_value(Field::Labels, KeyPattern::Exact(tag.clone()), for_one_value)?;
        if let Origin::Copied { renamed: renamed @ None, .. } = &mut entry.origin {
            *renamed = Some(name.required(|json| input::key(json, Field::Labels))?);
        }
        Ok((tag, entry))
    }

    fn with_one_value(
        field: Field,
        key: KeyPattern,
        inputs: [Input<'_>; 6],
    ) -> Result<Self, SettingsError> {
        let [from_label, from_annotation, value, default, map, sanitize] = inputs;
        check_origin(&key, [from_label, from_annotation, value, default])?;
        let read_value = if field == Field::Labels { input::label_value } else { input::string };
        if let Some(constant) = value.read(read_value)? {
            if let Some(useless) = [map, sanitize].into_iter().find(|input| input.json.is_some()) {
                return Err(useless.error("cannot be combined with value: keep one of them"));
            }
            return Ok(Self::new(field, key, Origin::Constant(constant)));
        }
        let (from, source) = match (from_label.json, from_annotation.json) {
            (Some(_), _) => (from_label, Field::Labels),
            (_, Some(_)) => (from_annotation, Field::Annotations),
            _ => (from_label, field),
        };
        let renamed = from.read(|json| input::key(json, source))?;
        if renamed.as_deref() == Some(keys::LAST_APPLIED) {
            return Err(from.error("holds a whole manifest, and is never copied"));
        }
        let origin = Origin::Copied { field: source, renamed, default: default.read(read_value)? };
        Ok(Self {
            conversion: Conversion::read(map, sanitize, field)?,
            ..Self::new(field, key, origin)
        })
    }

    /// Whether this entry is responsible for `key`.
    pub fn covers(&self, field: Field, key: &str) -> bool {
        self.field == field
            && self.key.covers(field, key)
            && !self.except.iter().any(|pattern| glob(pattern, key))
    }

    /// Returns where a source has the value for `key`, which this entry covers. A constant has no
    /// such place.
    pub fn source_key<'a>(&'a self, key: &'a str) -> Option<(Field, &'a str)> {
        let Origin::Copied { field, renamed, .. } = &self.origin else { return None };
        Some((*field, renamed.as_deref().unwrap_or(key)))
    }

    /// Whether a source means this entry when it chooses `key`: by the name that it writes, or reads.
    pub fn is_chosen_as(&self, key: &str) -> bool {
        self.covers(self.field, key) || self.source_key("").is_some_and(|(_, read)| read == key)
    }

    /// Returns the key that this entry writes from the source's label `label`, if it reads that.
    pub fn key_written_from<'a>(&'a self, label: &'a str) -> Option<&'a str> {
        let written = match &self.key {
            KeyPattern::Exact(key) => key,
            KeyPattern::Wildcard(_) if self.covers(Field::Labels, label) => label,
            KeyPattern::Wildcard(_) => return None,
        };
        (self.source_key(written) == Some((Field::Labels, label))).then_some(written)
    }

    /// Returns the tag that this entry writes, if it came from an item with `tags`.
    pub fn tag(&self) -> Option<TagKey<'_>> {
        TagKey::read(self.key.as_str())
    }

    /// Returns the one key of the source without which this entry has no value.
    pub fn needed_key(&self) -> Option<&str> {
        match (&self.key, &self.origin) {
            (KeyPattern::Exact(key), Origin::Copied { renamed, default: None, .. }) => {
                Some(renamed.as_ref().unwrap_or(key))
            }
            _ => None,
        }
    }

    /// A tag gets only what a label could hold, so no value can pass for a second tag.
    pub fn needs_a_label_value(&self) -> bool {
        self.field == Field::Labels || self.tag().is_some()
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant(_))
    }
}

fn tag_name(json: Json<'_>) -> Result<String, SettingsError> {
    let tag = input::name(json)?;
    if tag.contains('*') {
        let problem = "is a pattern, and a cloud tag can grant access: name each key";
        return Err(SettingsError::about(&tag, problem));
    }
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || " _.:/+@-".contains(letter);
    if !tag.chars().all(is_allowed) || tag.trim() != tag {
        let problem = "cannot name a tag: use letters, digits, inner spaces and _.:/+@-";
        return Err(SettingsError::about(&tag, problem));
    }
    Ok(tag)
}

/// Refuses an entry that names two origins for its value, or any for a pattern. Only `default` can
/// stand beside `fromLabel` or `fromAnnotation`.
fn check_origin(key: &KeyPattern, origins: [Input<'_>; 4]) -> Result<(), SettingsError> {
    let mut given = origins.into_iter().filter(|input| input.json.is_some());
    let Some(first) = given.next() else { return Ok(()) };
    if matches!(key, KeyPattern::Wildcard(_)) {
        return Err(first.error("needs an exact key, not a pattern"));
    }
    let Some(second) = given.next() else { return Ok(()) };
    if first.name == "value" || second.name != "default" {
        return Err(
            second.error(&format!("cannot be combined with {}: keep one of them", first.name))
        );
    }
    Ok(())
}

/// Whether some valid key fits `pattern`. Its first star may have to stand for a domain too.
fn is_valid_pattern(field: Field, pattern: &str) -> bool {
    // A key has a domain of 253 characters at most, a slash, and a name of 63.
    const LONGEST_KEY: usize = 317;
    let is_key_with = |first_fill: &str| {
        let example = pattern.replacen('*', first_fill, 1).replace('*', "a");
        keys::is_key(field, &example)
    };
    pattern.len() <= LONGEST_KEY && (is_key_with("a") || is_key_with("a/a"))
}

/// Reads a key or a pattern that a rule may write.
pub(super) fn writable_key(json: Json<'_>, field: Field) -> Result<KeyPattern, SettingsError> {
    let key = input::string(json)?;
    let is_pattern = key.as_bytes().contains(&b'*');
    let is_valid =
        if is_pattern { is_valid_pattern(field, &key) } else { keys::is_key(field, &key) };
    if !is_valid {
        return Err(input::not_a_key(&key, field));
    }
    if keys::is_controller_owned(field, &key) {
        return Err(SettingsError::about(
            &key,
            "belongs to a controller, which would fight over it: remove it from the settings",
        ));
    }
    Ok(if is_pattern { KeyPattern::Wildcard(key) } else { KeyPattern::Exact(key) })
}
