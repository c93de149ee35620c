//! The keys by which other tools mark or steer a namespace. Copied by a careless `*`, they make a
//! deployer adopt and delete what it did not make, or inject a sidecar into every Pod.

/// The domains of such keys. Each stands for its subdomains too.
#[rustfmt::skip]
const DOMAINS: &[&str] = &[
    // Kubernetes and its subprojects, such as Kueue and hierarchical namespaces.
    "kubernetes.io", "k8s.io", "x-k8s.io",
    // Deployers, which prune by their ownership keys.
    "helm.sh", "argoproj.io", "akuity.io", "fluxcd.io", "k14s.io", "carvel.dev", "ksonnet.io", "tanka.dev", "qbec.io",
    "timoni.sh", "werf.io", "skaffold.dev", "garden.io", "spinnaker.io", "pulumi.com", "crossplane.io", "kro.run",
    "oam.dev", "operators.coreos.com", "operatorframework.io", "olm.operatorgroup.uid", "velero.io",
    // Platforms, fleets and tenancy.
    "cattle.io", "openshift.io", "kubesphere.io", "gardener.cloud", "karmada.io", "open-cluster-management.io",
    "clastix.io", "projectcapsule.dev", "loft.sh", "accurate.cybozu.com", "gke.io", "cnrm.cloud.google.com",
    "k8s.aws", "eks.amazonaws.com", "kubernetes.azure.com",
    // Meshes and networks.
    "istio.io", "maistra.io", "linkerd.io", "kuma.io", "openservicemesh.io", "hashicorp.com", "cilium.io",
    "projectcalico.org", "ovn.org", "knative.dev",
    // Policy engines and injectors.
    "kubewarden.io", "kyverno.io", "gatekeeper.sh", "sigstore.dev", "fairwinds.com", "opentelemetry.io",
    "admission.datadoghq.com", "dynatrace.com",
];

/// Keys without a domain, each with what a pattern has to start with to reach it.
const BARE_KEYS: [(&str, &str); 4] = [
    ("istio-injection", "istio"),
    ("knative-eventing-injection", "knative"),
    ("olm.managed", "olm"),
    ("rollouts-pod-template-hash", "rollouts"),
];

/// Returns what a pattern has to start with to reach `key`, if some tool acts on that key.
pub(crate) fn tool_prefix(key: &str) -> Option<&str> {
    let Some((domain, _)) = propagator_admission::keys::split_domain(key) else {
        return BARE_KEYS.iter().find(|(bare, _)| *bare == key).map(|(_, prefix)| *prefix);
    };
    let is_under = |parent: &&str| {
        domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    DOMAINS.iter().any(is_under).then_some(domain)
}
