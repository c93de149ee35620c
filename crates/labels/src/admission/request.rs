//! The parts of an AdmissionRequest that a decision needs.

use std::borrow::Cow;

use propagator_admission::json::Json;
use propagator_admission::object::{Outline, text};
use propagator_admission::{FIELD_MANAGER, GroupKind, Malformed, Object, Projection};

use super::terminating;
use crate::attributes::Sender;
use crate::guard::checks;

/// A CREATE or an UPDATE that may need labels.
#[derive(Debug)]
pub struct Request<'a> {
    pub(super) kind: GroupKind<'a>,
    pub(super) name: Option<Cow<'a, str>>,
    pub(super) namespace: Option<Cow<'a, str>>,
    /// The name of the user who sent the request. An audit has none.
    pub(super) user: Option<Cow<'a, str>>,
    user_info: Option<Json<'a>>,
    pub(super) field_manager: Option<Cow<'a, str>>,
    pub(super) object: Outline<'a>,
    pub(super) operation: Verb<'a>,
}

#[derive(Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "a request has one, and a box would cost an allocation"
)]
pub(super) enum Verb<'a> {
    Create,
    Update { old: Outline<'a>, manager: FieldManager },
    Bind,
}

/// The field manager that an UPDATE names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldManager {
    Ours,
    Terraform,
    /// The request has `options`, and they name none.
    Unnamed,
    Other,
}

impl FieldManager {
    fn of(name: Option<&str>, has_options: bool) -> Self {
        match name {
            Some(FIELD_MANAGER) => Self::Ours,
            Some(crate::writers::TERRAFORM_MANIFEST) => Self::Terraform,
            None if has_options => Self::Unnamed,
            _ => Self::Other,
        }
    }
}

/// The members of an AdmissionRequest that are read.
const MEMBERS: [&str; 9] = [
    "kind",
    "name",
    "namespace",
    "operation",
    "subResource",
    "object",
    "oldObject",
    "options",
    "userInfo",
];

impl<'a> Request<'a> {
    /// Reads an AdmissionRequest. Returns `None` for one that is admitted untouched, whatever the
    /// settings say.
    ///
    /// Hand-written requests leave much out, so whatever can be inferred is optional.
    ///
    /// # Errors
    ///
    /// Fails if the object, its kind or its namespace is missing, or if the operation is unknown.
    pub fn read(json: Json<'a>) -> Result<Option<Self>, Malformed> {
        if !json.is_object() {
            return Err(Malformed::new("request", "is not an object"));
        }
        let [kind, name, namespace, operation, subresource, object, old, options, user_info] =
            json.pick(MEMBERS);
        let [group, kind] = kind.map_or([None; 2], |kind| kind.pick(["group", "kind"]));
        let kind = text(kind);
        let subresource = text(subresource);
        let operation = text(operation);
        let operation =
            operation.as_deref().unwrap_or(if old.is_some() { "UPDATE" } else { "CREATE" });
        let is_binding = subresource.as_deref() == Some("binding")
            && text(group).is_none()
            && kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("Binding"));
        if checks::is_not_a_write(operation)
            || checks::is_other_subresource(subresource.as_deref(), is_binding)
        {
            return Ok(None);
        }

        let Some(object) = object.filter(|object| object.is_object()) else {
            return Err(Malformed::new("request.object", "is missing or not an object"));
        };
        let user = text_in(user_info, "username");
        let is_create = operation.eq_ignore_ascii_case("CREATE");
        let mut outline = Outline::of(object);
        let old_outline = if is_create { None } else { old.map(Outline::of) };
        if checks::is_created_by_a_user(is_create, user.is_some()) {
            outline.deletion = None;
        }
        // A PUT may leave the timestamp out, and the API server puts it back.
        outline.deletion = outline.deletion.or(old_outline.as_ref().and_then(|old| old.deletion));
        if is_left_to_go(&outline, old_outline.as_ref()) {
            return Ok(None);
        }

        let kind = group_kind(group, kind, object)?;
        let namespace = if kind.is_namespace_or_node() {
            None
        } else {
            text(namespace).or_else(|| text_in(outline.metadata, "namespace"))
        };
        if namespace.is_none() && kind.built_in().is_some() {
            return Err(Malformed::new("request.namespace", "is missing"));
        }

        let field_manager = text_in(options, "fieldManager");
        let operation = if is_binding {
            Verb::Bind
        } else if is_create {
            Verb::Create
        } else if operation.eq_ignore_ascii_case("UPDATE") {
            let manager = FieldManager::of(field_manager.as_deref(), options.is_some());
            Verb::Update { old: old_outline.unwrap_or(outline), manager }
        } else {
            return Err(Malformed::new(
                "request.operation",
                "is not CREATE, UPDATE, DELETE or CONNECT",
            ));
        };
        let name = text(name);
        Ok(Some(Self {
            kind,
            name,
            namespace,
            user,
            user_info,
            field_manager,
            object: outline,
            operation,
        }))
    }

    /// Returns who has sent a request for a Namespace. Nothing else goes by groups.
    pub(super) fn sender(&self) -> Option<Sender<'_>> {
        let name = self.user.as_deref().filter(|_| self.kind.is("", "Namespace"))?;
        let groups = self.user_info?.get("groups").into_iter().flat_map(Json::items);
        Some(Sender { name, groups: groups.filter_map(Json::as_str).collect() })
    }

    /// Reads the request's object. It is boxed, to keep a request within the one page of stack that
    /// a fresh instance has ready.
    pub(super) fn read_object(
        &self,
        projection: &Projection,
    ) -> Result<Box<Object<'a>>, Malformed> {
        let object = Object::from_outline(&self.object, self.kind.clone(), projection);
        let mut object = Box::new(object.map_err(|malformed| malformed.within("request.object"))?);
        if object.name.is_empty()
            && let Some(name) = &self.name
        {
            object.name = name.clone();
        }
        if !object.is_pod() {
            object.writers.user = self.user.as_deref().map(str::to_owned);
            object.writers.field_managers.extend(self.field_manager.as_deref().map(str::to_owned));
        }
        Ok(object)
    }

    pub(super) fn read_old_object(
        &self,
        outline: &Outline<'a>,
        projection: &Projection,
    ) -> Result<Box<Object<'a>>, Malformed> {
        let object = Object::from_outline(outline, self.kind.clone(), projection);
        object.map(Box::new).map_err(|malformed| malformed.within("request.oldObject"))
    }
}

/// Returns the member `key` of `json`, if that is a string that is not empty.
fn text_in<'a>(json: Option<Json<'a>>, key: &str) -> Option<Cow<'a, str>> {
    text(json?.get(key))
}

/// Whether the object is being deleted, and the request changes nothing of it that we judge.
fn is_left_to_go(new: &Outline<'_>, old: Option<&Outline<'_>>) -> bool {
    checks::is_being_deleted(new.deletion.is_some())
        && !old.is_some_and(|old| terminating::concerns_terminating(new, old))
}

/// Returns the kind that the request names. What it leaves out is taken from the object.
fn group_kind<'a>(
    group: Option<Json<'a>>,
    name: Option<Cow<'a, str>>,
    object: Json<'a>,
) -> Result<GroupKind<'a>, Malformed> {
    // The API server says "" for the core group. Only a hand-written request leaves the group out.
    let group = if group.is_some() { text(group) } else { group_of(object) };
    let Some(name) = name.or_else(|| text(object.get("kind"))) else {
        return Err(Malformed::new("request.kind.kind", "is missing"));
    };
    Ok(GroupKind { group: group.unwrap_or_default(), name })
}

fn group_of(object: Json<'_>) -> Option<Cow<'_, str>> {
    let api_version = text(object.get("apiVersion"))?;
    let (group, _) = api_version.split_once('/')?;
    Some(group.to_owned().into())
}
