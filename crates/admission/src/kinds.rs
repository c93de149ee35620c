//! The kinds that Kubernetes itself runs Pods from. A new one is a row of [`BUILT_IN`].

use std::borrow::Cow;

/// A group and a name. The core group is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind<'a> {
    pub group: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

impl<'a> GroupKind<'a> {
    /// Takes the group from an `apiVersion` such as `apps/v1`.
    pub fn of(api_version: &'a str, name: &'a str) -> Self {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Self { group: group.into(), name: name.into() }
    }

    /// Whether this is the kind `name` of `group`. The case of the name does not matter.
    pub fn is(&self, group: &str, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) && self.group == group
    }

    /// Returns this kind's row of [`BUILT_IN`], if it has one. Hand-written requests often leave
    /// the group out. The core group has no Deployment and no Job, so that is never ambiguous.
    pub fn built_in(&self) -> Option<&'static BuiltIn> {
        BUILT_IN.iter().find(|row| self.is(row.group, row.name) || self.is("", row.name))
    }

    /// Whether this is a Namespace or a Node, the two cluster-wide kinds that can get keys. Neither
    /// has a namespace or an owner to copy from.
    pub fn is_namespace_or_node(&self) -> bool {
        self.is("", "Namespace") || self.is("", "Node")
    }

    pub fn into_owned(self) -> GroupKind<'static> {
        GroupKind { group: self.group.into_owned().into(), name: self.name.into_owned().into() }
    }
}

/// Whether `group` ships with Kubernetes. Custom groups need a dot, and may not end in `k8s.io`
/// without the project's approval.
pub fn is_kubernetes_group(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

/// Whether an operator may run Pods for the kinds of `group`. Spark's took its name before the rule
/// above was made.
pub fn is_operators_group(group: &str) -> bool {
    !is_kubernetes_group(group) || group == "sparkoperator.k8s.io"
}

/// Kubernetes' own kinds that have no namespace.
pub const CLUSTER_WIDE: [&str; 16] = [
    "Namespace",
    "Node",
    "PersistentVolume",
    "StorageClass",
    "VolumeAttachment",
    "CSIDriver",
    "CSINode",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "PriorityClass",
    "RuntimeClass",
    "IngressClass",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

/// What becomes of running Pods when a template changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum OnTemplateChange {
    ReplacesPods,
    AffectsNewPods,
    IsRefused,
}

/// What is known of one of Kubernetes' own workload kinds.
#[derive(Debug)]
pub struct BuiltIn {
    pub group: &'static str,
    pub name: &'static str,
    pub resource: &'static str,
    /// Each template's path, and whether the selector beside it applies to it.
    pub templates: &'static [(&'static str, Selected)],
    pub on_template_change: OnTemplateChange,
    /// The kinds of the objects that it owns, directly or not.
    pub owns: &'static [&'static str],
}

impl BuiltIn {
    pub fn group_kind(&self) -> GroupKind<'static> {
        GroupKind { group: self.group.into(), name: self.name.into() }
    }
}

/// Whether a workload's selector has to match the labels of a template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Selected {
    Yes,
    No,
}

const fn workload(
    group: &'static str,
    name: &'static str,
    resource: &'static str,
    on_template_change: OnTemplateChange,
) -> BuiltIn {
    let templates = &[("spec.template", Selected::Yes)];
    BuiltIn { group, name, resource, templates, on_template_change, owns: &["Pod"] }
}

/// Owned kinds stand before their owners.
pub static BUILT_IN: [BuiltIn; 8] = {
    use OnTemplateChange::{AffectsNewPods, IsRefused, ReplacesPods};
    [
        BuiltIn { templates: &[], owns: &[], ..workload("", "Pod", "pods", AffectsNewPods) },
        workload("apps", "ReplicaSet", "replicasets", AffectsNewPods),
        workload("batch", "Job", "jobs", IsRefused),
        workload("", "ReplicationController", "replicationcontrollers", AffectsNewPods),
        workload("apps", "StatefulSet", "statefulsets", ReplacesPods),
        workload("apps", "DaemonSet", "daemonsets", ReplacesPods),
        BuiltIn {
            owns: &["ReplicaSet", "Pod"],
            ..workload("apps", "Deployment", "deployments", ReplacesPods)
        },
        BuiltIn {
            templates: &[
                ("spec.jobTemplate", Selected::No),
                ("spec.jobTemplate.spec.template", Selected::Yes),
            ],
            owns: &["Job", "Pod"],
            ..workload("batch", "CronJob", "cronjobs", AffectsNewPods)
        },
    ]
};
