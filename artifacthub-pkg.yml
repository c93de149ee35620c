version: 0.1.0
name: namespace-label-propagator
displayName: Namespace Label Propagator
createdAt: "2026-12-25T00:00:00Z"
description: Copies a namespace's labels to its workloads and Pods without breaking them
license: Apache-2.0
containersImages:
  - name: policy
    # A placeholder: `make push` puts in the registry that it pushes to.
    image: registry.example.com/namespace-label-propagator:v0.1.0
keywords: [labels, annotations, namespace, cost allocation]
annotations:
  kubewarden/mutation: "true"
  kubewarden/resources: Pod, ReplicationController, DaemonSet, Deployment, ReplicaSet, StatefulSet, CronJob, Job
  kubewarden/rules: |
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
    - apiGroups: [""]
      apiVersions: ["*"]
      resources: [pods/binding]
      operations: [CREATE]
  kubewarden/contextAwareResources: |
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
