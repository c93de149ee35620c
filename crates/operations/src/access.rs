//! The kinds and verbs that given settings need. A test compares the chart's roles with them.

use propagator_admission::GroupKind;
use propagator_admission::kinds::{CLUSTER_WIDE, is_operators_group};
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
    /// The kinds that get labels. The policy's `rules` have to list all but Nodes, for CREATE and UPDATE.
    pub served: Vec<Resource>,
    /// Whether the policy's `rules` also need `pods/binding`.
    pub needs_binding: bool,
    /// The policy's `contextAwareResources`, and the policy server's role.
    pub admission: Vec<Grant>,
    /// The role of the controller. `sync` needs the same without `watch`.
    pub controller: Vec<Grant>,
    /// Kinds that the settings name, and that are not among the available ones.
    pub unknown: Vec<KindName>,
}

/// Returns what `settings` need. Names of kinds are looked up in `available`, which are a cluster's
/// kinds or [`Resource::known`].
pub fn required_access(settings: &Settings, available: &[Resource]) -> RequiredAccess {
    // A suspended rule counts, so that resuming it needs no new grant.
    let uses_nodes = settings.rules.iter().any(|rule| rule.from == Source::Node);

    let mut served: Vec<Resource> = Resource::workloads().collect();
    let mut unknown = Vec::new();
    for name in named_kinds(settings) {
        match available.iter().find(|resource| name.fits(&resource.group_kind)) {
            Some(found) if !served.contains(found) => served.push(found.clone()),
            // The policy's own warning says that such a kind can never be reached.
            None if CLUSTER_WIDE.iter().any(|kind| name.fits(&GroupKind::of("v1", kind))) => {}
            None if !unknown.contains(&name) => unknown.push(name),
            _ => {}
        }
    }

    let mut sources = vec![Resource::namespaces()];
    if uses_nodes {
        sources.push(Resource::nodes());
    }

    let looked_up = served.iter().filter(|resource| is_looked_up(resource, uses_nodes));
    let mut admission = grants(&["get"], sources.iter().chain(looked_up));
    admission.extend(grants(&["get", "list", "watch"], &Resource::dependents()));

    let mut controller = grants(&["get", "list", "watch", "patch"], &served);
    controller.extend(grants(&["get", "list", "watch"], &sources));
    controller.extend(grants(&["list", "watch"], &Resource::dependents()));

    RequiredAccess { served, needs_binding: uses_nodes, admission, controller, unknown }
}

/// Returns the kinds that the policy has to serve besides the built-in workloads.
fn named_kinds(settings: &Settings) -> Vec<KindName> {
    let mut names = Vec::new();
    for custom in &settings.options.custom_kinds {
        names.push(KindName { group: Some(custom.group.clone()), name: custom.kind.clone() });
    }
    names.extend(settings.named_kinds());
    // Their selectors could hold a forged value, so the policy has to see them.
    if settings.rejects_holds() {
        names
            .extend(Resource::dependents().map(|resource| KindName::of_kubernetes(&resource.kind)));
    }
    names
}

/// Whether admission reads objects of this kind: owners always, and Pods when they are bound to a Node.
fn is_looked_up(resource: &Resource, uses_nodes: bool) -> bool {
    match resource.group_kind.built_in() {
        Some(kind) => !kind.owns.is_empty() || uses_nodes,
        None => is_operators_group(&resource.group_kind.group),
    }
}

fn grants<'r>(
    verbs: &'static [&'static str],
    resources: impl IntoIterator<Item = &'r Resource>,
) -> Vec<Grant> {
    resources.into_iter().map(|resource| Grant { resource: resource.clone(), verbs }).collect()
}
