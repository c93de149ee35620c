rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods, replicationcontrollers]
    operations: [CREATE, UPDATE]
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    operations: [CREATE, UPDATE]
  - apiGroups: [batch]
    apiVersions: [v1]
    resources: [cronjobs, jobs]
    operations: [CREATE, UPDATE]
  # The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard.
  - apiGroups: [""]
    apiVersions: ["*"]
    resources: [pods/binding]
    operations: [CREATE]
mutating: true
backgroundAudit: true
executionMode: kubewarden-wapc
hostCapabilities:
  - kubernetes/get_resource
  - kubernetes/list_resources_all
# The namespace is always read, and owners for their selectors. Pods and Nodes serve `from: node`,
# and the last three tell who else selects a Pod.
contextAwareResources:
  - {apiVersion: v1, kind: Namespace}
  - {apiVersion: v1, kind: Node}
  - {apiVersion: v1, kind: Pod}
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
annotations:
  io.artifacthub.displayName: Namespace Label Propagator
  io.artifacthub.resources: Pod, ReplicationController, DaemonSet, Deployment, ReplicaSet, StatefulSet, CronJob, Job
  io.artifacthub.keywords: labels, annotations, namespace, cost allocation
  io.kubewarden.policy.title: namespace-label-propagator
  io.kubewarden.policy.version: 0.1.0
  io.kubewarden.policy.description: Copies a namespace's labels to its workloads and Pods without breaking them
  # A placeholder: `make push` puts in the registry that it pushes to.
  io.kubewarden.policy.ociUrl: registry.example.com/namespace-label-propagator
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.category: Resource labelling
  io.kubewarden.policy.severity: low
