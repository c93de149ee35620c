//! Who selects on a label, for a terminal.

use propagator_operations::selecting::Uses;

pub fn uses(uses: &Uses) -> String {
    let rows = uses.selectors.iter().map(|it| {
        vec![
            it.namespace.clone(),
            format!("{}/{}", it.kind, it.name),
            it.key.clone(),
            it.what.into(),
            it.path.clone(),
        ]
    });
    let mut lines = vec![match uses.selectors.is_empty() {
        true => "Nothing that was checked selects on it.".to_owned(),
        false => super::table(&["NAMESPACE", "OBJECT", "KEY", "SELECTS BY", "AT"], rows),
    }];
    lines.extend(
        uses.unlisted.iter().map(|it| {
            crate::terminal::plain(format_args!("NOT CHECKED: {}: {}", it.kind, it.cause))
        }),
    );
    lines.join("\n") + "\n"
}
