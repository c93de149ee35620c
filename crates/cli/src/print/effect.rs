//! What a change would do, for a terminal.

use propagator_operations::effect::{Effect, Example};

use super::uses;
use crate::terminal::plain;

pub fn effect(effect: &Effect) -> String {
    let mut lines = Vec::new();
    for (what, tally) in [
        ("will change", &effect.changes),
        ("will have a key held", &effect.holds),
        ("would be rejected if created again", &effect.rejections),
    ] {
        lines.extend(
            (tally.count > 0 || lines.is_empty())
                .then(|| format!("{} objects {what}", tally.count)),
        );
        for Example { object, count, details } in &tally.examples {
            let more =
                if *count > 1 { format!(" and {} like it", count - 1) } else { String::new() };
            lines.push(plain(format_args!("  {object}{more}: {}", details.join("; "))));
        }
    }
    let when = if effect.restarts_on_any_update {
        "at their workload's next update"
    } else {
        "only with their workload's next rollout"
    };
    lines.push(format!("No Pod restarts now. {} will be replaced {when}", effect.restarts));
    lines.extend((effect.left_behind > 0).then(|| {
        format!(
            "{} objects keep a key that no rule wants any more. Only prune: true removes it",
            effect.left_behind
        )
    }));
    format!("{}\n{}", lines.join("\n"), uses(&effect.selecting))
}
