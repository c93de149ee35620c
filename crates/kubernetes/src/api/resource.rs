//! A kind as the API serves it.

use std::sync::{Arc, LazyLock};

use kube::core::{ApiResource, GroupVersionKind};
use propagator_admission::GroupKind;
use propagator_admission::kinds::{CLUSTER_WIDE, is_kubernetes_group};
use propagator_documents::File;
use serde_json::Value;

/// This is the one list of kinds, which the chart reads too.
const KINDS_FILE: &[u8] =
    include_bytes!("../../../../charts/namespace-label-propagator/kinds.yaml");

static KNOWN: LazyLock<Vec<Resource>> = LazyLock::new(|| {
    // The file is part of the program, and the tests below fail if it cannot be read.
    let table = File::parse("kinds.yaml", KINDS_FILE).and_then(File::into_only).unwrap_or_default();
    let lists = ["workloads", "others"].into_iter().filter_map(|name| table[name].as_array());
    lists.flatten().map(Resource::from_row).collect()
});

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    /// The keys of all its objects share this.
    pub group_kind: Arc<GroupKind<'static>>,
}

impl Resource {
    pub fn new(api_version: &str, kind: &str, plural: &str, is_namespaced: bool) -> Self {
        let group_kind = Arc::new(GroupKind::of(api_version, kind).into_owned());
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
            is_namespaced,
            group_kind,
        }
    }

    /// Returns the kinds that need no discovery to be named.
    pub fn known() -> &'static [Self] {
        &KNOWN
    }

    /// Returns a kind without asking a cluster. The plural and the scope of an unknown one are guessed.
    pub fn named(api_version: &str, kind: &str) -> Self {
        let known =
            KNOWN.iter().find(|known| known.api_version == api_version && known.kind == kind);
        known.cloned().unwrap_or_else(|| Self::guessed(api_version, kind))
    }

    fn from_row(row: &Value) -> Self {
        let cell = |column: &str| row[column].as_str().unwrap_or_default();
        let api_version = match cell("group") {
            "" => cell("version").to_owned(),
            group => format!("{group}/{}", cell("version")),
        };
        Self { plural: cell("resource").to_owned(), ..Self::guessed(&api_version, cell("kind")) }
    }

    fn guessed(api_version: &str, kind: &str) -> Self {
        let plural = ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural;
        let is_cluster_wide = is_kubernetes_group(&GroupKind::of(api_version, kind).group)
            && CLUSTER_WIDE.iter().any(|name| name.eq_ignore_ascii_case(kind));
        Self::new(api_version, kind, &plural, !is_cluster_wide)
    }

    pub fn namespaces() -> Self {
        Self::named("v1", "Namespace")
    }

    pub fn nodes() -> Self {
        Self::named("v1", "Node")
    }

    pub fn services() -> Self {
        Self::named("v1", "Service")
    }

    pub fn network_policies() -> Self {
        Self::named("networking.k8s.io/v1", "NetworkPolicy")
    }

    pub fn pods() -> Self {
        Self::named("v1", "Pod")
    }

    /// Returns the kinds that every cluster has, and whose objects can have a [`crate::usage::Usage`].
    pub fn billed() -> [Self; 4] {
        [
            Self::pods(),
            Self::named("v1", "PersistentVolumeClaim"),
            Self::services(),
            Self::named("networking.k8s.io/v1", "Ingress"),
        ]
    }

    pub fn can_be_billed(&self) -> bool {
        Self::billed().contains(self) || self.group_kind.is("resource.k8s.io", "ResourceClaim")
    }

    /// Returns the eight built-in kinds that are Pods or make them.
    pub fn workloads() -> impl Iterator<Item = Self> {
        KNOWN.iter().filter(|known| known.group_kind.built_in().is_some()).cloned()
    }

    pub fn events() -> Self {
        Self::new("events.k8s.io/v1", "Event", "events", true)
    }

    pub fn policies() -> Self {
        Self::new(
            "policies.kubewarden.io/v1",
            "ClusterAdmissionPolicy",
            "clusteradmissionpolicies",
            false,
        )
    }

    /// Returns the kinds that find Pods by label.
    pub fn dependents() -> [Self; 3] {
        [
            Self::services(),
            Self::network_policies(),
            Self::named("policy/v1", "PodDisruptionBudget"),
        ]
    }

    /// Returns the kinds that every cluster has, and that need no discovery.
    pub fn well_known() -> Vec<Self> {
        Self::workloads()
            .chain([Self::namespaces(), Self::nodes()])
            .chain(Self::dependents())
            .collect()
    }

    /// Returns the name as kubectl and RBAC's messages spell it: `deployments.apps`.
    pub fn qualified_name(&self) -> String {
        format!("{}.{}", self.plural, self.group_kind.group).trim_end_matches('.').to_owned()
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the path of one object or, without `name`, of a collection. A cluster-wide kind
    /// ignores `namespace`.
    pub fn path(&self, namespace: Option<&str>, name: Option<&str>) -> String {
        let mut path = group_version_path(&self.api_version);
        if let Some(namespace) = namespace
            && self.is_namespaced
        {
            push_segment(&mut path, "namespaces");
            push_segment(&mut path, namespace);
        }
        push_segment(&mut path, &self.plural);
        if let Some(name) = name {
            push_segment(&mut path, name);
        }
        path
    }
}

fn group_version_path(api_version: &str) -> String {
    let mut path = String::from(if api_version.contains('/') { "/apis" } else { "/api" });
    for segment in api_version.splitn(2, '/') {
        push_segment(&mut path, segment);
    }
    path
}

/// Names come from owner references, which anyone can write: one must never become a path.
fn push_segment(path: &mut String, segment: &str) {
    const SPACE: &str = "%20";
    path.push('/');
    if matches!(segment, "" | "." | "..") {
        // No escape makes these an ordinary name, so a name that no object has takes their place.
        path.push_str(SPACE);
        return;
    }
    for part in form_urlencoded::byte_serialize(segment.as_bytes()) {
        // A form writes a space as a plus sign, which a path would take literally.
        path.push_str(if part == "+" { SPACE } else { part });
    }
}

#[cfg(test)]
mod tests {
    use propagator_admission::kinds::{BUILT_IN, is_operators_group};

    use super::*;

    #[test]
    fn the_table_has_the_engines_kinds() {
        let workloads: Vec<Resource> = Resource::workloads().collect();
        let mut listed: Vec<(&str, &str, &str)> = workloads
            .iter()
            .map(|resource| (&*resource.group_kind.group, &*resource.kind, &*resource.plural))
            .collect();
        let mut built_in: Vec<(&str, &str, &str)> =
            BUILT_IN.iter().map(|kind| (kind.group, kind.name, kind.resource)).collect();
        listed.sort();
        built_in.sort();
        assert_eq!(listed, built_in);
    }

    #[test]
    fn the_table_agrees_with_kubernetes_own_types() {
        use k8s_openapi::api::apps::v1 as apps;
        use k8s_openapi::api::batch::v1 as batch;
        use k8s_openapi::api::core::v1 as core;
        use k8s_openapi::api::networking::v1 as networking;
        use k8s_openapi::api::{autoscaling, policy};
        macro_rules! resources {
            ($($kind:ty),*) => { [$(ApiResource::erase::<$kind>(&())),*] };
        }
        let theirs = resources![
            core::Pod,
            core::ReplicationController,
            apps::DaemonSet,
            apps::Deployment,
            apps::ReplicaSet,
            apps::StatefulSet,
            batch::CronJob,
            batch::Job,
            core::Namespace,
            core::Node,
            core::Service,
            core::ServiceAccount,
            core::ConfigMap,
            core::Secret,
            core::PersistentVolumeClaim,
            networking::Ingress,
            networking::NetworkPolicy,
            policy::v1::PodDisruptionBudget,
            autoscaling::v2::HorizontalPodAutoscaler
        ];
        let theirs: Vec<_> =
            theirs.iter().map(|known| (&known.api_version, &known.kind, &known.plural)).collect();
        let ours: Vec<_> = Resource::known()
            .iter()
            .filter(|known| !is_operators_group(&known.group_kind.group))
            // The types are those of the oldest Kubernetes that we serve.
            .filter(|known| known.kind != "ResourceClaim")
            .map(|known| (&known.api_version, &known.kind, &known.plural))
            .collect();
        assert_eq!(ours, theirs);
    }

    #[test]
    fn a_name_stays_one_segment_of_the_path() {
        let path = |name| Resource::services().path(Some("shop"), Some(name));
        assert_eq!(
            path("../secrets/a b?c"),
            "/api/v1/namespaces/shop/services/..%2Fsecrets%2Fa%20b%3Fc"
        );
        assert_eq!(path(".."), "/api/v1/namespaces/shop/services/%20");
    }
}
