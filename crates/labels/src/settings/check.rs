//! Refuses settings whose parts are each valid, but cannot work together.

use propagator_admission::custom_kind::{Segment, Shape};
use propagator_admission::kinds::{BUILT_IN, is_kubernetes_group};
use propagator_admission::text::{Quoted, nearest};
use propagator_admission::{Field, GroupKind};

use super::{
    CustomKind, Entry, KindName, OnConflict, OnHeld, OnMissing, Origin, Rule, Scope, Settings,
    SettingsError, Source,
};
use crate::api_server_keys::{Check, api_server_check};
use crate::keys::KeyPattern;

type Checked = Result<(), SettingsError>;

#[cold]
fn refuse(path: &str, problem: &str) -> Checked {
    Err(SettingsError::new(problem).within(path))
}

#[cold]
pub(super) fn combinations(settings: &Settings) -> Checked {
    let shorthands = settings.rules.iter().filter(|rule| rule.is_shorthand()).count();
    for rule in &settings.rules {
        if rule.is_shorthand() {
            entries(settings, rule)
                .map_err(|error| SettingsError { path: rule.name.clone(), ..error })?;
        } else {
            let path = || format!("rules[{}]", rule.written_at - shorthands);
            listed_rule(settings, rule).map_err(|error| error.within(&path()))?;
        }
    }
    let kinds = &settings.options.custom_kinds;
    for (index, kind) in kinds.iter().enumerate() {
        custom_kind(kind, &kinds[..index])
            .map_err(|error| error.within(&format!("customKinds[{index}]")))?;
    }
    Ok(())
}

#[cold]
fn listed_rule(settings: &Settings, rule: &Rule) -> Checked {
    if settings
        .rules
        .iter()
        .any(|other| other.name == rule.name && other.written_at < rule.written_at)
    {
        return refuse(
            "name",
            &format!("{} is the name of an earlier rule too", Quoted(&rule.name)),
        );
    }
    entries(settings, rule)?;
    source(rule)?;
    scope(settings, rule, &rule.r#match).map_err(|error| error.within("match"))?;
    match &rule.exclude {
        Some(exclude)
            if !exclude.has_object_conditions() && !exclude.has_namespace_conditions() =>
        {
            refuse(
                "exclude",
                "has no condition, so it excludes everything: remove it, or use suspend",
            )
        }
        Some(exclude) => scope(settings, rule, exclude).map_err(|error| error.within("exclude")),
        None => Ok(()),
    }
}

#[cold]
fn entries(settings: &Settings, rule: &Rule) -> Checked {
    let takes_only_constants =
        rule.r#match.kinds.iter().any(|kind| kind.as_kind().takes_only_constants());
    for field in Field::BOTH {
        for (index, entry) in rule.entries.iter().filter(|entry| entry.field == field).enumerate() {
            let problem = match &entry.key {
                KeyPattern::Exact(key) if settings.options.is_record(field, key) => {
                    "is the recordAnnotation: choose another key"
                }
                KeyPattern::Wildcard(pattern)
                    if pattern.starts_with('*') && rule.on_missing != OnMissing::Ignore =>
                {
                    "with this onMissing would reach the keys that workloads need for themselves: start the pattern with a prefix"
                }
                _ if takes_only_constants && !entry.is_constant() => {
                    "is copied, but Namespaces and Nodes take only constants: give a value, or split the rule"
                }
                _ => match refusal_by_api_server(entry) {
                    Some(problem) => problem,
                    None => continue,
                },
            };
            return Err(SettingsError::about(entry.key.as_str(), problem)
                .within(&format!("{}[{index}]", field.plural())));
        }
    }
    Ok(())
}

/// Returns the reason when the entry could write a value that makes the API server refuse an object.
#[cold]
fn refusal_by_api_server(entry: &Entry) -> Option<&'static str> {
    match (api_server_check(entry.field, entry.key.as_str())?, &entry.origin) {
        (Check::BindsToObject, _) => Some(
            "is validated or frozen by the API server, so objects that get it could be neither made nor edited: remove it from the settings",
        ),
        (Check::Syntax | Check::Int32, Origin::Copied { .. }) => Some(
            "is validated by the API server, so one typing error on the source would stop every object: give it a constant value",
        ),
        (Check::Int32, Origin::Constant(value)) if !is_int32(value) => Some(
            "takes only a whole number of 32 bits, without a plus sign or leading zeros: correct its value",
        ),
        (Check::Syntax | Check::Int32, Origin::Constant(_)) => None,
    }
}

fn is_int32(text: &str) -> bool {
    text.parse::<i32>().is_ok_and(|number| number.to_string() == text)
}

#[cold]
fn source(rule: &Rule) -> Checked {
    let kinds = &rule.r#match.kinds;
    if rule.from != Source::Namespace
        && kinds.iter().any(|kind| kind.as_kind().takes_only_constants())
    {
        return refuse("from", "must be namespace in a rule for Namespaces or Nodes");
    }
    if matches!(rule.from, Source::Node | Source::Service)
        && !rule.writes_to(&GroupKind::of("v1", "Pod"))
    {
        return refuse(
            "match.kinds",
            "never reaches a Pod, and this source labels only Pods: add Pod",
        );
    }
    if rule.from == Source::Service
        && (rule.on_conflict == OnConflict::Reject
            || rule.on_missing == OnMissing::Reject
            || rule.on_held == OnHeld::Reject)
    {
        return refuse(
            "from",
            "service is served by the plugin alone, which cannot reject: use another onConflict, onMissing and onHeld",
        );
    }
    Ok(())
}

#[cold]
fn scope(settings: &Settings, rule: &Rule, scope: &Scope) -> Checked {
    for (index, kind) in scope.kinds.iter().enumerate() {
        kind_name(settings, kind).map_err(|error| error.within(&format!("kinds[{index}]")))?;
    }
    let namespace = GroupKind::of("v1", "Namespace");
    let selected_kinds = if scope.kinds.is_empty() { &rule.r#match.kinds } else { &scope.kinds };
    let meets_objects = |writer: &Rule| match &selected_kinds[..] {
        [] => {
            writer.r#match.kinds.is_empty()
                || writer.r#match.kinds.iter().any(|it| !it.as_kind().takes_only_constants())
        }
        kinds => kinds.iter().any(|kind| writer.writes_to(&kind.as_kind())),
    };
    let meets_namespaces =
        |writer: &Rule| writer.writes_to(&namespace) && rule.writes_to(&namespace);
    let selectors = [
        ("objectSelector", &scope.object_selector, &meets_objects as &dyn Fn(&Rule) -> bool),
        ("namespaceSelector", &scope.namespace_selector, &meets_namespaces),
    ];
    for (path, selector, meets) in selectors {
        for key in selector.keys() {
            if let Some((writer, _)) =
                settings.entries_for(Field::Labels, key).find(|(writer, _)| meets(writer))
            {
                let (key, writer) = (Quoted(key), Quoted(&writer.name));
                return refuse(
                    path,
                    &format!(
                        "selects on {key}, which rule {writer} writes to the same objects, so a second pass could \
                     decide otherwise: select on another key"
                    ),
                );
            }
        }
    }
    Ok(())
}

/// A misspelt kind would match nothing, silently.
#[cold]
fn kind_name(settings: &Settings, kind: &KindName) -> Checked {
    if kind.group.is_some() || kind.as_kind().built_in().is_some() {
        return Ok(());
    }
    let mut names: Vec<&str> = BUILT_IN.iter().map(|row| row.name).collect();
    names.extend(["Namespace", "Node", "Service", "workloads"]);
    let custom = settings
        .options
        .custom_kinds
        .iter()
        .find(|custom| custom.kind.eq_ignore_ascii_case(&kind.name));
    let meant = match (nearest(&kind.name, &names), custom) {
        (Some((_, 0)), _) => return Ok(()),
        (_, Some(custom)) if !is_kubernetes_group(&custom.group) => {
            format!("{}/{}", custom.group, custom.kind)
        }
        (Some((name, edits)), _) if edits == 1 || (edits == 2 && name.len() > 6) => name.to_owned(),
        _ => return Ok(()),
    };
    Err(SettingsError::about(
        &kind.name,
        &format!("is not one of Kubernetes's kinds: did you mean {}?", Quoted(&meant)),
    ))
}

#[cold]
fn custom_kind(custom: &CustomKind, earlier: &[CustomKind]) -> Checked {
    let kind = GroupKind { group: custom.group.as_str().into(), name: custom.kind.as_str().into() };
    if kind.built_in().is_some() {
        return refuse("kind", "is built in, and needs no entry");
    }
    if earlier.iter().any(|other| kind.is(&other.group, &other.kind)) {
        return refuse("kind", "has an earlier entry: put all of its paths in one");
    }
    // What each path writes to, or below.
    let mut targets: Vec<Vec<Segment>> =
        custom.selector.iter().map(|path| path.0.clone()).collect();
    if targets.is_empty() {
        targets.push(vec![Segment::Key("spec".into()), Segment::Key("selector".into())]);
    }
    for (shape, path) in custom.paths() {
        let mut target = path.0.clone();
        if shape == Shape::Template {
            target.push(Segment::Key("metadata".into()));
        }
        let can_meet = |(a, b): (&Segment, &Segment)| {
            a == b || *a == Segment::EveryMember || *b == Segment::EveryMember
        };
        let clashes = |(index, other): (usize, &Vec<Segment>)| {
            // A wildcard that passes by the selector finds no template in it.
            other
                .iter()
                .zip(&target)
                .all(|pair| if index == 0 { pair.0 == pair.1 } else { can_meet(pair) })
        };
        if targets.iter().enumerate().any(clashes) {
            return Err(SettingsError::new(
                "two of its paths, or a path and the selector, lead to the same place: name each place once",
            ));
        }
        targets.push(target);
    }
    Ok(())
}
