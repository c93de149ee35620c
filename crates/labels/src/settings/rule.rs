//! A rule: which keys go where, from which source, and who wins.

use std::ops::Deref;

use propagator_admission::input::{self, Input, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::kinds::is_operators_group;
use propagator_admission::targeting::{Fit, KindName, Mismatch, Scope, Surroundings, Targeting};
use propagator_admission::{Field, GroupKind, Object, choices};

use super::cluster::{ClusterIdentity, ClusterScope};
use super::entry::Entry;
use super::table::TableSource;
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
    /// For from: table, which row is copied.
    pub table: Option<TableSource>,
    #[cfg_attr(feature = "schema", schemars(flatten, with = "super::entry_schema::Entries"))]
    pub entries: Vec<Entry>,
    /// What happens when the object has another value.
    pub on_conflict: OnConflict,
    /// What happens when the source lacks the key and there is no default.
    pub on_missing: OnMissing,
    /// What happens when an untrusted user brings an unwanted value that a guard would hold.
    pub on_held: OnHeld,
    /// The keys are those that teams may propagate: each source chooses among them in its annotation label-propagator/propagate.
    pub self_service: bool,
    /// The conditions of `match` and of `exclude` on the cluster.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub clusters: [Option<ClusterScope>; 2],
    /// Why the rule is not for this cluster, if it is not.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub other_cluster: Option<Mismatch>,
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

choices!(Source { Namespace = "namespace", Owner = "owner", Node = "node", Service = "service", Table = "table", Parent = "parent", Cluster = "cluster" });
choices!(OnConflict { Overwrite = "overwrite", Keep = "keep", Reject = "reject" });
choices!(OnMissing { Ignore = "ignore", Remove = "remove", Reject = "reject" });
choices!(OnHeld { Warn = "warn", Reject = "reject" });

pub(super) const FIELDS: [&str; 15] = [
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
    "table",
];
pub(super) const SCOPE_FIELDS: [&str; 8] = [
    "kinds",
    "names",
    "namespaces",
    "namespaceSelector",
    "objectSelector",
    "serviceTypes",
    "clusters",
    "clusterSelector",
];

impl Rule {
    /// Makes a rule of `propagatedLabels` or `propagatedAnnotations`, unless the list is empty.
    pub(super) fn shorthand(list: Input<'_>, field: Field) -> Result<Option<Self>, SettingsError> {
        let mut entries = Vec::with_capacity(list.room());
        Entry::read_keys(list, field, &mut entries)?;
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
            table: None,
            clusters: [None, None],
            other_cluster: None,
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
            table,
        ] = fields(json, &FIELDS)?;
        let name = name.required(input::name)?;
        if is_shorthand_name(&name) {
            let error = SettingsError::about(&name, "is the name of the list: choose another");
            return Err(error.within("name"));
        }
        let mut entries = Vec::with_capacity(labels.room() + annotations.room());
        for (list, field) in [(labels, Field::Labels), (annotations, Field::Annotations)] {
            Entry::read_list(list, field, &mut entries)?;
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
        let from = from.choice()?;
        if (from == Source::Table) != table.json.is_some() {
            return Err(table.error("and from: table need each other: write both, or neither"));
        }
        let (mut scope, match_clusters) = scope.read(read_scope)?.unwrap_or_default();
        if from == Source::Parent && scope.kinds.is_empty() {
            scope.kinds.push(KindName::of_kubernetes("Namespace"));
        }
        let (mut exclude, exclude_clusters) = exclude.read(read_scope)?.unzip();
        // Without this, leaving out some Services would leave out all other kinds too.
        if let Some(exclude) = &mut exclude
            && exclude.kinds.is_empty()
            && !exclude.service_types.is_empty()
        {
            exclude.kinds.push(KindName::of_kubernetes("Service"));
        }
        Ok(Self {
            targeting: Targeting {
                name,
                priority: priority.read(input::whole_number)?.unwrap_or(0),
                suspend: suspend.flag(false)?,
                cascade: cascade.flag(true)?,
                r#match: scope,
                exclude,
            },
            from,
            table: table.read(TableSource::read)?,
            clusters: [match_clusters, exclude_clusters.flatten()],
            other_cluster: None,
            entries,
            on_conflict: on_conflict.choice()?,
            on_missing: on_missing.choice()?,
            on_held: on_held.choice()?,
            self_service: self_service.flag(false)?,
            written_at,
        })
    }

    /// Settles the conditions on the cluster, which are the same for every object.
    pub(super) fn place_in(&mut self, cluster: &ClusterIdentity) {
        let [matched, excluded] = &self.clusters;
        self.other_cluster = matched.as_ref().and_then(|scope| scope.unmet_by(cluster));
        let Some(excluded) = excluded else { return };
        if excluded.unmet_by(cluster).is_some() {
            self.targeting.exclude = None;
        } else if !self.exclude.as_ref().is_some_and(Scope::has_conditions) {
            self.other_cluster = self.other_cluster.or(Some(Mismatch::Exclude));
        }
    }

    /// Whether the rule is for this cluster, and is not suspended.
    pub fn is_active(&self) -> bool {
        !self.suspend && self.other_cluster.is_none()
    }

    /// Returns whether the rule is for this cluster, and for `object`.
    pub fn fit<'a>(&self, object: &Object<'_>, around: &mut dyn Surroundings<'a>) -> Fit {
        self.other_cluster.map_or_else(|| self.targeting.fit(object, around), Fit::No)
    }

    pub(crate) fn rejects_holds(&self) -> bool {
        self.on_held == OnHeld::Reject && self.is_active()
    }

    /// Whether the rule can write the label `key` to a Namespace.
    pub fn writes_to_namespaces(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.covers(Field::Labels, key))
            && self.writes_to(&GroupKind::of("v1", "Namespace"))
    }

    /// Whether the rule can write to the own metadata of some object of this kind.
    pub fn writes_to(&self, kind: &GroupKind<'_>) -> bool {
        let kinds = &self.r#match.kinds;
        let is_named = |named: &KindName| {
            named.fits(kind)
                || (kind.group.is_empty() && named.name.eq_ignore_ascii_case(&kind.name))
        };
        if kind.is_namespace_or_node() {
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

/// Reads a `match` or an `exclude`, with the fields that only this policy's rules have.
fn read_scope(json: Json<'_>) -> Result<(Scope, Option<ClusterScope>), SettingsError> {
    let [common @ .., service_types, clusters, cluster_selector] = fields(json, &SCOPE_FIELDS)?;
    let mut scope = Scope::from_fields(common)?;
    service_types.refuse_if_empty()?;
    scope.service_types = service_types.list(input::choice)?;
    Ok((scope, ClusterScope::read(clusters, cluster_selector)?))
}

fn is_shorthand_name(name: &str) -> bool {
    matches!(name, "propagatedLabels" | "propagatedAnnotations")
}
