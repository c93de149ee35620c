//! The annotations whose value the API server validates, or freezes once an object exists. One of
//! them with a wrong value makes it refuse the object, whatever the policy answers.

use propagator_admission::Field;

/// What the API server does with an annotation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    /// The value must fit the rest of the object, or never change. No one value is right for all
    /// objects.
    BindsToObject,
    /// The value must have some syntax. An operator's constant can be right, but a copy of whatever
    /// stands on a source cannot be relied on.
    Syntax,
    /// The value must be a whole number of 32 bits.
    Int32,
}

/// A key that ends in a slash stands for all keys under it.
const ANNOTATIONS: [(&str, Check); 18] = [
    // These name a container or must agree with the Pod's spec, and the first two are frozen.
    ("container.apparmor.security.beta.kubernetes.io/", Check::BindsToObject),
    ("kubernetes.io/config.mirror", Check::BindsToObject),
    ("container.seccomp.security.alpha.kubernetes.io/", Check::BindsToObject),
    ("seccomp.security.alpha.kubernetes.io/pod", Check::BindsToObject),
    // These are former fields of a Pod's or a Node's spec, and are still validated as such.
    ("scheduler.alpha.kubernetes.io/tolerations", Check::BindsToObject),
    ("scheduler.alpha.kubernetes.io/taints", Check::BindsToObject),
    ("scheduler.alpha.kubernetes.io/preferAvoidPods", Check::BindsToObject),
    // The API server drops these, so that a writer would never be done.
    ("pod.alpha.kubernetes.io/init-containers", Check::BindsToObject),
    ("pod.alpha.kubernetes.io/init-container-statuses", Check::BindsToObject),
    ("pod.beta.kubernetes.io/init-containers", Check::BindsToObject),
    ("pod.beta.kubernetes.io/init-container-statuses", Check::BindsToObject),
    // This one is frozen on a claim.
    ("volume.beta.kubernetes.io/storage-class", Check::BindsToObject),
    // This one is read as an order to roll a Deployment back.
    ("deprecated.deployment.rollback.to", Check::BindsToObject),
    ("controller.kubernetes.io/pod-deletion-cost", Check::Int32),
    ("kubernetes.io/ingress.class", Check::Syntax),
    ("service.beta.kubernetes.io/load-balancer-source-ranges", Check::Syntax),
    ("service.kubernetes.io/topology-aware-hints", Check::Syntax),
    ("service.kubernetes.io/topology-mode", Check::Syntax),
];

/// Returns how the API server checks this key, or `None` if it accepts any value.
pub(crate) fn api_server_check(field: Field, key: &str) -> Option<Check> {
    let is_meant = |listed: &str| {
        if listed.ends_with('/') { key.starts_with(listed) } else { key == listed }
    };
    if field == Field::Labels {
        return None;
    }
    ANNOTATIONS.iter().find(|(listed, _)| is_meant(listed)).map(|(_, check)| *check)
}
