//! The settings language. `schema.rs` describes it.

use propagator_admission::input::{self, Input, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::targeting::{FailurePolicy, Override, SCOPE_FIELDS, Scope, Targeting};
use propagator_admission::text::glob;
use propagator_admission::{Action, GroupKind, Projection, choices};

use crate::checks::Level;
use crate::context::{Field, MEMBERS, Value};
use crate::pod::Container;

type Result<T> = std::result::Result<T, SettingsError>;

const MOST_RULES: usize = 500;
/// The last before PSA began to spare Pods with a user namespace.
const ASSUMED_VERSION: u32 = 34;

pub(crate) const FIELDS: [&str; 7] = [
    "rules",
    "kubernetesVersion",
    "defaultLevel",
    "action",
    "failurePolicy",
    "optIn",
    "allowOverrides",
];
pub(crate) const RULE_FIELDS: [&str; 8] = [
    "name",
    "priority",
    "suspend",
    "match",
    "exclude",
    "standard",
    "onConflict",
    "securityContext",
];

choices!(Standard { Namespace = "namespace", Restricted = "restricted" });
choices!(OnDifference { Keep = "keep", Overwrite = "overwrite", Reject = "reject" });
choices!(SeccompType { RuntimeDefault = "RuntimeDefault", Localhost = "Localhost", Unconfined = "Unconfined" });
choices!(ChangePolicy { OnRootMismatch = "OnRootMismatch", Always = "Always" });

#[derive(Debug, Clone)]
pub struct Settings {
    /// Strongest first, and without the suspended.
    pub(crate) rules: Vec<Rule>,
    /// The minor version of Kubernetes, if it was given.
    pub kubernetes_version: Option<u32>,
    pub default_level: Level,
    pub action: Action,
    pub(crate) failure_policy: FailurePolicy,
    pub(crate) opt_in: bool,
    pub(crate) allow_overrides: Vec<Override>,
    pub projection: Projection,
}

#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub targeting: Targeting,
    pub containers: Containers,
    /// An `exclude` that names containers leaves out only those, in the Pods that fit its other fields.
    pub excluded: Option<(Targeting, Containers)>,
    pub standard: Option<Standard>,
    pub on_conflict: OnDifference,
    pub values: Vec<(Field, Wanted)>,
}

/// Patterns of names and of images. An empty list fits all.
#[derive(Debug, Clone, Default)]
pub(crate) struct Containers([Vec<String>; 2]);

#[derive(Debug, Clone)]
pub(crate) enum Wanted {
    Value(Value),
    Id(Id),
    Ids(Vec<Id>),
}

#[derive(Debug, Clone)]
pub(crate) struct Id {
    pub annotation: Option<String>,
    pub default: Option<i64>,
}

impl Containers {
    pub fn fit(&self, container: &Container<'_>) -> bool {
        self.0.iter().zip([&container.name, &container.image]).all(|(patterns, text)| {
            patterns.is_empty() || patterns.iter().any(|pattern| glob(pattern, text))
        })
    }

    fn is_every(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }
}

impl Settings {
    pub fn read(json: Json<'_>) -> Result<Self> {
        let [listed, version, level, action, failure, opt_in, overrides] = fields(json, &FIELDS)?;
        let mut rules: Vec<Rule> = Vec::new();
        listed.each(&mut |json| {
            let rule = Rule::read(json)?;
            if rules.len() == MOST_RULES {
                return Err(SettingsError::new(format!(
                    "is beyond the limit of {MOST_RULES} rules"
                )));
            } else if rules.iter().any(|other| other.targeting.name == rule.targeting.name) {
                return Err(SettingsError::about(
                    &rule.targeting.name,
                    "is the name of an earlier rule too",
                )
                .within("name"));
            }
            rules.insert(
                rules.partition_point(|other| other.targeting.priority >= rule.targeting.priority),
                rule,
            );
            Ok(())
        })?;
        if rules.is_empty() {
            return Err(listed.error(
                "is empty: most clusters need [{name: pass-admission, standard: namespace}]",
            ));
        }
        rules.retain(|rule| !rule.targeting.suspend);
        let opt_in = opt_in.flag(false)?;
        let allow_overrides = overrides.list(input::choice)?;
        let has_ids = rules
            .iter()
            .flat_map(|rule| &rule.values)
            .any(|(_, wanted)| !matches!(wanted, Wanted::Value(_)));
        Ok(Self {
            projection: Projection {
                annotations: has_ids || opt_in || !allow_overrides.is_empty(),
                ..Projection::default()
            },
            rules,
            kubernetes_version: version.read(kubernetes_version)?,
            default_level: level.choice()?,
            action: action.choice()?,
            failure_policy: failure.choice()?,
            opt_in,
            allow_overrides,
        })
    }

    /// No namespace gets a later version of PSA's checks than this.
    pub fn latest_version(&self) -> u32 {
        self.kubernetes_version.unwrap_or(ASSUMED_VERSION)
    }
}

fn kubernetes_version(json: Json<'_>) -> Result<u32> {
    let text = input::string(json)?;
    let minor = text
        .trim_start_matches('v')
        .strip_prefix("1.")
        .and_then(|rest| rest.split('.').next()?.parse().ok());
    minor.ok_or_else(|| SettingsError::about(&text, "is not a version such as v1.34"))
}

impl Rule {
    fn read(json: Json<'_>) -> Result<Self> {
        let [name, priority, suspend, matched, exclude, standard, on_conflict, context] =
            fields(json, &RULE_FIELDS)?;
        let (r#match, containers) = matched.read(scope)?.unwrap_or_default();
        let (name, priority) =
            (name.required(input::name)?, priority.read(input::whole_number)?.unwrap_or(0));
        // Owners are never read, so nothing cascades.
        let mut targeting = Targeting {
            name,
            priority,
            suspend: suspend.flag(false)?,
            cascade: false,
            r#match,
            exclude: None,
        };
        let mut excluded = None;
        match exclude.read(scope)? {
            Some((r#match, containers)) if !containers.is_every() => {
                excluded = Some((Targeting { r#match, ..targeting.clone() }, containers))
            }
            Some((scope, _))
                if !scope.has_object_conditions() && !scope.has_namespace_conditions() =>
            {
                return Err(exclude.error(
                    "has no condition, so it would exclude every Pod: remove it, or use suspend",
                ));
            }
            scope => targeting.exclude = scope.map(|(scope, _)| scope),
        }
        let (standard, values) =
            (standard.read(input::choice)?, context.read(security_context)?.unwrap_or_default());
        if standard.is_none() && values.is_empty() {
            return Err(context.error("is empty: give at least one field here, or a standard"));
        }
        Ok(Self {
            targeting,
            containers,
            excluded,
            standard,
            on_conflict: on_conflict.choice()?,
            values,
        })
    }
}

fn scope(json: Json<'_>) -> Result<(Scope, Containers)> {
    let [a, b, c, d, e] = SCOPE_FIELDS;
    let [shared @ .., containers, images] = fields(json, &[a, b, c, d, e, "containers", "images"])?;
    let scope = Scope::from_fields(shared)?;
    if !scope.kinds.is_empty()
        && !scope.kinds.iter().any(|kind| kind.fits(&GroupKind::of("v1", "Pod")))
    {
        return Err(shared[0]
            .error("lacks Pod, and this policy sees only Pods: select them by their labels"));
    }
    let patterns = |list: Input<'_>| match list.list(input::name)? {
        patterns if patterns.is_empty() && list.json.is_some() => {
            Err(list.error("is empty: list at least one, or leave the field out"))
        }
        patterns => Ok(patterns),
    };
    Ok((scope, Containers([patterns(containers)?, patterns(images)?])))
}

fn security_context(json: Json<'_>) -> Result<Vec<(Field, Wanted)>> {
    let [members @ .., capabilities] = fields(json, &MEMBERS)?;
    let mut values = Vec::new();
    for (field, member) in crate::context::FIELDS.into_iter().zip(members) {
        values.extend(member.read(|json| wanted(field, json))?.map(|wanted| (field, wanted)));
    }
    capabilities.read(|json| {
        let [add, drop] = fields(json, &["add", "drop"])?;
        let added = add.list(input::name)?;
        let dropped = drop.list(input::name)?;
        if let Some(both) = added
            .iter()
            .find(|name| dropped.iter().any(|other| crate::guards::is_same_capability(other, name)))
        {
            return Err(SettingsError::about(both, "is both added and dropped: choose one"));
        }
        let lists = [(Field::Add, added), (Field::Drop, dropped)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty());
        values.extend(lists.map(|(field, names)| (field, Wanted::Value(Value::Words(names)))));
        Ok(())
    })?;
    Ok(values)
}

fn wanted(field: Field, json: Json<'_>) -> Result<Wanted> {
    match field {
        Field::RunAsUser | Field::RunAsGroup | Field::FsGroup => return id(json).map(Wanted::Id),
        Field::SupplementalGroups if json.items().next().is_some() => {
            return Input { name: "", json: Some(json) }.list(id).map(Wanted::Ids);
        }
        Field::SupplementalGroups => {
            return Err(input::expected("a list of at least one id", json));
        }
        Field::FsGroupChangePolicy => _ = input::choice::<ChangePolicy>(json)?,
        Field::SeLinuxOptions => fields(json, &["user", "role", "type", "level"])?
            .into_iter()
            .try_for_each(|item| item.read(input::name).map(drop))?,
        Field::SeccompProfile => {
            let [kind, file] = fields(json, &["type", "localhostProfile"])?;
            let (kind, path) =
                (kind.required(input::choice::<SeccompType>)?, file.read(input::name)?);
            if (kind == SeccompType::Localhost) != path.is_some() {
                return Err(file.error("goes with type: Localhost, and only with that"));
            } else if path.is_some_and(|path| {
                path.starts_with('/') || path.split('/').any(|part| part == "..")
            }) {
                return Err(file.error("must be a relative path without .."));
            }
        }
        _ => _ = input::boolean(json)?,
    }
    Value::read(json).map(Wanted::Value).ok_or_else(|| SettingsError::new("is empty"))
}

fn id(json: Json<'_>) -> Result<Id> {
    let number = |json| match input::whole_number(json)? {
        id @ 0..=0x7fff_ffff => Ok(id),
        _ => Err(SettingsError::new("is not an id from 0 to 2147483647")),
    };
    if !json.is_object() {
        return Ok(Id { annotation: None, default: Some(number(json)?) });
    }
    let [annotation, default] = fields(json, &["fromAnnotation", "default"])?;
    Ok(Id {
        annotation: Some(
            annotation
                .required(|json| input::key(json, propagator_admission::Field::Annotations))?,
        ),
        default: default.read(number)?,
    })
}
