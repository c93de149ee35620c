//! The parts of an AdmissionRequest that a decision needs.

use std::borrow::Cow;

use propagator_admission::json::Json;
use propagator_admission::object::{Outline, text};
use propagator_admission::{FIELD_MANAGER, GroupKind, Malformed, Object, Projection};

use super::terminating;
use crate::evaluate::guards;

/// A CREATE or an UPDATE that may need labels.
#[derive(Debug)]
pub struct Request<'a> {
    pub(super) kind: GroupKind<'a>,
    pub(super) name: Option<Cow<'a, str>>,
    pub(super) namespace: Option<Cow<'a, str>>,
    /// `None` in an audit.
    pub(super) user: Option<Cow<'a, str>>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldManager {
    Ours,
    /// The request has `options`, and they name none.
    Unnamed,
    Other,
}

impl<'a> Request<'a> {
    /// `None` for a request that is admitted untouched, whatever the settings say.
    ///
    /// Hand-written requests leave much out, so whatever can be inferred is optional.
    #[inline(never)]
    pub fn read(json: Json<'a>) -> Result<Option<Self>, Malformed> {
        if !json.is_object() {
            return Err(Malformed::new("request", "is not an object"));
        }
        let [kind, name, namespace, operation, subresource, object, old, options, user] = json
            .pick([
                "kind",
                "name",
                "namespace",
                "operation",
                "subResource",
                "object",
                "oldObject",
                "options",
                "userInfo",
            ]);
        let [group, kind] = kind.map_or([None; 2], |kind| kind.pick(["group", "kind"]));
        let (has_group, group, kind) = (group.is_some(), text(group), text(kind));
        let (operation, subresource) = (text(operation), text(subresource));
        let is_binding = subresource.as_deref() == Some("binding")
            && group.is_none()
            && kind.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("Binding"));
        if operation.as_deref().is_some_and(guards::is_not_a_write)
            || guards::is_other_subresource(subresource.as_deref(), is_binding)
        {
            return Ok(None);
        }

        let object = object
            .filter(|it| it.is_object())
            .ok_or_else(|| Malformed::new("request.object", "is missing or not an object"))?;
        let mut outline = Outline::of(object);
        let field = |json: Option<Json<'a>>, key| text(json?.get(key));
        let user = field(user, "username");
        let is_create = operation
            .as_deref()
            .map_or(old.is_none(), |operation| operation.eq_ignore_ascii_case("CREATE"));
        let old_outline = old.filter(|_| !is_create).map(Outline::of);
        if guards::is_created_by_a_user(is_create, user.is_some()) {
            outline.deletion = None;
        }
        // A PUT may leave the timestamp out, and the API server puts it back.
        outline.deletion = outline.deletion.or(old_outline.as_ref().and_then(|old| old.deletion));
        if guards::is_being_deleted(outline.deletion.is_some())
            && !old_outline
                .as_ref()
                .is_some_and(|old| terminating::concerns_terminating(&outline, old))
        {
            return Ok(None);
        }

        let own_group =
            || Some(text(object.get("apiVersion"))?.split_once('/')?.0.to_owned().into());
        let kind = GroupKind {
            // The API server says "" for the core group, and only a hand leaves it out.
            group: if has_group { group } else { own_group() }.unwrap_or_default(),
            name: kind
                .or_else(|| text(object.get("kind")))
                .ok_or_else(|| Malformed::new("request.kind.kind", "is missing"))?,
        };
        let namespace = text(namespace)
            .or_else(|| text(outline.metadata?.get("namespace")))
            .filter(|_| !kind.takes_only_constants());
        if namespace.is_none() && kind.built_in().is_some() {
            return Err(Malformed::new("request.namespace", "is missing"));
        }

        let field_manager = field(options, "fieldManager");
        let operation =
            match operation.as_deref().unwrap_or(if old.is_some() { "UPDATE" } else { "CREATE" }) {
                _ if is_binding => Verb::Bind,
                it if it.eq_ignore_ascii_case("CREATE") => Verb::Create,
                it if it.eq_ignore_ascii_case("UPDATE") => Verb::Update {
                    old: old_outline.unwrap_or(outline),
                    manager: match field_manager.as_deref() {
                        Some(FIELD_MANAGER) => FieldManager::Ours,
                        None if options.is_some() => FieldManager::Unnamed,
                        _ => FieldManager::Other,
                    },
                },
                _ => {
                    return Err(Malformed::new(
                        "request.operation",
                        "is not CREATE, UPDATE, DELETE or CONNECT",
                    ));
                }
            };
        Ok(Some(Self {
            kind,
            name: text(name),
            namespace,
            user,
            field_manager,
            object: outline,
            operation,
        }))
    }

    /// Boxed, to keep a request within the one page of stack that a fresh instance has ready.
    #[inline(never)]
    pub(super) fn read_object(
        &self,
        projection: &Projection,
    ) -> Result<Box<Object<'a>>, Malformed> {
        let object = Object::from_outline(&self.object, self.kind.clone(), projection);
        let mut object = Box::new(object.map_err(|malformed| malformed.within("request.object"))?);
        if let (true, Some(name)) = (object.name.is_empty(), &self.name) {
            object.name = name.clone();
        }
        if object.has_templates() {
            object.writers.user = self.user.as_deref().map(str::to_owned);
            object.writers.field_managers.extend(self.field_manager.as_deref().map(str::to_owned));
        }
        Ok(object)
    }

    #[inline(never)]
    pub(super) fn read_old_object(
        &self,
        outline: &Outline<'a>,
        projection: &Projection,
    ) -> Result<Box<Object<'a>>, Malformed> {
        let object = Object::from_outline(outline, self.kind.clone(), projection);
        object.map(Box::new).map_err(|malformed| malformed.within("request.oldObject"))
    }
}
