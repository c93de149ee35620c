//! Explains the objects in files.

use super::{Explanation, explain};
use crate::Role;
use crate::offline::{Offline, unknown_object};

/// Explains each manifest as if it were about to be created.
pub async fn explain_files(offline: &Offline) -> Vec<Explanation> {
    let Offline { session, items, .. } = offline;
    let session = &session.foreseeing(items, Role::New).await;
    let mut explanations = Vec::new();
    for item in items {
        // Beside other objects, a Namespace or a Node that gets no labels is there as a source.
        let is_only_a_source = items.len() > 1
            && item.key.kind.is_namespace_or_node()
            && !session.policy.serves(&item.resource);
        if is_only_a_source {
            continue;
        }

        let mut explanation = explain(session, item, Role::New).await;
        let assessment = session.assess(item, Role::New).await;
        if let Some(error) = unknown_object(&assessment) {
            explanation.errors = vec![error];
            explanation.rejection = None;
        }
        explanations.push(explanation);
    }
    explanations
}
