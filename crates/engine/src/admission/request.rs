//! The parts of an AdmissionRequest that a decision needs.

use std::borrow::Cow;

use crate::evaluate::guards;
use crate::json::Json;
use crate::kinds::GroupKind;
use crate::object::{Malformed, Object, Outline, Projection, text};

/// The field manager of the plugin's writes.
pub const FIELD_MANAGER: &str = "label-propagator";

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

#[derive(Debug, Clone, Copy)]
pub(super) enum Verb<'a> {
    Create,
    Update { old: Json<'a>, manager: FieldManager },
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
        outline.deletion.take_if(|_| {
            operation.as_deref() == Some("CREATE") && is_applied_by_a_user(object, user)
        });
        if guards::is_being_deleted(outline.deletion.is_some()) {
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

        let field = |json: Option<Json<'a>>, key| text(json?.get(key));
        let field_manager = field(options, "fieldManager");
        let operation =
            match operation.as_deref().unwrap_or(if old.is_some() { "UPDATE" } else { "CREATE" }) {
                _ if is_binding => Verb::Bind,
                it if it.eq_ignore_ascii_case("CREATE") => Verb::Create,
                it if it.eq_ignore_ascii_case("UPDATE") => Verb::Update {
                    old: old.unwrap_or(object),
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
        let user = field(user, "username");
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
        json: Json<'a>,
        projection: &Projection,
    ) -> Result<Box<Object<'a>>, Malformed> {
        let object = Object::from_json(json, self.kind.clone(), projection);
        object.map(Box::new).map_err(|malformed| malformed.within("request.oldObject"))
    }
}

/// A creation by server-side apply shows admission whatever `deletionTimestamp` the user wrote, and
/// drops it afterwards. An audit has no user, and replays objects that really are being deleted.
#[cold]
fn is_applied_by_a_user(object: Json<'_>, user: Option<Json<'_>>) -> bool {
    text(user.and_then(|user| user.get("username"))).is_some()
        && managed_fields(object).any(|it| text(it.get("operation")).as_deref() == Some("Apply"))
}

fn managed_fields(object: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let entries = object.get("metadata").and_then(|metadata| metadata.get("managedFields"));
    entries.into_iter().flat_map(Json::items)
}
