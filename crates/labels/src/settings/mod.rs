//! The settings language. The doc comments on these types become the JSON Schema's descriptions.

mod check;
mod cluster;
mod conversion;
mod entry;
mod exception;
mod namespace_label;
mod rule;
#[cfg(feature = "schema")]
mod schema;
mod table;
mod template_owners;

pub use cluster::{ClusterIdentity, ClusterScope};
pub use conversion::Conversion;
pub(crate) use conversion::sanitized;
pub use entry::{Entry, Origin};
pub use exception::Exception;
pub use namespace_label::{AllowedValues, NamespaceLabel};
pub use propagator_admission::Action;
pub use propagator_admission::custom_kind::CustomKind;
pub use propagator_admission::input::SettingsError;
use propagator_admission::input::{self, Input, fields};
use propagator_admission::json::Json;
#[cfg(feature = "schema")]
pub use propagator_admission::schema_of;
pub use propagator_admission::targeting::{FailurePolicy, KindName, Override, Scope};
use propagator_admission::{Field, GroupKind, Projection, Reads, choices, keys, limits};
pub use rule::{OnConflict, OnHeld, OnMissing, Rule, Source};
#[cfg(feature = "schema")]
pub use schema::json_schema;
pub use table::{Row, Table, TableSource};
pub use template_owners::TemplateOwners;

use crate::api_server_keys::api_server_check;
use crate::keys::KeyPattern;

/// Settings that are ready to evaluate with.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The strongest rule comes first. `propagatedLabels` and `propagatedAnnotations` are rules of
    /// those names.
    pub rules: Vec<Rule>,
    pub options: Options,
    pub tables: Vec<Table>,
    pub namespace_labels: Vec<NamespaceLabel>,
    /// The label in which a namespace names its parent.
    pub parent_label: Option<String>,
    pub cluster: ClusterIdentity,
    pub exceptions: Vec<Exception>,
    /// The least that has to be read of an object for these settings.
    pub projection: Projection,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename_all = "camelCase"))]
pub struct Options {
    /// When Pod templates are written on an UPDATE.
    pub templates: Templates,
    /// Tools that compare a template with the one that they wrote, and set no owner reference. Their templates are left alone.
    pub template_owners: TemplateOwners,
    /// Remove a propagated key once no rule wants it.
    pub prune: bool,
    /// Where prune records its keys. Each installed policy needs its own.
    pub record_annotation: String,
    /// Change objects, or only reject those that would change.
    pub action: Action,
    /// What a failed look-up, or a value that cannot be a label, leads to.
    pub failure_policy: FailurePolicy,
    /// Serve only what carries or inherits label-propagator/enabled: "true".
    pub opt_in: bool,
    /// The label-propagator/* annotations that are honoured.
    pub allow_overrides: Vec<Override>,
    /// Bypass Kubewarden's 5 s cache.
    pub disable_cache: bool,
    /// Where custom kinds keep their Pods' labels.
    pub custom_kinds: Vec<CustomKind>,
    /// User names or patterns of controllers that rules never reject. Kubernetes' own always count.
    pub trusted_users: Vec<String>,
    /// Hold a label that a Service selects a Pod by. The policy server must be allowed to list and watch Services.
    pub protect_services: bool,
    /// Whether an UPDATE also corrects the keys that it leaves alone.
    pub catch_up: bool,
    /// Whether the record keeps former values for rollbacks. Only backing out turns that off.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub remembers_removed: bool,
    /// Whether a key that is ours gets its former value back. Only backing out turns that on.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub takes_back: bool,
}

choices!(Templates { Always = "always", OnRollout = "onRollout", Never = "never" });

const FIELDS: [&str; 21] = [
    "propagatedLabels",
    "propagatedAnnotations",
    "rules",
    "templates",
    "prune",
    "recordAnnotation",
    "action",
    "failurePolicy",
    "optIn",
    "allowOverrides",
    "disableCache",
    "customKinds",
    "trustedUsers",
    "protectServices",
    "catchUp",
    "templateOwners",
    "tables",
    "namespaceLabels",
    "parentLabel",
    "cluster",
    "exceptions",
];

impl Settings {
    /// Reads settings and refuses every combination that cannot work.
    ///
    /// # Errors
    ///
    /// Returns the first mistake, with the path of the field that holds it.
    pub fn validate(json: Json<'_>) -> Result<Self, SettingsError> {
        let mut settings = Self::read(json)?;
        Table::decode_all(&mut settings.tables).map_err(|error| error.within("tables"))?;
        check::combinations(&settings)?;
        Ok(settings)
    }

    /// Reads settings that have passed [`Self::validate`] before, in linear time.
    pub fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [
            labels,
            annotations,
            listed,
            templates,
            prune,
            record,
            action,
            failure,
            opt_in,
            overrides,
            cache,
            kinds,
            trusted,
            services,
            catch_up,
            template_owners,
            tables,
            namespace_labels,
            parent_label,
            cluster,
            exceptions,
        ] = fields(json, &FIELDS)?;

        let mut rules = read_rules(labels, annotations, listed)?;
        let namespace_labels = namespace_labels.list(NamespaceLabel::read)?;
        if rules.is_empty() && namespace_labels.is_empty() {
            return Err(labels.error(
                "is empty: give at least one key here, in propagatedAnnotations, in rules or in namespaceLabels",
            ));
        }
        let parent_label = parent_label.read(read_parent_label)?.flatten();
        let cluster = cluster.read(ClusterIdentity::read)?.unwrap_or_default();
        for rule in &mut rules {
            rule.place_in(&cluster);
            spare_keys_that_steer(rule, parent_label.as_ref());
        }
        let options = Options {
            templates: templates.choice()?,
            template_owners: template_owners.read(TemplateOwners::read)?.unwrap_or_default(),
            prune: prune.flag(false)?,
            record_annotation: record
                .read(record_annotation)?
                .unwrap_or_else(|| "label-propagator/managed".into()),
            action: action.choice()?,
            failure_policy: failure.choice()?,
            opt_in: opt_in.flag(false)?,
            allow_overrides: overrides.list(input::choice)?,
            disable_cache: cache.flag(false)?,
            custom_kinds: kinds.list(CustomKind::read)?,
            trusted_users: trusted.list(input::name)?,
            protect_services: services.flag(false)?,
            catch_up: catch_up.flag(true)?,
            remembers_removed: true,
            takes_back: false,
        };
        let mut entries = rules.iter().flat_map(|rule| &rule.entries);
        let projection = Projection {
            annotations: options.prune || entries.any(Entry::uses_annotations),
            node_name: rules.iter().any(|rule| rule.is_active() && rule.from == Source::Node),
            custom_kinds: options.custom_kinds.clone(),
        };
        let tables = tables.read(Table::read_all)?.unwrap_or_default();
        let exceptions = exceptions.list(Exception::read)?;
        Ok(Self {
            rules,
            options,
            tables,
            namespace_labels,
            parent_label,
            cluster,
            exceptions,
            projection,
        })
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// Returns the kinds that the settings are for, beside the workloads and the custom kinds.
    pub fn named_kinds(&self) -> Vec<KindName> {
        let mut kinds = Vec::new();
        for rule in &self.rules {
            let scope = &rule.r#match;
            kinds.extend_from_slice(&scope.kinds);
            if scope.kinds.is_empty()
                && !scope.service_types.is_empty()
                && rule.from != Source::Service
            {
                kinds.push(KindName::of_kubernetes("Service"));
            }
        }
        if !self.namespace_labels.is_empty() {
            kinds.push(KindName::of_kubernetes("Namespace"));
        }
        kinds
    }

    pub fn custom_kind(&self, kind: &GroupKind<'_>) -> Option<&CustomKind> {
        self.projection.custom_kind(kind)
    }

    /// Whether a rule that is active in this cluster copies from `source`.
    pub fn copies_from(&self, source: Source) -> bool {
        self.rules.iter().any(|rule| rule.is_active() && rule.from == source)
    }

    /// Whether some rule has `onHeld: reject`.
    pub fn rejects_holds(&self) -> bool {
        self.rules.iter().any(Rule::rejects_holds)
    }

    /// Whether a rule with `onHeld: reject` is responsible for the label `key`.
    pub(crate) fn enforces_label(&self, key: &str) -> bool {
        self.entries_for(Field::Labels, key).any(|(rule, _)| rule.rejects_holds())
    }

    /// Returns the entries that are responsible for `key`, those of suspended rules too.
    pub fn entries_for<'s>(
        &'s self,
        field: Field,
        key: &'s str,
    ) -> impl Iterator<Item = (&'s Rule, &'s Entry)> {
        let entries =
            self.rules.iter().flat_map(|rule| rule.entries.iter().map(move |entry| (rule, entry)));
        entries.filter(move |(_, entry)| entry.covers(field, key))
    }

    /// Returns the entries that write a tag into `annotation`.
    pub fn tags_in<'s>(&'s self, annotation: &'s str) -> impl Iterator<Item = &'s Entry> {
        let entries = self.rules.iter().flat_map(|rule| &rule.entries);
        entries.filter(move |entry| entry.tag().is_some_and(|key| key.annotation == annotation))
    }

    /// Whether a decision can depend on the value of this annotation, on any object.
    pub fn reads_annotation(&self, key: &str) -> bool {
        let reads = |entry: &Entry| match &entry.origin {
            Origin::Copied { field: Field::Annotations, renamed, .. } => {
                renamed.as_deref().unwrap_or(entry.key.as_str()) == key
                    || entry.covers(Field::Annotations, key)
            }
            _ => entry.covers(Field::Annotations, key),
        };
        // What backing out changes on a Pod can be named by its owner's record alone.
        self.options.takes_back
            || key.starts_with(keys::OWN_PREFIX)
            || self.options.is_record(Field::Annotations, key)
            || self.rules.iter().flat_map(|rule| &rule.entries).any(reads)
            || self.tags_in(key).next().is_some()
    }
}

impl Options {
    pub fn is_record(&self, field: Field, key: &str) -> bool {
        field == Field::Annotations && key == self.record_annotation
    }
}

/// Reads the two shorthand lists and `rules`, and ranks them by priority.
fn read_rules(
    labels: Input<'_>,
    annotations: Input<'_>,
    listed: Input<'_>,
) -> Result<Vec<Rule>, SettingsError> {
    let mut rules = Vec::with_capacity(listed.room() + 1);
    rules.extend(Rule::shorthand(labels, Field::Labels)?);
    rules.extend(Rule::shorthand(annotations, Field::Annotations)?);
    listed.each(&mut |json| {
        // Every rule has a key, so this also bounds the work of ranking them.
        if rules.len() > limits::KEYS {
            return Ok(());
        }
        let rule = Rule::read(json, rules.len())?;
        let rank = rules.partition_point(|other| other.priority >= rule.priority);
        rules.insert(rank, rule);
        Ok(())
    })?;

    let key_count: usize = rules.iter().map(|rule| rule.entries.len()).sum();
    if key_count > limits::KEYS {
        let problem = format!("more than the limit of {} keys: use patterns", limits::KEYS);
        return Err(SettingsError::new(problem));
    }
    Ok(rules)
}

/// Rancher's form sends an empty text for a field that was not filled in.
fn read_parent_label(json: Json<'_>) -> Result<Option<String>, SettingsError> {
    if json.text() == "\"\"" { Ok(None) } else { input::key(json, Field::Labels).map(Some) }
}

/// Keeps a rule's patterns from the labels that tell which parent and which row a namespace has.
/// A child that inherited its parent's parent would move up at every pass.
fn spare_keys_that_steer(rule: &mut Rule, parent_label: Option<&String>) {
    if !matches!(rule.from, Source::Parent | Source::Table) {
        return;
    }
    let by = rule.table.as_ref().map(|table| &table.by);
    let for_namespaces = rule.writes_to(&GroupKind::of("v1", "Namespace"));
    for entry in &mut rule.entries {
        if for_namespaces && matches!(entry.key, KeyPattern::Wildcard(_)) {
            entry.except.extend(parent_label.cloned());
            entry.except.extend(by.cloned());
        }
    }
}

fn record_annotation(json: Json<'_>) -> Result<String, SettingsError> {
    let key = input::key(json, Field::Annotations)?;
    let is_taken = if key.starts_with(keys::OWN_PREFIX) {
        key == crate::keys::ENABLED || key == crate::keys::FAILURE_POLICY
    } else {
        keys::is_controller_owned(Field::Annotations, &key)
            || api_server_check(Field::Annotations, &key).is_some()
    };
    if is_taken {
        return Err(SettingsError::about(&key, "already has a meaning: choose another key"));
    }
    Ok(key)
}

impl Reads for Settings {
    fn projection(&self) -> &Projection {
        &self.projection
    }

    fn reads_annotation(&self, key: &str) -> bool {
        Settings::reads_annotation(self, key)
    }

    fn record_annotation(&self) -> &str {
        &self.options.record_annotation
    }
}
