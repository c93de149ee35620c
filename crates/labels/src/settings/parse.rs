//! Reads the settings from JSON.

use propagator_admission::custom_kind::CustomKind;
use propagator_admission::input::{self, Input, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::tags::TagKey;
use propagator_admission::targeting::FailurePolicy;
use propagator_admission::{Action, Field, GroupKind, Projection, keys, limits};

use super::check;
use super::cluster::ClusterIdentity;
use super::entry::writable_key;
use super::exception::{Exception, Exceptions};
use super::model::{Options, Settings, Templates};
use super::namespace_label::NamespaceLabel;
use super::rule::{Rule, Source};
use super::table::Table;
use super::template_owners::TemplateOwners;
use crate::api_server_keys::api_server_check;
use crate::keys::KeyPattern;

const RECORD_ANNOTATION: &str = "label-propagator/managed";

pub(super) const FIELDS: [&str; 22] = [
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
    "retired",
];

impl Settings {
    /// Reads settings and refuses every combination that cannot work.
    ///
    /// # Errors
    ///
    /// Returns the first mistake, with the path of the field that holds it.
    pub fn validate(json: Json<'_>) -> Result<Self, SettingsError> {
        let mut settings = Self::read(json)?;
        if json.text().len() > limits::SETTINGS_BYTES {
            return Err(SettingsError::new(format!(
                "more than the {} KiB that fit into Kubewarden's ConfigMap: \
                 shorten the tables, and join exceptions by patterns",
                limits::SETTINGS_BYTES >> 10
            )));
        }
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
            retired,
        ] = fields(json, &FIELDS)?;

        let mut rules = read_rules(labels, annotations, listed)?;
        let namespace_labels = namespace_labels.list(NamespaceLabel::read)?;
        let retired = retired.list(retired_key)?;
        if rules.is_empty() && namespace_labels.is_empty() && retired.is_empty() {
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
        // Stored settings may have `protectServices`, which has no effect.
        services.flag(true)?;
        let options = Options {
            templates: templates.choice()?,
            template_owners: template_owners.read(TemplateOwners::read)?.unwrap_or_default(),
            prune: prune.flag(true)?,
            record_annotation: record
                .read(record_annotation)?
                .unwrap_or_else(|| RECORD_ANNOTATION.into()),
            action: action.choice()?,
            failure_policy: failure.choice()?,
            opt_in: opt_in.flag(false)?,
            allow_overrides: overrides.list(input::choice)?,
            disable_cache: cache.flag(false)?,
            custom_kinds: kinds.list(CustomKind::read)?,
            trusted_users: trusted.list(input::name)?,
            catch_up: catch_up.flag(true)?,
        };
        let projection = Projection {
            annotations: true,
            node_name: rules.iter().any(|rule| rule.is_active() && rule.from == Source::Node),
            unclaimed_keys: false,
            custom_kinds: options.custom_kinds.clone(),
        };
        let tables = tables.read(Table::read_all)?.unwrap_or_default();
        let exceptions = Exceptions::new(exceptions.list(Exception::read)?);
        Ok(Self {
            rules,
            retired,
            options,
            tables,
            namespace_labels,
            parent_label,
            cluster,
            exceptions,
            projection,
        })
    }

    /// Returns the settings that have no rule and every default. `remove` needs no others.
    pub fn without_rules() -> Self {
        let options = Options {
            templates: Templates::OnRollout,
            template_owners: TemplateOwners::default(),
            prune: true,
            record_annotation: RECORD_ANNOTATION.into(),
            action: Action::Mutate,
            failure_policy: FailurePolicy::Fail,
            opt_in: false,
            allow_overrides: Vec::new(),
            disable_cache: false,
            custom_kinds: Vec::new(),
            trusted_users: Vec::new(),
            catch_up: true,
        };
        Self {
            rules: Vec::new(),
            retired: Vec::new(),
            options,
            tables: Vec::new(),
            namespace_labels: Vec::new(),
            parent_label: None,
            cluster: ClusterIdentity::default(),
            exceptions: Exceptions::default(),
            projection: Projection::whole(Vec::new()),
        }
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

/// Reads a key, a pattern, or one tag as a record spells it.
fn retired_key(json: Json<'_>) -> Result<KeyPattern, SettingsError> {
    let key = input::string(json)?;
    match TagKey::read(&key) {
        Some(tag) if keys::is_key(Field::Annotations, tag.annotation) => Ok(KeyPattern::Exact(key)),
        _ => writable_key(json, Field::Annotations),
    }
}
