//! Reads settings strictly, and says where and why it is wrong.

use std::borrow::Cow;
use std::fmt::{self, Display};

use crate::json::{Json, same_text};
use crate::keys::{self, Field};
use crate::limits;
use crate::text::{Quoted, nearest};

/// What is wrong with the settings. It is shown as `rules[2].labels[0].fromLabel: the cause`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SettingsError {
    pub path: String,
    pub problem: String,
}

impl std::error::Error for SettingsError {}

impl Display for SettingsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() { "settings" } else { &self.path };
        write!(out, "{path}: {}", self.problem)
    }
}

impl SettingsError {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    /// Makes an error that quotes `text`, and then says `problem` of it.
    pub fn about(text: &str, problem: &str) -> Self {
        Self::new(format!("{} {problem}", Quoted(text)))
    }

    /// Puts `outer` before the path. Paths are built on the way out, so that valid settings never
    /// pay for them.
    pub fn within(mut self, outer: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{outer}{dot}{}", self.path);
        self
    }
}

type Result<T> = std::result::Result<T, SettingsError>;

/// One known field of an object. Null counts as absent.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub name: &'static str,
    pub json: Option<Json<'a>>,
}

/// Returns the fields `names` of an object, and refuses an object that has any other.
pub fn fields<'a, const N: usize>(
    json: Json<'a>,
    names: &[&'static str; N],
) -> Result<[Input<'a>; N]> {
    let mut inputs = names.map(|name| Input { name, json: None });
    fill(json, names, &mut inputs)?;
    Ok(inputs)
}

fn fill<'a>(json: Json<'a>, names: &[&str], inputs: &mut [Input<'a>]) -> Result<()> {
    if !json.is_object() {
        return Err(expected("an object", json));
    }
    for (key, value) in json.members() {
        let Some(index) = names.iter().position(|name| same_text(name, &key)) else {
            return Err(unknown("field", &key, names));
        };
        inputs[index].json = value.non_null();
    }
    Ok(())
}

impl<'a> Input<'a> {
    pub fn error(self, problem: &str) -> SettingsError {
        SettingsError::new(problem).within(self.name)
    }

    /// Reads the field if it is there. An error gets the field's name as its path.
    pub fn read<T>(self, read: impl FnOnce(Json<'a>) -> Result<T>) -> Result<Option<T>> {
        self.json.map(read).transpose().map_err(|error| error.within(self.name))
    }

    pub fn required<T>(self, read: impl FnOnce(Json<'a>) -> Result<T>) -> Result<T> {
        self.read(read)?.ok_or_else(|| self.error("is required"))
    }

    pub fn flag(self, default: bool) -> Result<bool> {
        Ok(self.read(boolean)?.unwrap_or(default))
    }

    /// Reads one of the words of `T`. An absent field means the first of them.
    pub fn choice<T: Choice>(self) -> Result<T> {
        Ok(self.read(choice)?.unwrap_or(T::ALL[0]))
    }

    /// Calls `visit` for each item of a list. An absent field is an empty list.
    pub fn each(self, visit: &mut dyn FnMut(Json<'a>) -> Result<()>) -> Result<()> {
        let Some(json) = self.json else { return Ok(()) };
        if !json.is_array() {
            return Err(expected("a list", json).within(self.name));
        }
        for (index, item) in json.items().enumerate() {
            visit(item).map_err(|error| error.within(&format!("{}[{index}]", self.name)))?;
        }
        Ok(())
    }

    /// Returns how many items to make room for. A list that grows leaves its old copies behind, and
    /// a fresh instance pays for each page that it touches.
    pub fn room(self) -> usize {
        self.json.map_or(0, |json| json.items().take(limits::KEYS).count())
    }

    /// Refuses an empty list, where an absent one stands for everything.
    pub fn refuse_if_empty(self) -> Result<()> {
        if self.json.is_some_and(|json| json.is_array() && json.items().next().is_none()) {
            return Err(
                self.error("is empty: list at least one, or leave the field out to mean all")
            );
        }
        Ok(())
    }

    pub fn list<T>(self, read: fn(Json<'a>) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(self.room());
        self.each(&mut |json| read(json).map(|item| items.push(item)))?;
        Ok(items)
    }
}

/// Returns the members of a map, ordered by key. Null counts as absent.
pub fn members(json: Json<'_>) -> Result<Vec<(Cow<'_, str>, Json<'_>)>> {
    if json.is_object() { Ok(json.sorted_members()) } else { Err(expected("an object", json)) }
}

pub fn string(json: Json<'_>) -> Result<String> {
    Ok(json.as_str().ok_or_else(|| expected("a string", json))?.into_owned())
}

/// Reads a string that is not empty.
pub fn name(json: Json<'_>) -> Result<String> {
    let name = string(json)?;
    if name.is_empty() {
        return Err(SettingsError::new("is empty"));
    }
    Ok(name)
}

pub fn whole_number(json: Json<'_>) -> Result<i64> {
    json.as_i64().ok_or_else(|| expected("a whole number", json))
}

pub fn boolean(json: Json<'_>) -> Result<bool> {
    json.as_bool().ok_or_else(|| expected("true or false", json))
}

pub fn key(json: Json<'_>, field: Field) -> Result<String> {
    let key = string(json)?;
    if keys::is_key(field, &key) { Ok(key) } else { Err(not_a_key(&key, field)) }
}

pub fn not_a_key(key: &str, field: Field) -> SettingsError {
    let problem = format!(
        "cannot be a key of {}: after an optional domain and '/', use {}",
        field.plural(),
        keys::LABEL_VALUE_SYNTAX
    );
    SettingsError::about(key, &problem)
}

pub fn label_value(json: Json<'_>) -> Result<String> {
    let value = string(json)?;
    if !keys::is_label_value(&value) {
        let problem = format!("cannot be a label's value: use {}", keys::LABEL_VALUE_SYNTAX);
        return Err(SettingsError::about(&value, &problem));
    }
    Ok(value)
}

/// Makes the error for a value that is not of the type `what`.
pub fn expected(what: &str, json: Json<'_>) -> SettingsError {
    let found = match json.text().as_bytes().first() {
        Some(b'{') => "an object",
        Some(b'[') => "a list",
        Some(b'"') => "a string",
        Some(b'n') => "null",
        Some(b't' | b'f') => "a boolean",
        _ => "a number",
    };
    let needs_quotes = what.starts_with("a string") && matches!(found, "a boolean" | "a number");
    let hint = if needs_quotes { ": put it in quotes" } else { "" };
    SettingsError::new(format!("expected {what}, found {found}{hint}"))
}

/// Makes the error for a name that is none of `names`, with the nearest of those.
pub fn unknown(what: &str, typed: &str, names: &[&str]) -> SettingsError {
    let (nearest, _) = nearest(typed, names).unwrap_or_default();
    let known = names.join(", ");
    SettingsError::new(format!(
        "unknown {what} {}: did you mean \"{nearest}\"? Known: {known}",
        Quoted(typed)
    ))
}

/// An enum that the settings spell as one of a few words.
pub trait Choice: Copy + 'static {
    const ALL: &[Self];
    const NAMES: &[&str];
}

pub fn choice<T: Choice>(json: Json<'_>) -> Result<T> {
    Ok(T::ALL[position(json, T::NAMES)?])
}

fn position(json: Json<'_>, names: &[&str]) -> Result<usize> {
    let word = json.as_str().ok_or_else(|| expected("a word", json))?;
    names.iter().position(|name| *name == word).ok_or_else(|| unknown("value", &word, names))
}

/// Declares a [`Choice`]. Its first variant is the default.
#[macro_export]
macro_rules! choices {
    ($name:ident { $($variant:ident = $word:literal),+ }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub enum $name {
            $(#[cfg_attr(feature = "schema", schemars(rename = $word))] $variant),+
        }

        impl $crate::input::Choice for $name {
            const ALL: &[Self] = &[$(Self::$variant),+];
            const NAMES: &[&str] = &[$($word),+];
        }
    };
}
