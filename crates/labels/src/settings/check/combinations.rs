//! Goes through every part of the settings.

use propagator_admission::custom_kind::{CustomKind, Segment, Shape};
use propagator_admission::kinds::{BUILT_IN, is_kubernetes_group};
use propagator_admission::targeting::{KindName, Scope};
use propagator_admission::text::{Quoted, nearest};
use propagator_admission::{Field, GroupKind, Selector, SettingsError};

use super::refusal::{Checked, refuse};
use super::{sources, tables};
use crate::api_server_keys::{Check, api_server_check};
use crate::keys::KeyPattern;
use crate::settings::entry::{Entry, Origin};
use crate::settings::model::Settings;
use crate::settings::rule::{OnMissing, Rule, Source};

pub(in crate::settings) fn combinations(settings: &Settings) -> Checked {
    let shorthands = settings.rules.iter().filter(|rule| rule.is_shorthand()).count();
    for rule in &settings.rules {
        if rule.is_shorthand() {
            entries(settings, rule)
                .map_err(|error| SettingsError { path: rule.name.clone(), ..error })?;
        } else {
            let path = || format!("rules[{}]", rule.written_at - shorthands);
            listed_rule(settings, rule).map_err(|error| error.within(&path()))?;
            tables::copied_cells(settings, rule)?;
        }
    }
    for (index, label) in settings.namespace_labels.iter().enumerate() {
        tables::of_namespace_label(settings, label)
            .map_err(|error| error.within(&format!("namespaceLabels[{index}]")))?;
    }
    for (index, exception) in settings.exceptions.iter().enumerate() {
        let Some(kind) = &exception.kind else { continue };
        kind_name(settings, kind)
            .map_err(|error| error.within(&format!("exceptions[{index}].kind")))?;
    }
    for (index, retired) in settings.retired.iter().enumerate() {
        let key = retired.as_str();
        if Field::BOTH.into_iter().any(|field| settings.names(field, key)) {
            let problem = "is also written by a rule: take it out there, or add it to exceptKeys";
            return Err(SettingsError::about(key, problem).within(&format!("retired[{index}]")));
        }
    }
    let kinds = &settings.options.custom_kinds;
    for (index, kind) in kinds.iter().enumerate() {
        custom_kind(kind, &kinds[..index])
            .map_err(|error| error.within(&format!("customKinds[{index}]")))?;
    }
    Ok(())
}

fn listed_rule(settings: &Settings, rule: &Rule) -> Checked {
    let is_earlier_namesake =
        |other: &Rule| other.name == rule.name && other.written_at < rule.written_at;
    if settings.rules.iter().any(is_earlier_namesake) {
        let problem = format!("{} is the name of an earlier rule too", Quoted(&rule.name));
        return refuse("name", &problem);
    }
    sources::of_rule(settings, rule)?;
    entries(settings, rule)?;
    scope(settings, rule, &rule.r#match).map_err(|error| error.within("match"))?;
    let Some(exclude) = &rule.exclude else { return Ok(()) };
    let [_, excluded_clusters] = &rule.clusters;
    if !exclude.has_conditions() && excluded_clusters.is_none() {
        let problem = "has no condition, so it excludes everything: remove it, or use suspend";
        return refuse("exclude", problem);
    }
    scope(settings, rule, exclude).map_err(|error| error.within("exclude"))
}

fn entries(settings: &Settings, rule: &Rule) -> Checked {
    for entry in &rule.entries {
        if let Some(problem) = entry_problem(settings, rule, entry) {
            let key = entry.tag().map_or(entry.key.as_str(), |key| key.annotation);
            let path = format!("{}[{}]", entry.field.plural(), entry.position);
            return Err(SettingsError::about(key, problem).within(&path));
        }
    }
    Ok(())
}

/// Returns the reason when one entry of `rule` cannot work.
fn entry_problem(settings: &Settings, rule: &Rule, entry: &Entry) -> Option<&'static str> {
    match &entry.key {
        KeyPattern::Exact(key) if settings.options.is_record(entry.field, key) => {
            Some("is the recordAnnotation: choose another key")
        }
        pattern if pattern.is_bare() && rule.on_missing != OnMissing::Ignore => Some(
            "would let onMissing remove or reject keys that workloads need, such as app: \
             start the pattern with a prefix",
        ),
        _ => sources::entry_problem(settings, rule, entry)
            .or_else(|| tag_problem(settings, rule, entry))
            .or_else(|| refusal_by_api_server(entry)),
    }
}

/// Returns the reason when the entry's tag cannot share its annotation with all that is written there.
fn tag_problem(settings: &Settings, rule: &Rule, entry: &Entry) -> Option<&'static str> {
    let key = entry.tag()?;
    let has_another_format =
        |other: &Entry| other.tag().is_some_and(|other| other.format != key.format);
    if rule.from == Source::Node {
        Some("takes tags, and those cannot be copied from a Node: use another from")
    } else if settings.options.is_record(entry.field, key.annotation)
        || api_server_check(entry.field, key.annotation).is_some()
    {
        Some("already has a meaning, and cannot hold tags: choose another key")
    } else if settings.entries_for(entry.field, key.annotation).next().is_some() {
        Some(
            "takes tags here, and is written whole by another entry: remove that, or add it to exceptKeys",
        )
    } else if settings.tags_in(key.annotation).any(has_another_format) {
        Some("takes tags in two formats: keep one of them")
    } else {
        None
    }
}

/// Returns the reason when the entry could write a value that makes the API server refuse an object.
fn refusal_by_api_server(entry: &Entry) -> Option<&'static str> {
    match (api_server_check(entry.field, entry.key.as_str())?, &entry.origin) {
        (Check::BindsToObject, _) => Some(
            "is validated or frozen by the API server, so objects that get it could be \
             neither made nor edited: remove it from the settings",
        ),
        (Check::Syntax | Check::Int32, Origin::Copied { .. }) => Some(
            "is validated by the API server, so one typing error on the source would stop every object: \
             give it a constant value",
        ),
        (Check::Int32, Origin::Constant(value)) if !is_int32(value) => Some(
            "takes only a whole number of 32 bits, without a plus sign or leading zeros: \
             correct its value",
        ),
        (Check::Syntax | Check::Int32, Origin::Constant(_)) => None,
    }
}

fn is_int32(text: &str) -> bool {
    text.parse::<i32>().is_ok_and(|number| number.to_string() == text)
}

fn scope(settings: &Settings, rule: &Rule, scope: &Scope) -> Checked {
    for (index, kind) in scope.kinds.iter().enumerate() {
        kind_name(settings, kind).map_err(|error| error.within(&format!("kinds[{index}]")))?;
    }
    let is_service = |kind: &KindName| kind.fits(&GroupKind::of("v1", "Service"));
    let has_services = scope.kinds.is_empty()
        || scope.kinds.iter().any(is_service)
        || rule.from == Source::Service;
    if !scope.service_types.is_empty() && !has_services {
        return refuse("serviceTypes", "narrows Services, and kinds has none: add Service there");
    }
    let selected_kinds = if scope.kinds.is_empty() { &rule.r#match.kinds } else { &scope.kinds };
    let writes_to_objects = |writer: &Rule| writes_to_any(writer, selected_kinds);
    selector(settings, &scope.object_selector, &writes_to_objects)
        .map_err(|error| error.within("objectSelector"))?;

    let namespace = GroupKind::of("v1", "Namespace");
    let writes_to_namespaces =
        |writer: &Rule| writer.writes_to(&namespace) && rule.writes_to(&namespace);
    selector(settings, &scope.namespace_selector, &writes_to_namespaces)
        .map_err(|error| error.within("namespaceSelector"))
}

/// Whether `writer` can write to one of `kinds`. No kinds stand for all but Namespaces and Nodes.
fn writes_to_any(writer: &Rule, kinds: &[KindName]) -> bool {
    if !kinds.is_empty() {
        return kinds.iter().any(|kind| writer.writes_to(&kind.as_kind()));
    }
    let written_kinds = &writer.r#match.kinds;
    written_kinds.is_empty()
        || written_kinds.iter().any(|kind| !kind.as_kind().is_namespace_or_node())
}

/// Refuses a selector on a label that some rule writes to the objects that it selects from.
fn selector(
    settings: &Settings,
    selector: &Selector,
    writes_to_the_selected: &dyn Fn(&Rule) -> bool,
) -> Checked {
    for key in selector.keys() {
        let mut writers = settings.entries_for(Field::Labels, key).map(|(writer, _)| writer);
        if let Some(writer) = writers.find(|writer| writes_to_the_selected(writer)) {
            return Err(SettingsError::new(format!(
                "selects on {}, which rule {} writes to the same objects, \
                 so the next update could undo the result: select on another key",
                Quoted(key),
                Quoted(&writer.name)
            )));
        }
    }
    Ok(())
}

/// Refuses a name that is close to a known kind's, because a misspelt kind would silently match
/// nothing.
fn kind_name(settings: &Settings, kind: &KindName) -> Checked {
    if kind.group.is_some() || kind.as_kind().built_in().is_some() {
        return Ok(());
    }
    let mut names: Vec<&str> = BUILT_IN.iter().map(|row| row.name).collect();
    names.extend(["Namespace", "Node", "Service", "workloads"]);
    let custom_kinds = &settings.options.custom_kinds;
    let custom = custom_kinds.iter().find(|custom| custom.kind.eq_ignore_ascii_case(&kind.name));
    let meant = match (nearest(&kind.name, &names), custom) {
        (Some((_, 0)), _) => return Ok(()),
        (_, Some(custom)) if !is_kubernetes_group(&custom.group) => {
            format!("{}/{}", custom.group, custom.kind)
        }
        (Some((name, edits)), _) if edits == 1 || (edits == 2 && name.len() > 6) => name.to_owned(),
        _ => return Ok(()),
    };
    let problem = format!("is not one of Kubernetes's kinds: did you mean {}?", Quoted(&meant));
    Err(SettingsError::about(&kind.name, &problem))
}

fn custom_kind(custom: &CustomKind, earlier: &[CustomKind]) -> Checked {
    let kind = GroupKind { group: custom.group.as_str().into(), name: custom.kind.as_str().into() };
    if kind.built_in().is_some() {
        return refuse("kind", "is built in, and needs no entry");
    }
    if earlier.iter().any(|other| kind.is(&other.group, &other.kind)) {
        return refuse("kind", "has an earlier entry: put all of its paths in one");
    }
    let selector = match &custom.selector {
        Some(path) => path.0.clone(),
        None => vec![Segment::Key("spec".into()), Segment::Key("selector".into())],
    };
    // Each target is what a path writes to, or below.
    let mut targets: Vec<Vec<Segment>> = Vec::new();
    for (shape, path) in custom.paths() {
        let mut target = path.0.clone();
        if shape == Shape::Template {
            target.push(Segment::Key("metadata".into()));
        }
        // A wildcard that passes by the selector finds no template in it, so it is no clash.
        let meets_selector = selector.iter().zip(&target).all(|(left, right)| left == right);
        if meets_selector || targets.iter().any(|other| can_meet(other, &target)) {
            return Err(SettingsError::new(
                "two of its paths, or a path and the selector, lead to the same place: \
             name each place once",
            ));
        }
        targets.push(target);
    }
    Ok(())
}

/// Whether one of two paths can lead to what the other leads to, or to something inside that.
fn can_meet(left: &[Segment], right: &[Segment]) -> bool {
    left.iter().zip(right).all(|(left, right)| {
        left == right || *left == Segment::EveryMember || *right == Segment::EveryMember
    })
}
