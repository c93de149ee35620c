//! A kind as the API serves it.

use std::sync::{Arc, LazyLock};

use kube::core::{ApiResource, GroupVersionKind};
use propagator_admission::GroupKind;
use propagator_admission::kinds::{CLUSTER_WIDE, is_kubernetes_group};
use propagator_documents::File;

/// The one list of kinds, which the chart reads too.
static KNOWN: LazyLock<Vec<Resource>> = LazyLock::new(|| {
    let text = include_bytes!("../../../../charts/namespace-label-propagator/kinds.yaml");
    let table = File::parse("kinds.yaml", text).and_then(File::into_only).unwrap_or_default();
    let rows =
        ["workloads", "others"].into_iter().filter_map(|list| table[list].as_array()).flatten();
    Vec::from_iter(rows.map(|row| {
        let [group, version, kind, plural] = ["group", "version", "kind", "resource"]
            .map(|key| row[key].as_str().unwrap_or_default());
        let api_version = format!("{group}/{version}");
        Resource {
            plural: plural.to_owned(),
            ..Resource::guessed(api_version.trim_start_matches('/'), kind)
        }
    }))
});

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    /// Shared by the keys of all its objects.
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

    /// The kinds that need no discovery to be named.
    pub fn known() -> &'static [Self] {
        &KNOWN
    }

    /// For a manifest, where no cluster can be asked.
    pub fn named(api_version: &str, kind: &str) -> Self {
        let known = KNOWN.iter().find(|it| it.api_version == api_version && it.kind == kind);
        known.cloned().unwrap_or_else(|| Self::guessed(api_version, kind))
    }

    fn guessed(api_version: &str, kind: &str) -> Self {
        let plural = ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural;
        let is_cluster_wide = is_kubernetes_group(&GroupKind::of(api_version, kind).group)
            && CLUSTER_WIDE.iter().any(|it| it.eq_ignore_ascii_case(kind));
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

    pub fn pods() -> Self {
        Self::named("v1", "Pod")
    }

    /// The eight built-in kinds.
    pub fn workloads() -> impl Iterator<Item = Self> {
        KNOWN.iter().filter(|it| it.group_kind.built_in().is_some()).cloned()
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

    /// The kinds that find Pods by label.
    pub fn dependents() -> [Self; 3] {
        [
            Self::services(),
            Self::named("networking.k8s.io/v1", "NetworkPolicy"),
            Self::named("policy/v1", "PodDisruptionBudget"),
        ]
    }

    /// Those that every cluster has, and that need no discovery.
    pub fn well_known() -> Vec<Self> {
        Self::workloads()
            .chain([Self::namespaces(), Self::nodes()])
            .chain(Self::dependents())
            .collect()
    }

    /// As kubectl and RBAC's messages spell it: `deployments.apps`.
    pub fn qualified_name(&self) -> String {
        format!("{}.{}", self.plural, self.group_kind.group).trim_end_matches('.').to_owned()
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    pub fn path(&self, namespace: Option<&str>, name: Option<&str>) -> String {
        let mut path = group_version_path(&self.api_version);
        let namespace = namespace.filter(|_| self.is_namespaced);
        for segment in [namespace.map(|_| "namespaces"), namespace, Some(&self.plural), name]
            .into_iter()
            .flatten()
        {
            push_segment(&mut path, segment);
        }
        path
    }
}

pub(super) fn group_version_path(api_version: &str) -> String {
    let mut path = String::from(if api_version.contains('/') { "/apis" } else { "/api" });
    api_version.splitn(2, '/').for_each(|segment| push_segment(&mut path, segment));
    path
}

/// Names come from owner references, which anyone can write: one must never become a path.
fn push_segment(path: &mut String, segment: &str) {
    path.push('/');
    match segment {
        "" | "." | ".." => path.push_str("%20"),
        _ => path.extend(
            form_urlencoded::byte_serialize(segment.as_bytes())
                .map(|part| if part == "+" { "%20" } else { part }),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_the_engines_kinds() {
        let mut listed = Vec::from_iter(
            Resource::workloads().map(|it| (it.group_kind.group.to_string(), it.kind, it.plural)),
        );
        let mut built_in = Vec::from_iter(
            propagator_admission::kinds::BUILT_IN
                .iter()
                .map(|it| (it.group.to_owned(), it.name.to_owned(), it.resource.to_owned())),
        );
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
        let ours = Resource::known()
            .iter()
            .filter(|it| !propagator_admission::kinds::is_operators_group(&it.group_kind.group));
        assert_eq!(
            Vec::from_iter(ours.map(|it| (&it.api_version, &it.kind, &it.plural))),
            Vec::from_iter(theirs.iter().map(|it| (&it.api_version, &it.kind, &it.plural)))
        );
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
