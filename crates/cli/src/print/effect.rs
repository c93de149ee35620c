//! What a change would do, for a terminal.

use propagator_admission::Field;
use propagator_operations::effect::{Contest, Effect, Example, KeyEffect, Rivals, Tally};

use super::{table, uses};
use crate::terminal::plain;

pub fn effect(effect: &Effect) -> String {
    let mut lines = Vec::new();
    if !effect.keys.is_empty() {
        let keys = table(&["KEY", "GAIN", "CHANGE", "LOSE"], effect.keys.iter().map(key_row));
        lines.push(keys + "\n");
    }
    lines.extend(tally_lines(&effect.changes, "will change"));
    for (tally, fate) in [
        (&effect.holds, "will have a key held"),
        (&effect.rejections, "would be rejected if created again"),
        (&effect.failures, "will have a rule that fails"),
        (&effect.invalid, "will have, or copy from, a namespace label that is not allowed"),
    ] {
        if tally.count > 0 {
            lines.extend(tally_lines(tally, fate));
        }
    }
    for Contest { rivals: Rivals { key, winner, loser }, objects } in &effect.contests {
        lines.push(plain(format_args!(
            "Rule {loser} loses {key} to rule {winner} on {objects} objects"
        )));
    }
    let when = if effect.restarts_on_any_update {
        "at their workload's next update"
    } else {
        "only with their workload's next rollout"
    };
    lines.push(format!("No Pod restarts now. {} will be replaced {when}", effect.restarts));
    if effect.left_behind > 0 {
        lines.push(format!(
            "{} objects keep a key that no rule wants any more. To take it off, list it under retired",
            effect.left_behind
        ));
    }
    format!("{}\n{}", lines.join("\n"), uses(&effect.selecting))
}

fn key_row(counts: &KeyEffect) -> Vec<String> {
    let KeyEffect { field, key, gain, change, lose } = counts;
    let is_label = *field == Field::Labels.plural();
    let name = if is_label { key.clone() } else { format!("{key} (annotation)") };
    vec![name, gain.to_string(), change.to_string(), lose.to_string()]
}

fn tally_lines(tally: &Tally, fate: &str) -> Vec<String> {
    let mut lines = vec![format!("{} objects {fate}", tally.count)];
    for Example { object, count, details } in &tally.examples {
        let more = if *count > 1 { format!(" and {} like it", count - 1) } else { String::new() };
        lines.push(plain(format_args!("  {object}{more}: {}", details.join("; "))));
    }
    lines
}
