# yaml-language-server: $schema=../../settings.schema.json
# Cost labels that tenants cannot forge, on workloads, Pods, claims, Services and Ingresses.
#
# It overwrites a value other than the namespace's, and removes one that the namespace does not
# grant, so a chart that states its own value still installs, upgrades and rolls back. It refuses only
# what it cannot correct, such as a selector that the namespace's value cannot meet.
#
# It trusts Kubernetes' own controllers, every service account of kube-system, those in
# trustedUsers, and whoever may label the namespace. It cannot correct a value that a selector
# pinned before the policy came or the namespace changed: `status` reports that as held.
#
# The policy's rules must list these kinds, NetworkPolicies and PodDisruptionBudgets, and it must be
# able to read Pods' owners. The chart sees to both.
rules:
  - name: cost
    match:
      kinds: [workloads, PersistentVolumeClaim, Service, Ingress, ResourceClaim]
    labels: [cost-center, billing.example.com/*]
    onConflict: overwrite
    onMissing: remove
    onHeld: reject
# Operators that copy labels from their own objects to what they make, such as:
#   - system:serviceaccount:argo-rollouts:argo-rollouts
trustedUsers: []
