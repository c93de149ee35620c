//! The fields of a `securityContext` that can be written: reading them, and writing them back.

use propagator_admission::Edited;
use propagator_admission::json::{Json, write_key, write_separator, write_string};

/// Those that containers have come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    AllowPrivilegeEscalation,
    Privileged,
    ReadOnlyRootFilesystem,
    RunAsNonRoot,
    RunAsUser,
    RunAsGroup,
    SeLinuxOptions,
    SeccompProfile,
    FsGroupChangePolicy,
    FsGroup,
    SupplementalGroups,
    Add,
    Drop,
}

use Field::*;

pub const FIELDS: [Field; 13] = [
    AllowPrivilegeEscalation,
    Privileged,
    ReadOnlyRootFilesystem,
    RunAsNonRoot,
    RunAsUser,
    RunAsGroup,
    SeLinuxOptions,
    SeccompProfile,
    FsGroupChangePolicy,
    FsGroup,
    SupplementalGroups,
    Add,
    Drop,
];

/// The members of a `securityContext`, in the order of [`FIELDS`]. The last holds two fields.
pub const MEMBERS: [&str; 12] = [
    "allowPrivilegeEscalation",
    "privileged",
    "readOnlyRootFilesystem",
    "runAsNonRoot",
    "runAsUser",
    "runAsGroup",
    "seLinuxOptions",
    "seccompProfile",
    "fsGroupChangePolicy",
    "fsGroup",
    "supplementalGroups",
    "capabilities",
];
const CAPABILITIES: usize = Add as usize;

impl Field {
    pub fn name(self) -> &'static str {
        match self {
            Add => "capabilities.add",
            Drop => "capabilities.drop",
            _ => MEMBERS[self as usize],
        }
    }

    /// Whether a container that lacks it has the Pod's.
    pub fn is_inherited(self) -> bool {
        matches!(self, RunAsNonRoot | RunAsUser | RunAsGroup | SeLinuxOptions | SeccompProfile)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Flag(bool),
    Id(i64),
    Ids(Vec<i64>),
    Word(String),
    Words(Vec<String>),
    /// Ordered by key, and without empty values.
    Members(Vec<(String, String)>),
}

impl Value {
    /// Returns `None` for what is empty, and for what the API server would never send.
    pub fn read(json: Json<'_>) -> Option<Self> {
        let text = |json: Json<'_>| json.as_str().map(String::from).filter(|text| !text.is_empty());
        if json.is_object() {
            let members = json.sorted_members().into_iter();
            let members: Vec<_> =
                members.filter_map(|(key, value)| Some((key.into_owned(), text(value)?))).collect();
            return (!members.is_empty()).then_some(Self::Members(members));
        }
        match json.items().next() {
            Some(first) if first.as_i64().is_some() => {
                Some(Self::Ids(json.items().filter_map(Json::as_i64).collect()))
            }
            Some(_) => {
                Some(Self::Words(json.items().filter_map(Json::as_str).map(String::from).collect()))
            }
            None => json
                .as_bool()
                .map(Self::Flag)
                .or_else(|| json.as_i64().map(Self::Id))
                .or_else(|| text(json).map(Self::Word)),
        }
    }

    pub fn seccomp(kind: &str, file: Option<&str>) -> Self {
        let file = file.map(|file| ("localhostProfile".to_owned(), file.to_owned()));
        Self::Members(file.into_iter().chain([("type".to_owned(), kind.to_owned())]).collect())
    }

    /// Returns the empty text for a member that is absent.
    pub fn member(&self, name: &str) -> &str {
        let Self::Members(members) = self else { return "" };
        members.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn to_json(&self) -> String {
        let mut out = String::new();
        match self {
            Self::Flag(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Self::Id(id) => out = id.to_string(),
            Self::Word(word) => write_string(&mut out, word),
            Self::Ids(ids) => {
                let ids: Vec<_> = ids.iter().map(i64::to_string).collect();
                out = format!("[{}]", ids.join(","));
            }
            Self::Words(words) => {
                out.push('[');
                for word in words {
                    write_separator(&mut out);
                    write_string(&mut out, word);
                }
                out.push(']');
            }
            Self::Members(members) => {
                out.push('{');
                for (key, value) in members {
                    write_key(&mut out, key);
                    write_string(&mut out, value);
                }
                out.push('}');
            }
        }
        out
    }
}

/// The `securityContext` of a Pod or of a container.
#[derive(Debug, Clone)]
pub struct Context<'a> {
    /// The Pod's spec, or the container.
    pub holder: Json<'a>,
    /// It may be null.
    json: Option<Json<'a>>,
    values: [Option<Value>; FIELDS.len()],
    is_changed: [bool; FIELDS.len()],
}

impl<'a> Context<'a> {
    pub fn read(holder: Json<'a>, json: Option<Json<'a>>) -> Self {
        let mut context =
            Self { holder, json, values: Default::default(), is_changed: Default::default() };
        for (name, value) in json.into_iter().flat_map(Json::members) {
            match MEMBERS.iter().position(|member| *member == name) {
                Some(CAPABILITIES) => {
                    let [add, drop] = value.pick(["add", "drop"]).map(|list| Value::read(list?));
                    (context.values[Add as usize], context.values[Drop as usize]) = (add, drop);
                }
                Some(index) => context.values[index] = Value::read(value),
                None => {}
            }
        }
        context
    }

    pub fn get(&self, field: Field) -> Option<&Value> {
        self.values[field as usize].as_ref()
    }

    pub fn is(&self, field: Field, flag: bool) -> bool {
        self.get(field) == Some(&Value::Flag(flag))
    }

    /// For the two lists of capabilities.
    pub fn words(&self, field: Field) -> &[String] {
        if let Some(Value::Words(words)) = self.get(field) { words } else { &[] }
    }

    /// Whether both have the same value for `field`. To the API server, an empty list is no list.
    pub fn agrees_with(&self, other: &Context<'_>, field: Field) -> bool {
        match field {
            Add | Drop => self.words(field) == other.words(field),
            _ => self.get(field) == other.get(field),
        }
    }

    /// A member that is never written.
    pub fn other(&self, name: &str) -> Option<Json<'a>> {
        self.json?.get(name)
    }

    pub fn set(&mut self, field: Field, value: Value) {
        (self.values[field as usize], self.is_changed[field as usize]) = (Some(value), true);
    }

    pub fn has_changed(&self, field: Field) -> bool {
        self.is_changed[field as usize]
    }

    pub fn changes(&self) -> impl Iterator<Item = (Field, &Value)> {
        FIELDS
            .iter()
            .filter(|field| self.is_changed[**field as usize])
            .filter_map(|field| Some((*field, self.get(*field)?)))
    }

    pub fn write(&self, edited: &mut Edited<'a>) {
        let mut members = Vec::new();
        let mut lists = Vec::new();
        for (field, value) in self.changes() {
            match field.name().strip_prefix("capabilities.") {
                Some(list) => lists.push((list, value.to_json())),
                None => members.push((field.name(), value.to_json())),
            }
        }
        let capabilities = self.json.and_then(|json| json.member(MEMBERS[CAPABILITIES]));
        members.extend(
            put_members(edited, capabilities, lists).map(|new| (MEMBERS[CAPABILITIES], new)),
        );
        if let Some(new) = put_members(edited, self.json, members) {
            edited.put(self.holder, "securityContext", self.json, new);
        }
    }
}

/// Puts `members` into `object`. If there is no such object, returns a new one that holds them.
fn put_members<'a>(
    edited: &mut Edited<'a>,
    object: Option<Json<'a>>,
    members: Vec<(&str, String)>,
) -> Option<String> {
    let mut new = String::new();
    for (key, value) in members {
        if let Some(object) = object.filter(|object| object.is_object()) {
            edited.put(object, key, object.member(key), value);
        } else {
            new.push_str(if new.is_empty() { "{" } else { "" });
            write_key(&mut new, key);
            new.push_str(&value);
        }
    }
    (!new.is_empty()).then(|| new + "}")
}
