//! Finds the rules that can never act, or never win.

use propagator_admission::kinds::is_kubernetes_group;
use propagator_admission::text::glob;
use propagator_admission::{Operator, Selector};
use propagator_kubernetes::api::Resource;
use propagator_labels::settings::{Entry, KindName, OnMissing, Origin, Rule, Scope, Source};
use propagator_labels::{KeyPattern, Settings};

use super::entries::idle_parts;

/// Tells whether the policy serves a kind.
type Serves<'a> = &'a dyn Fn(&Resource) -> bool;

/// Returns a warning for each idle part of a rule.
pub(super) fn idle_rules(
    settings: &Settings,
    namespaces: &Selector,
    serves: Serves<'_>,
) -> Vec<String> {
    let rules = &settings.rules;
    let mut warnings = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let mut problems = Vec::new();
        for kind in &rule.r#match.kinds {
            problems.extend(unreachable_kind(kind, serves));
        }
        for entry in &rule.entries {
            problems.extend(idle_parts(settings, rule, entry));
        }
        // To overrule only some of a rule's keys is what priorities are for.
        let losses: Option<Vec<String>> =
            rule.entries.iter().map(|entry| lost_key(rule, entry, &rules[..index])).collect();
        problems.extend(losses.unwrap_or_default());
        problems.extend(idle_scope(rule, namespaces).map(str::to_owned));
        warnings.extend(problems.iter().map(|problem| format!("rule {}: {problem}", rule.name)));
    }
    warnings
}

fn unreachable_kind(kind: &KindName, serves: Serves<'_>) -> Option<String> {
    let is_of_kubernetes = kind.group.as_deref().is_none_or(is_kubernetes_group);
    let is_cluster_wide = is_of_kubernetes && !Resource::named("v1", &kind.name).is_namespaced;
    if is_cluster_wide && !kind.as_kind().is_namespace_or_node() {
        return Some(format!(
            "can never reach a {kind}, which has no namespace. Remove it from match.kinds"
        ));
    }
    // A rule for a workload still acts on its Pods.
    let mut others = Resource::known().iter().filter(|known| known.group_kind.built_in().is_none());
    let resource = others.find(|known| kind.fits(&known.group_kind))?;
    if serves(resource) {
        return None;
    }
    Some(format!("can never reach a {kind}. Add {} to the policy's rules", resource.plural))
}

/// Returns a warning if one of the `stronger` rules takes the entry's key from `rule` everywhere.
fn lost_key(rule: &Rule, entry: &Entry, stronger: &[Rule]) -> Option<String> {
    let KeyPattern::Exact(key) = &entry.key else { return None };
    let acts_only_with_a_source = !has_own_value(entry) && rule.on_missing == OnMissing::Ignore;
    let wins = |other: &Entry| {
        let copies_the_same = other.source_key(key) == entry.source_key(key);
        other.covers(entry.field, key)
            && (has_own_value(other) || (copies_the_same && acts_only_with_a_source))
    };
    let mut rivals = stronger.iter().filter(|other| acts_wherever(other, rule));
    let winner = rivals.find(|other| other.entries.iter().any(wins))?;
    Some(format!(
        "never wins {key}, because rule {} does everywhere. Give it a higher priority",
        winner.name
    ))
}

/// Whether the entry is a constant, or has a default.
fn has_own_value(entry: &Entry) -> bool {
    !matches!(entry.origin, Origin::Copied { default: None, .. })
}

/// Whether `other` surely acts on every object that `rule` acts on.
fn acts_wherever(other: &Rule, rule: &Rule) -> bool {
    let is_narrowed = other.r#match.has_object_conditions()
        || other.r#match.has_namespace_conditions()
        || other.exclude.is_some()
        || other.self_service
        || other.clusters.iter().any(Option::is_some)
        || !other.cascade;
    let has_own_kinds = rule.r#match.kinds.iter().any(|kind| kind.as_kind().is_namespace_or_node());
    let has_same_source = other.from == rule.from && other.table == rule.table;
    !other.suspend && !is_narrowed && has_same_source && !has_own_kinds
}

fn idle_scope(rule: &Rule, namespaces: &Selector) -> Option<&'static str> {
    let matched = &rule.r#match;
    let [_, excluded_clusters] = &rule.clusters;
    let exclude = rule.exclude.as_ref().filter(|_| excluded_clusters.is_none());
    if exclude.is_some_and(|exclude| excludes_all(exclude, matched)) {
        return Some("can never act, because exclude leaves out all that it matches");
    }
    if matched.kinds.is_empty() && !matched.service_types.is_empty() && rule.from != Source::Service
    {
        return Some(
            "serviceTypes narrows only its Services, and all workloads match too. Add kinds: [Service]",
        );
    }
    let is_left_out = |name: &String| {
        let mut by_name = namespaces.requirements_on("kubernetes.io/metadata.name").iter();
        by_name.any(|names| names.operator == Operator::NotIn && names.values.contains(name))
    };
    let is_outside = !matched.namespaces.is_empty() && matched.namespaces.iter().all(is_left_out);
    is_outside.then_some("can never act, because the policy leaves out all of its namespaces")
}

fn excludes_all(exclude: &Scope, matched: &Scope) -> bool {
    let kinds_of = |scope: &Scope| -> Vec<String> {
        scope.kinds.iter().map(|kind| kind.to_string().to_lowercase()).collect()
    };
    let selects_all = |wider: &Selector, narrower: &Selector| wider.is_empty() || wider == narrower;
    (exclude.service_types.is_empty() || exclude.service_types == matched.service_types)
        && covers_all(&kinds_of(exclude), &kinds_of(matched))
        && covers_all(&exclude.names, &matched.names)
        && covers_all(&exclude.namespaces, &matched.namespaces)
        && selects_all(&exclude.object_selector, &matched.object_selector)
        && selects_all(&exclude.namespace_selector, &matched.namespace_selector)
}

/// An empty list stands for everything, on either side.
fn covers_all(patterns: &[String], names: &[String]) -> bool {
    let is_covered = |name: &str| patterns.iter().any(|pattern| glob(pattern, name));
    patterns.is_empty()
        || is_covered("*")
        || (!names.is_empty() && names.iter().all(|name| is_covered(name)))
}
