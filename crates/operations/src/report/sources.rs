//! Finds out whether a key that nothing has got exists on any source.

use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::{Kinds, Scope};
use propagator_labels::settings::Source;

use crate::Session;
use crate::ledger::KeyReport;

/// A key is said to have no source only if every source was seen.
pub(super) async fn look_for_sources(session: &Session, scope: &Scope, keys: &mut [KeyReport]) {
    let settings = &*session.policy.settings;
    for key in keys.iter_mut() {
        key.look_for_source(settings, &session.cache.store());
    }
    let sees_everything = scope.namespace.is_none() && scope.label_selector.is_none();
    if sees_everything || keys.iter().all(|key| key.has_source) {
        return;
    }

    let with_all_namespaces = list_namespaces(session).await;
    for key in keys.iter_mut().filter(|key| !key.has_source) {
        let mut rules = settings.entries_for(key.field, &key.key);
        let has_unseen_sources = rules.any(|(rule, _)| match rule.from {
            Source::Table | Source::Cluster => false,
            Source::Namespace | Source::Parent => with_all_namespaces.is_none(),
            Source::Owner | Source::Node | Source::Service => true,
        });
        drop(rules);
        key.nearest_key = None;
        key.has_source = has_unseen_sources;
        let widest = with_all_namespaces.as_ref().unwrap_or(session);
        key.look_for_source(settings, &widest.cache.store());
    }
}

/// Returns a session that knows every Namespace, unless the user may not list them.
async fn list_namespaces(session: &Session) -> Option<Session> {
    let wide = Session::new(session.api.clone(), session.policy.clone());
    let kinds = Kinds { consulted: vec![Arc::new(Resource::namespaces())], ..Kinds::default() };
    let loaded = wide.load(kinds, 1).await.ok()?;
    loaded.unlisted.is_empty().then_some(wide)
}
