//! A rule: which keys go where, from which source, and who wins.

use std::ops::Deref;

use propagator_admission::input::{self, Input, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::kinds::is_operators_group;
use propagator_admission::targeting::{KindName, Scope, Targeting};
use propagator_admission::text::glob;
use propagator_admission::{Field, GroupKind, choices, keys};

use super::conversion::Conversion;
use crate::keys::KeyPattern;

#[derive(Debug, Clone)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(rename_all = "camelCase", deny_unknown_fields)
)]
pub struct Rule {
    #[cfg_attr(feature = "schema", schemars(flatten))]
    pub targeting: Targeting,
    /// The object that values are copied from.
    pub from: Source,
    #[cfg_attr(feature = "schema", schemars(flatten, with = "super::schema::Entries"))]
    pub entries: Vec<Entry>,
    /// What happens when the object has another value.
    pub on_conflict: OnConflict,
    /// What happens when the source lacks the key and there is no default.
    pub on_missing: OnMissing,
    /// What happens when an untrusted user brings an unwanted value that a guard would hold.
    pub on_held: OnHeld,
    /// The keys are those that teams may propagate: each source chooses among them in its annotation label-propagator/propagate.
    pub self_service: bool,
    /// Its position as written, the two shorthand lists counted first.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub(super) written_at: usize,
}

/// The settings spell the fields of a rule's targeting beside its own, and so does the code.
impl Deref for Rule {
    type Target = Targeting;

    fn deref(&self) -> &Targeting {
        &self.targeting
    }
}

choices!(Source { Namespace = "namespace", Owner = "owner", Node = "node", Service = "service" });
choices!(OnConflict { Overwrite = "overwrite", Keep = "keep", Reject = "reject" });
choices!(OnMissing { Ignore = "ignore", Remove = "remove", Reject = "reject" });
choices!(OnHeld { Warn = "warn", Reject = "reject" });

/// One item of a rule's `labels` or `annotations`.
#[derive(Debug, Clone)]
pub struct Entry {
    pub field: Field,
    pub key: KeyPattern,
    pub origin: Origin,
    pub conversion: Conversion,
    /// The rule's `exceptKeys`, if `key` is a pattern.
    pub except: Vec<String>,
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

pub(super) const FIELDS: [&str; 14] = [
    "name",
    "priority",
    "suspend",
    "from",
    "cascade",
    "match",
    "exclude",
    "labels",
    "annotations",
    "onConflict",
    "onMissing",
    "onHeld",
    "exceptKeys",
    "selfService",
];
pub(super) const ENTRY_FIELDS: [&str; 7] =
    ["key", "fromLabel", "fromAnnotation", "value", "default", "map", "sanitize"];

impl Rule {
    /// Makes a rule of `propagatedLabels` or `propagatedAnnotations`, unless the list is empty.
    pub(super) fn shorthand(list: Input<'_>, field: Field) -> Result<Option<Self>, SettingsError> {
        let mut entries = Vec::with_capacity(list.room());
        list.each(&mut |json| Entry::plain(json, field).map(|entry| entries.push(entry)))?;
        if entries.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            targeting: Targeting {
                name: list.name.to_owned(),
                priority: 0,
                suspend: false,
                cascade: true,
                r#match: Scope::default(),
                exclude: None,
            },
            from: Source::Namespace,
            entries,
            on_conflict: OnConflict::Overwrite,
            on_missing: OnMissing::Ignore,
            on_held: OnHeld::Warn,
            self_service: false,
            written_at: 0,
        }))
    }

    pub(super) fn read(json: Json<'_>, written_at: usize) -> Result<Self, SettingsError> {
        let [
            name,
            priority,
            suspend,
            from,
            cascade,
            scope,
            exclude,
            labels,
            annotations,
            on_conflict,
            on_missing,
            on_held,
            except_keys,
            self_service,
        ] = fields(json, &FIELDS)?;
        let name = name.required(input::name)?;
        if is_shorthand_name(&name) {
            let error = SettingsError::about(&name, "is the name of the list: choose another");
            return Err(error.within("name"));
        }
        let mut entries = Vec::with_capacity(labels.room() + annotations.room());
        for (list, field) in [(labels, Field::Labels), (annotations, Field::Annotations)] {
            list.each(&mut |json| Entry::read(json, field).map(|entry| entries.push(entry)))?;
        }
        if entries.is_empty() {
            return Err(labels.error("is empty: give at least one key here or in annotations"));
        }
        let except = except_keys.list(input::name)?;
        for entry in &mut entries {
            if matches!(entry.key, KeyPattern::Wildcard(_)) {
                entry.except = except.clone();
            }
        }
        Ok(Self {
            targeting: Targeting {
                name,
                priority: priority.read(input::whole_number)?.unwrap_or(0),
                suspend: suspend.flag(false)?,
                cascade: cascade.flag(true)?,
                r#match: scope.read(Scope::read)?.unwrap_or_default(),
                exclude: exclude.read(Scope::read)?,
            },
            from: from.choice()?,
            entries,
            on_conflict: on_conflict.choice()?,
            on_missing: on_missing.choice()?,
            on_held: on_held.choice()?,
            self_service: self_service.flag(false)?,
            written_at,
        })
    }

    pub(crate) fn rejects_holds(&self) -> bool {
        self.on_held == OnHeld::Reject && !self.suspend
    }

    /// Whether the rule can write to the own metadata of some object of this kind.
    #[cold]
    pub fn writes_to(&self, kind: &GroupKind<'_>) -> bool {
        let kinds = &self.r#match.kinds;
        let is_named = |named: &KindName| {
            named.fits(kind)
                || (kind.group.is_empty() && named.name.eq_ignore_ascii_case(&kind.name))
        };
        if kind.takes_only_constants() {
            return kinds.iter().any(is_named);
        }
        if matches!(self.from, Source::Node | Source::Service) && !kind.is("", "Pod") {
            return false;
        }
        let may_own = |named: &KindName| match named.as_kind().built_in() {
            Some(row) => row.owns.iter().any(|owned| owned.eq_ignore_ascii_case(&kind.name)),
            None => is_operators_group(&named.as_kind().group),
        };
        kinds.is_empty()
            || kinds.iter().any(|named| is_named(named) || (self.cascade && may_own(named)))
    }

    pub(super) fn is_shorthand(&self) -> bool {
        is_shorthand_name(&self.name)
    }
}

impl Entry {
    fn new(field: Field, key: KeyPattern, origin: Origin) -> Self {
        Self { field, key, origin, conversion: Conversion::default(), except: Vec::new() }
    }

    fn plain(json: Json<'_>, field: Field) -> Result<Self, SettingsError> {
        let origin = Origin::Copied { field, renamed: None, default: None };
        Ok(Self::new(field, writable_key(json, field)?, origin))
    }

    fn read(json: Json<'_>, field: Field) -> Result<Self, SettingsError> {
        if !json.is_object() {
            return Self::plain(json, field);
        }
        let [key, from_label, from_annotation, value, default, map, sanitize] =
            fields(json, &ENTRY_FIELDS)?;
        let key = key.required(|json| writable_key(json, field))?;
        check_origin(&key, [from_label, from_annotation, value, default])?;
        let read_value = if field == Field::Labels { input::label_value } else { input::string };
        if let Some(constant) = value.read(read_value)? {
            if let Some(useless) = [map, sanitize].into_iter().find(|input| input.json.is_some()) {
                return Err(useless.error("cannot stand beside value: keep one of them"));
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
    #[inline(never)]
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

    pub fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant(_))
    }

    pub(super) fn uses_annotations(&self) -> bool {
        self.field == Field::Annotations
            || matches!(self.origin, Origin::Copied { field: Field::Annotations, .. })
    }
}

fn is_shorthand_name(name: &str) -> bool {
    matches!(name, "propagatedLabels" | "propagatedAnnotations")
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
        return Err(second.error(&format!("cannot stand beside {}: keep one of them", first.name)));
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
fn writable_key(json: Json<'_>, field: Field) -> Result<KeyPattern, SettingsError> {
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
