# The policy without the chart. Change `module` and the labels, and then: kubectl apply -f policy.yaml
# The role comes first, so that the policy never runs without it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: namespace-label-propagator}
rules:
  - {apiGroups: ["", apps, batch], verbs: [get], resources: [replicationcontrollers, daemonsets, deployments, replicasets, statefulsets, cronjobs, jobs]}
  - {apiGroups: ["", networking.k8s.io, policy], verbs: [get, list, watch], resources: [services, networkpolicies, poddisruptionbudgets]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: namespace-label-propagator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: namespace-label-propagator}
subjects: [{kind: ServiceAccount, name: policy-server, namespace: kubewarden}]
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata: {name: namespace-label-propagator}
spec:
  module: registry://registry.example.com/namespace-label-propagator:v0.1.0
  settings: {propagatedLabels: [cost-center], disableCache: true}
  mutating: true
  timeoutEvalSeconds: 10
  # Add every namespace that the policy server needs in order to start: network, storage, ingress and registry.
  namespaceSelector:
    matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kubewarden]}]
  rules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods, replicationcontrollers], operations: [CREATE, UPDATE]}
    - {apiGroups: [apps], apiVersions: [v1], resources: [daemonsets, deployments, replicasets, statefulsets], operations: [CREATE, UPDATE]}
    - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs], operations: [CREATE, UPDATE]}
  # The namespace has the values. The rest is read for its selectors.
  contextAwareResources:
    - {apiVersion: v1, kind: Namespace}
    - {apiVersion: v1, kind: ReplicationController}
    - {apiVersion: apps/v1, kind: DaemonSet}
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: apps/v1, kind: ReplicaSet}
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: batch/v1, kind: CronJob}
    - {apiVersion: batch/v1, kind: Job}
    - {apiVersion: v1, kind: Service}
    - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
    - {apiVersion: policy/v1, kind: PodDisruptionBudget}
