//! `init`'s values file.

use std::collections::{BTreeMap, BTreeSet};

use propagator_documents::to_yaml;
use propagator_operations::init::{Found, Key, Proposal};
use serde_json::json;

use super::allocation::share;
use super::scope::some_of;
use crate::terminal::plain;

const LABEL: &str = "kubectl propagate label";

/// `known` has the values of finance's sheet, by key.
pub fn proposal(proposal: &Proposal, known: &BTreeMap<String, BTreeSet<String>>) -> String {
    let mut comments = Vec::new();
    for (key, found) in &proposal.keys {
        let covered: usize = found.values.values().map(BTreeSet::len).sum();
        comments.push(format!(
            "{}: on {covered} of {} namespaces, with {} of the CPU",
            key.name(),
            proposal.namespaces,
            share(found.cpu, proposal.cpu)
        ));
        let remarks = remarks(key, found, known.get(key.name()));
        comments.extend(remarks.iter().map(|remark| format!("  {remark}")));
        comments.push(String::new());
    }
    let commands: Vec<String> =
        proposal.keys.iter().flat_map(|(key, found)| mends(key, found)).collect();
    if !commands.is_empty() {
        comments.push("Once the chart is installed, these mend the namespaces. The rules are then no longer needed.".into());
        comments.extend(commands.iter().map(|command| format!("  {command}")));
    }
    let comment = |line: &String| format!("# {}", plain(line)).trim_end().to_owned() + "\n";
    comments.iter().map(comment).collect::<String>()
        + &to_yaml(&json!({"settings": proposal.settings}))
}

fn remarks(key: &Key, found: &Found, known: Option<&BTreeSet<String>>) -> Vec<String> {
    let spellings =
        key.spellings[1..].iter().map(|(spelling, count)| format!("{spelling} ({count})"));
    let cases = key.cases.iter().map(|(odd, usual)| format!("{odd} is {usual}"));
    let unknown =
        found.values.keys().filter(|value| known.is_some_and(|known| !known.contains(*value)));
    let lists: [(&str, &BTreeSet<String>); 7] = [
        ("Also spelt", &spellings.collect()),
        ("In another case", &cases.collect()),
        ("Not in the sheet", &unknown.cloned().collect()),
        ("Namespaces with Pods and without it", &found.namespaces_without),
        ("Would be overwritten", &found.overwritten),
        ("Would keep a value of their own", &found.held),
        ("Selected on by", &found.selecting),
    ];
    let filled = lists.iter().filter(|(_, items)| !items.is_empty());
    filled.map(|(title, items)| format!("{title}: {}", some_of(*items))).collect()
}

/// The old spelling stays, since somebody may select namespaces by it. Keys and values hold nothing
/// that a shell would act on.
fn mends(key: &Key, found: &Found) -> Vec<String> {
    let name = key.name();
    let mut commands = Vec::new();
    for (spelling, _) in &key.spellings[1..] {
        commands.push(format!(
            "{LABEL} namespaces -l '{spelling},!{name}' --rename {spelling}={name} --keep-old"
        ));
    }
    for (odd, usual) in &key.cases {
        commands.push(format!("{LABEL} namespaces -l {name}={odd} {name}={usual}"));
    }
    for namespace in found.namespaces_without.iter().take(10) {
        commands.push(format!("{LABEL} namespace/{namespace} {name}=VALUE"));
    }
    commands
}
