//! Finds the parts of valid settings that can never act.

use propagator_admission::Operator;
use propagator_admission::kinds::is_kubernetes_group;
use propagator_admission::text::glob;
use propagator_kubernetes::api::Resource;
use propagator_labels::KeyPattern;
use propagator_labels::settings::{Entry, KindName, OnMissing, Origin, Rule, Scope};

use crate::policy::Policy;

pub(crate) fn idle_rules(policy: &Policy) -> Vec<String> {
    let (rules, mut warnings) = (&policy.settings.rules, Vec::new());
    for (index, rule) in rules.iter().enumerate() {
        let kinds = rule.r#match.kinds.iter().filter_map(|kind| unreachable_kind(policy, kind));
        let skipped = rule
            .entries
            .iter()
            .filter(|it| it.except.iter().any(|except| glob(except, it.key.as_str())));
        let skipped = skipped
            .map(|it| format!("exceptKeys skips every key of the pattern {}", it.key.as_str()));
        // To overrule some of a rule's keys is what priorities are for.
        let overruled: Option<Vec<_>> =
            rule.entries.iter().map(|entry| overruled(rule, entry, &rules[..index])).collect();
        let problems = kinds
            .chain(skipped)
            .chain(overruled.into_iter().flatten())
            .chain(idle_scope(policy, rule));
        warnings.extend(problems.map(|problem| format!("rule {}: {problem}", rule.name)));
    }
    warnings
}

fn unreachable_kind(policy: &Policy, kind: &KindName) -> Option<String> {
    let is_own = kind.group.as_deref().is_none_or(is_kubernetes_group);
    if is_own
        && !Resource::named("v1", &kind.name).is_namespaced
        && !kind.as_kind().takes_only_constants()
    {
        return Some(format!(
            "can never reach a {kind}, which has no namespace. Remove it from match.kinds"
        ));
    }
    // A rule for a workload still acts on its Pods.
    let known = Resource::known()
        .iter()
        .find(|it| kind.fits(&it.group_kind) && it.group_kind.built_in().is_none())?;
    (!policy.serves(known))
        .then(|| format!("can never reach a {kind}. Add {} to the policy's rules", known.plural))
}

fn overruled(rule: &Rule, entry: &Entry, stronger: &[Rule]) -> Option<String> {
    let key = entry.key.as_str();
    let has_default = |entry: &Entry| !matches!(entry.origin, Origin::Copied { default: None, .. });
    let is_everywhere = |other: &&Rule| {
        let Scope { kinds, .. } = &rule.r#match;
        !(other.suspend
            || other.self_service
            || other.r#match.has_object_conditions()
            || other.r#match.has_namespace_conditions())
            && other.exclude.is_none()
            && other.cascade
            && other.from == rule.from
            && !kinds.iter().any(|it| it.as_kind().takes_only_constants())
    };
    let wins = |other: &Entry| {
        let copies_the_same = other.source_key(key) == entry.source_key(key)
            && !has_default(entry)
            && rule.on_missing == OnMissing::Ignore;
        matches!(entry.key, KeyPattern::Exact(_))
            && other.covers(entry.field, key)
            && (has_default(other) || copies_the_same)
    };
    let winner =
        stronger.iter().filter(is_everywhere).find(|other| other.entries.iter().any(wins))?;
    Some(format!(
        "never wins {key}, because rule {} does everywhere. Give it a higher priority",
        winner.name
    ))
}

fn idle_scope(policy: &Policy, rule: &Rule) -> Option<String> {
    let scope = &rule.r#match;
    let covers = |patterns: &[String], matched: &[String]| {
        let is_covered = |name: &str| patterns.iter().any(|pattern| glob(pattern, name));
        patterns.is_empty()
            || is_covered("*")
            || (!matched.is_empty() && matched.iter().all(|name| is_covered(name)))
    };
    let kinds = |scope: &Scope| {
        Vec::from_iter(scope.kinds.iter().map(|kind| kind.to_string().to_lowercase()))
    };
    let excludes_all = |exclude: &Scope| {
        covers(&kinds(exclude), &kinds(scope))
            && covers(&exclude.names, &scope.names)
            && covers(&exclude.namespaces, &scope.namespaces)
            && (exclude.object_selector.is_empty()
                || exclude.object_selector == scope.object_selector)
            && (exclude.namespace_selector.is_empty()
                || exclude.namespace_selector == scope.namespace_selector)
    };
    let is_left_out = |name: &String| {
        let mut by_name = policy
            .namespace_selector
            .requirements()
            .iter()
            .filter(|it| it.key == "kubernetes.io/metadata.name");
        by_name.any(|it| it.operator == Operator::NotIn && it.values.contains(name))
    };
    if rule.exclude.as_ref().is_some_and(excludes_all) {
        Some("can never act, because exclude leaves out all that it matches".into())
    } else {
        (!scope.namespaces.is_empty() && scope.namespaces.iter().all(is_left_out))
            .then(|| "can never act, because the policy leaves out all of its namespaces".into())
    }
}
