//! The kinds and verbs that given settings need. A test holds the chart against this.

use propagator_admission::kinds::is_operators_group;
use propagator_kubernetes::api::Resource;
use propagator_labels::Settings;
use propagator_labels::settings::{KindName, Source};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub resource: Resource,
    pub verbs: &'static [&'static str],
}

#[derive(Debug, Default)]
pub struct RequiredAccess {
    /// What the policy's `rules` have to list, for CREATE and UPDATE.
    pub served: Vec<Resource>,
    /// Whether they also need `pods/binding`.
    pub needs_binding: bool,
    /// The policy's `contextAwareResources`, and the policy server's role.
    pub admission: Vec<Grant>,
    /// The role of the controller. `sync` needs the same without `watch`.
    pub controller: Vec<Grant>,
    /// Kinds that the settings name, and that `available` lacks.
    pub unknown: Vec<KindName>,
}

/// `available` are the kinds that names are looked up in: a cluster's, or [`Resource::known`].
pub fn required_access(settings: &Settings, available: &[Resource]) -> RequiredAccess {
    let custom = settings
        .options
        .custom_kinds
        .iter()
        .map(|it| KindName { group: Some(it.group.clone()), name: it.kind.clone() });
    let mut named = Vec::from_iter(
        custom.chain(settings.rules.iter().flat_map(|rule| rule.r#match.kinds.clone())),
    );
    let protects_services = settings.options.protect_services;
    if protects_services && settings.rejects_holds() {
        named.push(KindName { group: None, name: "Service".into() });
    }
    // A suspended rule counts, so that resuming it needs no new grant.
    let uses_nodes = settings.rules.iter().any(|rule| rule.from == Source::Node);
    let mut access = RequiredAccess {
        served: Resource::workloads().collect(),
        needs_binding: uses_nodes,
        ..Default::default()
    };
    for name in named {
        match available.iter().find(|it| name.fits(&it.group_kind)) {
            Some(found) if !access.served.contains(found) => access.served.push(found.clone()),
            None if !access.unknown.contains(&name) => access.unknown.push(name),
            _ => {}
        }
    }

    let grant = |verbs| move |resource| Grant { resource, verbs };
    let sources = || [Resource::namespaces()].into_iter().chain(uses_nodes.then(Resource::nodes));
    let is_read = |it: &&Resource| match it.group_kind.built_in() {
        Some(row) => !row.owns.is_empty() || uses_nodes,
        None => is_operators_group(&it.group_kind.group),
    };
    access.admission.extend(
        sources().chain(access.served.iter().filter(is_read).cloned()).map(grant(&["get"])),
    );
    access
        .admission
        .extend(protects_services.then(Resource::services).map(grant(&["list", "watch"])));
    access
        .controller
        .extend(access.served.iter().cloned().map(grant(&["get", "list", "watch", "patch"])));
    access.controller.extend(sources().map(grant(&["get", "list", "watch"])));
    access.controller.extend(Resource::dependents().map(grant(&["list", "watch"])));
    access
}
